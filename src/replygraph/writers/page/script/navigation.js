// Moving about: choosing a message, a view or a filter.
import { about, isSame, isSystem, order } from "./data.js";
import { found, hidesContext } from "./filters.js";
import { graph } from "./graph.js";
import { state, update } from "./state.js";
import { VIEWS, focusView } from "./views.js";

const isInChannel = (position, { channel }) => [null, about.channel[position]].includes(channel);

/**
 * Lets the user choose another message in the log, for the selected one. The `wish` has a `prompt`,
 * `canTake(position)` and `take(position)`, and says whether the messages to take are `later`.
 */
export function startPick(wish, cursor = nearestToTake(wish, order)) {
  const { filter, inContext, view } = state;
  const pick = { ...wish, cursor, before: { filter, inContext, view } };
  update({ pick, inContext: hidesContext(filter), view: "log" });
  focusView(); // or Enter would press the button last clicked
}

function nearestToTake({ later, canTake }, among) {
  return later ? among.find(canTake) : among.findLast(canTake);
}

/** The changes that end such a choice, and with it any search for the message. */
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

/** The changes that select a message in the list of questions, which then stays on the screen. */
export const amongQuestions = (position) => ({
  ...showing(position),
  view: "questions",
  inContext: false,
  question: null,
});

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
  update({
    ...withoutPick(),
    view,
    selected,
    question: VIEWS[view].hasMessages ? state.question : null,
    sheet: false,
    panel: null,
    focus: state.focus + 1,
  });
}

/** The filter's person would be the asker there, so it is taken off. */
export function showAnswersBy(helper) {
  const filter = state.filter.person === null ? state.filter : { ...state.filter, person: null };
  update({ view: "questions", filter, helper, status: null, question: null, inContext: false });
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
    // A filter then only helps to find the message.
    const cursor = nearestToTake(state.pick, found(filter).positions);
    update({ filter, inContext: false, pick: { ...state.pick, cursor } });
  } else {
    update(
      { filter, inContext: false, question: null, sheet: false, ...placeUnder(filter) },
      gesture,
    );
  }
}

/** The page chose this one and not the user, so the way back to the origin stays. */
export function showFirstMatch(gesture) {
  const { named, positions } = found();
  const first = named ?? positions.find((position) => state.notices || !isSystem(position));
  if (first !== undefined) update({ ...showing(first), origin: state.origin }, gesture);
}
