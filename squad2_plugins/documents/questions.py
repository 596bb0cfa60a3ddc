"""What a question asks for: a phrase, a clause, a procedure or a list."""

import re
from enum import Enum, auto

import numpy as np

from squad2_plugins.core.text.tokenizer import tokenize_question

_AUXILIARY = r"(?:is|are|am|was|were|do|does|did|can|could|may|might|must|shall|should|will|would|has|have|need)"
_QUESTION_WORD = re.compile(r"\b(?:what|which|who|whom|whose|when|where|why|how)s?\b")
_YES_NO = re.compile(rf"(?:^|[,;.] |^(?:and|but|so) )(?:{_AUXILIARY}(?:n['’]?t)?|can['’]?t|cannot|won['’]t)\s+\S")
_PROCEDURE = re.compile(
    rf"\bhow (?:to|{_AUXILIARY} (?:i|we|you|one))\b|\b(?:steps|way|procedure) (?:to|for)\b"
    rf"|\bwhat (?:to|{_AUXILIARY} (?:i|we|you)(?: have to| need to)?) do\b|^i (?:want|need|forgot|lost|can['’]?t)\b"
)
_EXPLANATION = re.compile(
    r"^(?:why|explain|describe|how (?:does|do|is|are))\b|\bwhat (?:happens|if)\b|\bdifference between\b"
    r"|^what (?:does|do) .* (?:do|mean)\W*$|^what(?: is|['’]?s| are) .* for\W*$"
    r"|^what(?: is|['’]?s) (?:an? \S+ |an? |the )?\S+$"
)
_LIST = re.compile(
    r"^(?:list|name|enumerate)\b|\bwhat (?:are|were)\b|\b(?:steps|order|how to|how (?:do|can|should) (?:i|we|you))\b"
    r"|\b(?:what|which) (?:(?!is\b|does\b|was\b|has\b)[\w-]+ ){0,2}?(?!is\b|does\b|was\b|has\b)[\w-]+[^\Wsu]s\b"
    r"|\bwhat (?:must|should|do|does|can|has to|needs to) .*\b(?:do|include|contain|need|provide|require|support)"
    r"|^(?!.*\b(?:what|which|who|when|where|why|how)\b).*[^\Wsu]s\W*$"
)
_STOP_WORDS = """a about also am an and any are as at be been being but by ca can could did do does for from get had
    has have how i if in into is it its list many may me might much must my n't need of on or our please 's shall should
    so some tell than that the their them then there these they this those to us was way we were what whats when where
    which while who whom whose why will with would you your happen happens mean"""
_STOP_KEYS = np.sort(tokenize_question(_STOP_WORDS + " 'm 've ? . , ; : ! - -- ( ) ' \" / _ `")["key"])


class QuestionType(Enum):
    FACT = auto()
    """Answered by a phrase."""
    YES_NO = auto()
    PROCEDURE = auto()
    EXPLANATION = auto()
    KEYWORDS = auto()


_CUE_WORDS = {
    QuestionType.YES_NO: "yes no not never only may must can cannot allowed permitted required supports possible",
    QuestionType.PROCEDURE: "use using run set specify command option flag pass",
    QuestionType.EXPLANATION: "because means since so therefore designed",
}


def _normalize_question(question: str) -> str:
    return " ".join(question.lower().split())


def classify_question(question: str) -> QuestionType:
    text = _normalize_question(question)
    question_word, yes_no = _QUESTION_WORD.search(text), _YES_NO.search(text)
    if _PROCEDURE.search(text):
        return QuestionType.PROCEDURE
    if yes_no and (not question_word or yes_no.start() == 0):
        return QuestionType.YES_NO
    if _EXPLANATION.search(text):
        return QuestionType.EXPLANATION
    return QuestionType.FACT if question_word else QuestionType.KEYWORDS


def may_ask_for_list(question: str) -> bool:
    """Return whether the question asks for several things, so that a list at its answer is given whole."""
    return classify_question(question) != QuestionType.YES_NO and bool(_LIST.search(_normalize_question(question)))


def get_cue_keys(question: str) -> np.ndarray:
    """Return the keys of words that are typical of a sentence that answers this type of question."""
    return tokenize_question(_CUE_WORDS.get(classify_question(question), ""))["key"]


def get_content_words(question: str) -> np.ndarray:
    """Return the `WORD` records of the question without stop words, or all of them if it has nothing else."""
    words = tokenize_question(question)
    content_words = words[_STOP_KEYS.take(_STOP_KEYS.searchsorted(words["key"]), mode="clip") != words["key"]]
    return content_words if len(content_words) else words
