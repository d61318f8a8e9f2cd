// Moving about: choosing a message, a view or a filter.
import { about, isSystem, nearestCandidate } from "./data.js";
import { found, hidesContext } from "./filters.js";
import { graph } from "./graph.js";
import { NO_FILTER, state, update } from "./state.js";

/** The changes that select a message and bring it into view, past any filter that hides it. */
export function showing(position) {
  const own = about.channel[position];
  const elsewhere = ![null, own].includes(state.filter.channel);
  const isHidden = hidesContext(state.filter) && (elsewhere || !found().has(position));
  return {
    selected: position,
    pick: null,
    focus: state.focus + 1,
    view: state.view === "tree" ? "tree" : "log",
    filter: elsewhere ? { ...state.filter, channel: own } : state.filter,
    inContext: state.inContext || (isHidden && state.view !== "tree"),
    notices: state.notices || isSystem(position),
  };
}

export function select(position) {
  if (position !== undefined) update(showing(position));
}

export function selectThread(thread) {
  const first = thread.written.find(found().has) ?? thread.written[0];
  // On a phone the list fills the screen, and gives way to the thread.
  const view = state.view === "log" ? "log" : "tree";
  update({ ...showing(first), view });
}

export function showView(view) {
  const needsThread = view === "tree" && state.selected === null;
  const first = needsThread && graph.threads.find((thread) => thread.written.some(found().has));
  const selected = first ? first.written[0] : state.selected;
  update({ view, selected, pick: null, focus: state.focus + 1 });
}

export function setFilter(changes) {
  const filter = { ...state.filter, ...changes };
  const leavesTree = state.view === "tree" && ("query" in changes || "channel" in changes);
  // While a parent is being chosen, a filter only helps to find it.
  const mode = state.pick
    ? { pick: { ...state.pick, cursor: nearestCandidate(state.selected, found(filter).positions) } }
    : { review: null };
  update({ filter, inContext: false, view: leavesTree ? "log" : state.view, ...mode });
}

export const clearFilter = () => update({ filter: NO_FILTER, inContext: false });

export const showInContext = () => update({ inContext: true, view: "log", focus: state.focus + 1 });

/** Leaves the innermost of: choosing a parent, the review, the context, the message, the filter. */
export function back() {
  const focus = state.focus + 1;
  if (state.pick) update({ pick: null, inContext: state.pick.wasInContext, focus });
  else if (state.review) update({ review: null, inContext: false });
  else if (state.inContext) update({ inContext: false, focus });
  else if (state.selected !== null) deselect();
  else clearFilter();
}

export function deselect() {
  const view = state.view === "tree" ? "log" : state.view;
  update({ selected: null, pick: null, review: null, view });
}
