"""The evaluator of `allennlp evaluate`."""

import json
from pathlib import Path
from typing import Any

import torch
from allennlp.common.tqdm import Tqdm
from allennlp.data import DataLoader
from allennlp.evaluation import Evaluator

from squad2_plugins.core.features.preprocessing import Example
from squad2_plugins.core.file_io import atomic_write
from squad2_plugins.core.inference.answer import Answer
from squad2_plugins.plugin.data.reader import to_example
from squad2_plugins.plugin.models.reader_model import ReaderModel
from squad2_plugins.plugin.predictor import build_output_line
from squad2_plugins.plugin.process import configure_process


def _write_text(path: str, text: str) -> None:
    with atomic_write(Path(path)) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8")


@Evaluator.register("squad2_metrics")
class MetricsEvaluator(Evaluator):
    """Prints the metrics, and writes predictions in `predict`'s format: one line per question, in file order.

    Registered as `squad2_metrics`.
    """

    def __call__(
        self,
        model: ReaderModel,
        data_loader: DataLoader,
        batch_weight_key: str | None = None,
        metrics_output_file: str | None = None,
        predictions_output_file: str | None = None,
    ) -> dict[str, Any]:
        configure_process()
        model.eval()
        answers: dict[Example, Answer] = {}
        total_loss = 0.0
        with torch.inference_mode():
            for batch in Tqdm.tqdm(data_loader, desc="evaluating"):
                outputs = model(**batch)
                answers.update(zip(batch["questions"].examples, outputs["answers"], strict=True))
                total_loss += outputs["loss"].item() * len(outputs["answers"])
        metrics = {**model.get_metrics(reset=True), "loss": total_loss / len(answers)}
        metrics_json = json.dumps(metrics, indent=2)
        print(metrics_json)
        if metrics_output_file is not None:
            _write_text(metrics_output_file, metrics_json + "\n")
        if predictions_output_file is not None:
            lines = (build_output_line(answers[to_example(instance)]) for instance in data_loader.iter_instances())
            _write_text(predictions_output_file, "".join(json.dumps(line) + "\n" for line in lines))
        return metrics
