// What the user is looking at. Each part of the page listens for the keys that it shows.

export const NO_FILTER = { query: "", channel: null, person: null, since: "", until: "" };

/** What the address holds, as it is where the address says nothing. */
export const AT_FIRST = {
  view: "log",
  selected: null,
  filter: NO_FILTER,
  inContext: false, // the filter is set aside, but for its channel
  notices: true,
  colours: true,
  threadKind: "all",
  threadOrder: "log",
  status: null, // of the questions in their list
  questionOrder: "log",
  helper: null, // the person whose answers that list shows
};

/** What an entry of the browser's history holds besides. */
export const BOOKMARKS = {
  origin: null, // { selected, view } before a filter was set, until another message is chosen
  match: null, // the match from which the user went into the context
  question: null, // the one from whose row the user went into the log
  scrolledTo: null, // { position, offset } of the log's top row, as the entry was left
};

/** What ends when the user goes back or forward. */
export const PASSING = {
  pick: null, // while a parent or an answer is being chosen, as `startPick` makes it
  review: null, // { queue, index, filter }
  sheet: false, // where the inspector has no column, whether it was asked for
  panel: null, // on a phone, "filters" or "tools" while they are asked for
};

export const state = {
  ...AT_FIRST,
  ...BOOKMARKS,
  ...PASSING,
  offer: null, // corrections that may be of this chat, until the user says
  revision: 0, // counts the changes to the corrections
  focus: 0, // counts the calls to bring the selected message into view
};

const listeners = [];

/** The listener runs at once, and then with the set of keys that changed, and the gesture. */
export function watch(keys, listener) {
  listeners.push({ keys, listener });
  listener(new Set(keys));
}

/** Changes in a row that name the same `gesture`, such as typing, are one step for Back. */
export function update(changes, gesture) {
  const changed = new Set(Object.keys(changes).filter((key) => changes[key] !== state[key]));
  Object.assign(state, changes);
  for (const { keys, listener } of listeners) {
    if (keys.some((key) => changed.has(key))) listener(changed, gesture);
  }
}
