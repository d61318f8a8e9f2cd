// What the lines and the word colours mean.
import { facts } from "./data.js";
import { el, svg } from "./dom.js";
import { pill } from "./link_label.js";
import { answerBadge, statusBadge } from "./question_label.js";
import { threadChip } from "./thread_summary.js";
import { percent } from "./wording.js";

const LINKS = [
  ["given", 1, "Stated by the input"],
  ["inferred", 0.9, "Inferred, with its probability"],
  ["doubtful", 0.4, `Inferred, under ${percent(facts.doubtful)}`],
  ["confirmed", 1, "Confirmed by you"],
  ["corrected", 1, "Changed by you"],
];

const QUESTIONS = [
  ["unanswered", 0.9, "A question with no answer"],
  ["answered", 0.4, `It has one. Dashed under ${percent(facts.doubtful)}`],
  ["solved", null, "It helped. Ticked where you say so"],
];

function line(kind) {
  const path = svg("path", { d: "M2 6h28", "data-kind": kind, "data-hue": 0 });
  return svg("svg", { class: "lines sample", viewBox: "0 0 32 12", "aria-hidden": "true" }, path);
}

const wordColours = () =>
  el(
    "p",
    { class: "hint" },
    "A word leans to the message's ",
    el("span", { class: "topic" }, "topic"),
    " or to its ",
    el("span", { class: "role" }, "role"),
    " in the conversation. Darker and bold means surer.",
  );

export function legend() {
  const rows = LINKS.map(([kind, confidence, meaning]) => [
    el("dt", {}, line(kind), pill(kind, confidence)),
    el("dd", {}, meaning),
  ]);
  const chip = threadChip({ number: 1 }, { isGiven: true });
  rows.push([el("dt", { "data-hue": 0 }, chip), el("dd", {}, "Thread stated by the input")]);
  for (const [status, confidence, meaning] of QUESTIONS) {
    rows.push([el("dt", {}, statusBadge({ status, confidence })), el("dd", {}, meaning)]);
  }
  rows.push([
    el("dt", {}, answerBadge({ confidence: 0.8 })),
    el("dd", {}, "It answers a question"),
  ]);
  return [el("dl", { class: "legend" }, rows), facts.topics.length > 0 && wordColours()];
}
