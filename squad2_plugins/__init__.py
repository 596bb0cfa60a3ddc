"""Extractive question answering that knows when there is no answer."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"
__all__ = ["Answer", "Candidate", "Collection", "InputError", "Reader", "__version__"]

_LAZY_IMPORTS = {
    "Answer": "core.inference.answer",
    "Candidate": "core.inference.answer",
    "Collection": "documents.collection",
    "InputError": "core.errors",
    "Reader": "runtime.reader",
}

if TYPE_CHECKING:
    from squad2_plugins.core.errors import InputError
    from squad2_plugins.core.inference.answer import Answer, Candidate
    from squad2_plugins.documents.collection import Collection
    from squad2_plugins.runtime.reader import Reader
else:

    def __getattr__(name: str) -> object:
        """Import on first use, so that importing the package loads no library."""
        if name not in _LAZY_IMPORTS:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_LAZY_IMPORTS[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *_LAZY_IMPORTS})
