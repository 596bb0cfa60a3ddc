from hypothesis import given, settings
from hypothesis import strategies as st

from squad2_plugins.core.formatting import format_count, format_path, format_value


def test_format_count_pluralizes():
    assert [format_count(count, "row") for count in (0, 1, 2000)] == ["0 rows", "1 row", "2,000 rows"]
    assert format_count(2, "index", "indices") == "2 indices"


@settings(derandomize=True, max_examples=50, deadline=None, database=None)
@given(st.text(st.sampled_from("a \t\r\n\x00\x1b\x7f\x9b\u202e\ud800")))
def test_formatted_text_is_printable(text):
    assert format_path(text).isprintable()
    assert format_value({text: 1}).isprintable()
