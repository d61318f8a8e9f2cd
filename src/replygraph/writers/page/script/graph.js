// The links and threads as they stand, with the corrections.
import { UNKNOWN, about, choicesOf, isGuess, isSame, messageCount, record } from "./data.js";
import { currentDecisions } from "./link_corrections.js";
import { markThreads } from "./thread_marks.js";
import { rethread } from "./threading.js";

export const graph = {};

function apply(decisions) {
  const { threads, ...rest } = rethread(decisions);
  const listed = markThreads(threads, rest.threadOf);
  Object.assign(graph, rest, { decisions, threads: listed, replies: null });
}

export const rebuild = () => apply(currentDecisions());

export function parentOf(position) {
  if (graph.dropped.has(position)) return UNKNOWN;
  return graph.decisions.get(position)?.parent ?? about.parent[position];
}

/** Those that are on the page. A given link can name several. */
export function parentsOf(position) {
  const others = (!graph.decisions.has(position) && about.others[position]) || [];
  return [parentOf(position), ...others].filter((parent) => parent >= 0);
}

export function repliesTo(parent) {
  if (!graph.replies) {
    graph.replies = new Array(messageCount);
    for (let position = 0; position < messageCount; position++) {
      for (const own of parentsOf(position)) (graph.replies[own] ??= []).push(position);
    }
  }
  return graph.replies[parent] ?? [];
}

/** One of given, inferred, doubtful, unknown, confirmed and corrected. */
export function kindOf(position) {
  const decision = graph.decisions.get(position);
  if (decision && !isSame(record(position).reply_to, decision.replyTo)) return "corrected";
  if (decision) return about.reviewed[position] ?? "confirmed";
  if (parentOf(position) === UNKNOWN) return "unknown";
  if (!isGuess(position)) return about.reviewed[position] ?? "given";
  return about.doubtful[position] ? "doubtful" : "inferred";
}

const earlierReviews = about.reviewed.flatMap((review, position) => (review ? [position] : []));

/** The user's links: those decided here, and those that came with the messages. */
export const reviewCount = () => new Set([...earlierReviews, ...graph.decisions.keys()]).size;

export const isThreadGiven = (position) =>
  about.known[position] === 1 && graph.threadOf[position].name === about.thread[position];

export const isOpen = (position) => ["inferred", "doubtful", "unknown"].includes(kindOf(position));

function reach(position, next) {
  const reached = new Set([position]);
  for (const each of reached) for (const other of next(each)) reached.add(other);
  return reached;
}

/** The message, its ancestors, and all that hang from it. */
export function lineage(position) {
  const all = reach(position, repliesTo);
  for (const ancestor of reach(position, parentsOf)) all.add(ancestor);
  return all;
}

/** The model's choices other than the link that stands, as [parent, probability]. */
export function runnersUp(position) {
  const choices = choicesOf(position);
  const first = about.parent[position];
  if (isGuess(position) && !choices.some(([parent]) => parent === first)) {
    choices.unshift([first, record(position).confidence]);
  }
  return choices.filter(([parent]) => parent !== parentOf(position));
}

apply(new Map()); // first, so that no correction changes the input's numbers and colours
const stored = currentDecisions();
if (stored.size > 0) apply(stored);
