"""The AllenNLP model that every config uses."""

import inspect
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import astuple
from typing import Any

import torch
import torch.distributed as dist
from allennlp.common import Params
from allennlp.common.util import is_distributed
from allennlp.data import Vocabulary
from allennlp.models import Model
from allennlp.nn import InitializerApplicator
from torch import Tensor

from squad2_plugins.core.evaluation.calibration import EvaluationSample, compute_metrics
from squad2_plugins.core.features.batching import MAX_TOKENS, plan_batches
from squad2_plugins.core.features.preprocessing import NO_LABEL, Example, WindowFeatures
from squad2_plugins.core.inference.decoding import ScoredSpan, Scores
from squad2_plugins.core.inference.no_answer import NoAnswerCalibration
from squad2_plugins.core.inference.pipeline import BatchMapFunction, InferenceConfig
from squad2_plugins.plugin.data import QuestionBatch
from squad2_plugins.plugin.models.network import Network
from squad2_plugins.plugin.models.soft_targets import compute_target_log_likelihoods
from squad2_plugins.plugin.models.word_level import WordLevelNetwork
from squad2_plugins.plugin.modules.losses import NegativeLogLikelihood, SpanLoss
from squad2_plugins.plugin.modules.span_scores import SpanScores
from squad2_plugins.plugin.process import flush_denormals, has_fast_bfloat16, map_batches_parallel

PUBLISHED_ANSWER_LENGTH = 15

_CPU_BATCH_TOKENS = 10240
"""oneDNN reorders an LSTM's weights in every call, so larger batches pay here than in ONNX Runtime."""

_WORD_LEVEL_KEYS = tuple(inspect.signature(WordLevelNetwork).parameters)

GoldLogLikelihoods = tuple[Tensor, Tensor]
"""For each labelled window: the log-likelihoods of its gold span's factors, and whether it is answerable."""


def _convert_to_numpy(scores: SpanScores) -> Scores:
    return Scores(*(tensor.detach().float().cpu().numpy() for tensor in scores if tensor is not None))


