// What two messages have in common, for a person to judge a link by. The model weighs more.
import { NOBODY, about, distance, secondsBetween } from "./data.js";
import { el } from "./dom.js";
import { author, isolated } from "./text.js";
import { duration, number } from "./wording.js";
import { sharedWords } from "./words.js";

const MOST_WORDS = 4;

const names = (position, other) => about.names[position]?.includes(about.person[other]);

function gap(position, parent) {
  const [up, seconds] = [distance(parent, position), secondsBetween(parent, position)];
  const place = up <= 1 ? "Just above" : `${number(up)} messages up`;
  if (seconds === null) return place;
  return `${place}, ${seconds ? `${duration(seconds)} earlier` : "same time"}`;
}

export function evidence(position, parent) {
  const person = about.person[position];
  const words = sharedWords(position, parent, MOST_WORDS).map((word) => isolated(word));
  const signs = {
    mention: names(position, parent) && ["Reply mentions ", author(parent)],
    addressed: names(parent, position) && ["Addressed to ", author(position)],
    author: person !== NOBODY && person === about.person[parent] && "Same author",
    words: words.length > 0 && ["Shared: ", words.map((word, at) => [at > 0 && ", ", word])],
    gap: gap(position, parent),
  };
  const items = Object.entries(signs).filter(([, content]) => content);
  return el(
    "ul",
    { class: "evidence", "aria-label": "Evidence" },
    items.map(([sign, content]) => el("li", { "data-sign": sign }, content)),
  );
}
