// The corrections in a downloaded file. Nothing changes until all of it has been read.
import { correctionsOf } from "./corrections.js";
import { linksInFiles } from "./link_corrections.js";
import { questionsInFiles } from "./question_corrections.js";
import { findMessage, referenceAmong } from "./references.js";

// For each kind of correction: `read(entry, file)` gives the value that a line states, if any, or
// throws the cause. `isOnPage(position, value, standing)` says whether the page has that already.
const KINDS = [linksInFiles, questionsInFiles];
const MOST_BYTES = 500e6; // a browser's strings end there

async function textOf(file) {
  if (file.size > MOST_BYTES) throw new Error("it is larger than any download");
  const bytes = await file.arrayBuffer();
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new Error("it is not text in UTF-8");
  }
}

function messageIn(line) {
  let message;
  try {
    message = JSON.parse(line);
  } catch {
    throw new Error(line.startsWith("{") ? "it is cut off or damaged" : "it is not JSON Lines");
  }
  const lacking = ["channel", "id", "text"].find((name) => typeof message?.[name] !== "string");
  if (lacking) throw new Error(`it has no "${lacking}", so it is no message of a download`);
  return message;
}

function onLine(number, read) {
  try {
    return read();
  } catch (error) {
    throw new Error(`line ${number}: ${error.message}`);
  }
}

/** Its `entries` are { message, line, number }. Ids are looked up in a message's channel. */
function parse(text) {
  const [entries, channels] = [[], new Map()];
  text.split("\n").forEach((line, index) => {
    if (!line.trim()) return;
    onLine(index + 1, () => {
      const message = messageIn(line);
      if (!channels.has(message.channel)) channels.set(message.channel, [[], new Map()]);
      const [messages, indices] = channels.get(message.channel);
      if (indices.has(message.id)) throw new Error("its id is that of an earlier line");
      indices.set(message.id, messages.push(message) - 1);
      entries.push({ message, line, number: index + 1 });
    });
  });
  const indexOf = ({ channel }, id) => channels.get(channel)[1].get(id);
  const referenceTo = (message, id) => {
    const [[messages], index] = [channels.get(message.channel), indexOf(message, id)];
    return index === undefined ? { id } : referenceAmong((at) => messages[at], index);
  };
  return { entries, indexOf, referenceTo };
}

function correctionsIn(file, { kind, read, isOnPage }) {
  const own = new Map(correctionsOf(kind));
  return file.entries.flatMap((entry) => {
    const { message, number } = entry;
    const value = onLine(number, () => read(entry, file));
    if (value === undefined) return [];
    const position = findMessage(message.channel, file.referenceTo(message, message.id));
    const isNew = position !== undefined && !isOnPage(position, value, own.get(position));
    return { kind, position, value, isNew, replaces: own.has(position) };
  });
}

/** The `changes` that a file brings, how many are `replaced`, and how many lie `elsewhere`. */
export async function readDownload(chosen) {
  const file = parse(await textOf(chosen));
  if (file.entries.length === 0) throw new Error("it is empty");
  const all = KINDS.flatMap((kind) => correctionsIn(file, kind));
  if (all.length === 0) throw new Error("it holds no correction");
  const elsewhere = all.filter(({ position }) => position === undefined).length;
  if (elsewhere === all.length) {
    throw new Error("its corrections are of another chat, or of messages that this page lacks");
  }
  const fresh = all.filter(({ isNew }) => isNew);
  return {
    changes: fresh.map(({ kind, position, value }) => ({ kind, position, value })),
    replaced: fresh.filter(({ replaces }) => replaces).length,
    elsewhere,
  };
}
