// The threads after the user's decisions, by the rules of `link`: what is given or decided holds,
// and a guess gives way to it. With no decision, they are the threads that the page was given.
import { ABSENT, START, about, aboutThread, isGiven, messageCount, record } from "./data.js";

// A thread's name is the number of a thread of the input, or ~position for the id of an opener.
const firstKnown = new Map();
about.thread.forEach((name, position) => {
  if (about.known[position] && !firstKnown.has(name)) firstKnown.set(name, position);
});

/** Its parent in the input, unless the link leaves the thread. */
function parentInThread(position) {
  const parent = about.parent[position];
  return parent >= 0 && about.thread[parent] === about.thread[position] ? parent : undefined;
}

function nameAtStart(position) {
  const own = about.thread[position];
  const isOpener = aboutThread.name[own].replace(/~+$/, "") === record(position).id;
  const opensGiven = about.known[position] && about.thread.indexOf(own) === position;
  return isOpener || (opensGiven && !aboutThread.headless[own]) ? own : ~position;
}

/** The groups that no guess can part, each by its first message, and their names. */
function firmGroups(decided) {
  const groups = new Int32Array(messageCount);
  const names = new Map();
  const moved = new Set(); // the corrected messages, and all that they take along
  for (let position = 0; position < messageCount; position++) {
    const [own, above] = [decided(position), parentInThread(position)];
    // Within a given thread, even a guess goes with a corrected parent, or it would be left behind.
    const isCarried = moved.has(above) && about.known[position] && about.known[above];
    const parent = own ?? (isGiven(position) || isCarried ? above : undefined);
    const isCorrected = own !== undefined && own !== about.parent[position];
    if (isCorrected || moved.has(parent)) moved.add(position);
    groups[position] = parent >= 0 ? groups[parent] : position;
    if (parent === START) names.set(position, nameAtStart(position));
    if (parent !== undefined || !about.known[position]) continue;
    const group = (groups[position] = groups[firstKnown.get(about.thread[position])]);
    if (!names.has(group)) names.set(group, about.thread[position]);
  }
  return { groups, names };
}

/** Guesses join the groups into threads, but never two that have a name each. */
function joinGroups({ groups, names }, decided) {
  const threadOf = new Array(messageCount);
  const threads = [];
  const byName = new Map();
  const open = (name) => {
    threads.push({ name, isFirm: false, members: [] });
    byName.set(name, threads.at(-1));
    return threads.at(-1);
  };
  const place = (position) => {
    const above = decided(position) === START ? undefined : threadOf[parentInThread(position)];
    const name = names.get(position);
    if (name === undefined) {
      return above ?? byName.get(about.thread[position]) ?? open(about.thread[position]);
    }
    const thread = byName.get(name) ?? (above && !above.isFirm ? above : open(name));
    byName.set(name, thread);
    return Object.assign(thread, { name, isFirm: true });
  };
  for (let position = 0; position < messageCount; position++) {
    const group = groups[position];
    threadOf[position] = group === position ? place(position) : threadOf[group];
    threadOf[position].members.push(position);
  }
  return { threads, threadOf };
}

/** `dropped` are the guesses that would now leave their thread. */
export function rethread(decisions) {
  const decided = (position) => {
    const parent = decisions.get(position)?.parent;
    return parent === ABSENT ? undefined : parent;
  };
  const { groups, names } = firmGroups(decided);
  const { threads, threadOf } = joinGroups({ groups, names }, decided);
  const firm = new Set(names.keys());
  const dropped = new Set();
  threadOf.forEach((thread, position) => {
    if (about.known[position] && thread.name === about.thread[position]) firm.add(groups[position]);
    const parent = parentInThread(position);
    const leaves = parent !== undefined && threadOf[parent] !== thread;
    if (leaves && !decisions.has(position)) dropped.add(position);
  });
  return { threads, threadOf, dropped, isThreadFirm: (position) => firm.has(groups[position]) };
}
