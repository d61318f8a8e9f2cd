// What the user can say of a message as a question.
import { takeStep } from "./corrections.js";
import { canCorrect } from "./correcting.js";
import { canAnswer, facts, isPossibleAnswer, isSame, isSystem, order, record } from "./data.js";
import { announce } from "./keeping.js";
import { startPick, withoutPick } from "./navigation.js";
import { NO_QUESTION, asReview, currentVerdicts, questionChange } from "./question_corrections.js";
import { isDecidedHere, isQuestion, questionAt, verdictOf } from "./questions.js";
import { state } from "./state.js";
import { author } from "./text.js";
import { toast } from "./toast.js";
import { number } from "./wording.js";

function judge(position, verdict, answerId, words) {
  const own = currentVerdicts().get(position);
  const before = questionAt(position)?.answers.length ?? 0;
  if (!isSame(own && asReview(own), { verdict, answer_id: answerId ?? null })) {
    const name = verdict === null ? "the reset of" : "the review of";
    takeStep(name, [questionChange(position, verdict, answerId)]);
  }
  const loses =
    answerId != null && before > 1 && " Its other answers, which were guesses, no longer count.";
  announce({ ...withoutPick(), focus: state.focus + 1 }, [words, loses], "judge");
}

/** The best answer stays the answer, unless the verdict is that there is none. */
export function setVerdict(verdict) {
  if (!canCorrect()) return;
  const { selected } = state;
  const best = questionAt(selected)?.best;
  const answerId = best && (best.id ?? record(best.position).id);
  if (verdict === NO_QUESTION) judge(selected, verdict, null, "It is not a question.");
  else if (verdict === "unanswered")
    judge(selected, verdict, null, "It is an unanswered question.");
  else if (verdict === "answered" && !best && canPickAnswer()) pickAnswer();
  else judge(selected, verdict, answerId, `It is ${verdict}.`);
}

export const toggleQuestion = () =>
  setVerdict(isQuestion(state.selected) ? NO_QUESTION : "unanswered");

export function toggleSolved() {
  if (verdictOf(state.selected) !== "solved") setVerdict("solved");
  else setVerdict(questionAt(state.selected).best ? "answered" : "unanswered");
}

/** "Solved" stays where a person has said it, but a guess must not become their word. */
export function setAnswer(question, answer) {
  if (answer === undefined) return;
  if (isPossibleAnswer(question, answer)) {
    const { status, confidence } = questionAt(question) ?? {};
    const verdict = status === "solved" && confidence === null ? status : "answered";
    judge(question, verdict, record(answer).id, [author(answer), " gave the answer."]);
  } else if (isSystem(answer)) toast("A system line cannot be an answer.");
  else if (!canAnswer(answer, question))
    toast("An answer has to be a later message of the same channel.");
  else toast(`An answer has to come within ${number(facts.reach)} messages.`);
}

export const canPickAnswer = () =>
  canCorrect() && order.some((at) => isPossibleAnswer(state.selected, at));

export function pickAnswer() {
  if (state.pick || !canCorrect()) return;
  if (!canPickAnswer()) return toast("No later message of its channel is on this page.");
  const { selected } = state;
  const wish = {
    prompt: () => ["Which message answers ", author(selected), "?"],
    later: true,
    canTake: (other) => isPossibleAnswer(selected, other),
    take: (answer) => setAnswer(selected, answer),
  };
  const best = questionAt(selected)?.best?.position;
  return startPick(wish, best >= 0 ? best : undefined);
}

export function resetVerdict() {
  if (isDecidedHere(state.selected))
    judge(state.selected, null, null, "The question is as it was.");
}
