// Channels' names for narrow places, where a long start that they share would be all that shows.
import { about, facts } from "./data.js";
import { isolated, plain } from "./text.js";

const MOST_SHARED = 12; // characters before the first that tells two names apart
const LEAST_LEFT = 4;

function sharedLength(name, other = "") {
  let length = 0;
  while (length < name.length && name[length] === other[length]) length += 1;
  return length;
}

/** From the widest gap between words that leaves little enough of the shared start. */
function shortened(name, shared) {
  if (shared <= MOST_SHARED) return name;
  const gaps = [...name.slice(0, shared).matchAll(/[\s\p{P}\p{S}]+/gu)]
    .map(({ 0: gap, index }) => ({ width: gap.length, end: index + gap.length }))
    .filter(({ end }) => shared - end <= MOST_SHARED && name.length - end >= LEAST_LEFT);
  const widest = gaps.sort((a, b) => b.width - a.width || b.end - a.end)[0];
  return `…${name.slice(widest?.end ?? shared - LEAST_LEFT).replace(/^\p{Surrogate}/u, "")}`;
}

function shortNames(names) {
  const sorted = names.toSorted();
  const [short, uses] = [new Map(), new Map()];
  sorted.forEach((name, at) => {
    const shared = Math.max(sharedLength(name, sorted[at - 1]), sharedLength(name, sorted[at + 1]));
    short.set(name, shortened(name, shared));
    uses.set(short.get(name), (uses.get(short.get(name)) ?? 0) + 1);
  });
  return names.map((name) => (uses.get(short.get(name)) > 1 ? name : short.get(name)));
}

export const channelLabels = shortNames(facts.channels);

export function channelLabel(position) {
  const own = about.channel[position];
  return isolated(channelLabels[own], { class: "channel", title: plain(facts.channels[own]) });
}
