"""Terminal output that escapes control characters and characters that the stream cannot encode."""

import sys
from typing import TextIO

from squad2_plugins.core.formatting import escape_control_characters, format_single_line


def print_escaped(text: str, stream: TextIO) -> None:
    """Print `text` with backslash escapes for what `stream` cannot encode. ANSI styles pass through."""
    encoding = stream.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)


def print_lines(text: str, stream: TextIO) -> None:
    """Print `text` with its layout, escaping all control characters except tabs and line feeds."""
    print_escaped(escape_control_characters(text).replace("\r", r"\r"), stream)


def print_to_stdout(message: object) -> None:
    """Print `message` as one escaped line on standard output."""
    print_escaped(format_single_line(str(message)), sys.stdout)


def print_to_stderr(message: object) -> None:
    """Print `message` as one escaped line on standard error."""
    print_escaped(format_single_line(str(message)), sys.stderr)
