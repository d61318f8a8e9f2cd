// The user's corrections, as a list of steps that outlasts a reload.
import { ABSENT, START, canAnswer, channelOf, facts, positionOf, record } from "./data.js";
import { recall, remember } from "./storage.js";

// Stored as { version, steps: [{ channel, id, reply_to }] }. A null `reply_to` takes a
// message's correction back.
const KEY = `replygraph:${facts.fingerprint}`;
const VERSION = 1;

let steps = [];
let undone = [];
let unreadable = false;
let stored = true;

function isStep({ position, replyTo }) {
  const isLink = Array.isArray(replyTo) && replyTo.every((id) => typeof id === "string");
  return position !== undefined && (replyTo === null || isLink);
}

function parse(text) {
  const kept = JSON.parse(text);
  const parsed = kept.steps.map((step) => ({
    position: positionOf(step.channel, step.id),
    replyTo: step.reply_to,
  }));
  if (kept.version !== VERSION || !parsed.every(isStep)) throw new Error("another format");
  return parsed;
}

function load() {
  const text = recall(KEY);
  try {
    [steps, undone, unreadable] = [text === null ? [] : parse(text), [], false];
  } catch {
    unreadable = true; // perhaps a later release's, so it is never overwritten
  }
}

function store() {
  const named = steps.map(({ position, replyTo }) => ({
    channel: channelOf(position),
    id: record(position).id,
    reply_to: replyTo,
  }));
  stored = !unreadable && remember(KEY, JSON.stringify({ version: VERSION, steps: named }));
}

function parentFor(position, [id]) {
  if (id === undefined) return START;
  const parent = positionOf(channelOf(position), id);
  return parent !== undefined && canAnswer(position, parent) ? parent : ABSENT;
}

/** What holds after all steps: for each message that has one, its { parent, replyTo }. */
export function currentDecisions() {
  const decisions = new Map();
  for (const { position, replyTo } of steps) {
    if (replyTo === null) decisions.delete(position);
    else decisions.set(position, { parent: parentFor(position, replyTo), replyTo });
  }
  return decisions;
}

export function addStep(position, replyTo) {
  steps.push({ position, replyTo });
  undone = [];
  store();
}

function move(from, to) {
  to.push(from.pop());
  store();
  return to.at(-1).position;
}

// Both give the position of the message that changed.
export const undoStep = () => move(steps, undone);
export const redoStep = () => move(undone, steps);
export const canUndo = () => steps.length > 0;
export const canRedo = () => undone.length > 0;
export const isStored = () => stored;
export const isUnreadable = () => unreadable;

export function onChangeInOtherTab(listener) {
  addEventListener("storage", (event) => {
    if (event.key !== KEY || event.newValue === null) return;
    load();
    listener();
  });
}

load();
