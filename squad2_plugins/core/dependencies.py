"""Checks for optional dependencies."""

import importlib.util

INSTALL_ALLENNLP = (
    'pip install "squad2_plugins[train]" && pip install --no-deps allennlp==2.10.1 allennlp-models==2.10.1'
)


class MissingDependency(ImportError):
    """An optional dependency is not installed. The message contains the install command."""


def require_allennlp() -> None:
    if importlib.util.find_spec("allennlp") is None:
        raise MissingDependency(f"AllenNLP is required but not installed. Install it with:\n  {INSTALL_ALLENNLP}")
