// The words that tell: a thread's title, and what two messages share.
import { NOBODY, about, aboutThread, facts, isSystem, messageCount, record } from "./data.js";
import { STOP_WORDS } from "./stop_words.js";

const READ_CHARACTERS = 600;
const SAMPLE = 3000;
const TITLE_MESSAGES = 80;
const TITLE_WORDS = 4;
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
  for (const { 0: run, index } of text.matchAll(WORD)) {
    if (!Intl.Segmenter || !UNSPACED.test(run)) yield [run, index];
    else {
      segmenter ??= new Intl.Segmenter(undefined, { granularity: "word" });
      for (const part of segmenter.segment(run)) yield [part.segment, index + part.index];
    }
  }
}

/** The words of a message, but for the commonest, as { key, word, start, stop }. */
function wordsOf(position) {
  const text = record(position).text.slice(0, READ_CHARACTERS).replace(NO_PROSE, " | ");
  const words = [];
  for (const [word, start] of tokens(text)) {
    const plain = word.toLowerCase().replace(ENDING, "");
    if (plain.length < 2 || plain.length > LONGEST_WORD) continue;
    if (STOP_WORDS.has(plain) || EMPTY.test(plain)) continue;
    const key = plain.replace(/(?<=[a-z]{2}[^su])s$/, "");
    words.push({ key, word, start, stop: start + word.length });
  }
  return words;
}

export const saysSomething = (position) => wordsOf(position).length > 0;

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
  const parts = new Set(names.flatMap((name) => [...tokens(name)].map(([part]) => part)));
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

/** Each word at its first use, weighed by the messages that use it. The opener counts double. */
function weighedWords(positions) {
  const isWanted = notNames(positions);
  const found = new Map();
  positions.forEach((position, index) => {
    const words = wordsOf(position).filter(isWanted);
    words.forEach((word, at) => {
      // Words that stand side by side are often one term.
      const inTerm = adjoins(words[at - 1], word) || adjoins(word, words[at + 1]);
      if (!found.has(word.key)) found.set(word.key, { ...word, position, uses: inTerm ? 0.5 : 0 });
      const first = found.get(word.key);
      if (first.lastUse !== position) first.uses += index === 0 ? 2 : 1;
      first.lastUse = position;
    });
  });
  return [...found.values()].map((word) => ({
    ...word,
    weight: Math.log(1 + word.uses) * rarity(word.key),
  }));
}

const adjoins = (one, next) =>
  Boolean(one && next) && one.position === next.position && next.start - one.stop <= 1;

/** The most telling words of these messages, as phrases in the order of their first use. */
function tellingPhrases(positions) {
  const stride = Math.ceil(positions.length / TITLE_MESSAGES);
  const words = weighedWords(positions.filter((_, at) => at < 5 || at % stride === 0));
  const best = new Set(words.toSorted((a, b) => b.weight - a.weight).slice(0, TITLE_WORDS));
  const chosen = words.filter((word) => best.has(word));
  const phrases = [];
  chosen.forEach((word, at) => {
    const before = chosen[at - 1];
    if (!adjoins(before, word)) phrases.push(word.word);
    else phrases[phrases.length - 1] += " ".repeat(word.start - before.stop) + word.word;
  });
  return phrases;
}

/** What the platform calls the thread, or else its telling phrases. It can be empty. */
export const titleOf = (thread) =>
  (thread.title ??= aboutThread.title[thread.name] || tellingPhrases(thread.written).join(" · "));
