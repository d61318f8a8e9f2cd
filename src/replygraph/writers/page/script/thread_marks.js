// A thread's number and colour. Those of the input stay with its first message, whatever is
// corrected. All others follow from the corrections that stand, and not from their order.
import { about, isSystem } from "./data.js";

export const HUES = 8; // style/base.css has as many
const NEARBY = 14;
const MEMBERS_SEEN = 12;

let inInput; // each message's thread before any correction

/** The one that is least seen around the thread's messages. */
function freeHue(thread, threadOf, favourite) {
  const seen = new Float32Array(HUES);
  for (const position of thread.written.slice(0, MEMBERS_SEEN)) {
    const stop = Math.min(position + NEARBY + 1, threadOf.length);
    for (let other = Math.max(position - NEARBY, 0); other < stop; other++) {
      const hue = threadOf[other].hue;
      if (hue !== undefined) seen[hue] += 1 / Math.abs(other - position);
    }
  }
  let best = favourite % HUES;
  for (let hue = 0; hue < HUES; hue++) if (seen[hue] < seen[best]) best = hue;
  return best;
}

/** A thread that begins at the third message of thread 12 is 12.3. */
function numberAt(first) {
  const { number, members } = inInput[first];
  if (!number) return `0.${first}`;
  return members[0] === first ? number : `${number}.${members.indexOf(first) + 1}`;
}

/** The threads in which someone wrote, in the log's order. One with no reply has no colour. */
export function markThreads(threads, threadOf) {
  for (const thread of threads) thread.written = thread.members.filter((at) => !isSystem(at));
  const listed = threads.filter((thread) => thread.written.length > 0);
  listed.sort((a, b) => about.channel[a.members[0]] - about.channel[b.members[0]]);
  listed.forEach((thread, index) => {
    const [first] = thread.members;
    const keepsHue = thread.members.length > 1 && inInput?.[first].members[0] === first;
    thread.number = inInput ? numberAt(first) : index + 1;
    thread.hue = keepsHue ? inInput[first].hue : undefined;
  });
  let coloured = 0;
  for (const thread of listed) {
    if (thread.members.length === 1 || thread.hue !== undefined) continue;
    thread.hue = freeHue(thread, threadOf, inInput ? thread.members[0] : coloured++);
  }
  inInput ??= threadOf;
  return listed;
}
