// Questions and answers in a few words. These are the page's only signs of either.
import { NOBODY, about, facts, secondsBetween } from "./data.js";
import { el } from "./dom.js";
import { icon } from "./icons.js";
import { STATUSES } from "./question_corrections.js";
import { answeredBy, isDoubtful, isQuestion, questionAt } from "./questions.js";
import { isolated } from "./text.js";
import { duration, number, percent } from "./wording.js";

export const LABELS = { unanswered: "Unanswered", answered: "Answered", solved: "Solved" };

function badge(kind, label, claim, more = "") {
  const { confidence } = claim;
  const doubt =
    confidence === null ? "" : ` ${percent(confidence)}${isDoubtful(claim) ? " ?" : ""}`;
  const title = confidence === null ? "As you say" : `A guess, ${percent(confidence)} likely`;
  const attributes = {
    class: "badge",
    "data-status": kind,
    "data-doubtful": isDoubtful(claim) && "",
  };
  return el(
    "span",
    { ...attributes, title: title + more },
    confidence === null && icon("check"),
    label + doubt,
  );
}

export const statusBadge = (question) => badge(question.status, LABELS[question.status], question);
export const answerBadge = (answer) => badge("answer", "Answer", answer);

export const absentAnswer = ({ person }) => [
  "The answer",
  person !== NOBODY && [" by ", isolated(facts.people[person])],
  " is not on this page.",
];

const surestFirst = (a, b) => (b.confidence ?? 2) - (a.confidence ?? 2);

/** For a message's row. */
export function marksOf(position) {
  const [answer] = answeredBy(position)
    .map((each) => each.answer)
    .sort(surestFirst);
  return [answer && answerBadge(answer), isQuestion(position) && statusBadge(questionAt(position))];
}

/** Of a thread's questions, the one that is furthest from solved, and how many others there are. */
export function threadBadge({ written }) {
  const rank = ({ status }) => STATUSES.indexOf(status);
  const questions = written.filter(isQuestion).map(questionAt);
  const [first, ...others] = questions.sort((a, b) => rank(a) - rank(b) || surestFirst(a, b));
  if (!first) return null;
  if (others.length === 0) return statusBadge(first);
  const counts = STATUSES.map((own) => [
    questions.filter(({ status }) => status === own).length,
    own,
  ]);
  const summary = counts
    .filter(([count]) => count > 0)
    .map(([count, own]) => `${number(count)} ${own}`);
  const shown = badge(
    first.status,
    LABELS[first.status],
    first,
    `. Questions here: ${summary.join(", ")}`,
  );
  shown.append(` +${number(others.length)}`);
  return shown;
}

let lastTimed; // of each channel

/** The seconds until its first answer or, if it is unanswered, its channel's last message. */
export function waitOf({ position, status, answers }) {
  if (status !== "unanswered") return answers[0]?.wait ?? null;
  if (!lastTimed) {
    lastTimed = [];
    about.elapsed.forEach((elapsed, at) => elapsed === null || (lastTimed[about.channel[at]] = at));
  }
  return secondsBetween(position, lastTimed[about.channel[position]]);
}

export function waitLabel(question) {
  const wait = waitOf(question);
  if (wait === null) return null;
  if (question.status !== "unanswered") {
    const title = "The time until its first answer";
    return el("span", { class: "wait", title }, wait ? `after ${duration(wait)}` : "at once");
  }
  const title = "The time until the last message of its channel on this page";
  return wait > 0 && el("span", { class: "wait", title }, `for ${duration(wait)}`);
}
