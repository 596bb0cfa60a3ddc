"""The components that are registered with AllenNLP. Importing this package registers them."""

from squad2_plugins.core.dependencies import require_allennlp

require_allennlp()

from squad2_plugins.plugin import data, models, modules, predictor, read_ahead, training  # noqa: E402

__all__ = ["data", "models", "modules", "predictor", "read_ahead", "training"]
