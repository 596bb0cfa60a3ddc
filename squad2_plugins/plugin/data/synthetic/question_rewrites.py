"""Rewrites of a question that keep its answer. Each returns the new text, or `None` if it does not apply."""

import random
import re

import numpy as np

from squad2_plugins.core.features.preprocessing import WindowFeatures
from squad2_plugins.core.text.tokenizer import tokenize_question
from squad2_plugins.plugin.data.synthetic.hard_negatives import get_content_stems
from squad2_plugins.plugin.data.synthetic.lexicon import (
    ARTICLES,
    AUXILIARIES,
    COPULAS,
    FUNCTION_WORDS,
    NEGATIONS,
    PREPOSITIONS,
    PRONOUNS,
    QUESTION_WORDS,
    SYNONYMS,
)

_ANSWER_TYPES = {"when": "date", "where": "location", "why": "reason"}
_MAX_KEYWORD_COUNT = 7
_QUERY_STOP_WORDS = AUXILIARIES | ARTICLES | {"of", "in", "on", "at", "that", "there", "located"}
_LEADING_PHRASE = re.compile(r"(?P<phrase>(?:In|On|During|After|Before|According to|As of) [^,]+), (?P<rest>.+)")
_TRAILING_PHRASE = re.compile(
    r"(?P<rest>.+?),? (?P<phrase>(?:in|during|according to) (?:the )?[A-Z0-9]\S*(?: [A-Z0-9]\S*)*)"
)
_NEEDS_COMPLEMENT = FUNCTION_WORDS | {
    "located",
    "situated",
    "based",
    "found",
    "operating",
    "live",
    "lived",
    "involved",
    "increase",
    "decrease",
    "change",
}
_FULL_NAME = re.compile(r"(?<=[a-z] )(?P<phrase>[A-Z][a-z]+) (?P<surname>[A-Z][a-z]+)\b(?! [A-Z]| of\b)")


def _strip_question(text: str) -> str:
    return text.strip().rstrip("?. ")


def extract_keywords(question: str) -> list[str] | None:
    """Return the words of a search query for a wh-question. A question word stays if it gives the answer's type."""
    words = _strip_question(question).replace(",", "").split()
    lowered = [word.lower() for word in words]
    if len(words) > 2 and lowered[0] in PREPOSITIONS and lowered[1] in ("what", "which"):
        del words[0], lowered[0]
    if len(words) < 3 or lowered[0] not in QUESTION_WORDS or QUESTION_WORDS.intersection(lowered[1:]):
        return None
    if not PRONOUNS.isdisjoint(lowered):
        return None
    prefix, suffix, start = [], [], 1
    match lowered:
        case [("when" | "where" | "why") as word, *_]:
            suffix = [_ANSWER_TYPES[word]]
        case ["how", "many", *_]:
            prefix, start = ["number", "of"], 2
        case ["what" | "which" | "who", verb, "the", *_] if verb in COPULAS and lowered[-1] not in PREPOSITIONS:
            pass
        case ["what" | "which", noun, *_] if noun not in FUNCTION_WORDS and AUXILIARIES.intersection(lowered[2:5]):
            pass
        case ["what" | "who", verb, *_] if verb in COPULAS:  # "Who was defeated" is not "who defeated".
            prefix, start = lowered[:2], 2
        case _:
            prefix = [lowered[0]]
    keywords = [word for word in words[start:] if word.lower() not in _QUERY_STOP_WORDS or word.isupper()]
    return prefix + keywords + suffix if 2 <= len(keywords) <= _MAX_KEYWORD_COUNT else None


def _identifies_answer_sentence(question: str, feature: WindowFeatures) -> bool:
    """Whether the answer's sentence shares two or more content words with `question`, and more than any other."""
    window = feature.window
    sentence_indices = window.get_sentence_indices()
    overlaps: np.ndarray = np.zeros(sentence_indices[-1] + 1, dtype=int)
    for stem in get_content_stems(tokenize_question(question)):
        matching_sentences: np.ndarray = sentence_indices[window.words["stem"] == stem]
        overlaps[matching_sentences] += 1
    overlap = overlaps[sentence_indices[feature.label[0] - 1]]
    return bool(overlap >= 2 and np.count_nonzero(overlaps >= overlap) == 1)


def rewrite_as_keywords(feature: WindowFeatures, rng: random.Random) -> str | None:
    keywords = extract_keywords(feature.question_text)
    return " ".join(keywords) if keywords else None


def drop_modifier(feature: WindowFeatures, rng: random.Random) -> str | None:
    """Drop a leading or trailing adjunct, or a first name, if the rest still identifies the answer."""
    text, window = _strip_question(feature.question_text), feature.window
    candidates = []
    for pattern in (_LEADING_PHRASE, _TRAILING_PHRASE):
        if (match := pattern.fullmatch(text)) and match["rest"].split()[-1].lower() not in _NEEDS_COMPLEMENT:
            candidates.append((match["phrase"], match["rest"]))
    window_text = window.text[window.starts[0] : window.ends[-1]]
    first, last = feature.label
    answer_text = window.text[window.starts[first - 1] : window.ends[last - 1]]
    for match in _FULL_NAME.finditer(text):
        # The passage itself must use the surname alone, and with no other first name.
        first_names = re.findall(rf"(\w+) {match['surname']}\b", window_text)
        is_person = re.search(rf"[.,] {match['surname']}(?:['’]s| was| had| [a-z]+ed)\b", window_text)
        is_unique = {name for name in first_names if name.istitle()} == {match["phrase"]}
        if is_person and is_unique and match["surname"] not in answer_text:
            candidates.append((match["phrase"], text[: match.start()] + text[match.start("surname") :]))
    if not candidates:
        return None
    phrase, rest = rng.choice(candidates)
    if (QUESTION_WORDS | NEGATIONS | AUXILIARIES).intersection(phrase.lower().split()) or len(rest.split()) < 4:
        return None
    # In "40 in 1990 and 60 in 2000", only the dropped phrase selects the answer.
    sentence_indices = window.get_sentence_indices()
    is_competitor = sentence_indices == sentence_indices[first - 1]
    is_competitor[first - 1 : last] = False
    is_competitor &= ~np.isin(window.words["stem"], feature.question["stem"])
    competitors = [window.text[start] for start in window.starts[is_competitor]]
    if any(map(str.isdigit, competitors)) and any(map(str.isdigit, phrase + answer_text)):
        return None
    return rest if _identifies_answer_sentence(rest, feature) else None


def _correct_article(match: re.Match[str]) -> str:
    """Make an indefinite article agree with the next word, if that word can be a substituted synonym."""
    if not any(match[1] in synonyms for synonyms in SYNONYMS.values()):
        return match[0]
    return "an " if match[1][0] in "aeio" else "a "


def paraphrase_words(feature: WindowFeatures, rng: random.Random) -> str | None:
    """Replace lower-case words that the question shares with the passage by synonyms that the passage lacks."""
    window_stems = set(feature.window.words["stem"].tolist())

    def is_in_window(word: str) -> bool:
        return int(tokenize_question(word)["stem"][0]) in window_stems

    def replace_word(match: re.Match[str]) -> str:
        word = match[0]
        if word not in SYNONYMS or not is_in_window(word):
            return word
        return rng.choice([synonym for synonym in SYNONYMS[word] if not is_in_window(synonym)] or [word])

    text = re.sub(r"(?<![\w-])[a-z]+(?![\w-])", replace_word, feature.question_text)
    if text == feature.question_text:
        return None
    return re.sub(r"\ban? (?=([a-z]+))", _correct_article, text)
