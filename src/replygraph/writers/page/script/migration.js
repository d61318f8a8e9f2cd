// Bringing over the corrections of format 1, which 0.1.0 stored under a fingerprint of all the
// messages, as { version, steps: [{ channel, id, reply_to }] }. That value is never changed, so
// the pages of that release go on working. A note beside it says what has been brought over.
import { apply, isStored, wasDecided } from "./corrections.js";
import { channelOf, facts, isSame, positionOf, record } from "./data.js";
import { linkChange } from "./link_corrections.js";
import { referenceTo } from "./references.js";
import { browserStorage } from "./storage.js";

const OLD_KEY = /^replygraph:[0-9a-f]{32}$/;
const OWN_KEY = `replygraph:${facts.fingerprint}`;

function isStep({ channel, id, reply_to: replyTo }) {
  const isLink = Array.isArray(replyTo) && replyTo.every((each) => typeof each === "string");
  return typeof channel === "string" && typeof id === "string" && (replyTo === null || isLink);
}

/**
 * The `changes` that a value has for this page's ids and has not yet handed over, and the note
 * that says they are `brought`. Null if it is unreadable.
 */
function waitingIn(key) {
  try {
    const { version, steps } = JSON.parse(browserStorage.recall(key));
    if (version !== 1 || !steps.every(isStep)) return null;
    const brought = JSON.parse(browserStorage.recall(`${key}:migrated`)) ?? {};
    const last = new Map(steps.map((step) => [JSON.stringify([step.channel, step.id]), step]));
    const changes = [];
    for (const [name, { channel, id, reply_to: replyTo }] of last) {
      const position = isSame(brought[name] ?? null, replyTo) ? undefined : positionOf(channel, id);
      if (position === undefined) continue;
      const change = linkChange(position, replyTo);
      // What was decided on a newer page is the later word, unless the old page was used since.
      if (!wasDecided(change) || (key === OWN_KEY && name in brought)) changes.push(change);
      brought[name] = replyTo;
    }
    return { key, changes, brought };
  } catch {
    return null;
  }
}

/** Those that were made on these very messages. */
export function migrate() {
  if (browserStorage.recall(OWN_KEY) === null) return { isReadable: true, count: 0 };
  const waiting = waitingIn(OWN_KEY);
  if (waiting === null) return { isReadable: false, count: 0 };
  apply(waiting.changes);
  if (isStored()) browserStorage.remember(`${OWN_KEY}:migrated`, JSON.stringify(waiting.brought));
  return { isReadable: true, count: waiting.changes.length };
}

function refusalKey({ key, changes: [{ position }] }) {
  return `${key}:declined:${referenceTo(channelOf(position), record(position).id).mark}`;
}

/**
 * Of any other fingerprint, nothing tells a later export from another chat, so the user is asked.
 * Whatever they answer, the value still comes over on its own page.
 */
export function nextOffer() {
  const keys = browserStorage.keys().filter((key) => OLD_KEY.test(key) && key !== OWN_KEY);
  const offers = keys.map(waitingIn).filter((waiting) => waiting?.changes.length > 0);
  return offers.find((offer) => browserStorage.recall(refusalKey(offer)) === null) ?? null;
}

export const declineOffer = (offer) => browserStorage.remember(refusalKey(offer), "yes");
