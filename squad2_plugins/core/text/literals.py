"""Literals that are split into several tokens but are only meaningful whole: numbers, addresses, paths and options."""

import re

import regex

_LITERAL = regex.compile(
    r"""
    (?<![\w.+-]) (?: [a-z][a-z\d+]*:// | www\. | mailto: ) (?: [^\s<>"“”`|()\[\]] | \([^\s()]*\) )+
                 (?<![.,;:!?'’*])                                                   # URL
  | (?<![\w.+-]) \w[\w.+%'-]* @ \w[\w-]* (?: \.\w[\w-]* )* (?: :[\w~/](?:[\w./-]*\w)? )?  # email or SSH address
  | (?<![\w\\])  (?: [a-z]: | \\ | %\w+% | \.\.? | \w+ ) (?: \\[\w.$*~-]* )+ (?<!\.)  # Windows path
  | (?<![\w/.<)\]%]) (?: ~\w* | \.\.? | \$\w+ | \$\{\w+\} | \.\w[\w.-]* )? (?: /[\w.+*@~-]+ )+ /? (?<!\.)  # rooted path
  | (?<![\w./*-]) (?!\d+\.\d) (?: [\w.-]+/ )* (?: \w[\w+-]* | \* )
                 (?: (?-i: (?: \.[A-Z]\w* ){2,} | \.[a-z] | \.[A-Z]{2} | \._ ) (?: [\w+-]*\w )? | (?<=\d)\.\d[\w-]* )+
                 (?: /[\w./~%?=&\#-]*[\w/] )?                                       # file, host or dotted name
  | (?<![\w./-]) [a-z_][\w.-]* (?: (?: /[\w.-]+ ){2,} /? (?<!\.) | /(?![^\s.,)`]) )   # relative path
  | (?<![\w.!?)\]”’]|[^\s(=]") \.[a-z] (?: [\w.-]*\w )?                                     # .NET, .env
  | (?<![^\s(\["'“‘`|/=]) --?[a-z] (?: [\w-]*\w )?                                  # option
  | (?<![\w.,/:-]) (?:
        \+?\d{1,4} (?: -\d{2,4} ){2,} | \d{3}-(?![12]\d{3})\d{4}                    # telephone number, ISO date
      | \+\d{1,3} [ -] (?: \(\d{1,4}\) | \d{1,4} ) (?: [ -]\d{2,7} ){1,4} | \(\d{3}\)\ ?\d{3}-\d{4}
      | \d{1,2} (?: :\d\d ){1,2}                                                    # time
      | (?: \d+\ )? \d{1,2}/\d{1,2} (?!/)                                           # fraction
    ) (?!\w|[.,]\d)
  | (?: (?<![^\s(\[=:~≈<>"“`|]) (?: [-+−–±]\p{Sc}? | \p{Sc}[-−] ) )?      # sign
    (?: (?<![\w.!?)\]”’]|[^\s(=]")\. | (?<!\w) )                                            # leading point
    (?: \d{1,3} (?: (?: [\u00a0\u2009\u202f'’]\d{3} )+ | \ 0\d\d (?:\ \d{3})* | (?:\ \d{3}){2,} ) (?!\d) | \d+ )
    (?: [.,]\d+ )* (?: e[-+−]?\d+ )? (?!\w*_)
  | (?<!\w) (?: \$?\w*_\w+ | \$[a-z]\w+ | [a-z](?:\+\+|\#)(?!\w) | [a-z\d]{65,} )     # identifier, C++, hash
    """,
    regex.VERBOSE | regex.IGNORECASE,
)

# A run is text without white space, other than a space inside a number.
_RUN_PATTERN = r"(?:\S|(?<=[\d)])[^\S\n](?=[\d(])){0,1024}"
_RUN_AFTER, _RUN_BEFORE = regex.compile(_RUN_PATTERN), regex.compile(_RUN_PATTERN, regex.REVERSE)
_LOOKAROUND_LENGTH = 2

# Most boundaries are at white space that is not inside a number, or at punctuation before it, and need no search.
_PLAIN_BOUNDARY = re.compile(r"\s(?![\d(])|(?<![\d)])\s|(?<=\s)(?![\d(])|(?<=[^\d)]\s)|[,.;:](?!\S)")


def expand_to_literals(text: str, start: int, end: int) -> tuple[int, int]:
    """Return the character span widened so that neither boundary is inside a literal."""
    if literal := _find_enclosing_literal(text, start):
        start = literal[0]
    if literal := _find_enclosing_literal(text, end):
        end = literal[1]
    return start, end


def _find_enclosing_literal(text: str, offset: int) -> tuple[int, int] | None:
    """Return the span of the literal that has characters on both sides of `offset`, if there is one."""
    if not 0 < offset < len(text):
        return None
    if _PLAIN_BOUNDARY.match(text, offset):
        return None
    # Both patterns match the empty string, so neither returns None.
    run_start = _RUN_BEFORE.match(text, 0, offset + (not text[offset].isspace())).start()  # type: ignore[union-attr]
    run_end = _RUN_AFTER.match(text, offset).end()  # type: ignore[union-attr]
    base = max(run_start - _LOOKAROUND_LENGTH, 0)
    for match in _LITERAL.finditer(text[base : run_end + _LOOKAROUND_LENGTH], run_start - base):
        if match.end() > offset - base:
            return (base + match.start(), base + match.end()) if match.start() < offset - base else None
    return None
