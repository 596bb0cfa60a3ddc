"""The Python API for answering questions."""

import logging
import reprlib
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set, Sized
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, overload

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.evaluation.calibration import EvaluationSample
from squad2_plugins.core.features.preprocessing import Preprocessor
from squad2_plugins.core.inference.answer import Answer
from squad2_plugins.core.inference.decoding import ScoredSpan
from squad2_plugins.core.inference.no_answer import NoAnswerCalibration
from squad2_plugins.core.inference.pipeline import BatchMapFunction, InferenceConfig, ScoreFunction
from squad2_plugins.core.inference.verifier import CANDIDATE_COUNT, TWO_STAGE_CALIBRATION, Verifier
from squad2_plugins.core.limits import check_lengths
from squad2_plugins.core.paths import PathLike
from squad2_plugins.core.process import get_cpu_count
from squad2_plugins.core.records import Record
from squad2_plugins.core.text.windows import WindowConfig
from squad2_plugins.runtime.backends import get_batch_tokens, load_score_function
from squad2_plugins.runtime.chunking import map_chunks_pipelined
from squad2_plugins.runtime.model_directory import Manifest, resolve_model_directory

if TYPE_CHECKING:
    from squad2_plugins.documents.answer import CollectionAnswer
    from squad2_plugins.documents.collection import Collection

logger = logging.getLogger(__name__)

# Questions per chunk and thread. A chunk then takes about a second, which bounds the wait for progress or cancellation.
_TRANSFORMER_CHUNK_QUESTIONS = 16
_TWO_STAGE_CHUNK_QUESTIONS = 64

_CANNOT_ABSTAIN_WARNING = (
    "warning: %s was not trained to abstain, so it answers every question until `squad2 calibrate` fits it a threshold"
)


