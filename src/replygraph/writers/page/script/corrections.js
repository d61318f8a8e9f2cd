// The user's corrections, at most one of each kind for a message, and this tab's steps to undo.
// A change is { kind, position, value }, with a value as in stored_corrections.js.
import { facts, isSame } from "./data.js";
import { tabStorage } from "./storage.js";
import { isOfThisPage, isValue, readStored, store } from "./stored_corrections.js";

// The fingerprint stands for the messages in their order, so a step can name them by position.
const STEPS_KEY = `replygraph:steps:${facts.fingerprint}`;
const STEPS_VERSION = 1;
const MOST_STEPS = 500;

const standing = new Map(); // by kind and then by position: { value, at }
let stored = true;

function ofKind(kind) {
  if (!standing.has(kind)) standing.set(kind, new Map());
  return standing.get(kind);
}

const valueAt = ({ kind, position }) => ofKind(kind).get(position)?.value ?? null;

/** As [position, value]. */
export const correctionsOf = (kind) =>
  [...ofKind(kind)].flatMap(([position, { value }]) => (value ? [[position, value]] : []));

/** Even if only to take a correction back. */
export const wasDecided = ({ kind, position }) => ofKind(kind).has(position);

/** Pages of different exports may each have stored one for a message. The latest holds. */
function takeStored() {
  const { corrections, isDamaged } = readStored();
  for (const each of corrections) {
    const own = ofKind(each.kind).get(each.position);
    if (!own || each.at > own.at) ofKind(each.kind).set(each.position, each);
  }
  return isDamaged;
}

/** Makes changes that are no step to undo. */
export function apply(changes) {
  for (const { kind, position, value } of changes) {
    const at = Math.max(Date.now(), (ofKind(kind).get(position)?.at ?? 0) + 1);
    ofKind(kind).set(position, { value, at });
    stored = store({ kind, position, value, at }) && stored;
  }
}

function recallSteps() {
  const isStep = ({ changes }) => changes.every((c) => isValue(c.value) && isValue(c.before));
  try {
    const { version, done, undone } = JSON.parse(tabStorage.recall(STEPS_KEY));
    if (version === STEPS_VERSION && [...done, ...undone].every(isStep)) return { done, undone };
  } catch {
    // There are none, or none to use. The corrections themselves are not in here.
  }
  return { done: [], undone: [] };
}

const steps = recallSteps();

const keepSteps = () =>
  tabStorage.remember(STEPS_KEY, JSON.stringify({ version: STEPS_VERSION, ...steps }));

/** `name` follows "Undo". Where it ends in "of", the first change's message follows it. */
export function takeStep(name, changes) {
  const step = { name, changes: changes.map((each) => ({ ...each, before: valueAt(each) })) };
  Object.assign(steps, { done: [...steps.done, step].slice(-MOST_STEPS), undone: [] });
  apply(changes);
  keepSteps();
}

/** What another tab has changed since then stays. Gives the step, with the changes that it made. */
function turnRound(from, to) {
  const step = from.pop();
  const changes = step.changes
    .filter((each) => isSame(valueAt(each), each.value))
    .map((each) => ({ ...each, value: each.before, before: each.value }));
  if (changes.length > 0) to.push({ ...step, changes });
  apply(changes);
  keepSteps();
  return { step, changes };
}

export const undoStep = () => turnRound(steps.done, steps.undone);
export const redoStep = () => turnRound(steps.undone, steps.done);
export const nextUndo = () => steps.done.at(-1);
export const nextRedo = () => steps.undone.at(-1);
export const isStored = () => stored;
export const isDamaged = takeStored();

export function onChangeInOtherTab(listener) {
  let waiting;
  const catchUp = () => {
    clearTimeout(waiting); // a loaded file changes many keys at once
    waiting = setTimeout(() => {
      takeStored();
      listener();
    });
  };
  addEventListener("storage", ({ key }) => isOfThisPage(key) && catchUp());
  addEventListener("pageshow", ({ persisted }) => persisted && catchUp());
}
