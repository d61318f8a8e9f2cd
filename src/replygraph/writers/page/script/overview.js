// The inspector while no message is selected: how the links stand, and how to read them.
import { facts, isSystem, order } from "./data.js";
import { el } from "./dom.js";
import { kindOf } from "./graph.js";
import { legend } from "./legend.js";
import { toggleReview } from "./review.js";
import { isolated } from "./text.js";
import { number } from "./wording.js";

const KINDS = ["given", "inferred", "doubtful", "unknown", "confirmed", "corrected"];

function countKinds() {
  const counts = Object.fromEntries(KINDS.map((kind) => [kind, 0]));
  for (const position of order) if (!isSystem(position)) counts[kindOf(position)] += 1;
  return { ...counts, inferred: counts.inferred + counts.doubtful };
}

export function overview() {
  const counts = countKinds();
  const tiles = KINDS.filter((kind) => counts[kind] > 0).map((kind) =>
    el(
      "li",
      {},
      el("b", {}, number(counts[kind])),
      kind === "doubtful" ? "of them doubtful" : kind,
    ),
  );
  const hasOpen = counts.inferred + counts.unknown > 0;
  return el(
    "div",
    { class: "overview", tabindex: 0 },
    el("h2", {}, "Links"),
    el("ul", { class: "tiles" }, tiles),
    facts.model && el("p", { class: "hint" }, "Model: ", isolated(facts.model)),
    el("p", {}, "Choose a message to see what it replies to and why, or to correct it."),
    hasOpen && el("button", { class: "primary", click: toggleReview }, "Start with the least sure"),
    el("h2", {}, "Marks"),
    legend(),
  );
}
