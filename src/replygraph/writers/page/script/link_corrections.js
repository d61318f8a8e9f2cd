// The kind of correction that sets a message's link. Its targets are the parents.
import { correctionsOf } from "./corrections.js";
import { START, canAnswer, channelOf, isGiven, isSame, record } from "./data.js";
import { findTarget, referenceTo } from "./references.js";

const REVIEWS = ["confirmed", "corrected"];
// A download of 0.1.0 marks no review, but only the page wrote a confidence of 1 and not 1.0.
const WRITTEN_BY_PAGE = /"confidence": 1, "inferred": \[(?:"thread")?\]/;

/** The change that gives a message these parents' ids, or with null takes its correction back. */
export function linkChange(position, replyTo) {
  const targets = replyTo?.map((id) => referenceTo(channelOf(position), id));
  return { kind: "link", position, value: targets ? { targets } : null };
}

function decisionFor(position, { targets }) {
  const isEarlier = (parent) => canAnswer(position, parent);
  const parents = targets.map((target) => findTarget(channelOf(position), target, isEarlier));
  return { parent: parents[0]?.position ?? START, replyTo: parents.map(({ id }) => id) };
}

/** For each message with a corrected or confirmed link, its { parent, replyTo }. */
export const currentDecisions = () =>
  new Map(correctionsOf("link").map(([at, value]) => [at, decisionFor(at, value)]));

export const linksInFiles = {
  kind: "link",

  read({ message, line }, file) {
    const { reviewed, reply_to: replyTo } = message;
    file.hasReviews ??= file.entries.some((each) => each.message.reviewed != null);
    if (file.hasReviews ? reviewed == null : !WRITTEN_BY_PAGE.test(line)) return undefined;
    if (reviewed != null && !REVIEWS.includes(reviewed)) {
      throw new Error('its "reviewed" is neither "corrected" nor "confirmed"');
    }
    if (!Array.isArray(replyTo) || !replyTo.every((id) => typeof id === "string")) {
      throw new Error('its "reply_to" is not a list of ids');
    }
    if (replyTo.some((id) => file.indexOf(message, id) >= file.indexOf(message, message.id))) {
      throw new Error("it answers itself or a later message");
    }
    return { targets: replyTo.map((id) => file.referenceTo(message, id)) };
  },

  isOnPage(position, value, standing) {
    const { replyTo } = decisionFor(position, value);
    if (standing) return isSame(decisionFor(position, standing).replyTo, replyTo);
    return isGiven(position) && isSame(record(position).reply_to, replyTo);
  },
};
