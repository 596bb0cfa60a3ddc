"""Rendering of numbers and dates with Excel's format codes (ECMA-376, part 1, 18.8.31), in the en-US locale."""

import math
import operator
import re
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache

from squad2_plugins.core.formats.fields import format_scalar

type Tokens = tuple[str, ...]

_SHORT_DATES = (
    "m/d/yyyy",
    "mm/dd/yyyy",
    "dd/mm/yyyy",
    "d/m/yyyy",
    "yyyy-mm-dd",
    "dd.mm.yyyy",
    "dd-mm-yyyy",
    "mm-dd-yy",
)
# The built-in formats that Excel displays differently from the code that openpyxl reports for them. The short dates
# depend on the viewer's locale, and have the en-US code first.
_DISPLAYED_CODES = {
    "mm-dd-yy": _SHORT_DATES,
    "m/d/yy h:mm": (*(f"{date} {time}" for date in _SHORT_DATES for time in ("h:mm", "hh:mm")), "m/d/yy h:mm"),
    "mmss.0": ("mm:ss.0",),
    r'_("$"* #,##0.00_)_("$"* \(#,##0.00\)_("$"* "-"??_)_(@_)': ("$#,##0.00;$(#,##0.00);$-",),
}

_MAX_CODE_CHARACTERS = 255
_TOKEN = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]|general|am/pm|a/p|e[+-]|y+|m+|d+|h+|s+|.', re.IGNORECASE | re.DOTALL)
_DATE_TOKEN = re.compile(r"[ymdhs]+|\[(h+|m+|s+)\]", re.IGNORECASE)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)\s*(-?\d+(?:\.\d+)?)\]")
_OPERATORS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "<>": operator.ne,
}
_PLACEHOLDERS = ("0", "#", "?")
_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_EPOCH_1900, _EPOCH_1904 = datetime(1899, 12, 30), datetime(1904, 1, 1)
_DECIMAL_CONTEXT = Context(prec=1200, rounding=ROUND_HALF_UP)


def get_format_codes(code: str) -> tuple[str, ...]:
    """Return the codes that a cell with openpyxl's `number_format` of `code` may be displayed with."""
    return _DISPLAYED_CODES.get(code, (code,))


def format_number(number: float, code: str, is_1904: bool = False) -> str:
    """Return the text that a cell with the format `code` displays for `number`, without alignment padding."""
    if code in ("General", "") or len(code) > _MAX_CODE_CHARACTERS or not math.isfinite(number):
        return format_scalar(number)
    tokens, has_sign = _select_section(_parse_sections(code), number)
    try:
        if any(map(_DATE_TOKEN.fullmatch, tokens)):
            text = _format_date(abs(number), tokens, is_1904)
        else:
            text = _format_decimal(Decimal(format_scalar(abs(number))), tokens)
    except OverflowError:  # A date after the year 9999.
        return format_scalar(number)
    text = re.sub(" +", " ", text).strip()
    if not text:  # A format that hides the value must not turn an answer into a blank cell.
        return format_scalar(number)
    return f"-{text}" if has_sign and re.search("[1-9]", text) else text


@lru_cache(maxsize=256)
def _parse_sections(code: str) -> list[Tokens]:
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    # The fourth section, or a last one with `@`, formats text.
    if len(sections) > 1 and "@" in sections[-1]:
        sections.pop()
    return [tuple(section) for section in sections[:3]]


def _select_section(sections: list[Tokens], number: float) -> tuple[Tokens, bool]:
    """Return the section for `number`, and whether a minus sign must be added to it."""
    conditions = [next(filter(None, map(_CONDITION.fullmatch, section)), None) for section in sections]
    if any(conditions):
        for section, condition in zip(sections, conditions, strict=True):
            if condition is None or _OPERATORS[condition[1]](number, float(condition[2])):
                return section, number < 0 and not {"-", "\\-", "(", "\\("} & set(section)
    elif number < 0 and len(sections) > 1:
        return sections[1], False
    elif number == 0 and len(sections) > 2:
        return sections[2], False
    return sections[0], number < 0


def _format_literal(token: str) -> str:
    if len(token) == 1:
        return token
    if token.startswith("[$"):  # A currency symbol and a locale: `[$€-407]`.
        return token[2:-1].partition("-")[0]
    # Padding (`_x`, `*x`), colours and conditions display nothing.
    return {'"': token[1:-1], "\\": token[1:], "_": "", "*": "", "[": ""}.get(token[0], token)


def _round_decimal(number: Decimal, decimal_places: int) -> Decimal:
    return number.quantize(Decimal(1).scaleb(-decimal_places), context=_DECIMAL_CONTEXT)


