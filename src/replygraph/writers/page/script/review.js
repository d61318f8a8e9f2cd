// Going through the open links that the filter finds, the least sure first.
import { isSystem, record } from "./data.js";
import { found } from "./filters.js";
import { isOpen, kindOf } from "./graph.js";
import { showing } from "./navigation.js";
import { state, update } from "./state.js";
import { toast } from "./toast.js";

const sureness = (position) =>
  kindOf(position) === "unknown" ? -1 : (record(position).confidence ?? 0);

function openLinks() {
  const open = found().positions.filter((position) => !isSystem(position) && isOpen(position));
  const pairs = open.map((position) => [sureness(position), position]);
  return pairs.sort((a, b) => a[0] - b[0]).map(([, position]) => position);
}

/** The changes that take the review to a place in its queue, or end it there. */
export function reviewing(queue, index) {
  if (index >= queue.length) return { review: null, pick: null, inContext: false };
  return { ...showing(queue[index]), review: { queue, index }, inContext: true };
}

export function nextOpen({ queue, index }) {
  const next = queue.findIndex((position, at) => at > index && isOpen(position));
  return next < 0 ? queue.length : next;
}

export function toggleReview() {
  const queue = state.review ? [] : openLinks();
  if (!state.review && queue.length === 0) toast("No inferred link is left to review.");
  update({ ...reviewing(queue, 0), ...(queue.length > 0 && { view: "log" }) });
}

export function skip() {
  if (!state.review) return;
  update(reviewing(state.review.queue, nextOpen(state.review)));
  if (!state.review) toast("That was the last link to review.");
}

export function previous() {
  if (state.review) update(reviewing(state.review.queue, Math.max(state.review.index - 1, 0)));
}
