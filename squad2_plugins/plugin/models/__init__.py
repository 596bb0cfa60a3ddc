"""The model, its networks, fine-tuning and ensembles."""

from squad2_plugins.plugin.models import ensemble, fine_tuning, reader_model, transformer_network

__all__ = ["ensemble", "fine_tuning", "reader_model", "transformer_network"]
