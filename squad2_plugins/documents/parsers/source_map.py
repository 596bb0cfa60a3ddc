"""Character offsets for the text that the Markdown and reStructuredText parsers extract, which report only lines."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from operator import itemgetter

from squad2_plugins.documents.blocks import Anchor, AnchoredText, join_texts
from squad2_plugins.documents.parsers.text import get_line_offsets

_MAX_MARKUP_LENGTH = 1000
"""How far past the cursor a fragment is searched for. The bound keeps alignment linear."""

_LINK_TARGET = re.compile(r"[*_`]{0,4}(?:\]\([^)\n]{0,900}\)|\]\[[^]\n]{0,200}\]|\s+<[^>\n]{0,900}>`)")
_WORD_OR_SYMBOL = re.compile(r"\w+|\s+|.")
_TRAILING_LIST_MARKER = re.compile(r"(?:[-*+•]|\(?\w{1,4}[.)])[ \t]+\Z")


class SourceMap:
    """Locates text fragments in their source, in order, within the selected lines."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._line_offsets = [*get_line_offsets(source), len(source) + 1]
        self._cursor, self._limit = 0, len(source)

    def select_lines(self, first: int, end: int) -> None:
        """Search from the start of the zero-based line `first` up to the start of line `end`."""
        last = len(self._line_offsets) - 1
        self._cursor = self._line_offsets[min(max(first, 0), last - 1)]
        self._limit = self._line_offsets[min(end, last)]

    def align_fragments(self, fragments: Iterable[str]) -> AnchoredText:
        """Concatenate and anchor the fragments. Where the source has only whitespace between two, it is kept as is."""
        texts: list[str] = []
        anchors: list[Anchor] = []
        length, pending_space, shift = 0, "", 0
        for piece, position in self._iter_pieces(fragments):
            if piece.isspace():
                pending_space += piece
                continue
            start = max(position, self._cursor)
            gap = self._source[self._cursor : start]
            space = "" if not texts else gap if pending_space and gap.isspace() else pending_space
            offset, pending_space = length + len(space), ""
            if not anchors or start - offset != shift or space != gap:
                anchors.append(Anchor(offset, start, bisect_right(self._line_offsets, start)))
                shift = start - offset
            if position >= 0:
                self._cursor = position + len(piece)
            texts += (space, piece)
            length = offset + len(piece)
        return AnchoredText("".join(texts), anchors)

    def prepend_list_marker(self, content: AnchoredText, default_marker: str) -> AnchoredText:
        """Prepend the marker that precedes `content` in the source, or `default_marker` if markup intervenes."""
        if not content.anchors:
            return content
        _, start, line, _ = content.anchors[0]
        if marker := _TRAILING_LIST_MARKER.search(self._source, max((start or 0) - 12, 0), start or 0):
            return join_texts([AnchoredText(marker[0], [Anchor(0, marker.start(), line)]), content])
        return join_texts([default_marker, content])

    def _iter_pieces(self, fragments: Iterable[str]) -> Iterator[tuple[str, int]]:
        """Yield whitespace, and text with its source offset or -1: whole lines if they are verbatim, or else words."""
        for fragment in fragments:
            for line in fragment.splitlines(keepends=True):
                content = line.strip()
                if content and (position := self._find_text(content)) >= 0:
                    before, _, after = line.partition(content)
                    yield from filter(itemgetter(0), [(before, -1), (content, position), (after, -1)])
                else:  # Escapes, entities and substitutions make the text differ from its source.
                    for piece in _WORD_OR_SYMBOL.findall(line):
                        yield piece, -1 if piece.isspace() else self._find_text(piece)

    def _find_text(self, text: str) -> int:
        start = self._cursor
        if text[0] not in "]<" and (link_target := _LINK_TARGET.match(self._source, start)):
            start = link_target.end()
        return self._source.find(text, start, min(start + len(text) + _MAX_MARKUP_LENGTH, self._limit))
