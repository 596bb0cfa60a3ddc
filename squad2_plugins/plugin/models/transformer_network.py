"""A pretrained transformer cross-encoder as a network."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.features.preprocessing import WindowFeatures
from squad2_plugins.core.features.wordpieces import WordpieceEncoder
from squad2_plugins.core.file_io import atomic_write
from squad2_plugins.plugin.models.network import Network
from squad2_plugins.plugin.modules.span_scores import SpanScores
from squad2_plugins.plugin.process import suppress_input_error_traceback

_CONFIG_FILENAME = "transformer_config.json"
_TOKENIZER_FILENAME = "transformer_tokenizer.json"


def _set_dropout(config: Any, dropout: float | None) -> Any:
    if dropout is not None:
        config.update({key: dropout for key in config.to_dict() if "dropout" in key})
    return config


@Network.register("transformer")
class TransformerNetwork(Network):
    """Encodes the question and the window as one sequence, and max-pools the wordpiece logits to tokens.

    Registered as `transformer`. `pretrained_file` is a Hugging Face name or directory: a plain encoder, which gets a
    new span head, or a question-answering checkpoint. AllenNLP removes that key when it loads an archive, which holds
    the configuration and the tokenizer and so needs no download. `max_length` bounds a sequence, in wordpieces.
    `dropout` replaces the checkpoint's rates.
    """

    def __init__(
        self,
        serialization_dir: str,
        pretrained_file: str | None = None,
        max_length: int = 512,
        dropout: float | None = None,
    ) -> None:
        super().__init__()
        directory = Path(serialization_dir)
        if pretrained_file is None:
            self.wordpiece_encoder = WordpieceEncoder.load(directory / _TOKENIZER_FILENAME)
            config = transformers.AutoConfig.for_model(**json.loads((directory / _CONFIG_FILENAME).read_bytes()))
            self.transformer = transformers.AutoModelForQuestionAnswering.from_config(
                _set_dropout(config, dropout), torch_dtype=torch.float32, trust_remote_code=False
            )
        else:
            self._load_pretrained(pretrained_file, max_length, dropout)
            self.save_files(directory)

    @suppress_input_error_traceback()
    def _load_pretrained(self, source: str, max_length: int, dropout: float | None) -> None:
        if not source:
            raise InputError(
                "pretrained_file must name a Hugging Face model or its directory: "
                """-o '{"model.network.pretrained_file": "deepset/tinyroberta-squad2"}'"""
            )
        name = str(Path(source).expanduser())
        try:
            config = _set_dropout(transformers.AutoConfig.from_pretrained(name, trust_remote_code=False), dropout)
            tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
            self.wordpiece_encoder = WordpieceEncoder.from_pretrained(tokenizer, config, max_length)
            self.transformer = transformers.AutoModelForQuestionAnswering.from_pretrained(
                name, config=config, trust_remote_code=False
            ).train()
        except (OSError, ValueError) as error:
            raise InputError(f"cannot load pretrained_file {source}: {error}") from error

    def save_files(self, directory: Path) -> None:
        with atomic_write(directory / _CONFIG_FILENAME) as temporary_path:
            self.transformer.config.to_json_file(temporary_path, use_diff=False)
        with atomic_write(directory / _TOKENIZER_FILENAME) as temporary_path:
            self.wordpiece_encoder.save(temporary_path)

    def _pad_sequences(self, sequences: list[np.ndarray], padding_value: int) -> Tensor:
        tensors = list(map(torch.from_numpy, sequences))
        return pad_sequence(tensors, batch_first=True, padding_value=padding_value).to(self.device)

    def score_windows(self, features: Sequence[WindowFeatures]) -> SpanScores:
        batch, config = self.wordpiece_encoder.encode_batch(features), self.transformer.config
        mask = self._pad_sequences(list(map(np.ones_like, batch.input_ids)), 0)
        inputs = {"input_ids": self._pad_sequences(batch.input_ids, config.pad_token_id or 0), "attention_mask": mask}
        if getattr(config, "type_vocab_size", 0) > 1:
            inputs["token_type_ids"] = self._pad_sequences(batch.token_type_ids, 0)
        output = self.transformer(**inputs, return_dict=True)
        # Shape: (num_wordpieces, 2)
        logits = torch.stack([output.start_logits, output.end_logits], dim=-1)[mask.bool()].float()
        indices, offsets = (
            torch.from_numpy(array).to(self.device) for array in batch.select_logits(logits.detach().cpu().numpy())
        )
        # Shape: (2, num_questions, passage_length)
        start, end = (logits.reshape(-1)[indices] + offsets).log_softmax(dim=-1)
        return SpanScores(start, end, start.new_zeros(1))
