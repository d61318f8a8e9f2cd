// Which messages the filter lets through.
import { about, aboutThread, facts, isSystem, messageCount, order, record } from "./data.js";
import { graph } from "./graph.js";
import { patternsFor } from "./search.js";
import { NO_FILTER, state } from "./state.js";
import { clock, dayOf } from "./wording.js";

const SCALES = {
  date: { pattern: /^\d{4}-\d\d-\d\d$/, of: dayOf },
  time: { pattern: /^\d\d:\d\d$/, of: (time) => (typeof time === "string" ? clock(time) : "") },
  number: { pattern: /^-?\d+(?:\.\d+)?$/, of: (time) => Math.floor(time / 60) },
};

/** What a period is given in: days, times of one day, or minutes into a recording. */
export const scale = facts.scale && { ...facts.scale, ...SCALES[facts.scale.type] };

export function isInPeriod(position, { since, until } = state.filter) {
  if (!since && !until) return true;
  const { time } = record(position);
  const own = time == null ? "" : scale.of(time);
  if (own === "") return false;
  const [late, early] = [!since || own >= since, !until || own <= until];
  const passesMidnight = scale.type === "time" && since && until && since > until;
  return passesMidnight ? late || early : late && early;
}

/** What is wrong with the filter itself, if that is why it finds nothing. */
export function faultOf({ since, until }) {
  if (!since || !until || scale.type === "time") return null;
  const isReversed = scale.type === "number" ? Number(since) > Number(until) : since > until;
  return isReversed ? "“From” is after “to”." : null;
}

const has = (text, pattern) => text != null && text.search(pattern) >= 0;

function hasTerm(position, pattern) {
  const { text, author, author_id: authorId } = record(position);
  return (
    has(text, pattern) || has(author || authorId, pattern) || has(about.attached[position], pattern)
  );
}

/** Whether the query is the message's id or its thread's number. */
function namedBy(query) {
  const name = query.trim();
  const thread = name[0] === "#" && graph.threads.find(({ number }) => name === `#${number}`);
  return (position) => graph.threadOf[position] === thread || record(position).id === name;
}

const threadsOf = (positions) => new Set(positions.map((position) => graph.threadOf[position]));

/** A thread that is found by its title alone is there with its first message. */
function searched(positions, query) {
  const patterns = patternsFor(query);
  const matches = positions.filter((at) => patterns.every((pattern) => hasTerm(at, pattern)));
  const matched = threadsOf(matches);
  // Any other title is the start of one of the thread's messages.
  const hasTitle = ({ name }) =>
    aboutThread.title[name] && patterns.every((pattern) => has(aboutThread.title[name], pattern));
  const titled = new Set(graph.threads.filter((own) => !matched.has(own) && hasTitle(own)));
  const [hits, isNamed] = [new Set(matches), namedBy(query)];
  const isFirstOfTitled = (at) => !isSystem(at) && titled.delete(graph.threadOf[at]);
  return positions.filter((at) => hits.has(at) || isFirstOfTitled(at) || isNamed(at));
}

export function passing(filter) {
  const { query, channel, person, since, until } = filter;
  if (channel === null && !hidesContext(filter)) return order;
  const positions = order.filter(
    (position) =>
      (channel === null || about.channel[position] === channel) &&
      (person === null || about.person[position] === person) &&
      isInPeriod(position, filter),
  );
  return query.trim() ? searched(positions, query) : positions;
}

/** Whether the filter hides messages from within a channel. */
export const hidesContext = ({ query, person, since, until }) =>
  Boolean(query.trim() || person !== null || since || until);

const results = new WeakMap();

/** What the filter finds: { positions, has(position), patterns }, and the first that is `named`. */
export function found(filter = state.filter) {
  if (!results.has(filter)) {
    const positions = passing(filter);
    const flags = new Uint8Array(messageCount);
    for (const position of positions) flags[position] = 1;
    results.set(filter, {
      positions,
      has: (at) => flags[at] === 1,
      patterns: patternsFor(filter.query),
      named: filter.query.trim() ? positions.find(namedBy(filter.query)) : undefined,
    });
  }
  return results.get(filter);
}

/** The rows of the log. */
export function shownPositions() {
  const { channel } = state.filter;
  const positions = state.inContext ? passing({ ...NO_FILTER, channel }) : found().positions;
  return state.notices ? positions : positions.filter((position) => !isSystem(position));
}
