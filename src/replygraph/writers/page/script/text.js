// Users' text on the page. It never becomes markup or a link, and cannot reorder what is near it.
import { about, authorOf, colouringOf, record } from "./data.js";
import { el } from "./dom.js";
import { found } from "./filters.js";
import { state } from "./state.js";

// Phones put names and numbers in a closed isolate or embedding, which is harmless. Any other
// control code is the pattern's one group.
const DIRECTIONS = "\\u202a-\\u202e\\u2066-\\u2069";
const INSIDE = `[^\\0-\\x1f\\x7f-\\x9f\\u2028\\u2029${DIRECTIONS}]*`;
const CONTROL = new RegExp(
  `\\u2068${INSIDE}\\u2069|\\u202a${INSIDE}\\u202c|` +
    `([\\0-\\x08\\x0b\\x0c\\x0e-\\x1f\\x7f-\\x9f\\u2028\\u2029${DIRECTIONS}])`,
  "g",
);
const CODE = /```[^]*?(?:```|…$)|`[^`\n]+`/g; // a block may be cut short
const LONG_ADDRESS = /\bhttps?:\/\/([\w.-]+)\/[!-~]{16,}/g;
const KANA = /[\u3041-\u30ff]/;
const SHADES = { "-2": "role sure", "-1": "role", 1: "topic", 2: "topic sure" };
const EXCERPT = 200;

const spelled = (code) => `U+${code.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}`;

/** On one line, with its control codes spelled out. */
export const plain = (text) =>
  text.replace(CONTROL, (all, code) => (code ? `[${spelled(code)}]` : all)).replace(/\s+/g, " ");

export const isolated = (text, attributes = {}) => el("bdi", attributes, plain(text));
export const author = (position) => isolated(authorOf(position), { class: "author" });

/** Never between the halves of an emoji. */
export const cut = (text, length) =>
  text.length <= length ? text : `${text.slice(0, length).replace(/[\ud800-\udbff]$/, "")}…`;

const inPlaceOfText = (position) => about.attached[position] ?? "(no text)";

export function excerpt(position) {
  const text = record(position)
    .text.trim()
    .slice(0, 4 * EXCERPT)
    .replace(LONG_ADDRESS, "$1/…");
  return plain(cut(text || inPlaceOfText(position), EXCERPT));
}

/** What to mark in the text, as [start, stop, class]. */
function marks(position, text) {
  const ranges = (pattern, name, isWanted = () => true) =>
    [...text.matchAll(pattern)].filter(isWanted).map((m) => [m.index, m.index + m[0].length, name]);
  const words = (state.colours && colouringOf(position)[2]) || [];
  return [
    ...ranges(CODE, "code"),
    ...ranges(CONTROL, "control", (match) => match[1]),
    ...found().patterns.flatMap((pattern) => ranges(pattern, "hit")),
    ...words.map(([start, stop, shade]) => [start, stop, SHADES[shade]]),
  ].filter(([start]) => start < text.length);
}

function marked(text, ranges) {
  const edges = new Map([0, text.length].map((edge) => [edge, []]));
  for (const [start, stop, name] of ranges) {
    for (const [edge, step] of [
      [start, 1],
      [Math.min(stop, text.length), -1],
    ]) {
      edges.set(edge, [...(edges.get(edge) ?? []), [name, step]]);
    }
  }
  const cuts = [...edges.keys()].sort((a, b) => a - b);
  const open = {};
  return cuts.slice(0, -1).map((start, index) => {
    for (const [name, step] of edges.get(start)) open[name] = (open[name] ?? 0) + step;
    const names = Object.keys(open).filter((name) => open[name] > 0);
    const piece = text.slice(start, cuts[index + 1]);
    if (names.length === 0) return piece;
    const tag = open.hit ? "mark" : "span";
    return el(tag, { class: names.join(" ") }, open.control ? spelled(piece) : piece);
  });
}

/** The text of a message, up to a length, and then what was attached to it. */
export function messageText(position, length = Infinity) {
  const text = cut(record(position).text.trimEnd(), length);
  const note = text ? about.attached[position] : inPlaceOfText(position);
  const lang = KANA.test(text) && "ja"; // or a browser may draw the Chinese forms of its letters
  return [
    text && el("div", { class: "text", dir: "auto", lang }, marked(text, marks(position, text))),
    note && el("div", { class: "attached" }, isolated(cut(note, length))),
  ];
}
