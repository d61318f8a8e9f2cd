// The messages as the page was given them. A message is known by its position.
import { byId } from "./dom.js";

// In place of a parent's position. content.py has the same.
export const START = -1;
export const ABSENT = -2;
export const UNKNOWN = -3;
export const NOBODY = -1;

const embedded = (id) => byId(id).firstChild.data;

export const facts = JSON.parse(embedded("facts"));
export const lines = embedded("lines").split("\n").slice(0, -1);
export const messageCount = lines.length;

const records = new Array(messageCount);

/** A message's fields. Parsing all lines at the start would double the time to open. */
export const record = (position) => (records[position] ??= JSON.parse(lines[position]));

/** Parses the lines while the browser has nothing to do, so that the first search need not. */
export function readAhead(position = 0) {
  window.requestIdleCallback?.((idle) => {
    while (position < messageCount && idle.timeRemaining() > 2) record(position++);
    if (position < messageCount) readAhead(position);
  });
}

// A column that is empty throughout was left out.
const columns = (table, names) => Object.fromEntries(names.map((n) => [n, table[n] ?? []]));

export const about = columns(facts.messages, [
  "attached",
  "channel",
  "choices",
  "colouring",
  "doubtful",
  "elapsed",
  "guess",
  "known",
  "names",
  "others",
  "parent",
  "person",
  "reviewed",
  "system",
  "telling",
  "thread",
]);
export const aboutThread = columns(facts.threads, ["headless", "name", "title"]);
export const aboutQuestion = columns(facts.questions, [
  "answers",
  "best",
  "confidence",
  "position",
  "status",
]);

export const choicesOf = (position) => JSON.parse(about.choices[position] ?? "[]");
export const colouringOf = (position) => JSON.parse(about.colouring[position] ?? "[]");
export const isSystem = (position) => about.system[position] === 1;
export const isGuess = (position) => about.guess[position] === 1;
export const isGiven = (position) => about.parent[position] !== UNKNOWN && !isGuess(position);
export const channelOf = (position) => facts.channels[about.channel[position]];
export const authorOf = (position) =>
  record(position).author || record(position).author_id || "Someone";

/** The log's order: that of the input, but with each channel in one piece. */
export const order = lines.map((_, at) => at).sort((a, b) => about.channel[a] - about.channel[b]);

const writtenBefore = new Int32Array(messageCount);
let written = 0;
for (const position of order) {
  writtenBefore[position] = written;
  if (!isSystem(position)) written += 1;
}
export const writtenCount = written;
export const distance = (from, to) => writtenBefore[to] - writtenBefore[from];

export function secondsBetween(one, other) {
  const [from, to] = [about.elapsed[one], about.elapsed[other]];
  return from == null || to == null ? null : Math.max(to - from, 0);
}

export const canAnswer = (position, parent) =>
  parent < position && about.channel[parent] === about.channel[position];

/** Whether the user may choose it as the parent. */
export const isCandidate = (position, other) => canAnswer(position, other) && !isSystem(other);

/** Whether the user may choose it as the answer. `--to qa` looks no further than the reach. */
export const isPossibleAnswer = (question, other) =>
  canAnswer(other, question) && !isSystem(other) && distance(question, other) <= facts.reach;

export const isSame = (one, other) => JSON.stringify(one) === JSON.stringify(other);

let channels;

/** Its `positions` in order, and the `indexOf` each id among them, if the page has the channel. */
export function channelNamed(name) {
  if (!channels) {
    channels = new Map(facts.channels.map((own) => [own, { positions: [] }]));
    for (const position of order) channels.get(channelOf(position)).positions.push(position);
  }
  const channel = channels.get(name);
  if (channel) channel.indexOf ??= new Map(channel.positions.map((at, i) => [record(at).id, i]));
  return channel;
}

export function positionOf(channelName, id) {
  const channel = channelNamed(channelName);
  return channel?.positions[channel.indexOf.get(id)];
}
