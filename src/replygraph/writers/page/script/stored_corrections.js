// Corrections in the browser's storage, in format 2.
//
// Each has a key of its own, so that tabs never overwrite each other's, and damage to one costs no
// other. It is stored as { version, kind, channel, message, value, at }. `message` is a reference.
// `value` is null where the correction was taken back, and else an object: its `targets` are
// references to the messages that it names, and the rest is for its kind to fill.
import { channelOf, facts, record } from "./data.js";
import { findMessage, hash, isReference, referenceTo } from "./references.js";
import { browserStorage } from "./storage.js";

const VERSION = 2;
const PREFIX = `replygraph:${VERSION}:`;

let channelHashes;

export function isOfThisPage(key) {
  if (!key?.startsWith(PREFIX)) return false;
  channelHashes ??= new Set(facts.channels.map(hash));
  return channelHashes.has(key.split(":")[2]);
}

export const isValue = (value) =>
  value === null || (Array.isArray(value?.targets) && value.targets.every(isReference));

function parse(text) {
  try {
    const { version, kind, channel, message, value, at } = JSON.parse(text);
    const isWhole = isReference(message) && message.mark && isValue(value) && Number.isFinite(at);
    if (version !== VERSION || !isWhole) return null;
    return { kind, position: findMessage(channel, message), value, at };
  } catch {
    return null;
  }
}

/** Those of this page's messages, as { kind, position, value, at }. */
export function readStored() {
  const all = browserStorage.keys().filter(isOfThisPage).map(browserStorage.recall).map(parse);
  const corrections = all.filter((each) => each?.position !== undefined);
  return { corrections, isDamaged: all.includes(null) };
}

/** Whether it was kept. */
export function store({ kind, position, value, at }) {
  const channel = channelOf(position);
  const message = referenceTo(channel, record(position).id);
  const text = JSON.stringify({ version: VERSION, kind, channel, message, value, at });
  return browserStorage.remember(`${PREFIX}${hash(channel)}:${kind}:${hash(message)}`, text);
}