@Model.register("squad2_reader")
class ReaderModel(Model):
    """A `Network`, a loss and a no-answer calibration. Registered as `squad2_reader`.

    The calibration and the maximum answer length are buffers, which the `calibrate` and `fit_answer_length` callbacks
    fit; `no_answer_threshold` and `max_answer_length` override them. `max_tokens` bounds the passage tokens in one
    forward pass. `bfloat16` trains in that precision if the CPU and the network support it. `initializer` matches
    parameter names relative to the network.
    """

    default_predictor = "squad2_answers"

    architecture: dict[str, Any] | None = None
    """The `model` section that built this model, if its own config only names a parent archive."""
    stored_decision: Tensor
    stored_answer_length: Tensor

    def __init__(
        self,
        vocab: Vocabulary,
        network: Network,
        loss: SpanLoss | None = None,
        max_answer_length: int | None = None,
        no_answer_threshold: float | None = None,
        max_tokens: int = MAX_TOKENS,
        bfloat16: bool = True,
        initializer: InitializerApplicator | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocab, **kwargs)
        self.network = network
        if initializer is not None:
            initializer(network)
        self.loss = loss or NegativeLogLikelihood()
        self.max_answer_length, self.no_answer_threshold = max_answer_length, no_answer_threshold
        self._max_tokens, self._allow_bfloat16 = max_tokens, bfloat16 and network.supports_bfloat16
        # `allennlp diff` fails on integer tensors.
        self.register_buffer("stored_answer_length", torch.tensor(float(PUBLISHED_ANSWER_LENGTH)))
        self.register_buffer("stored_decision", torch.zeros(10, dtype=torch.float64))
        self.store_calibration(NoAnswerCalibration())
        self._pending_samples: list[EvaluationSample] = []
        self.latest_samples: list[EvaluationSample] = []
        """One sample per question of the latest completed evaluation."""

    @classmethod
    def from_params(cls, params: Params, *args: Any, **extras: Any) -> Any:
        """Move the word-level network's keys from the `model` section into `network`, then construct the model."""
        config = params.params
        if network_config := {key: config.pop(key) for key in _WORD_LEVEL_KEYS if key in config}:
            config["network"] = network_config | config.get("network", {})
        return super().from_params(params, *args, **extras)

    def store_calibration(self, calibration: NoAnswerCalibration) -> None:
        threshold, *weights = astuple(calibration)
        self.stored_decision.copy_(torch.tensor([threshold, *sum(weights, ())], dtype=torch.float64))

    @property
    def inference_config(self) -> InferenceConfig:
        threshold, *weights = self.stored_decision.tolist()
        calibration = NoAnswerCalibration(
            threshold=threshold,
            no_answer_weights=tuple(weights[:3]),
            null_score_weights=tuple(weights[3:6]),
            span_score_weights=tuple(weights[6:]),
        )
        max_tokens = min(self._max_tokens, _CPU_BATCH_TOKENS) if self._is_on_cpu else self._max_tokens
        stored_config = InferenceConfig(
            max_answer_length=int(self.stored_answer_length), calibration=calibration, max_tokens=max_tokens
        )
        return stored_config.with_overrides(
            no_answer_threshold=self.no_answer_threshold, max_answer_length=self.max_answer_length
        )

    @property
    def _is_on_cpu(self) -> bool:
        return self.stored_decision.device.type == "cpu"

    @property
    def _map_batches(self) -> BatchMapFunction:
        return map_batches_parallel if self._is_on_cpu else map

    @flush_denormals()
    def run_network(self, features: Sequence[WindowFeatures]) -> SpanScores:
        use_bfloat16 = self.training and self._allow_bfloat16 and self._is_on_cpu and has_fast_bfloat16()
        with torch.autocast("cpu", torch.bfloat16) if use_bfloat16 else nullcontext():
            return self.network.score_windows(features)

    @torch.inference_mode()
    def score_features(self, features: Sequence[WindowFeatures]) -> Scores:
        """Run the network as a `core.inference.pipeline.ScoreFunction`."""
        return _convert_to_numpy(self.run_network(features))

    @torch.no_grad()
    def find_spans(self, examples: Sequence[Example], config: InferenceConfig | None = None) -> list[list[ScoredSpan]]:
        """Return each example's best spans. On a CPU, batches run in parallel."""
        return (config or self.inference_config).find_spans(examples, self.score_features, self._map_batches)

    def forward(self, questions: QuestionBatch) -> dict[str, Any]:
        """Return `loss` and, in evaluation mode, `answers`: one `Answer` per question."""
        config = self.inference_config
        log_likelihoods: list[GoldLogLikelihoods] = []

        def score_batch(features: list[WindowFeatures]) -> SpanScores:
            scores = self.run_network(features)
            log_likelihoods.append(self._compute_gold_log_likelihoods(features, scores, config.max_answer_length))
            return scores

        if self.training:
            if any(feature.targets or feature.competing_windows for feature in questions.features):
                return {"loss": self._compute_soft_target_loss(questions.features, config.max_answer_length)}
            for indices in plan_batches(questions.features, self._max_tokens):
                score_batch([questions.features[index] for index in indices])
            return {"loss": self._compute_loss(log_likelihoods)}

        examples = questions.examples
        spans_by_example = config.find_spans(
            examples, lambda features: _convert_to_numpy(score_batch(features)), self._map_batches
        )
        self._pending_samples += [
            EvaluationSample.from_spans(example.record, spans, questions.source)
            for example, spans in zip(examples, spans_by_example, strict=True)
            if example.record.golds is not None
        ]
        return {"answers": config.decide(examples, spans_by_example), "loss": self._compute_loss(log_likelihoods)}

    def _compute_gold_log_likelihoods(
        self, features: Sequence[WindowFeatures], scores: SpanScores, max_answer_length: int
    ) -> GoldLogLikelihoods:
        labels = torch.tensor([feature.label for feature in features], device=scores.start.device)
        is_labelled = labels[:, 0] != NO_LABEL[0]
        log_likelihoods = self.network.compute_log_likelihoods(scores, labels.clamp(min=0), max_answer_length)
        return log_likelihoods[is_labelled], labels[is_labelled, 0] > 0

    def _compute_loss(self, log_likelihoods: Sequence[GoldLogLikelihoods]) -> Tensor:
        if not any(len(is_answerable) for _, is_answerable in log_likelihoods):
            return self.stored_decision.new_zeros((), requires_grad=self.training)
        return self.loss(*map(torch.cat, zip(*log_likelihoods, strict=True)))

    def _compute_soft_target_loss(self, features: Sequence[WindowFeatures], max_answer_length: int) -> Tensor:
        def compute_log_likelihoods(scores: SpanScores, labels: Tensor) -> Tensor:
            return self.network.compute_log_likelihoods(scores, labels, max_answer_length)

        return self.loss(
            *compute_target_log_likelihoods(features, self.run_network, compute_log_likelihoods, self._max_tokens)
        )

    def get_metrics(self, reset: bool = False) -> dict[str, float]:
        """Return no metrics unless `reset`: AllenNLP calls this per batch, and the best threshold needs a sort."""
        if not reset:
            return {}
        samples, self._pending_samples = self._pending_samples, []
        if is_distributed():
            samples_by_rank: list[Any] = [None] * dist.get_world_size()
            dist.all_gather_object(samples_by_rank, samples)
            samples = [sample for rank_samples in samples_by_rank for sample in rank_samples]
        self.latest_samples = samples
        return compute_metrics(samples, self.inference_config.calibration)
