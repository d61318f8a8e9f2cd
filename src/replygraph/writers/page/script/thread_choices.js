// Which threads the list can show, and in which order.
import { record } from "./data.js";
import { isUnanswered } from "./thread_summary.js";
import { dayOf } from "./wording.js";

// 0 where there is no date; the input's order then decides.
function lastTime(thread) {
  const { time } = record(thread.written.at(-1));
  return (thread.lastTime ??= dayOf(time) ? Date.parse(time) : 0);
}

export const THREAD_KINDS = {
  all: ["All threads", () => true],
  replied: ["With replies", (thread) => thread.written.length > 1],
  unanswered: ["Unanswered", isUnanswered],
};

export const THREAD_ORDERS = {
  log: () => 0,
  latest: (a, b) => lastTime(b) - lastTime(a) || b.written.at(-1) - a.written.at(-1),
  largest: (a, b) => b.written.length - a.written.length,
};
