// The inspector's sections on the selected message as a question, and as an answer.
import { ABSENT, isPossibleAnswer } from "./data.js";
import { el } from "./dom.js";
import { graph, parentsOf } from "./graph.js";
import { action, quote, section } from "./inspector_parts.js";
import { canPickAnswer, pickAnswer, resetVerdict, setAnswer, setVerdict } from "./judging.js";
import { hueOf } from "./message_row.js";
import { NO_QUESTION, STATUSES } from "./question_corrections.js";
import { LABELS, absentAnswer, answerBadge, statusBadge, waitLabel } from "./question_label.js";
import { answeredBy, isDecidedHere, isQuestion, questionAt, verdictOf } from "./questions.js";

/** It shows one of the two, and lets the user say that they belong together. */
function pairCard(shown, question, position, answer) {
  const take =
    answer?.confidence !== null &&
    action("This is the answer", null, () => setAnswer(question, position));
  const footer = el("div", { class: "verdicts" }, answer && answerBadge(answer), take);
  return el(
    "div",
    { class: "card", "data-hue": hueOf(shown) },
    el("div", {}, quote(shown), footer),
  );
}

function answerCard(question, answer) {
  if (answer.position !== ABSENT)
    return pairCard(answer.position, question, answer.position, answer);
  const content = el(
    "div",
    {},
    el("p", {}, absentAnswer(answer)),
    el("div", { class: "verdicts" }, answerBadge(answer)),
  );
  return el("div", { class: "card", "data-hue": "none" }, content);
}

function statusButtons({ status, confidence }) {
  const button = (own) =>
    action(LABELS[own], own === "solved" && "V", () => setVerdict(own), {
      "aria-pressed": String(own === status && confidence === null),
    });
  return el(
    "div",
    { class: "verdicts", role: "group", "aria-label": "Your verdict" },
    STATUSES.map(button),
  );
}

export function asQuestion(position) {
  const question = questionAt(position);
  const others = el(
    "div",
    { class: "verdicts" },
    question
      ? action("Not a question", "M", () => setVerdict(NO_QUESTION))
      : action("It is a question", "M", () => setVerdict("unanswered")),
    action("Choose the answer", "E", pickAnswer, { disabled: !canPickAnswer() && "" }),
    isDecidedHere(position) && action("Reset the question", null, resetVerdict),
  );
  if (!question) {
    return section(
      verdictOf(position) ? "Not a question, as you say" : "Not taken for a question",
      others,
    );
  }
  return section(
    ["Question", statusBadge(question), waitLabel(question)],
    statusButtons(question),
    others,
    question.answers.map((answer) => answerCard(position, answer)),
  );
}

/** The questions that it answers. Otherwise its parent if that is one, or its thread's latest. */
export function asAnswer(position) {
  const pairs = answeredBy(position);
  if (pairs.length > 0) {
    const cards = pairs.map(({ question: own, answer }) =>
      pairCard(own.position, own.position, position, answer),
    );
    return section("Answers", cards);
  }
  const isOpen = (other) => isQuestion(other) && isPossibleAnswer(other, position);
  const near =
    parentsOf(position).find(isOpen) ?? graph.threadOf[position].written.findLast(isOpen);
  return (
    near !== undefined && section("Does it answer this question?", pairCard(near, near, position))
  );
}
