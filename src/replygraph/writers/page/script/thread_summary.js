// What the page says of a thread. "Unanswered" means what it does in writers/thread_rows.py.
import { ABSENT, NOBODY, about, aboutThread, facts, record } from "./data.js";
import { el } from "./dom.js";
import { graph } from "./graph.js";
import { excerpt, isolated, plain } from "./text.js";
import { counted, dayOf, dayRange, duration, number } from "./wording.js";
import { saysSomething, titleOf } from "./words.js";

export function threadChip(thread, { isGiven = false } = {}) {
  const title = `Thread ${thread.number}${isGiven ? ", as the input states" : ""}`;
  return el("span", { class: isGiven ? "chip given" : "chip", title }, `#${thread.number}`);
}

export const threadTitle = (thread) => plain(titleOf(thread)) || threadExcerpt(thread);

/** Its first message that is more than a greeting. */
export const threadExcerpt = ({ written }) =>
  excerpt(written.slice(0, 4).find(saysSomething) ?? written[0]);

function isHeadless({ members: [first] }) {
  const decision = graph.decisions.get(first);
  return decision ? decision.parent === ABSENT : aboutThread.headless[about.thread[first]] === 1;
}

/** Whether it opens with a question, and the first message of someone else, if any. */
function opening(thread) {
  if (isHeadless(thread)) return { asks: false };
  const { written } = thread;
  const opener = about.person[written[0]];
  // An unknown author counts as another, or a log without names would be all unanswered.
  const isOther = (at, index) => index > 0 && (about.person[at] !== opener || opener === NOBODY);
  const reply = written.findIndex(isOther);
  const asks =
    aboutThread.asks[thread.name] === 1 ||
    written.slice(0, reply < 0 ? undefined : reply).some((at) => about.asks[at]);
  return { asks, reply: written[reply] };
}

export function isUnanswered(thread) {
  const { asks, reply } = opening(thread);
  return asks && reply === undefined;
}

export function secondsBetween(one, other) {
  const [from, to] = [about.elapsed[one], about.elapsed[other]];
  return from == null || to == null ? null : Math.max(to - from, 0);
}

export function answerBadge(thread) {
  if (isHeadless(thread)) return el("span", { class: "badge" }, "Opener missing");
  const { asks, reply } = opening(thread);
  if (!asks) return null;
  if (reply === undefined) return el("span", { class: "badge unanswered" }, "Unanswered");
  const wait = secondsBetween(thread.written[0], reply);
  const title = wait ? `Someone else wrote after ${duration(wait)}` : "Someone else wrote";
  return el("span", { class: "badge answered", title }, "Answered");
}

/** Its first day and its last, where the input has dates. */
export function daysOf({ written }) {
  const day = (position) => dayOf(record(position).time);
  return written.some(day) ? [day(written.find(day)), day(written.findLast(day))] : [];
}

export function dates(thread) {
  const [first, last] = daysOf(thread);
  return first && el("time", {}, dayRange(first, last));
}

export function sizeAndDuration({ written }) {
  const timed = written.filter((at) => about.elapsed[at] != null);
  const span = timed.length > 1 && secondsBetween(timed[0], timed.at(-1));
  const length = span === 0 ? "under 1 min" : span && duration(span);
  return [counted(written.length, "message"), length].filter(Boolean).join(" · ");
}

export function participants({ written }, most) {
  const people = [...new Set(written.map((at) => about.person[at]))].filter((p) => p !== NOBODY);
  const names = people.slice(0, most).map((p, at) => [at > 0 && ", ", isolated(facts.people[p])]);
  return [names, people.length > most && ` +${number(people.length - most)}`];
}
