// What the page says of a thread.
import { ABSENT, NOBODY, about, aboutThread, facts, record, secondsBetween } from "./data.js";
import { el } from "./dom.js";
import { graph } from "./graph.js";
import { isQuestion } from "./questions.js";
import { excerpt, isolated, plain } from "./text.js";
import { counted, dayOf, dayRange, duration, number } from "./wording.js";

export function threadChip(thread, { isGiven = false } = {}) {
  const title = `Thread ${thread.number}${isGiven ? ", as the input states" : ""}`;
  return el("span", { class: isGiven ? "chip given" : "chip", title }, `#${thread.number}`);
}

/**
 * Its first message that is no small talk, or the question that its writer leads up to.
 * `title_message` in writers/captions.py has the same rule, and a test compares the two.
 */
function titleMessage({ written }) {
  const telling = written.filter((at) => about.telling[at]);
  const opener = about.person[telling[0]];
  const isOther = (at, index) => index > 0 && (about.person[at] !== opener || opener === NOBODY);
  const reply = telling.findIndex(isOther);
  return (
    telling.slice(0, reply < 0 ? undefined : reply).find(isQuestion) ?? telling[0] ?? written[0]
  );
}

export const threadExcerpt = (thread) => excerpt(titleMessage(thread));
export const threadTitle = (thread) =>
  plain(aboutThread.title[thread.name] ?? "") || threadExcerpt(thread);

function isHeadless({ members: [first] }) {
  const decision = graph.decisions.get(first);
  return decision ? decision.parent === ABSENT : aboutThread.headless[about.thread[first]] === 1;
}

export const headlessBadge = (thread) =>
  isHeadless(thread) && el("span", { class: "badge" }, "Opener missing");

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
