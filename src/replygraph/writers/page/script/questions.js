// The questions as they stand: those that the page was given, with the user's verdicts.
//
// A question is { position, status, confidence, answers, best }, and an answer is
// { position, wait, confidence, person }. The confidence is null where a person has decided.
// An answer that is not on the page is ABSENT, and has its `id`.
import {
  ABSENT,
  NOBODY,
  about,
  aboutQuestion,
  facts,
  messageCount,
  record,
  secondsBetween,
} from "./data.js";
import { NO_QUESTION, currentVerdicts } from "./question_corrections.js";
import { state } from "./state.js";

// Each message's row in `aboutQuestion`, or -1. A row becomes an object only when it is shown.
const rowOf = new Int32Array(messageCount).fill(-1);
aboutQuestion.position.forEach((position, row) => (rowOf[position] = row));

const lackingAnswer = (id) => ({
  position: ABSENT,
  wait: null,
  confidence: null,
  person: NOBODY,
  id,
});
const reviewed = (position, status, best) => ({
  position,
  status,
  confidence: null,
  answers: best ? [best] : [],
  best,
});

function asGiven(position) {
  const row = rowOf[position];
  const confidence = aboutQuestion.confidence[row] ?? null;
  const answers = (aboutQuestion.answers[row] ?? []).map(([at, wait, chance, id, person]) => ({
    position: at,
    wait,
    confidence: confidence === null ? null : chance,
    person: person ?? about.person[at],
    id,
  }));
  const lacking =
    confidence === null && answers.length === 0 && record(position).question_review.answer_id;
  if (lacking) return reviewed(position, aboutQuestion.status[row], lackingAnswer(lacking));
  const [status, best] = [aboutQuestion.status[row], answers[aboutQuestion.best[row]]];
  return { position, status, confidence, answers, best };
}

function reviewedAnswer(question, { position, id }) {
  if (position === ABSENT) {
    const given = rowOf[question] >= 0 && asGiven(question).answers.find((each) => each.id === id);
    return given ? { ...given, confidence: null } : lackingAnswer(id);
  }
  const wait = secondsBetween(question, position);
  return { position, wait, person: about.person[position], confidence: null };
}

let standing = {};

function current() {
  if (standing.revision !== state.revision) {
    standing = { revision: state.revision, verdicts: currentVerdicts() };
  }
  return standing;
}

export const isDecidedHere = (position) => current().verdicts.has(position);

/** A status, NO_QUESTION where a person has said that, or undefined. */
export function verdictOf(position) {
  const [own, row] = [current().verdicts.get(position), rowOf[position]];
  return own?.verdict ?? (row >= 0 ? aboutQuestion.status[row] : undefined);
}

export const isQuestion = (position) => (verdictOf(position) ?? NO_QUESTION) !== NO_QUESTION;

/** Undefined where the message is none. */
export function questionAt(position) {
  if (!isQuestion(position)) return undefined;
  const own = current().verdicts.get(position);
  if (!own) return asGiven(position);
  return reviewed(position, own.verdict, own.answer && reviewedAnswer(position, own.answer));
}

/** In the log's order. */
export function allQuestions() {
  current().all ??= [...new Set([...aboutQuestion.position, ...standing.verdicts.keys()])]
    .sort((a, b) => about.channel[a] - about.channel[b] || a - b)
    .flatMap((position) => questionAt(position) ?? []);
  return standing.all;
}

/** For each message, the latest question that it answers, or -1. `others` has any earlier ones. */
function indexAnswers({ verdicts }) {
  const [latest, others] = [new Int32Array(messageCount).fill(-1), new Map()];
  const add = (answer, question) => {
    if (answer === ABSENT) return;
    if (latest[answer] >= 0) others.set(answer, [...(others.get(answer) ?? []), latest[answer]]);
    latest[answer] = question;
  };
  aboutQuestion.answers.forEach((answers, row) => {
    const question = aboutQuestion.position[row];
    if (answers && !verdicts.has(question)) answers.forEach((each) => add(each[0], question));
  });
  for (const [question, { answer }] of verdicts) if (answer) add(answer.position, question);
  return { latest, others };
}

/** What a message answers, as { question, answer }. */
export function answeredBy(position) {
  const { latest, others } = (current().answerIndex ??= indexAnswers(standing));
  if (latest[position] < 0) return [];
  return [...(others.get(position) ?? []), latest[position]].map(questionAt).map((question) => ({
    question,
    answer: question.answers.find((answer) => answer.position === position),
  }));
}

/** Of a question's status, or of an answer. */
export const isDoubtful = ({ confidence }) => confidence !== null && confidence < facts.doubtful;

/** The first answer of each person but the asker. questions/people.py counts the same. */
export function helpWith({ position, answers }) {
  const isHelp = ({ person }, index) =>
    ![NOBODY, about.person[position]].includes(person) &&
    answers.findIndex((each) => each.person === person) === index;
  return answers.filter(isHelp);
}

const earlierReviews = aboutQuestion.position.filter(
  (_, row) => aboutQuestion.confidence[row] == null,
);

/** The user's verdicts: those given here, and those that came with the messages. */
export const verdictCount = () => new Set([...earlierReviews, ...current().verdicts.keys()]).size;
