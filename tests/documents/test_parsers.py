import io
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from squad2_plugins import InputError
from squad2_plugins.core import limits
from squad2_plugins.documents.blocks import BlockKind
from squad2_plugins.documents.parsers import docx as docx_parser
from squad2_plugins.documents.parsers import parse_bytes
from squad2_plugins.documents.passages import Passage

EXTENSIONS = [".md", ".rst", ".html", ".docx", ".pdf"]


def get_blocks(data, extension):
    document = parse_bytes(data.encode() if isinstance(data, str) else data, extension)
    return [(block.kind, " ".join(document.text[block.start : block.end].split())) for block in document.blocks]


def replace_docx_body(data, body, doctype=""):
    namespace = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    stream = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(stream, "w") as target:
        for name in source.namelist():
            xml = f'{doctype}<w:document xmlns:w="{namespace}"><w:body>{body}</w:body></w:document>'
            target.writestr(name, xml if name == "word/document.xml" else source.read(name))
    return stream.getvalue()


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_every_format_gives_same_blocks_without_markup(manual_files, extension):
    blocks = get_blocks(manual_files[extension], extension)
    assert [block for block in blocks if block[1] != "Timetables."] == [
        (BlockKind.HEADING, "Buses"),
        (BlockKind.PARAGRAPH, "The depot opens at 6 am. Route 12 ends at Alder Bridge."),
        (BlockKind.PARAGRAPH, "Drivers must carry these items:"),
        (BlockKind.LIST_ITEM, "- a licence"),
        (BlockKind.LIST_ITEM, "- a radio"),
        (BlockKind.LIST_ITEM, "- a first aid kit"),
        (BlockKind.TABLE_ROW, "Ticket: Single; Price: $2.50; Validity: 90 minutes"),
        (BlockKind.TABLE_ROW, "Ticket: Weekly; Price: $18; Validity: 7 days"),
    ]


WORD_TEMPLATES = {
    ".txt": ["{}", "{}.", "({})"],
    ".md": ["{}", "**{}**", "`{}`", "[{}](https://example.org/w0x/w1x)", "&amp;{}", r"\*{}", "<b>{}</b>"],
    ".rst": ["{}", "**{}**", "``{}``", "`{} <https://example.org/w0x/w1x>`_", ":ref:`{} <w1x>`", r"\*{}"],
}


@pytest.mark.parametrize("extension", WORD_TEMPLATES)
@settings(max_examples=40)
@given(data=st.data(), line_end=st.sampled_from(["\n", "\r\n", "\r"]), repeats=st.sampled_from([1, 1, 40]))
def test_every_word_maps_to_its_source_offset_and_line(parse_passages, extension, data, line_end, repeats):
    separators = st.sampled_from([" ", " ", "\n", "\n\n", "\n\n- é ", " 😀 "])
    pieces = data.draw(
        st.lists(st.tuples(st.sampled_from(WORD_TEMPLATES[extension]), separators), min_size=1, max_size=12)
    )
    pieces *= repeats
    source = "".join(template.format(f"v{index}z") + separator for index, (template, separator) in enumerate(pieces))
    source = source.replace("\n", line_end)
    passages = [Passage.from_bytes(passage.to_bytes()) for passage in parse_passages(source, extension)]
    for index in range(0, len(pieces), repeats):
        word = f"v{index}z"
        (passage,) = (passage for passage in passages if word in passage.text)
        position = passage.locate_offset(passage.text.index(word))
        assert position.source_offset == source.index(word)
        assert position.line == 1 + source.count(line_end, 0, source.index(word))


