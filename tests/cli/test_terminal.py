import io
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from squad2_plugins.cli.terminal import print_lines

CONTROL_NAME = "a\x1b[2J\r\nb"


@given(st.text(st.characters(max_codepoint=0x17F)), st.sampled_from(["ascii", "utf-8"]))
def test_printed_text_is_encodable_and_has_no_control_characters(text, encoding):
    stream = io.TextIOWrapper(io.BytesIO(), encoding, newline="")
    print_lines(text, stream)
    printed_text = stream.buffer.getvalue().decode(encoding)
    assert {character for character in printed_text if unicodedata.category(character) == "Cc"} <= {"\n", "\t"}


@pytest.mark.parametrize("arguments", ["answer {}", "report {}", "export {} model", "calibrate {} file -o model"])
def test_error_message_escapes_filename(squad2, tmp_path, arguments):
    status, _, error_output = squad2(*(word.format(tmp_path / CONTROL_NAME) for word in arguments.split()))
    assert status == 2 and r"a\x1b[2J" in error_output and error_output.removesuffix("\n").isprintable()


def test_usage_error_escapes_argument(squad2, capsys):
    with pytest.raises(SystemExit):
        squad2("init", "directory", CONTROL_NAME)
    assert r"a\x1b[2J b" in capsys.readouterr().err
