// Moving about: choosing a message, a view or a filter.
import { about, isSame, isSystem, nearestCandidate } from "./data.js";
import { found, hidesContext } from "./filters.js";
import { graph } from "./graph.js";
import { state, update } from "./state.js";
import { VIEWS } from "./views.js";

const isInChannel = (position, { channel }) => [null, about.channel[position]].includes(channel);

/** The changes that end the choice of a parent, and with it any search for one. */
export const withoutPick = () => ({ ...state.pick?.before, pick: null });

/** The changes that select a message and bring it into view, past any filter that hides it. */
export function showing(position, wishes = {}) {
  const before = { ...state, ...withoutPick() };
  const { view, inContext, filter: own } = { ...before, ...wishes };
  const filter = isInChannel(position, own) ? own : { ...own, channel: about.channel[position] };
  return {
    selected: position,
    view: VIEWS[view].hasMessages ? view : "log",
    filter,
    inContext: hidesContext(filter) && (inContext || !found(filter).has(position)),
    notices: state.notices || isSystem(position),
    match: before.inContext ? state.match : state.selected,
    origin: null,
    pick: null,
    panel: null,
    focus: state.focus + 1,
  };
}

export function select(position, gesture) {
  if (position !== undefined) update(showing(position), gesture);
}

/** Among the messages around it, even if it is a match, so that Esc finds the way back. */
export function showInContext(position) {
  if (position !== undefined) update(showing(position, { inContext: true }));
}

/** For a message that is on the screen already. */
export const inspect = (selected) => update({ selected, origin: null, sheet: true, panel: null });

/** With `stays`, a list of threads that fills the screen does not give way to the thread. */
export function selectThread(thread, { stays = false } = {}) {
  const first = thread.written.find(found().has) ?? thread.written[0];
  const view = state.view === "log" || (stays && state.view === "threads") ? state.view : "tree";
  update({ ...showing(first), view, match: first, sheet: false }, stays ? "step" : undefined);
}

export function showView(view) {
  const now = { ...state, ...withoutPick() };
  const needsThread = view === "tree" && now.selected === null;
  const first = needsThread && graph.threads.find(({ written }) => written.some(found().has));
  const selected = first ? first.written.find(found().has) : now.selected;
  update({ ...withoutPick(), view, selected, sheet: false, panel: null, focus: state.focus + 1 });
}

/** Where a new filter leaves the user: back at the origin, once nothing hides that. */
function placeUnder(filter) {
  const { selected, view } = state;
  const origin = state.origin ?? (selected === null ? null : { selected, view });
  if (origin && !hidesContext(filter) && isInChannel(origin.selected, filter)) {
    const back = VIEWS[view].hasMessages && VIEWS[origin.view].hasMessages ? origin.view : view;
    return { selected: origin.selected, view: back, origin: null, focus: state.focus + 1 };
  }
  const stays = selected !== null && isInChannel(selected, filter);
  const leavesTree = view === "tree" && (!stays || filter.query !== state.filter.query);
  return { origin, selected: stays ? selected : null, view: leavesTree ? "log" : view };
}

export function setFilter(changes, gesture) {
  const wanted = { ...state.filter, ...changes };
  const filter = isSame(wanted, state.review?.filter) ? state.review.filter : wanted;
  if (state.pick) {
    // A filter then only helps to find the parent.
    const cursor = nearestCandidate(state.selected, found(filter).positions);
    update({ filter, inContext: false, pick: { ...state.pick, cursor } });
  } else {
    update({ filter, inContext: false, sheet: false, ...placeUnder(filter) }, gesture);
  }
}

/** The page chose this one and not the user, so the way back to the origin stays. */
export function showFirstMatch(gesture) {
  const { named, positions } = found();
  const first = named ?? positions.find((position) => state.notices || !isSystem(position));
  if (first !== undefined) update({ ...showing(first), origin: state.origin }, gesture);
}
