"""One module per document format. Each has `parse_document(data: bytes) -> ParsedDocument`."""

from importlib import import_module

from squad2_plugins.core.errors import InputError
from squad2_plugins.documents.blocks import ParsedDocument

FORMATS_BY_EXTENSION = {
    ".txt": "text",
    ".text": "text",
    ".md": "markdown",
    ".markdown": "markdown",
    ".mdx": "markdown",
    ".rst": "rst",
    ".html": "html",
    ".htm": "html",
    ".xhtml": "html",
    ".pdf": "pdf",
    ".docx": "docx",
}


def parse_bytes(data: bytes, extension: str) -> ParsedDocument:
    """Parse a file by its extension. A PDF is recognised by its signature, and an unknown extension is plain text."""
    format_name = "pdf" if data.startswith(b"%PDF-") else FORMATS_BY_EXTENSION.get(extension, "text")
    # Imported on demand, so that no run pays for the libraries of formats that it does not read.
    parser = import_module(f"{__name__}.{format_name}")
    try:
        return parser.parse_document(data)
    except InputError, MemoryError:
        raise
    except Exception as error:  # The libraries raise many types on malformed input, RecursionError among them.
        raise InputError(f"cannot be parsed as {format_name} ({type(error).__name__}: {error})") from error
