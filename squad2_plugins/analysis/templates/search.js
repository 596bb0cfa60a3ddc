"use strict";
// Text search that ignores case, accents, Unicode form and the amount of whitespace.

// Scripts that are written without spaces have no word boundaries to match.
const UNSPACED_SCRIPT = String.raw`[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]`;
const WORD_CHARACTER = String.raw`(?:(?!${UNSPACED_SCRIPT})[\p{L}\p{N}\p{M}])`;
const WORD_BOUNDARY = `(?:(?<!${WORD_CHARACTER})|(?!${WORD_CHARACTER}))`;

function normalizeText(text) {
  return text.normalize("NFKD").toLowerCase().replace(/[\u0300-\u036f]/g, "")
    .replaceAll("ς", "σ").replace(/[‘’]/g, "'").replace(/[“”]/g, '"');
}

// Returns a pattern for `query` as whole words, or null if `query` is blank. The last word is matched as a prefix
// if `query` ends with "*", or if it is incomplete: none of `normalizedTexts` contains the query as whole words.
function compileQuery(query, normalizedTexts) {
  const normalizedQuery = normalizeText(query).trim();
  const phrase = normalizedQuery.replace(/(?<=\S)\*$/, "");
  if (!phrase) return null;
  const source = WORD_BOUNDARY + phrase.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&").replace(/\s+/g, "\\s+");
  const wholeWords = new RegExp(source + WORD_BOUNDARY, "gu");
  const isComplete = phrase === normalizedQuery && normalizedTexts.some((text) => containsMatch(text, wholeWords));
  return isComplete ? wholeWords : new RegExp(source, "gu");
}

function containsMatch(normalizedText, pattern) {
  return normalizedText.search(pattern) >= 0;
}

// Returns the [start, end) spans of the matches of `pattern`, as indices into `codePoints`.
function findMatchSpans(codePoints, pattern) {
  if (!pattern) return [];
  const pieces = codePoints.map((character) => (character < "\x80" ? character.toLowerCase() : normalizeText(character)));
  // The index of the code point that each UTF-16 unit of the normalized text comes from.
  const sourceIndices = pieces.flatMap((piece, index) => Array(piece.length).fill(index));
  return Array.from(pieces.join("").matchAll(pattern), (match) => {
    let end = sourceIndices[match.index + match[0].length - 1] + 1;
    while (pieces[end] === "") end += 1; // A combining accent stays with its base character.
    return [sourceIndices[match.index], end];
  });
}
