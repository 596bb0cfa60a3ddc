import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from squad2_plugins.core.formats.number_formats import format_number

MARCH_5_2020 = 43895


@pytest.mark.parametrize(
    ("number", "code", "expected"),
    [
        (0.1 + 0.2, "General", "0.3"),
        (7, "@", "7"),
        (7, "000", "007"),
        (0.075, "0.0%", "7.5%"),
        (2.675, "0.00", "2.68"),
        (0.25, "#.##", ".25"),
        (0, "#,##0", "0"),
        (-1250.5, '"$"#,##0.00', "-$1,250.50"),
        (-1250.5, r'"$"#,##0_);[Red]\("$"#,##0\)', "($1,251)"),
        (1200, '_("$"* #,##0.00_);_("$"* (#,##0.00);_("$"* "-"??_);_(@_)', "$1,200.00"),
        (9.5, r"#,##0.00\ [$€-407]", "9.50 €"),
        (2_500_000, '0.0,," million"', "2.5 million"),
        (40, '0" km/h"', "40 km/h"),
        (40, r"General\ \k\g", "40 kg"),
        (12345, "0.00E+00", "1.23E+04"),
        (0.00099999, "0.0E+00", "1.0E-03"),
        (12345, "##0.0E+0", "12.3E+3"),
        (1.5, "# ?/?", "1 1/2"),
        (0.75, r"#\ ??/??", "3/4"),
        (0.5, "?/8", "4/8"),
        (5551234567, r"[<=9999999]###\-####;\(###\)\ ###\-####", "(555) 123-4567"),
        (5, ";;;", "5"),
        (9.5 / 24, "h:mm", "9:30"),
        (13.5 / 24, "h:mm AM/PM", "1:30 PM"),
        (1.5, "[h]:mm:ss", "36:00:00"),
        (61.25 / 86_400, "mm:ss.00", "01:01.25"),
        (MARCH_5_2020, "mmmm yyyy", "March 2020"),
        (MARCH_5_2020, r"[$-F800]dddd\,\ mmmm\ d\,\ yyyy", "Thursday, March 5, 2020"),
        (MARCH_5_2020, "d-mmm-yy;@", "5-Mar-20"),
        (MARCH_5_2020 + 0.51, "DD.MM.YYYY HH:MM", "05.03.2020 12:14"),
        (1, "yyyy-mm-dd", "1900-01-01"),
        (1e9, "yyyy", "1000000000"),
    ],
)
def test_format_number_matches_displayed_text(number, code, expected):
    assert format_number(number, code) == expected


def test_format_number_supports_1904_date_system():
    assert format_number(MARCH_5_2020 - 1462, "yyyy-mm-dd", is_1904=True) == "2020-03-05"


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.floats(), st.lists(st.sampled_from([*'0#?.,%/ ;@"\\_*[]ymdhs8', "E+", "[>1]", "[h]", "A/P"]), max_size=8))
def test_format_number_accepts_any_code(number, tokens):
    assert format_number(number, "".join(tokens)) or number != number
