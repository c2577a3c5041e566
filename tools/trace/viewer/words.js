// Marks the words by which one text differs from another.

import { make } from "./elements.js";

/** Longer stretches between a common start and a common end are marked whole. */
const MAX_ALIGNED = 250_000;

/** @param {string} text */
const wordsOf = (text) => text.match(/'(?:[^']|'')*'|[\p{L}\p{N}_.#]+|./gsu) ?? [];

/** How many different words two texts have in common. @param {string} a @param {string} b */
export function shared(a, b) {
  const others = new Set(wordsOf(b));
  return [...new Set(wordsOf(a))].filter((word) => others.has(word)).length;
}

/** For each of `own`, whether it is in a longest common subsequence. @param {string[]} own @param {string[]} other */
function common(own, other) {
  const kept = own.map(() => false);
  let [start, end, otherEnd] = [0, own.length, other.length];
  while (start < Math.min(end, otherEnd) && own[start] === other[start]) kept[start++] = true;
  for (; start < Math.min(end, otherEnd) && own[end - 1] === other[otherEnd - 1]; otherEnd--) kept[--end] = true;
  const [a, b] = [own.slice(start, end), other.slice(start, otherEnd)];
  if (a.length * b.length > MAX_ALIGNED) return kept;
  const lengths = Array.from({ length: a.length + 1 }, () => new Uint32Array(b.length + 1));
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) {
      lengths[i][j] = a[i] === b[j] ? lengths[i + 1][j + 1] + 1 : Math.max(lengths[i + 1][j], lengths[i][j + 1]);
    }
  }
  for (let [i, j] = [0, 0]; i < a.length && j < b.length; ) {
    if (a[i] === b[j]) {
      kept[start + i++] = true;
      j++;
    } else if (lengths[i + 1][j] >= lengths[i][j + 1]) i++;
    else j++;
  }
  return kept;
}

/** `text`, with a mark around each run of words that `other` lacks. @param {string} text @param {string} other */
export function marked(text, other) {
  const words = wordsOf(text);
  const kept = common(words, wordsOf(other));
  /** @type {{isKept: boolean, text: string}[]} */
  const runs = [];
  for (const [at, word] of words.entries()) {
    // A space between two changes belongs to them.
    const isKept = kept[at] && !(word === " " && kept[at - 1] === false && kept[at + 1] === false);
    const last = runs.at(-1);
    if (last?.isKept === isKept) last.text += word;
    else runs.push({ isKept, text: word });
  }
  return runs.map((run) => (run.isKept ? run.text : make("mark", run.text)));
}
