// Which messages the filter lets through.
import { about, facts, isSystem, messageCount, order, record } from "./data.js";
import { patternsFor } from "./search.js";
import { NO_FILTER, state } from "./state.js";
import { clock, dayOf } from "./wording.js";

const PLACES = {
  date: dayOf,
  time: (time) => (typeof time === "string" ? clock(time) : ""),
  number: (time) => Math.floor(time / 60),
};

/** What a period is given in: days, times of one day, or minutes into a recording. */
export const scale = facts.scale && { ...facts.scale, of: PLACES[facts.scale.type] };

function inPeriod({ time }, { since, until }) {
  const own = time == null ? "" : scale.of(time);
  if (own === "") return false;
  const [late, early] = [!since || own >= since, !until || own <= until];
  const passesMidnight = scale.type === "time" && since && until && since > until;
  return passesMidnight ? late || early : late && early;
}

function hasTerm(position, pattern) {
  const { text, author, author_id: authorId } = record(position);
  const has = (value) => value != null && value.search(pattern) >= 0;
  return has(text) || has(author || authorId) || has(about.attached[position]);
}

export function passing(filter) {
  const { channel, person, since, until } = filter;
  const patterns = patternsFor(filter.query);
  return order.filter(
    (position) =>
      (channel === null || about.channel[position] === channel) &&
      (person === null || about.person[position] === person) &&
      (!(since || until) || inPeriod(record(position), filter)) &&
      patterns.every((pattern) => hasTerm(position, pattern)),
  );
}

/** Whether the filter hides messages from within a channel. */
export const hidesContext = ({ query, person, since, until }) =>
  Boolean(query.trim() || person !== null || since || until);

let cache = {};

/** What the filter finds: { positions, has(position), patterns }. */
export function found(filter = state.filter) {
  if (cache.filter !== filter) {
    const positions = passing(filter);
    const flags = new Uint8Array(messageCount);
    for (const position of positions) flags[position] = 1;
    const patterns = patternsFor(filter.query);
    cache = { filter, positions, patterns, has: (at) => flags[at] === 1 };
  }
  return cache;
}

/** The rows of the log. */
export function shownPositions() {
  const { channel } = state.filter;
  const positions = state.inContext ? passing({ ...NO_FILTER, channel }) : found().positions;
  return state.notices ? positions : positions.filter((position) => !isSystem(position));
}
