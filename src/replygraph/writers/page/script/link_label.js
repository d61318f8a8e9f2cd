// A link in a few words, so that its line and colour are never the only sign of it.
import { ABSENT, START, record } from "./data.js";
import { el } from "./dom.js";
import { kindOf, parentOf } from "./graph.js";
import { icon } from "./icons.js";
import { author } from "./text.js";
import { percent } from "./wording.js";

const ICONS = { confirmed: "check", corrected: "pen" };

export function pill(kind, confidence) {
  const words = {
    inferred: confidence == null ? "by rule" : percent(confidence),
    doubtful: `${percent(confidence)} ?`,
    unknown: "no link ?",
  };
  const attributes = { class: "pill", "data-kind": kind, title: `The link is ${kind}` };
  return el("span", attributes, ICONS[kind] && icon(ICONS[kind]), words[kind] ?? kind);
}

export const pillOf = (position) => pill(kindOf(position), record(position).confidence);

export function linkLabel(position) {
  const parent = parentOf(position);
  const target = (name, ...words) => el("span", { class: "target" }, icon(name), words);
  return [
    parent >= 0 && target("reply", el("span", { class: "unseen" }, "replies to "), author(parent)),
    parent === START && target("start", "starts"),
    parent === ABSENT && target("reply", "not shown"),
    pillOf(position),
  ];
}
