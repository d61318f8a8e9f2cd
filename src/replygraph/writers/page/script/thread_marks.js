// A thread's number and colour. Both stay with its first message, whatever is corrected.
import { about, isSystem } from "./data.js";

export const HUES = 8; // style/base.css has as many
const NEARBY = 14;
const MEMBERS_SEEN = 12;

const numbers = new Map();
const hues = new Map();

/** The one that is least seen around the thread's messages. */
function freeHue(thread, threadOf) {
  const seen = new Float32Array(HUES);
  for (const position of thread.written.slice(0, MEMBERS_SEEN)) {
    const stop = Math.min(position + NEARBY + 1, threadOf.length);
    for (let other = Math.max(position - NEARBY, 0); other < stop; other++) {
      const hue = threadOf[other].hue;
      if (hue !== undefined) seen[hue] += 1 / Math.abs(other - position);
    }
  }
  let best = hues.size % HUES;
  for (let hue = 0; hue < HUES; hue++) if (seen[hue] < seen[best]) best = hue;
  return best;
}

/** The threads in which someone wrote, in the log's order. One with no reply has no colour. */
export function markThreads(threads, threadOf) {
  for (const thread of threads) thread.written = thread.members.filter((at) => !isSystem(at));
  const listed = threads.filter((thread) => thread.written.length > 0);
  listed.sort((a, b) => about.channel[a.members[0]] - about.channel[b.members[0]]);
  for (const thread of listed) {
    const [first] = thread.members;
    if (!numbers.has(first)) numbers.set(first, numbers.size + 1);
    thread.number = numbers.get(first);
    thread.hue = thread.members.length > 1 ? hues.get(first) : undefined;
  }
  for (const thread of listed) {
    if (thread.members.length === 1 || thread.hue !== undefined) continue;
    thread.hue = freeHue(thread, threadOf);
    hues.set(thread.members[0], thread.hue);
  }
  return listed;
}
