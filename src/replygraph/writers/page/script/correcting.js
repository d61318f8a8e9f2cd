// What the user can do to the selected message's link.
import {
  addStep,
  canRedo,
  canUndo,
  isStored,
  isUnreadable,
  onChangeInOtherTab,
  redoStep,
  undoStep,
} from "./corrections.js";
import {
  ABSENT,
  START,
  canAnswer,
  isGiven,
  isSameLink,
  isSystem,
  nearestCandidate,
  order,
  record,
} from "./data.js";
import { byId } from "./dom.js";
import { download } from "./download.js";
import { graph, kindOf, parentOf, rebuild, reviewCount, runnersUp } from "./graph.js";
import { showing } from "./navigation.js";
import { nextOpen, reviewing } from "./review.js";
import { state, update } from "./state.js";
import { author } from "./text.js";
import { toast } from "./toast.js";
import { counted } from "./wording.js";

const NOT_KEPT = "This browser does not keep the corrections here. Download them before you leave.";

let downloadedAt = 0;
let hasWarned = false;

export const canCorrect = () => state.selected !== null && !isSystem(state.selected);
export const canConfirm = () =>
  canCorrect() && ["inferred", "doubtful"].includes(kindOf(state.selected));

export const canPick = () => canCorrect() && nearestCandidate(state.selected, order) !== undefined;

function report(words) {
  if (isStored() || hasWarned) toast(words);
  else toast(NOT_KEPT, { warning: true });
  hasWarned ||= !isStored();
}

function outcome(position) {
  const [parent, thread] = [parentOf(position), `thread #${graph.threadOf[position].number}`];
  if (!graph.decisions.has(position)) return "The link is as it was.";
  if (kindOf(position) === "confirmed") return "Confirmed.";
  if (parent === START) return `It now starts ${thread}.`;
  return ["It now answers ", author(parent), `, in ${thread}.`];
}

function decide(replyTo) {
  const { selected, review, pick } = state;
  const isAsGiven = isGiven(selected) && isSameLink(replyTo, record(selected).reply_to);
  const step = isAsGiven ? null : replyTo;
  const standing = graph.decisions.get(selected)?.replyTo ?? null;
  if (!isSameLink(step, standing)) addStep(selected, step);
  rebuild();
  const advances = replyTo !== null && review?.queue[review.index] === selected;
  const next = advances
    ? reviewing(review.queue, nextOpen(review))
    : { pick: null, inContext: pick?.wasInContext ?? state.inContext, focus: state.focus + 1 };
  update({ ...next, links: state.links + 1 });
  report([outcome(selected), advances && !state.review && " That was the last link to review."]);
}

export function confirm() {
  if (canConfirm()) decide(record(state.selected).reply_to);
}

/** `parent` is a position, or START. */
export function setParent(parent) {
  if (!canCorrect() || parent === undefined || parent === ABSENT) return;
  if (parent === START) decide([]);
  else if (canAnswer(state.selected, parent)) decide([record(parent).id]);
  else toast("A parent has to be an earlier message of the same channel.");
}

export const startThread = () => setParent(START);

export function takeRunnerUp(index) {
  if (canCorrect()) setParent(runnersUp(state.selected)[index]?.[0]);
}

export function reset() {
  if (graph.decisions.has(state.selected)) decide(null);
}

export function pickParent() {
  if (state.pick || !canPick()) return;
  const parent = parentOf(state.selected);
  const cursor =
    parent >= 0 && !isSystem(parent) ? parent : nearestCandidate(state.selected, order);
  update({ pick: { cursor, wasInContext: state.inContext }, inContext: true, view: "log" });
  byId("log").focus({ preventScroll: true }); // or Enter would press the button last clicked
}

function travel(position, words) {
  rebuild();
  const index = state.review?.queue.indexOf(position) ?? -1;
  const next = index < 0 ? showing(position) : reviewing(state.review.queue, index);
  update({ ...next, links: state.links + 1 });
  report(words);
}

export function undo() {
  if (canUndo()) travel(undoStep(), "Undone.");
}

export function redo() {
  if (canRedo()) travel(redoStep(), "Redone.");
}

export function save() {
  const name = download();
  downloadedAt = state.links;
  toast(`${name}: all messages, with ${counted(reviewCount(), "link")} of yours.`);
}

export function guardCorrections() {
  if (isUnreadable()) {
    const cause = "The stored corrections are from a newer page, or damaged, and are left alone.";
    toast(`${cause} Download any that you make here.`, { warning: true });
  }
  onChangeInOtherTab(() => {
    rebuild();
    update({ links: state.links + 1 });
  });
  addEventListener("beforeunload", (event) => {
    const hasNew = graph.decisions.size > 0 && downloadedAt !== state.links;
    if (hasNew && !isStored()) event.preventDefault();
  });
}
