// The messages as the page was given them. A message is known by its position.
import { byId } from "./dom.js";

// In place of a parent's position. content.py has the same.
export const START = -1;
export const ABSENT = -2;
export const UNKNOWN = -3;
export const NOBODY = -1;

export const facts = JSON.parse(byId("facts").textContent);
export const readLines = () => byId("lines").textContent.split("\n").slice(0, -1);
export const records = readLines().map((line) => JSON.parse(line));

// A column that is empty throughout was left out.
const columns = (table, names) => Object.fromEntries(names.map((n) => [n, table[n] ?? []]));

export const about = columns(facts.messages, [
  "asks",
  "attached",
  "channel",
  "choices",
  "colouring",
  "elapsed",
  "known",
  "names",
  "others",
  "parent",
  "person",
  "thread",
]);
export const aboutThread = columns(facts.threads, ["asks", "headless", "name", "title"]);

export const isSystem = (position) => records[position].kind === "system";
export const isGuess = (position) => records[position].inferred?.includes("reply_to") ?? false;
export const isGiven = (position) => about.parent[position] !== UNKNOWN && !isGuess(position);
export const channelOf = (position) => facts.channels[about.channel[position]];
export const authorOf = (position) =>
  records[position].author || records[position].author_id || "Someone";

/** The log's order: that of the input, but with each channel in one piece. */
export const order = Array.from(records.keys()).sort((a, b) => about.channel[a] - about.channel[b]);

const writtenBefore = new Int32Array(records.length);
let written = 0;
for (const position of order) {
  writtenBefore[position] = written;
  if (!isSystem(position)) written += 1;
}
export const writtenCount = written;
export const distance = (from, to) => writtenBefore[to] - writtenBefore[from];

export const canAnswer = (position, parent) =>
  parent < position && about.channel[parent] === about.channel[position];

let positions;

export function positionOf(channel, id) {
  if (!positions) {
    positions = new Map(facts.channels.map((name) => [name, new Map()]));
    records.forEach((record, at) => positions.get(channelOf(at)).set(record.id, at));
  }
  return positions.get(channel)?.get(id);
}
