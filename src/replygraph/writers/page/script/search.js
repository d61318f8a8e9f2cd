// A query as patterns: one for each word or "quoted phrase", blind to case and accents.
// A word may be part of a longer one, but a phrase is of whole words.
import { UNSPACED } from "./words.js";

const MARKS = "\\u0300-\\u036f\\u0591-\\u05c7\\u064b-\\u0652";
const ACCENTS = new RegExp(`[${MARKS}]`, "gu");
// What people type for the characters that Unicode does not take apart.
const TYPED = { ł: "l", ø: "o", đ: "d", ħ: "h", ı: "i", ς: "σ", ß: "ss", "‘": "'", "’": "'" };
const QUOTES = /[“”„]/g;
// In scripts that write no spaces, any letter may begin or end a word.
const IN_WORD = `(?!${UNSPACED.source})[\\p{L}\\p{M}\\p{N}]`;
const TITLE_MARKS = /(?<=.)…$/u; // where the page has cut a title short

function bare(text) {
  const letters = text.normalize("NFD").replace(ACCENTS, "").normalize("NFC").toLowerCase();
  return letters.replace(/./g, (letter) => TYPED[letter] ?? letter);
}

let variants;

/** For each letter of Latin, Greek and Cyrillic, the same with every accent. */
function findVariants() {
  const found = new Map([["'", "'‘’"]]);
  for (const [first, last] of [
    [0xc0, 0x4ff],
    [0x1e00, 0x1fff],
  ]) {
    for (let code = first; code <= last; code++) {
      const letter = String.fromCharCode(code);
      const base = bare(letter);
      if (/^\p{L}$/u.test(base)) found.set(base, (found.get(base) ?? base) + letter);
    }
  }
  return found;
}

function pattern(character) {
  if (/\s/.test(character)) return "\\s+";
  if (character === "ss") return `(?:ß|${pattern("s").repeat(2)})`;
  variants ??= findVariants();
  const own = variants.get(character) ?? `\\u{${character.codePointAt(0).toString(16)}}`;
  return `[${own}][${MARKS}]*`;
}

function termPattern([all, phrase, closing]) {
  const term = bare(closing ? phrase : (phrase ?? all).replace(TITLE_MARKS, ""));
  const characters = term.trim().replace(/\s+/g, " ").match(/ss|./gu);
  if (!characters) return [];
  const isInWord = (character) => new RegExp(IN_WORD, "u").test(character);
  const start = phrase && isInWord(characters[0]) ? `(?<!${IN_WORD})` : "";
  const end = closing && isInWord(characters.at(-1)) ? `(?!${IN_WORD})` : "";
  return new RegExp(start + characters.map(pattern).join("") + end, "giu");
}

export const patternsFor = (query) =>
  [...query.replace(QUOTES, '"').matchAll(/"([^"]+)(")?|\S+/g)].flatMap(termPattern);