def _format_decimal(number: Decimal, tokens: Tokens) -> str:
    output = [_format_literal(token) for token in tokens]
    number *= 100 ** tokens.count("%")
    slots = [index for index, token in enumerate(tokens) if token in _PLACEHOLDERS]
    if not slots:
        general = format_scalar(float(number))
        return "".join(general if token.lower() in ("general", "@") else _format_literal(token) for token in tokens)
    if (slash := next((index for index in slots if tokens[index + 1 : index + 2] == ("/",)), None)) is not None and (
        text := _format_fraction(number, tokens, slash + 1)
    ):
        return text
    end = next((index for index, token in enumerate(tokens) if token.lower() in ("e+", "e-")), len(tokens))
    point = tokens.index(".") if "." in tokens[:end] else end
    integer_slots = [index for index in slots if index < point]
    decimal_slots = [index for index in slots if point < index < end]
    has_grouping = False
    for index, token in enumerate(tokens[:end]):
        if token == "," and index > slots[0] and tokens[index - 1] in (*_PLACEHOLDERS, ","):
            output[index] = ""
            if integer_slots and index < integer_slots[-1]:
                has_grouping = True
            else:  # A trailing comma scales by a thousand.
                number /= 1000
    if end < len(tokens):
        step = max(len(integer_slots), 1)
        exponent = number.adjusted() // step * step if number else 0
        if _round_decimal(number.scaleb(-exponent), len(decimal_slots)) >= 10**step:
            exponent += step
        number = number.scaleb(-exponent)
        output[end] = tokens[end][0] + ("-" if exponent < 0 else tokens[end][1].strip("-"))
        _fill_integer_slots(output, [index for index in slots if index > end], str(abs(exponent)))
    integer, _, decimals = f"{_round_decimal(number, len(decimal_slots)):f}".partition(".")
    integer, decimals = integer.lstrip("0"), decimals.rstrip("0")
    for position, index in enumerate(decimal_slots):
        output[index] = decimals[position : position + 1] or tokens[index].strip("#?")
    if not integer_slots and point < end:
        output[point] = f"{integer}."
    elif has_grouping:
        integer = integer.zfill(sum(tokens[index] == "0" for index in integer_slots))
        for index in integer_slots:
            output[index] = ""
        output[integer_slots[-1]] = re.sub(r"(?<=\d)(?=(\d{3})+$)", ",", integer)
    else:
        _fill_integer_slots(output, integer_slots, integer)
    return "".join(output)


def _fill_integer_slots(output: list[str], slots: list[int], digits: str) -> None:
    """Replace the placeholders at `slots` from the right. The leftmost takes all remaining digits."""
    for index in reversed(slots):
        text, digits = (digits, "") if index == slots[0] else (digits[-1:], digits[:-1])
        output[index] = text or output[index].strip("#?")


def _format_fraction(number: Decimal, tokens: Tokens, slash: int) -> str | None:
    # One character per token, so that offsets into `pattern` are indices into `tokens`.
    pattern = "".join(token if len(token) == 1 else " " for token in tokens)
    numerator = re.search(r"([0#?][0#?,]* +)?[0#?]+$", pattern[:slash])
    denominator = re.match(r"([1-9][0-9]*)|[0#?]+", pattern[slash + 1 :])
    if not (numerator and denominator):
        return None
    whole = int(number) if numerator[1] else 0
    if denominator[1]:
        bottom = int(denominator[1])
        top = int(_round_decimal((number - whole) * bottom, 0))
    else:
        top, bottom = Fraction(number - whole).limit_denominator(10 ** len(denominator[0]) - 1).as_integer_ratio()
    if numerator[1] and top in (0, bottom):
        text = str(whole + top // bottom)
    else:
        text = f"{whole or ''} {top}/{bottom}".lstrip()
    prefix, suffix = tokens[: numerator.start()], tokens[slash + 1 + denominator.end() :]
    return "".join((*map(_format_literal, prefix), text, *map(_format_literal, suffix)))


def _format_date(serial: float, tokens: Tokens, is_1904: bool) -> str:
    codes = [token.lower() for token in tokens]
    decimal_places = min(codes.count("0"), 3)
    seconds, fraction = divmod(round(serial * 86_400 * 10**decimal_places), 10**decimal_places)
    fraction_digits = iter(str(fraction).zfill(decimal_places))
    # The 1900 system counts a nonexistent 29 February 1900 as day 60.
    date = (_EPOCH_1904 if is_1904 else _EPOCH_1900 + timedelta(days=serial < 60)) + timedelta(seconds=seconds)
    hour = (date.hour - 1) % 12 + 1 if {"am/pm", "a/p"} & set(codes) else date.hour
    units = {index: code.strip("[")[0] for index, code in enumerate(codes) if _DATE_TOKEN.fullmatch(code)}
    unit_order = f" {''.join(units.values())} "
    output = [_format_literal(token) for token in tokens]
    for position, (index, unit) in enumerate(units.items(), 1):
        width = len(codes[index].strip("[]"))
        if codes[index].startswith("["):  # Elapsed time.
            text = str(seconds // {"h": 3600, "m": 60, "s": 1}[unit]).zfill(width)
        elif unit == "y":
            text = str(date.year) if width > 2 else f"{date.year % 100:02}"
        elif unit in "md" and width > 2:
            name = _MONTHS[date.month - 1] if unit == "m" else _WEEKDAYS[date.weekday()]
            text = name[:3] if width == 3 else name[0] if (unit, width) == ("m", 5) else name
        else:
            is_minute = unit_order[position - 1] == "h" or unit_order[position + 1] == "s"
            values = {"m": date.minute if is_minute else date.month, "d": date.day, "h": hour, "s": date.second}
            text = str(values[unit]).zfill(min(width, 2))
        output[index] = text
    for index, code in enumerate(codes):
        if code in ("am/pm", "a/p"):
            output[index] = (tokens[index] if code == "a/p" else "AM/PM").split("/")[date.hour >= 12]
        elif code == "0":
            output[index] = next(fraction_digits, "0")
    return "".join(output)
