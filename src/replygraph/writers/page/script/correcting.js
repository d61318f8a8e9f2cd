// What the user can do to the selected message's link.
import { takeStep } from "./corrections.js";
import {
  ABSENT,
  START,
  about,
  canAnswer,
  isCandidate,
  isGiven,
  isSame,
  isSystem,
  order,
  record,
} from "./data.js";
import { graph, kindOf, parentOf, rebuild, runnersUp } from "./graph.js";
import { announce } from "./keeping.js";
import { linkChange } from "./link_corrections.js";
import { startPick, withoutPick } from "./navigation.js";
import { isUnderReview, nextOpen, reviewing, skip } from "./review.js";
import { state } from "./state.js";
import { author } from "./text.js";
import { toast } from "./toast.js";
import { counted } from "./wording.js";

export const canCorrect = () => state.selected !== null && !isSystem(state.selected);
export const canConfirm = () =>
  canCorrect() && ["inferred", "doubtful"].includes(kindOf(state.selected));

export const canPick = () => canCorrect() && order.some((at) => isCandidate(state.selected, at));

function outcome(position) {
  const { number, written } = graph.threadOf[position];
  const parent = parentOf(position);
  if (!graph.decisions.has(position)) return "The link is as it was.";
  if (kindOf(position) === "confirmed") return "Confirmed.";
  if (parent !== START) return ["It now replies to ", author(parent), `, in thread #${number}.`];
  return `It now starts thread #${number}, of ${counted(written.length, "message")}.`;
}

function nameOfStep(position, replyTo) {
  if (replyTo === null) return "the reset of";
  if (isSame(replyTo, record(position).reply_to)) return "the confirmation of";
  return replyTo.length > 0 ? "the new parent of" : "the new thread of";
}

function decide(replyTo) {
  const { selected, review } = state;
  // A review that came with the messages is stored too, or their other pages would lose it.
  const isPlatforms = isGiven(selected) && !about.reviewed[selected];
  const wanted = isPlatforms && isSame(replyTo, record(selected).reply_to) ? null : replyTo;
  if (!isSame(wanted, graph.decisions.get(selected)?.replyTo ?? null)) {
    takeStep(nameOfStep(selected, wanted), [linkChange(selected, wanted)]);
  }
  rebuild();
  const advances = replyTo !== null && isUnderReview();
  const next = advances
    ? reviewing(review, nextOpen(review))
    : { ...withoutPick(), origin: null, focus: state.focus + 1 };
  const isLast = advances && !next.review;
  announce(next, [outcome(selected), isLast && " That was the last link to review."], "review");
}

export function confirm() {
  if (!canCorrect()) return;
  const kind = kindOf(state.selected);
  if (canConfirm()) decide(record(state.selected).reply_to);
  else if (kind === "unknown") toast("It has no link to confirm. Choose a parent or a new thread.");
  else if (isUnderReview()) skip();
  else toast(`The link is ${kind} already.`);
}

/** `parent` is a position, or START. */
export function setParent(parent) {
  if (!canCorrect() || parent === undefined || parent === ABSENT) return;
  if (parent === START) decide([]);
  else if (isSystem(parent)) toast("A system line cannot be a parent.");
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
  const { selected } = state;
  const canTake = (other) => isCandidate(selected, other);
  const prompt = () => ["Which message does ", author(selected), " reply to?"];
  const parent = parentOf(selected);
  startPick(
    { prompt, canTake, take: setParent },
    parent >= 0 && canTake(parent) ? parent : undefined,
  );
}
