"""Parsing of lists and objects that an exporter serialized into a string, as JSON or as a Python or NumPy `repr`."""

import ast
import json
import re
import warnings

# Python's parser takes several hundred bytes of memory per token.
_MAX_LITERAL_CHARACTERS = 200_000
_LITERAL_START = re.compile(r"""\s*(\[\s*([-"'{\[\]\d]|None|null|nan|np\.)|\{\s*["'}]|\(\s*["'{)]|array\()""")
_TOKEN = re.compile(
    r"""
    (?P<value> '(?:[^'\\]|\\.)*+' | "(?:[^"\\]|\\.)*+" | \d++\.?+ | [\]})] )
    (?P<gap> \s++ (?=[-'"\[{\d]) )?             # NumPy separates elements with whitespace.
    | \b (?P<constant> null|nan|true|false ) \b
    | \b (?:np\.)? (?:array|str_|int\d+|float\d+) (?=\() | ,\s*+dtype=[\w'<]+
    """,
    re.VERBOSE | re.DOTALL,
)
_PYTHON_CONSTANTS = {"null": "None", "nan": "None", "true": "True", "false": "False"}


def parse_literal(value: object, context: str = "") -> object:
    """Return the list or object serialized in the string `value`, or else `value` itself.

    A non-empty literal that occurs verbatim in `context` is an answer's text, and is not parsed.
    """
    if not isinstance(value, str) or len(value) > _MAX_LITERAL_CHARACTERS or not _LITERAL_START.match(value):
        return value
    text = value.strip()
    if text != "[]" and text in context:
        return value
    try:
        return json.loads(text)
    except ValueError, RecursionError:
        pass
    try:
        with warnings.catch_warnings(action="ignore", category=SyntaxWarning):  # Invalid escapes, as in `C:\data`.
            parsed = ast.literal_eval(_TOKEN.sub(_translate_token, text))
        # The round trip converts tuples to lists and rejects the types that JSON lacks.
        return json.loads(json.dumps(parsed)) if isinstance(parsed, list | tuple | dict) else value
    except ValueError, TypeError, SyntaxError, RecursionError, MemoryError:
        return value


def _translate_token(match: re.Match[str]) -> str:
    if match["value"]:
        return match["value"] + ("," if match["gap"] else "")
    return _PYTHON_CONSTANTS.get(match["constant"], "")
