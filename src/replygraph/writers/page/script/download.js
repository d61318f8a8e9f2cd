// The messages as JSON Lines, with the corrections. Lines that did not change stay as they were.
import { about, aboutThread, facts, isGuess, lines, record } from "./data.js";
import { el } from "./dom.js";
import { graph, kindOf } from "./graph.js";
import { asReview, currentVerdicts } from "./question_corrections.js";

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[[\]{},]/g;
const BRACKETS = { "\\u003c": "<", "\\u003e": ">" }; // as __init__.py escapes them
const SUFFIXES = /(\.corrected)?\.[a-z]+(\.(gz|bz2|xz|zst))?$/i;
const LINK_FIELDS = ["reply_to", "thread", "confidence", "inferred"];
const LAST_FIELDS = [...LINK_FIELDS, "meta", "reviewed", "alternatives", "question_review"];

/** A line's fields as their JSON text. Parsing `meta` would round its large numbers. */
function rawFields(line) {
  const fields = new Map();
  let [depth, start] = [0, 1];
  for (const { 0: token, index } of line.matchAll(TOKEN)) {
    if (token === "{" || token === "[") depth += 1;
    if (token === "}" || token === "]") depth -= 1;
    if (depth === 0 || (depth === 1 && token === ",")) {
      const [, name, value] = /^\s*"(\w+)":\s*(.*)$/s.exec(line.slice(start, index));
      fields.set(name, value);
      start = index + 1;
    }
  }
  return fields;
}

/** An opener's id, unless a thread of its channel has that name already. */
function threadNamer() {
  const key = (position, name) => `${about.channel[position]} ${name}`;
  const taken = new Set(about.thread.map((own, at) => key(at, aboutThread.name[own])));
  const made = new Map();
  return ({ name }) => {
    if (name >= 0) return aboutThread.name[name];
    if (!made.has(name)) {
      let id = record(~name).id;
      while (taken.has(key(~name, id))) id += "~";
      taken.add(key(~name, id));
      made.set(name, id);
    }
    return made.get(name);
  };
}

function hasChanged(position) {
  if (graph.decisions.has(position) || graph.dropped.has(position)) return true;
  const moved = graph.threadOf[position].name !== about.thread[position];
  const firmness = graph.isThreadFirm(position) !== Boolean(about.known[position]);
  return record(position).thread != null && (moved || firmness);
}

function linkFields(position, thread) {
  const decision = graph.decisions.get(position);
  const inferred = graph.isThreadFirm(position) ? [] : ["thread"];
  if (decision) return [decision.replyTo, thread, 1, inferred];
  if (graph.dropped.has(position)) return [null, thread, null, inferred];
  const { reply_to: replyTo = null, confidence = null } = record(position);
  return [replyTo, thread, confidence, isGuess(position) ? ["reply_to", ...inferred] : inferred];
}

function linkChanges(nameOf) {
  return (position) => {
    if (!hasChanged(position)) return [];
    const values = linkFields(position, nameOf(graph.threadOf[position]));
    const review = { alternatives: undefined, reviewed: kindOf(position) };
    return [
      ...LINK_FIELDS.map((name, index) => [name, values[index]]),
      ...(graph.decisions.has(position) ? Object.entries(review) : []),
    ];
  };
}

const questionChanges = (verdicts) => (position) =>
  verdicts.has(position) ? [["question_review", asReview(verdicts.get(position))]] : [];

/** A value of undefined takes its field away. */
function rewritten(line, changes) {
  const fields = rawFields(line);
  for (const [name, value] of changes) {
    if (value === undefined) fields.delete(name);
    else fields.set(name, JSON.stringify(value));
  }
  const ordered = [...fields].sort(([a], [b]) => LAST_FIELDS.indexOf(a) - LAST_FIELDS.indexOf(b));
  return `{${ordered.map(([name, value]) => `"${name}": ${value}`).join(", ")}}`;
}

function correctedLines() {
  // For each kind of correction, a function that gives a message's changes as [field, value].
  const kinds = [linkChanges(threadNamer()), questionChanges(currentVerdicts())];
  return lines.map((escaped, position) => {
    const line = escaped.replace(/\\(?:u003[ce]|.)/g, (code) => BRACKETS[code] ?? code);
    const changes = kinds.flatMap((changesOf) => changesOf(position));
    return `${changes.length > 0 ? rewritten(line, changes) : line}\n`;
  });
}

/** Gives the name that it offers for the file. */
export function download() {
  // A page of several channels has its input's name as its title.
  const title = (facts.title ?? "").replace(facts.channels.length > 1 ? SUFFIXES : "", "");
  const stem = title.replace(/[^\p{L}\p{M}\p{N}_]+/gu, "-").replace(/^-|-$/g, "");
  const name = `${[...stem].slice(0, 60).join("") || "threads"}.corrected.jsonl`;
  const href = URL.createObjectURL(new Blob(correctedLines(), { type: "application/jsonl" }));
  el("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  return name;
}
