// The kind of correction that reviews a question: a verdict, with the answer as its one target.
import { correctionsOf } from "./corrections.js";
import { channelOf, isPossibleAnswer, isSame, record } from "./data.js";
import { findTarget, referenceTo } from "./references.js";

export const NO_QUESTION = "not_a_question";
export const STATUSES = ["unanswered", "answered", "solved"];
const VERDICTS = [NO_QUESTION, ...STATUSES];

/** The change that gives a message this verdict, or with null takes its correction back. */
export function questionChange(position, verdict, answerId) {
  const targets = answerId == null ? [] : [referenceTo(channelOf(position), answerId)];
  return { kind: "question", position, value: verdict && { verdict, targets } };
}

function verdictFor(position, { verdict, targets: [target] }) {
  const isLater = (answer) => isPossibleAnswer(position, answer);
  return { verdict, answer: target && findTarget(channelOf(position), target, isLater) };
}

/** For each message that was reviewed here, its `verdict`, and any `answer` as { position, id }. */
export function currentVerdicts() {
  const known = correctionsOf("question").filter(([, { verdict }]) => VERDICTS.includes(verdict));
  return new Map(known.map(([position, value]) => [position, verdictFor(position, value)]));
}

/** As the message's field `question_review`. */
export const asReview = ({ verdict, answer }) => ({ verdict, answer_id: answer?.id ?? null });

export const questionsInFiles = {
  kind: "question",

  read({ message }, file) {
    if (message.question_review == null) return undefined;
    const { verdict, answer_id: id } = message.question_review;
    if (!VERDICTS.includes(verdict)) {
      throw new Error(`the verdict of its "question_review" is none of ${VERDICTS.join(", ")}`);
    }
    if (id == null) return { verdict, targets: [] };
    if (typeof id !== "string") throw new Error('its "answer_id" is not an id');
    if (!["answered", "solved"].includes(verdict)) {
      throw new Error(`it is "${verdict}", and yet has an "answer_id"`);
    }
    if (file.indexOf(message, id) <= file.indexOf(message, message.id)) {
      throw new Error("its answer is itself or an earlier message");
    }
    return { verdict, targets: [file.referenceTo(message, id)] };
  },

  isOnPage(position, value, standing) {
    const own = standing
      ? asReview(verdictFor(position, standing))
      : record(position).question_review;
    return isSame(own, asReview(verdictFor(position, value)));
  },
};
