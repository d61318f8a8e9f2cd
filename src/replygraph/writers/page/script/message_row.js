// A message as a row of the log or the tree.
import { authorOf, isSystem, record } from "./data.js";
import { el, fill } from "./dom.js";
import { graph, isThreadGiven } from "./graph.js";
import { linkLabel } from "./link_label.js";
import { marksOf } from "./question_label.js";
import { author, messageText } from "./text.js";
import { threadChip } from "./thread_summary.js";
import { clock, fullTime, moment } from "./wording.js";

const FOLDED_CHARACTERS = 700;
const FOLDED_LINES = 10;
const WIDE = /[^\0-\u052f]/; // two letters of other scripts join, or do not fit

const unfolded = new Set();

export const hueOf = (position) => graph.threadOf[position].hue ?? "none";

function foldedLength(text) {
  const lines = text.slice(0, FOLDED_CHARACTERS).split("\n").slice(0, FOLDED_LINES);
  const length = lines.join("\n").length;
  return text.trimEnd().length - length > 60 ? length : Infinity;
}

function body(position, onUnfold) {
  const length = unfolded.has(position) ? Infinity : foldedLength(record(position).text);
  const click = (event) => {
    event.stopPropagation();
    unfolded.add(position);
    onUnfold();
  };
  // A row can hold no control of its own. The keyboard has a key for this.
  const more = length < Infinity && el("span", { class: "more", click }, "Show all");
  return [messageText(position, length), more];
}

function time(position, withDay) {
  const own = record(position).time;
  return own != null && el("time", { title: fullTime(own) }, withDay ? moment(own) : clock(own));
}

/** Of the first word and the last, which tells Speaker A from Speaker B, and 01 from 02. */
function initials(name) {
  const words = name.match(/[\p{L}\p{N}][\p{L}\p{M}\p{N}]*/gu) ?? ["·"];
  const [first, last] = [words[0], words.at(-1).replace(/^0+(?=.)/, "")].map(([own]) => own);
  return (words.length > 1 && !WIDE.test(first + last) ? first + last : first).toUpperCase();
}

/** Who caused a system line, unless its text says so. */
function actor(position) {
  const { author: name, text } = record(position);
  return name && !text.includes(name) && author(position);
}

export function avatar(position) {
  const initial = initials(authorOf(position));
  return el("span", { class: "node", "aria-hidden": "true" }, isSystem(position) ? "" : initial);
}

export function messageRow(position, { onUnfold, withDay }) {
  const row = el("div", { "data-position": position, "data-hue": hueOf(position) });
  const [text, when] = [body(position, onUnfold), time(position, withDay)];
  if (isSystem(position)) {
    row.className = "message system";
    const bubble = el("div", { class: "bubble" }, actor(position), text, when);
    return fill(row, avatar(position), bubble);
  }
  const chip = threadChip(graph.threadOf[position], { isGiven: isThreadGiven(position) });
  const head = el(
    "header",
    {},
    author(position),
    when,
    chip,
    linkLabel(position),
    marksOf(position),
  );
  row.className = "message";
  return fill(row, avatar(position), el("div", { class: "bubble" }, head, text));
}
