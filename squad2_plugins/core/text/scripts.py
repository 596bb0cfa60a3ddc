"""Detection of text that is not in Latin script, on which an English model gives arbitrary spans."""

import regex

_NON_LATIN_LETTER = regex.compile(r"[\p{L}--[\p{Latin}\p{Common}]]", regex.VERSION1)
_LATIN_LETTER = regex.compile(r"\p{Latin}")
_ENGLISH_FUNCTION_WORD = regex.compile(
    r"\b(?:wh(?:at|o|om|ose|en|ere|ich|y)|how|is|are|was|were|do|does|did|can|the|of|in|for)\b", regex.IGNORECASE
)

_QUESTION_NON_LATIN_WEIGHT = 3
"""A Chinese or Japanese character carries about as much as three Latin letters."""


def is_non_latin(text: str, non_latin_weight: int = 1) -> bool:
    """Return whether the letters of other scripts, each counted `non_latin_weight` times, outnumber the Latin ones."""
    num_non_latin = 0 if text.isascii() else len(_NON_LATIN_LETTER.findall(text))
    # The count of one Latin letter is a cheap lower bound, which settles most English text.
    if non_latin_weight * num_non_latin <= text.count("e"):
        return False
    return non_latin_weight * num_non_latin > len(_LATIN_LETTER.findall(text))


def is_non_latin_question(question: str) -> bool:
    """Return whether `question` is written in another script, as opposed to asking in English about a term in one."""
    return is_non_latin(question, _QUESTION_NON_LATIN_WEIGHT) and not _ENGLISH_FUNCTION_WORD.search(question)