class Reader:
    """Extracts a question's answer from a text, or abstains. It is thread-safe.

    >>> Reader.load().ask("Where does route 12 end?", "Route 12 ends at Alder Bridge.").answer
    'Alder Bridge'
    """

    def __init__(
        self,
        score_function: ScoreFunction,
        window_config: WindowConfig,
        inference_config: InferenceConfig,
        threads: int | None = None,
        *,
        verifier: Verifier | None = None,
        calibration: NoAnswerCalibration | None = None,
        thread_chunk_questions: int | None = None,
    ) -> None:
        """`calibration` applies to the final spans. With a verifier it differs from that of `inference_config`."""
        if threads is not None and (not isinstance(threads, int) or threads < 1):
            raise InputError(f"threads must be a positive integer, got {threads!r}")
        self._score_function, self._verifier = score_function, verifier
        self._model_config = inference_config
        self._inference_config = replace(inference_config, calibration=calibration or inference_config.calibration)
        self._preprocess = Preprocessor(window_config)
        self._thread_count = threads or get_cpu_count()
        self._max_chunk_questions = thread_chunk_questions and thread_chunk_questions * self._thread_count

    @classmethod
    def load(
        cls,
        path: PathLike | None = None,
        verifier: PathLike | None = None,
        *,
        threads: int | None = None,
        no_answer_threshold: float | None = None,
        top_k: int | None = None,
        max_answer_length: int | None = None,
    ) -> Reader:
        """Load the model directory `path`, or the shipped model. An omitted setting has the model's value.

        `verifier` is a second model directory, usually a transformer's, which rereads the best sentences of the
        questions that the first model is unsure about. `threads` bounds the number of batches that one call runs
        concurrently, and defaults to the CPU count.
        """
        manifest, score_function, config = _load_model(path)
        config = config.with_overrides(
            no_answer_threshold=no_answer_threshold, top_k=top_k, max_answer_length=max_answer_length
        )
        if verifier is None:
            if not manifest.can_abstain and manifest.decision.threshold == 1 and no_answer_threshold is None:
                logger.warning(_CANNOT_ABSTAIN_WARNING, path)
            chunk_size = _TRANSFORMER_CHUNK_QUESTIONS if manifest.network == "transformer" else None
            return cls(score_function, manifest.windowing, config, threads, thread_chunk_questions=chunk_size)

        verifier_manifest, verifier_function, verifier_config = _load_model(verifier)
        # A first model that was fine-tuned on long answers keeps them.
        longest = max(config.max_answer_length, verifier_config.max_answer_length)
        verifier_config = replace(verifier_config, max_answer_length=longest).with_overrides(
            max_answer_length=max_answer_length
        )
        default_calibration = TWO_STAGE_CALIBRATION if verifier_manifest.can_abstain else manifest.decision
        calibration = manifest.two_stage_decision or default_calibration
        return cls(
            score_function,
            manifest.windowing,
            config,
            threads,
            verifier=Verifier(verifier_function, verifier_config, verifier_manifest.can_abstain),
            calibration=calibration
            if no_answer_threshold is None
            else replace(calibration, threshold=no_answer_threshold),
            thread_chunk_questions=_TWO_STAGE_CHUNK_QUESTIONS,
        )

    @property
    def calibration(self) -> NoAnswerCalibration:
        """The mapping from this reader's span scores to probabilities, with its threshold."""
        return self._inference_config.calibration

    @property
    def threshold(self) -> float:
        """The reader abstains when an answer's `no_answer_probability` is above this value."""
        return self.calibration.threshold

    @property
    def top_k(self) -> int:
        """The number of candidates per answer when a call does not set `top_k`."""
        return self._inference_config.top_k

    @overload
    def ask(
        self, question: str, context: str, *, no_answer_threshold: float | None = None, top_k: int | None = None
    ) -> Answer: ...

    @overload
    def ask(
        self, question: str, context: Collection, *, no_answer_threshold: float | None = None, top_k: int | None = None
    ) -> CollectionAnswer: ...

    def ask(
        self,
        question: str,
        context: str | Collection,
        *,
        no_answer_threshold: float | None = None,
        top_k: int | None = None,
    ) -> Answer:
        """Answer one question about a text of any length, or about a `Collection` of documents."""
        if not isinstance(context, str):
            config = self._model_config.with_overrides(no_answer_threshold=no_answer_threshold, top_k=top_k)
            return self._search_collection(question, context, config)
        config = self._inference_config.with_overrides(no_answer_threshold=no_answer_threshold, top_k=top_k)
        ((record, spans),) = self._find_spans([_build_record(1, question, context)], config, map)
        return config.calibration.build_answer(record, spans)

    def ask_many(
        self, pairs: Iterable[Sequence[str]], *, no_answer_threshold: float | None = None, top_k: int | None = None
    ) -> list[Answer]:
        """Answer (question, context) pairs in batches. The answers are in input order, with ids from 1."""
        records = [_parse_pair(pair_number, pair) for pair_number, pair in enumerate(pairs, 1)]
        return list(self.answer_records(records, no_answer_threshold=no_answer_threshold, top_k=top_k))

    def answer_records(
        self, records: Iterable[Record], *, no_answer_threshold: float | None = None, top_k: int | None = None
    ) -> Iterator[Answer]:
        """Yield one answer per record, in order. It reads a few thousand records ahead, so memory stays constant."""
        config = self._inference_config.with_overrides(no_answer_threshold=no_answer_threshold, top_k=top_k)
        return (config.calibration.build_answer(record, spans) for record, spans in self._iter_spans(records, config))

    def collect_evaluation_samples(self, records: Iterable[Record]) -> list[EvaluationSample]:
        """Return each labelled record's best span and metrics, for `core.evaluation.calibration`."""
        results = self._iter_spans(records, self._inference_config)
        return [EvaluationSample.from_spans(record, spans) for record, spans in results]

    def _iter_spans(
        self, records: Iterable[Record], config: InferenceConfig
    ) -> Iterator[tuple[Record, list[ScoredSpan]]]:
        return map_chunks_pipelined(
            lambda chunk, map_batches: self._find_spans(chunk, config, map_batches),
            records,
            self._thread_count,
            self._max_chunk_questions,
        )

    def _find_spans(
        self, records: list[Record], config: InferenceConfig, map_batches: BatchMapFunction
    ) -> list[tuple[Record, list[ScoredSpan]]]:
        examples = list(self._preprocess(records))
        if self._verifier is None:
            return list(zip(records, config.find_spans(examples, self._score_function, map_batches), strict=True))
        proposal_config = replace(config, top_k=max(config.top_k, CANDIDATE_COUNT))
        proposed = proposal_config.find_spans(examples, self._score_function, map_batches)
        verified = self._verifier.verify_spans(examples, proposed, config.calibration, map_batches)
        return [(record, spans[: config.top_k]) for record, spans in zip(records, verified, strict=True)]

    def _search_collection(self, question: str, collection: object, config: InferenceConfig) -> CollectionAnswer:
        from squad2_plugins.documents.collection import Collection
        from squad2_plugins.runtime.search import search_collection

        _check_type("question", question)
        if not isinstance(collection, Collection):
            raise InputError(f"context must be a str or a Collection, got {type(collection).__name__}")
        read, verifier = partial(self._answer_with_model, self._score_function, config), self._verifier
        verify = partial(self._answer_with_model, verifier.score_function, verifier.config) if verifier else None
        return search_collection(
            question,
            collection,
            read,
            verify=verify,
            verifier_can_abstain=verifier is None or verifier.can_abstain,
            threshold=config.calibration.threshold,
            top_k=config.top_k,
            spans_only=not config.extend_spans,
        )

    def _answer_with_model(
        self, score_function: ScoreFunction, config: InferenceConfig, records: list[Record], top_k: int
    ) -> list[Answer]:
        return config.with_overrides(top_k=top_k).answer(list(self._preprocess(records)), score_function)


def _load_model(path: PathLike | None) -> tuple[Manifest, ScoreFunction, InferenceConfig]:
    model_directory = resolve_model_directory(path)
    manifest = Manifest.load(model_directory)
    config = replace(manifest.get_inference_config(), max_tokens=get_batch_tokens(manifest))
    return manifest, load_score_function(model_directory, manifest), config


def _check_type(name: str, value: object) -> None:
    if not isinstance(value, str):
        raise InputError(f"{name} must be a str, got {type(value).__name__}")


def _build_record(record_id: int, question: str, context: str) -> Record:
    _check_type("question", question)
    _check_type("context", context)
    check_lengths(question, context)
    return Record(record_id, question, context)


def _parse_pair(pair_number: int, pair: Sequence[str]) -> Record:
    try:
        if isinstance(pair, str | Mapping | Set) or not isinstance(pair, Sized) or len(pair) != 2:
            raise InputError(f"expected (question, context), got {reprlib.repr(pair)}")
        return _build_record(pair_number, *pair)
    except InputError as error:
        raise InputError(f"pair {pair_number}: {error}") from None
