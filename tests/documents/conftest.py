import io

import pytest

from squad2_plugins.documents.parsers import parse_bytes
from squad2_plugins.documents.passages import split_into_passages


@pytest.fixture(scope="session")
def parse_passages():
    def parse_passages(data, extension):
        return list(split_into_passages(parse_bytes(data.encode() if isinstance(data, str) else data, extension)))

    return parse_passages


@pytest.fixture(scope="session")
def make_pdf():
    """A PDF from pages of `(x, y, font_size, text)`. A page of `None` holds only an image."""

    def make_pdf(*pages):
        objects = ["<</Type/Catalog/Pages 2 0 R>>", "", "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"]
        for page in pages:
            content = "".join(f"BT /F {size} Tf {x} {y} Td ({text}) Tj ET\n" for x, y, size, text in page or ())
            content = content or "q 500 0 0 700 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q\n"
            objects.append(f"<</Length {len(content)}>>\nstream\n{content}endstream")
            resources = "/MediaBox[0 0 600 800]/Resources<</Font<</F 3 0 R>>>>"
            objects.append(f"<</Type/Page/Parent 2 0 R{resources}/Contents {len(objects)} 0 R>>")
        kids = " ".join(f"{5 + 2 * index} 0 R" for index in range(len(pages)))
        objects[1] = f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>"
        body = "".join(f"{number} 0 obj\n{text}\nendobj\n" for number, text in enumerate(objects, 1))
        return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R>>\n%%EOF\n".encode()

    return make_pdf


@pytest.fixture(scope="session")
def manual_files(make_pdf):
    """The same manual in every format, by extension."""
    import docx

    document, stream = docx.Document(), io.BytesIO()
    document.add_heading("Buses", 1)
    document.add_paragraph("The depot opens at 6 am. Route 12 ends at ").add_run("Alder Bridge.").bold = True
    document.add_paragraph("Drivers must carry these items:")
    for item in ("a licence", "a radio", "a first aid kit"):
        document.add_paragraph(item, "List Bullet")
    table = document.add_table(3, 3)
    rows = [("Ticket", "Price", "Validity"), ("Single", "$2.50", "90 minutes"), ("Weekly", "$18", "7 days")]
    for row, texts in zip(table.rows, rows, strict=True):
        for cell, text in zip(row.cells, texts, strict=True):
            cell.text = text
    document.save(stream)
    pdf_page = [
        (50, 740, 18, "Buses"),
        (50, 710, 10, "The depot opens at 6 am. Route 12 ends at Alder Bridge."),
        (50, 685, 10, "Drivers must carry these items:"),
        *((60, 670 - 14 * i, 10, f"- {item}") for i, item in enumerate(["a licence", "a radio", "a first aid kit"])),
        *((50 + 120 * j, 600 - 16 * i, 10, text) for i, row in enumerate(rows) for j, text in enumerate(row)),
    ]
    markdown = """# Buses

The depot opens at 6 am. Route 12
ends at [Alder Bridge](https://example.org/Alder).

Drivers must *carry* these items:

- a licence
- a radio
- a first aid kit

| Ticket | Price | Validity |
|---|---|---|
| Single | $2.50 | 90 minutes |
| `Weekly` | $18 | 7 days |
"""
    rst = """Buses
=====

The depot opens at 6 am. Route 12 ends at :ref:`Alder Bridge <stops>`.

.. important:: Drivers must *carry* these items:

   - a licence
   - a radio
   - a first aid kit

============== ===== ==========
Ticket         Price Validity
============== ===== ==========
Single         $2.50 90 minutes
:term:`Weekly` $18   7 days
============== ===== ==========
"""
    html = """<!doctype html><style>p { color: red }</style><nav>Route 12 ends at Elm Street.</nav>
<h1>Buses<a class="headerlink">#</a></h1><!-- a
comment --><p>The depot opens at 6&nbsp;am. Route 12
  ends at <b>Alder Bridge</b>.
<p>Drivers must carry these items:<ul><li>a licence<li><p>a radio</p><li>a first aid kit</ul>
<table><tr><th>Ticket<th>Price<th>Validity<tr><td>Single<td>$2.50<td>90 minutes
<tr><td>Weekly<td>$18<td>7 days</table>"""
    texts = {".md": markdown, ".rst": rst, ".html": html}
    files = {extension: text.encode() for extension, text in texts.items()}
    return files | {".docx": stream.getvalue(), ".pdf": make_pdf([(50, 700, 10, "Timetables.")], pdf_page)}
