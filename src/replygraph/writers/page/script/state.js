// What the user is looking at. Each part of the page listens for the keys that it shows.

export const NO_FILTER = { query: "", channel: null, person: null, since: "", until: "" };

export const state = {
  view: "log",
  selected: null,
  filter: NO_FILTER,
  inContext: false, // the filter is set aside, but for its channel
  notices: true,
  colours: true,
  pick: null, // while a parent is being chosen: { cursor }
  review: null, // { queue, index }
  links: 0, // counts the changes to the links
  focus: 0, // counts the calls to bring the selected message into view
};

const listeners = [];

/** The listener runs at once, and then with the set of keys that changed. */
export function watch(keys, listener) {
  listeners.push({ keys, listener });
  listener(new Set(keys));
}

export function update(changes) {
  const changed = new Set(Object.keys(changes).filter((key) => changes[key] !== state[key]));
  Object.assign(state, changes);
  for (const { keys, listener } of listeners) {
    if (keys.some((key) => changed.has(key))) listener(changed);
  }
}