@pytest.mark.parametrize("extension", [".txt", ".md", ".rst", ".html"])
@settings(max_examples=60)
@given(
    st.lists(
        st.sampled_from([*"a\n\n\t\r\f #*-|`:>[]é", "word ", "1. ", "===", "<li>", "<dl>", "</dl>", ".. x::", "<td>"])
    )
)
def test_passages_tile_arbitrary_markup(parse_passages, extension, fragments):
    source = "".join(fragments)
    text, passages = parse_bytes(source.encode(), extension).text, parse_passages(source, extension)
    for passage in passages:
        assert text.startswith(passage.text, passage.offset)
        assert passage.blocks and all(passage.text[block.start : block.end].strip() for block in passage.blocks)
    assert "".join(passage.text for passage in passages).split() == text.split()


def test_long_list_repeats_headings_and_lead_in(parse_passages):
    items = "".join(f"- item number {index}\n" for index in range(200))
    passages = parse_passages(f"# Kit\n## Old\nGone.\n## Tools\nRead this first. Pack these tools:\n\n{items}", ".md")
    assert passages[-1].get_context() == "Kit.\nTools.\nPack these tools:\n"
    assert max(len(passage.text) for passage in passages) < 1300


def test_lone_numbered_item_heads_its_clause(parse_passages):
    passages = parse_passages("Terms apply.\n\n8. Termination.\n\nEither party may end this.\n", ".md")
    assert passages[-1].headings == ["8. Termination."]


def test_definition_term_heads_only_its_definition(parse_passages):
    passages = parse_passages("<h1>Options</h1><dl><dt>--fast<dd>Skips checks.</dl><p>See the index.", ".html")
    assert [passage.headings for passage in passages] == [["Options", "--fast"], ["Options"]]


def test_rst_directives_read_no_files_and_keep_unknown_content(tmp_path):
    (tmp_path / "secret.txt").write_text("classified")
    path = tmp_path / "secret.txt"
    source = (
        f".. include:: {path}\n\n.. raw:: html\n   :file: {path}\n\n.. csv-table::\n   :file: {path}\n\n"
        f"- .. include:: {path}\n\n.. versionadded:: 2.0\n   Trams stop here.\n\n"
        ".. code-block:: sh\n   :caption: Example\n\n   ride --fast\n"
    )
    blocks = get_blocks(source, ".rst")
    assert [text.removeprefix("- ") for _, text in blocks] == ["2.0 Trams stop here.", "ride --fast"]


def test_rst_substitutions_expand_one_level():
    definitions = "".join(f".. |s{index}| replace:: {f'|s{index + 1}| ' * 10}\n" for index in range(20))
    text = parse_bytes(f"{definitions}.. |name| replace:: Borg\n\n|name| uses |s0|.\n".encode(), ".rst").text
    assert text.startswith("Borg uses") and len(text) < 100


def test_entities_are_not_expanded(manual_files, tmp_path):
    (tmp_path / "secret.txt").write_text("classified")
    doctype = f'<!DOCTYPE d [<!ENTITY e SYSTEM "{(tmp_path / "secret.txt").as_uri()}">]>'
    docx = replace_docx_body(manual_files[".docx"], "<w:p><w:r><w:t>Text &e;</w:t></w:r></w:p>", doctype)
    for data, extension in [(docx, ".docx"), (f"{doctype}<p>Text &e;".encode(), ".html")]:
        text = parse_bytes(data, extension).text
        assert "Text" in text and "classified" not in text


def test_docx_accepts_tracked_changes_and_counts_recorded_pages(manual_files, parse_passages):
    body = (
        "<w:p><w:r><w:t>First.</w:t></w:r></w:p><w:sdt><w:sdtContent><w:p><w:r><w:lastRenderedPageBreak/>"
        "<w:t>Fare:</w:t><w:tab/></w:r><w:del><w:r><w:delText>$1</w:delText></w:r></w:del>"
        "<w:ins><w:r><w:t>$2</w:t></w:r></w:ins></w:p></w:sdtContent></w:sdt>"
    )
    (passage,) = parse_passages(replace_docx_body(manual_files[".docx"], body), ".docx")
    assert passage.text == "First.\n\nFare: $2"
    assert passage.locate_offset(passage.text.index("$2"))[2:] == (2, 2)


