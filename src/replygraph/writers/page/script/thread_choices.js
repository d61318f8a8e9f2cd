// Which threads the list can show, and in which order.
import { record } from "./data.js";
import { isInPeriod } from "./filters.js";
import { verdictOf } from "./questions.js";
import { dayOf } from "./wording.js";

/** In milliseconds. It is 0 where there is no date, and the input's order then decides. */
export function dateOf(position) {
  const { time } = record(position);
  return dayOf(time) ? Date.parse(time) : 0;
}

const lastTime = (thread) => (thread.lastTime ??= dateOf(thread.written.at(-1)));
const isWaiting = (position) => verdictOf(position) === "unanswered" && isInPeriod(position);

export const THREAD_KINDS = {
  all: ["All threads", () => true],
  replied: ["With replies", (thread) => thread.written.length > 1],
  unanswered: ["Unanswered", (thread) => thread.written.some(isWaiting)],
};

export const THREAD_ORDERS = {
  log: () => 0,
  latest: (a, b) => lastTime(b) - lastTime(a) || b.written.at(-1) - a.written.at(-1),
  largest: (a, b) => b.written.length - a.written.length,
};
