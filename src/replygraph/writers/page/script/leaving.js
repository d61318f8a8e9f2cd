// Esc, and the buttons that do the same: each leaves the innermost thing that the user is in.
import { found, hidesContext } from "./filters.js";
import { amongQuestions, setFilter, withoutPick } from "./navigation.js";
import { leaveReview } from "./review.js";
import { NO_FILTER, state, update } from "./state.js";
import { VIEWS, inspectorIsSheet } from "./views.js";

export const cancelPick = () => update({ ...withoutPick(), focus: state.focus + 1 });

export function backToMatches() {
  const selected = [state.match, state.selected].find(found().has) ?? null;
  update({ selected, view: "log", inContext: false, focus: state.focus + 1 });
}

export const backToQuestions = () => update({ ...amongQuestions(state.question), sheet: false });

/** A sheet closes over the message, which stays. A column would stay too, so the message goes. */
export function closeInspector() {
  if (inspectorIsSheet.matches) update({ sheet: false });
  else deselect();
}

function deselect() {
  const view = state.view === "tree" ? "log" : state.view;
  update({ ...withoutPick(), selected: null, origin: null, review: null, sheet: false, view });
}

export function back() {
  const { pick, panel, review, sheet, inContext, view, filter, selected, question, helper } = state;
  if (panel) update({ panel: null });
  else if (pick) cancelPick();
  else if (review) leaveReview();
  else if (sheet && selected !== null && inspectorIsSheet.matches) closeInspector();
  else if (question !== null && VIEWS[view].hasMessages) backToQuestions();
  else if (view === "questions" && helper !== null) update({ helper: null });
  else if (inContext && VIEWS[view].hasMessages) backToMatches();
  else if (view === "tree") update({ view: "log", focus: state.focus + 1 });
  else if (hidesContext(filter)) setFilter({ ...NO_FILTER, channel: filter.channel });
  else if (selected !== null) deselect();
  else if (filter.channel !== null) setFilter(NO_FILTER);
}
