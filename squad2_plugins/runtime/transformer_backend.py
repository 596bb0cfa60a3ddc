"""An exported transformer on ONNX Runtime."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from squad2_plugins.core.features.preprocessing import WindowFeatures
from squad2_plugins.core.features.wordpieces import WordpieceEncoder
from squad2_plugins.core.inference.decoding import Scores
from squad2_plugins.runtime.model_directory import NETWORK_FILENAME, TOKENIZER_FILENAME, wrap_load_errors
from squad2_plugins.runtime.onnx_backend import create_session

TRANSFORMER_BATCH_TOKENS = 256
"""A batch is only the unit of work for one thread here, so a small one balances the load."""


class TransformerBackend:
    """Scores window features on the calling thread. It is thread-safe.

    Sequences run one at a time. On a CPU that is as fast as a batch, needs no padding, and keeps a question's int8
    scores independent of the other questions.
    """

    def __init__(self, model_directory: Path) -> None:
        with wrap_load_errors(model_directory / TOKENIZER_FILENAME):
            self._encoder = WordpieceEncoder.load(model_directory / TOKENIZER_FILENAME)
        with wrap_load_errors(model_directory / NETWORK_FILENAME):
            self._session = create_session((model_directory / NETWORK_FILENAME).read_bytes())

    def compute_logits(self, input_ids: np.ndarray, token_type_ids: np.ndarray) -> np.ndarray:
        """Return one sequence's start and end logits, with the shape (length, 2)."""
        inputs = {"input_ids": input_ids[None], "token_type_ids": token_type_ids[None]}
        return self._session.run(["logits"], inputs)[0][0]

    def __call__(self, features: Sequence[WindowFeatures]) -> Scores:
        batch = self._encoder.encode_batch(features)
        logits = np.concatenate(list(map(self.compute_logits, batch.input_ids, batch.token_type_ids, strict=True)))
        indices, offsets = batch.select_logits(logits)
        start, end = logits.reshape(-1)[indices] + offsets
        return Scores(start, end, np.zeros(1, dtype=np.float32))
