"""Throughput and FLOPs of each config: python benchmarks/variants.py dev-v2.0.json [CONFIG...]

Training is the forward pass, the backward pass and the optimizer step, on full passages. Answering is from tokens to
spans. Both are timed after a warm-up, in one process that is configured for training. Without CONFIG, it measures the
word-level configs, the span extractor, and a per-token counterpart of `bidaf_char`.
"""

import argparse
import json
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import _jsonnet
import torch
from allennlp.common import Params
from allennlp.data import DataLoader, DatasetReader, Vocabulary
from allennlp.models import Model
from allennlp.training.optimizers import Optimizer
from commands import CONFIGS_DIRECTORY
from tabulate import tabulate
from torch.utils.flop_counter import FlopCounterMode

import squad2_plugins.plugin  # noqa: F401
from squad2_plugins.ablation.results import PUBLISHED_F1
from squad2_plugins.plugin.data import QuestionBatch
from squad2_plugins.plugin.process import configure_process, map_batches_parallel

# `bidaf_char` is the per-word path. This replaces its character CNN by AllenNLP's, which runs per token.
PER_TOKEN_CONFIG = """
(import 'bidaf.jsonnet') + (import 'mixins/stock_embedders.libsonnet')
+ { model+: { embedder+: { token_embedders+: { tokens:: null } } } }
"""


class Workload(NamedTuple):
    batches: list[QuestionBatch]
    vocab: Vocabulary


def load_workload(reader_params: Params, data_path: str, batch_count: int) -> Workload:
    """Select `batch_count` training batches, evenly spaced in passage length."""
    reader = DatasetReader.from_params(reader_params.duplicate())
    torch.manual_seed(0)  # The loader's seed, so that every reader selects the same questions.
    loader = DataLoader.from_params(Params({"type": "by_passage", "shuffle": True}), reader=reader, data_path=data_path)
    batches = sorted((batch["questions"] for batch in loader), key=lambda batch: len(batch.features[0].window))
    step = len(batches) // batch_count
    batches = batches[step // 2 :: step][:batch_count]
    return Workload(batches, Vocabulary.from_instances(loader.iter_instances()))


def measure_seconds(function: Callable[[], object]) -> float:
    function()
    start_time = time.perf_counter()
    function()
    return time.perf_counter() - start_time


def measure_config(params: Params, workload: Workload) -> list[float]:
    """Return millions of parameters, MFLOP per question, and questions per second in training and in answering."""
    batches, vocab = workload
    model = Model.from_params(params["model"], vocab=vocab)
    optimizer = Optimizer.from_params(params["trainer"]["optimizer"], model_parameters=list(model.named_parameters()))

    def train_on_batches() -> None:
        for batch in batches:
            optimizer.zero_grad()
            model(batch)["loss"].backward()
            optimizer.step()

    model.train()
    training_rate = sum(len(batch.features) for batch in batches) / measure_seconds(train_on_batches)
    model.eval()
    # `find_spans` would also time the second pass over long passages, which an untrained model always takes.
    features = [feature for batch in batches for feature in batch.features]
    with torch.no_grad():
        answer = partial(model.inference_config.find_window_spans, features, model.score_features, map_batches_parallel)
        answering_rate = len(features) / measure_seconds(answer)
    model.requires_grad_(False)
    # The counter does not see the operations inside oneDNN's LSTM.
    with torch.backends.mkldnn.flags(enabled=False), FlopCounterMode(display=False) as counter:
        for batch in batches:
            model.run_network(batch.features)
    parameter_count = sum(parameter.numel() for parameter in model.parameters())
    return [parameter_count / 1e6, counter.get_total_flops() / 1e6 / len(features), training_rate, answering_rate]


def load_default_configs() -> dict[str, Params]:
    names = [*sorted([*PUBLISHED_F1, "compact"]), "extra/span_extractor"]
    configs = {Path(name).name: Params.from_file(CONFIGS_DIRECTORY / f"{name}.jsonnet") for name in names}
    per_token_config = _jsonnet.evaluate_snippet(str(CONFIGS_DIRECTORY / "per_token.jsonnet"), PER_TOKEN_CONFIG)
    return configs | {"bidaf with stock characters, per token": Params(json.loads(per_token_config))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data")
    parser.add_argument("configs", type=Path, nargs="*")
    parser.add_argument("--batches", type=int, default=2)
    arguments = parser.parse_args()
    configure_process(training=True)
    configs = {path.stem: Params.from_file(path) for path in arguments.configs} or load_default_configs()
    workloads: dict[str, Workload] = {}
    rows = []
    for name, params in configs.items():
        reader_params = params["dataset_reader"]
        if (reader_key := json.dumps(reader_params.as_dict(quiet=True))) not in workloads:
            workloads[reader_key] = load_workload(reader_params, arguments.data, arguments.batches)
        rows.append([name, *measure_config(params, workloads[reader_key])])
    headers = ["config", "parameters, M", "MFLOP per question", "train, q/s", "answer, q/s"]
    print(tabulate(rows, headers, tablefmt="github", floatfmt=("", ".2f", ".0f", ".0f", ".0f")))


if __name__ == "__main__":
    main()
