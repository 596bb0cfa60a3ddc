"""Batching in `allennlp predict`, whose default batch size of 1 shares no passage and uses one core.

The command has no extension point for this, so importing this module replaces the class that runs it.
"""

import json
from collections.abc import Callable, Iterable, Iterator
from itertools import count
from pathlib import Path
from typing import Any

from allennlp.commands import predict

from squad2_plugins.core.errors import InputError
from squad2_plugins.plugin.data.reader import to_example
from squad2_plugins.plugin.predictor import AnswerPredictor

MAX_CHUNK_INPUTS = 1024
MAX_CHUNK_CHARACTERS = 2_000_000


def _iter_chunks[T](inputs: Iterable[T], count_characters: Callable[[T], int]) -> Iterator[list[T]]:
    """Yield consecutive inputs. An invalid input raises its error after the chunk of those before it."""
    chunk: list[T] = []
    character_count = 0
    try:
        for item in inputs:
            if len(chunk) >= MAX_CHUNK_INPUTS or character_count >= MAX_CHUNK_CHARACTERS:
                yield chunk
                chunk, character_count = [], 0
            chunk.append(item)
            character_count += count_characters(item)
    except InputError:
        if chunk:
            yield chunk
        raise
    if chunk:
        yield chunk


class ReadAheadManager(predict._PredictManager):
    """Passes a regular file to `squad2_answers` in large chunks, which the model batches by passage and length.

    `--batch-size` still applies to other predictors, and to a pipe, whose writer may be waiting for an answer.
    """

    def run(self) -> None:
        if type(self._predictor) is not AnswerPredictor or not Path(self._input_file).is_file():
            super().run()
        elif self._dataset_reader is None:
            chunks = _iter_chunks(self._get_json_data(), lambda request: len(json.dumps(request)))
            self._write_predictions(chunks, self._predict_json, json.dumps)
        else:
            chunks = _iter_chunks(self._get_instance_data(), lambda instance: len(to_example(instance).record.context))
            self._write_predictions(chunks, self._predict_instances, str)

    def _write_predictions(
        self,
        chunks: Iterable[list[Any]],
        predict_chunk: Callable[[list[Any]], Iterable[str]],
        format_input: Callable[[Any], str],
    ) -> None:
        indices = count()
        try:
            for chunk in chunks:
                for item, prediction in zip(chunk, predict_chunk(chunk), strict=True):
                    self._maybe_print_to_console_and_file(next(indices), prediction, format_input(item))
        finally:
            if self._output_file is not None:
                self._output_file.close()


predict._PredictManager = ReadAheadManager
