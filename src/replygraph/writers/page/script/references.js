// Finding a message again in another export of its chat. Its id is not enough: other chats use
// the same ids, and those of a log are positions, which shift.
//
// A reference is { id, mark, sent, around }: the id, a hash of the author, time and text, one of
// the author and time alone, and the marks of the neighbours. They are stored, so none may change.
import { ABSENT, channelNamed, positionOf, record } from "./data.js";
import { dayOf } from "./wording.js";

const AROUND = [-2, -1, 1, 2];
const ENOUGH_SIGNS = 2;
const ZONE = /(?:Z|[+-]\d\d:\d\d)$/;

export function hash(value) {
  const text = JSON.stringify(value);
  let [one, other] = [0x811c9dc5, text.length];
  for (let at = 0; at < text.length; at++) {
    one = Math.imul(one ^ text.charCodeAt(at), 0x01000193);
    other = Math.imul(other + one, 0x85ebca6b);
    other ^= other >>> 15;
  }
  return ((one >>> 0) * 2 ** 19 + (other >>> 13)).toString(36);
}

/** Two exports may give one moment in different zones. */
function sending({ author, author_id: authorId, time }) {
  return [authorId ?? author, dayOf(time) && ZONE.test(time) ? Date.parse(time) : time];
}

const markOf = (message) => (message ? hash([...sending(message), message.text]) : "");

/** `messageAt(index)` gives a message of its channel, or undefined beyond the ends. */
export function referenceAmong(messageAt, index) {
  const message = messageAt(index);
  const around = AROUND.map((step) => markOf(messageAt(index + step)));
  return { id: message.id, mark: markOf(message), sent: hash(sending(message)), around };
}

const messagesOf =
  ({ positions }) =>
  (index) =>
    index in positions ? record(positions[index]) : undefined;

/** Of a message that is not on the page, only the id is known. */
export function referenceTo(channelName, id) {
  const channel = channelNamed(channelName);
  const index = channel.indexOf.get(id);
  return index === undefined ? { id } : referenceAmong(messagesOf(channel), index);
}

export function isReference(value) {
  const isWhole = typeof value?.mark === "string" && Array.isArray(value.around);
  return typeof value?.id === "string" && (isWhole || value.mark === undefined);
}

/** How much speaks for the message at an index, beyond a chance likeness of its words. */
function signsFor(channel, index, wanted) {
  const own = referenceAmong(messagesOf(channel), index);
  if (own.mark === wanted.mark && String(own.around) === String(wanted.around)) return Infinity;
  const neighbours = own.around.filter((mark, at) => mark && mark === wanted.around[at]).length;
  const { time } = record(channel.positions[index]);
  if (own.mark === wanted.mark) {
    return neighbours + (time != null) + Boolean(dayOf(time) && own.id === wanted.id);
  }
  // After a deletion, a neighbour can have moved into its place.
  const isEdit = time != null && own.sent === wanted.sent && !wanted.around.includes(own.mark);
  return isEdit ? neighbours : 0;
}

function withMark(channel, mark) {
  if (!channel.byMark) {
    channel.byMark = new Map();
    channel.positions.forEach((position, index) => {
      const own = markOf(record(position));
      if (channel.byMark.has(own)) channel.byMark.get(own).push(index);
      else channel.byMark.set(own, [index]);
    });
  }
  return channel.byMark.get(mark) ?? [];
}

/** The message's position, if it is on this page. */
export function findMessage(channelName, wanted) {
  const channel = channelNamed(channelName);
  const sameId = channel?.indexOf.get(wanted.id);
  if (!channel || !wanted.mark) return channel?.positions[sameId];
  let best = { index: sameId, signs: sameId === undefined ? 0 : signsFor(channel, sameId, wanted) };
  for (const index of best.signs < Infinity ? withMark(channel, wanted.mark) : []) {
    const signs = signsFor(channel, index, wanted);
    if (signs > best.signs) best = { index, signs };
  }
  return best.signs >= ENOUGH_SIGNS ? channel.positions[best.index] : undefined;
}

/** The position and id of a message that a correction names. One that is not allowed is ABSENT. */
export function findTarget(channelName, target, isAllowed) {
  const position = findMessage(channelName, target);
  if (position !== undefined && isAllowed(position)) return { position, id: record(position).id };
  let { id } = target;
  while (positionOf(channelName, id) !== undefined) id += "~"; // here that id is another message's
  return { position: ABSENT, id };
}