def test_html_uses_declared_encoding_and_spanning_cells():
    rows = "<tr><th>Café<th>Hour<tr><td rowspan=2>Crème<td>6<tr><td>7"
    blocks = get_blocks(f'<meta charset="windows-1252"><table>{rows}</table>'.encode("cp1252"), ".html")
    assert [text for _, text in blocks] == ["Café: Crème; Hour: 6", "Café: Crème; Hour: 7"]


def test_pdf_drops_running_headers_and_joins_hyphenated_words(make_pdf):
    pages = [
        [(50, 780, 10, "Transit manual"), (50, 700, 10, f"The {name} is man-"), (50, 688, 10, f"aged by {name} staff."),
         (300, 30, 10, str(number))]
        for number, name in enumerate(["ferry", "tram", "bus"], 1)
    ]  # fmt: skip
    texts = [text for _, text in get_blocks(make_pdf(*pages), ".pdf")]
    assert texts == [f"The {name} is managed by {name} staff." for name in ("ferry", "tram", "bus")]


def test_scanned_pdf_is_named_as_scanned(make_pdf):
    with pytest.raises(InputError, match="is a scanned PDF"):
        parse_bytes(make_pdf(None, None), ".pdf")
    (warning,) = parse_bytes(make_pdf([(50, 700, 10, "Cover letter.")], None), ".pdf").warnings
    assert warning.startswith("scanned or image-only pages were not read: 2;")


@pytest.mark.parametrize("extension", [*EXTENSIONS, ".txt"])
def test_text_over_limit_is_rejected(manual_files, extension, monkeypatch):
    monkeypatch.setattr(limits, "MAX_DOCUMENT_CHARACTERS", 100)
    with pytest.raises(InputError, match="limit of 100 characters"):
        parse_bytes(manual_files.get(extension, b"word " * 30), extension)


def test_docx_over_unpacked_limit_is_rejected(manual_files, monkeypatch):
    monkeypatch.setattr(docx_parser, "MAX_XML_BYTES", 1000)
    with pytest.raises(InputError, match="XML unpacks to"):
        parse_bytes(manual_files[".docx"], ".docx")


@pytest.mark.parametrize(
    "data, extension, message",
    [
        (b"one\ncaf\xe9", ".md", "line 2: byte 0xE9 is not valid UTF-8"),
        ("text".encode("utf-16"), ".txt", "not UTF-8 text"),
        (b"%PDF-1.4 truncated", ".pdf", "cannot be parsed as pdf"),
        (b"\xd0\xcf\x11\xe0", ".docx", "password-protected"),
    ],
)
def test_malformed_file_error_names_cause(data, extension, message):
    with pytest.raises(InputError, match=message):
        parse_bytes(data, extension)


def test_html_after_closing_tags_is_read():
    assert [text for _, text in get_blocks("<html><body><p>One.</p></body></html><p>Two.", ".html")] == ["One.", "Two."]


def test_pdf_list_without_markers_and_wrapped_table_cells(make_pdf):
    page = [
        (50, 700, 10, "Keep these:"), (80, 680, 10, "Tickets"), (80, 668, 10, "Receipts"),
        (50, 640, 10, "Region"), (150, 640, 10, "Daily"), (150, 628, 10, "rate"), (250, 640, 10, "Notes"),
        (50, 610, 10, "North"), (50, 598, 10, "America"), (150, 610, 10, "$75"), (250, 610, 10, "With tips"),
        (50, 580, 10, "Asia"), (250, 580, 10, "On request"),
    ]  # fmt: skip
    assert [text for _, text in get_blocks(make_pdf(page), ".pdf")] == [
        "Keep these:",
        "- Tickets",
        "- Receipts",
        "Region: North America; Daily rate: $75; Notes: With tips",
        "Region: Asia; Notes: On request",
    ]
