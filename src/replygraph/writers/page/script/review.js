// Going through the open links that the filter finds, the least sure first. A review keeps the
// filter that it began with, so a search on the way is only a detour.
import { isSystem, record } from "./data.js";
import { found } from "./filters.js";
import { isOpen, kindOf } from "./graph.js";
import { showing, withoutPick } from "./navigation.js";
import { state, update } from "./state.js";
import { toast } from "./toast.js";

const sureness = (position) =>
  kindOf(position) === "unknown" ? -1 : (record(position).confidence ?? 0);

function openLinks(filter) {
  const open = found(filter).positions.filter((at) => !isSystem(at) && isOpen(at));
  const pairs = open.map((position) => [sureness(position), position]);
  return pairs.sort((a, b) => a[0] - b[0]).map(([, position]) => position);
}

/** The changes that take the review to a place in its queue, or end it past the last. */
export function reviewing({ queue, filter }, index) {
  if (index >= queue.length) {
    return { ...withoutPick(), review: null, filter, inContext: false, focus: state.focus + 1 };
  }
  const review = { queue, filter, index };
  return { ...showing(queue[index], { filter, inContext: true }), review, sheet: true };
}

export function nextOpen({ queue, index }) {
  const next = queue.findIndex((position, at) => at > index && isOpen(position));
  return next < 0 ? queue.length : next;
}

export const isUnderReview = () => state.review?.queue[state.review.index] === state.selected;
export const isOnDetour = () => state.review !== null && state.review.filter !== state.filter;

const goTo = (index) => update(reviewing(state.review, index), "review");

/** From a detour, back to the link under review. Otherwise, out of the review. */
export const leaveReview = () => goTo(isOnDetour() ? state.review.index : Infinity);

export function toggleReview() {
  if (state.review) return leaveReview();
  const { filter } = { ...state, ...withoutPick() };
  const queue = openLinks(filter);
  if (queue.length === 0) return toast("No inferred link is left to review.");
  return update({ ...reviewing({ queue, filter }, 0), view: "log" }, "review");
}

export function skip() {
  if (!state.review) return;
  goTo(nextOpen(state.review));
  if (!state.review) toast("That was the last link to review.");
}

export function previous() {
  if (state.review) goTo(Math.max(state.review.index - 1, 0));
}
