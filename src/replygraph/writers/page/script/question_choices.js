// Which questions the filter finds, and the orders of their list.
import { found, passing } from "./filters.js";
import { waitOf } from "./question_label.js";
import { allQuestions } from "./questions.js";
import { NO_FILTER } from "./state.js";
import { dateOf } from "./thread_choices.js";

export const QUESTION_ORDERS = {
  log: ["In order", () => 0],
  latest: ["Latest first", ({ position }) => -dateOf(position)],
  wait: ["Longest wait", (question) => -(waitOf(question) ?? -1)],
  doubt: ["Least sure", ({ confidence }) => confidence ?? 2],
};

export function inOrder(questions, name) {
  const [, keyOf] = QUESTION_ORDERS[name];
  const keyed = questions.map((question) => [keyOf(question), question]);
  if (name === "latest") keyed.reverse(); // which decides where there are no dates
  return keyed.sort((a, b) => a[0] - b[0]).map(([, question]) => question);
}

/** The channel, person and period are the question's own. The words may be in an answer too. */
export function questionsFound(filter) {
  const isAsked = found({ ...filter, query: "" }).has;
  const asked = allQuestions().filter(({ position }) => isAsked(position));
  if (!filter.query.trim()) return asked;
  const matches = new Set(passing({ ...NO_FILTER, query: filter.query, channel: filter.channel }));
  return asked.filter((own) => [own, ...own.answers].some(({ position }) => matches.has(position)));
}
