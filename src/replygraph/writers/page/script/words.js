// The words that tell what two messages share.
import { NOBODY, about, facts, isSystem, messageCount, record } from "./data.js";
import { STOP_WORDS } from "./stop_words.js";

const READ_CHARACTERS = 600;
const SAMPLE = 3000;
const LONGEST_WORD = 24;

const NO_PROSE = /(?:https?:\/\/|www\.)\S+|(?<!\w)@[\w.-]+|(?<!\w):[a-z_+-]+\d?:|<\/?[\w@#!|]+>/g;
const WORD = /[\p{L}\p{N}](?:[\p{L}\p{M}\p{N}_]|[.'’-](?=[\p{L}\p{N}]))*[+#]{0,2}/gu;
export const UNSPACED =
  /[\p{sc=Han}\p{sc=Hira}\p{sc=Kana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmr}\p{sc=Mymr}]/u;
// No letter, Japanese grammar, or a verb's stem with its ending.
const EMPTY = /^(?:\P{L}+|\p{sc=Han}?[\p{sc=Hira}ー]+)$/u;
const ENDING = /['’](?:s|t|m|d|re|ve|ll)$/;

let segmenter;

function* tokens(text) {
  for (const [run] of text.matchAll(WORD)) {
    if (!Intl.Segmenter || !UNSPACED.test(run)) yield run;
    else {
      segmenter ??= new Intl.Segmenter(undefined, { granularity: "word" });
      for (const part of segmenter.segment(run)) yield part.segment;
    }
  }
}

/** The words of a message, but for the commonest, as { key, word }. */
function wordsOf(position) {
  const text = record(position).text.slice(0, READ_CHARACTERS).replace(NO_PROSE, " | ");
  const words = [];
  for (const word of tokens(text)) {
    const plain = word.toLowerCase().replace(ENDING, "");
    if (plain.length < 2 || plain.length > LONGEST_WORD) continue;
    if (STOP_WORDS.has(plain) || EMPTY.test(plain)) continue;
    const key = plain.replace(/(?<=[a-z]{2}[^su])s$/, "");
    words.push({ key, word });
  }
  return words;
}

let sample;

function takeSample() {
  const stride = Math.ceil(messageCount / SAMPLE);
  const counts = new Map();
  for (let position = 0; position < messageCount; position += stride) {
    if (isSystem(position)) continue;
    for (const key of new Set(wordsOf(position).map((each) => each.key))) {
      counts.set(key, (counts.get(key) ?? 0) + 1);
    }
  }
  return { counts, size: messageCount / stride };
}

/** Smoothed, or slips of the finger would be the most telling words. */
function rarity(key) {
  sample ??= takeSample();
  return Math.log(1 + (sample.size + 100) / ((sample.counts.get(key) ?? 0) + 8));
}

/** A test that leaves out the names of those who write in these messages or are named. */
function notNames(positions) {
  const people = new Set(positions.flatMap((at) => [about.person[at], ...(about.names[at] ?? [])]));
  people.delete(NOBODY);
  const names = [...people].map((person) => facts.people[person].toLowerCase());
  const parts = new Set(names.flatMap((name) => [...tokens(name)]));
  return ({ word }) => {
    const own = word.toLowerCase().replace(ENDING, "");
    return !parts.has(own) && !(own.length > 3 && names.some((name) => name.startsWith(own)));
  };
}

export function sharedWords(position, other, most) {
  const theirs = new Set(wordsOf(other).map(({ key }) => key));
  const own = wordsOf(position).filter(notNames([position, other]));
  const shared = new Map(own.filter(({ key }) => theirs.has(key)).map((w) => [w.key, w.word]));
  const rarest = [...shared.keys()].sort((a, b) => rarity(b) - rarity(a));
  return rarest.slice(0, most).map((key) => shared.get(key));
}
