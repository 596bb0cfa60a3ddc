"""A concise training log, and the loss curve."""

import json
import logging
import platform
import time
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
from allennlp.common.util import is_distributed
from allennlp.training import GradientDescentTrainer, TrainerCallback

from squad2_plugins.plugin.process import has_fast_bfloat16

logger = logging.getLogger(__name__)


def _get_world_size() -> int:
    return dist.get_world_size() if is_distributed() else 1


def _describe_hardware(device: torch.device) -> str:
    if device.type == "cuda":
        return f"{torch.cuda.get_device_name(device)}; processes: {_get_world_size()}"
    cpu = f"{platform.machine()} CPU {'with' if has_fast_bfloat16() else 'without'} bfloat16"
    return f"{cpu}; processes: {_get_world_size()}; threads each: {torch.get_num_threads()}"


@TrainerCallback.register("progress")
class Progress(TrainerCallback):
    """Logs the loss and throughput every `interval` steps and at each epoch's end, and appends them to `curve.jsonl`.

    Registered as `progress`. The totals cover training steps only, and continue across `--recover`.
    Each start appends a line to `hardware.txt`, since a run may be recovered on another machine.
    """

    def __init__(self, serialization_dir: str, interval: int = 100) -> None:
        super().__init__(serialization_dir)
        self._interval = interval
        self._totals = {"questions": 0, "seconds": 0.0}
        self._recent_steps: list[tuple[float, int, float]] = []

    def on_start(self, trainer: GradientDescentTrainer, is_primary: bool = True, **kwargs: Any) -> None:
        if is_primary:
            self._append_line("hardware.txt", _describe_hardware(trainer.cuda_device))
        self._last_time = time.perf_counter()

    def on_epoch(self, trainer: GradientDescentTrainer, metrics: dict[str, Any], epoch: int, **kwargs: Any) -> None:
        self._last_time = time.perf_counter()

    def on_batch(
        self,
        trainer: GradientDescentTrainer,
        batch_inputs: list[dict[str, Any]],
        batch_outputs: Any,
        batch_metrics: dict[str, Any],
        epoch: int,
        batch_number: int,
        is_training: bool,
        is_primary: bool = True,
        **kwargs: Any,
    ) -> None:
        if not (is_training and is_primary):
            return
        start_time, self._last_time = self._last_time, time.perf_counter()
        seconds = self._last_time - start_time
        num_questions = _get_world_size() * sum(len(batch["questions"].features) for batch in batch_inputs)
        self._recent_steps.append((batch_metrics["batch_loss"], num_questions, seconds))
        self._totals["questions"] += num_questions
        self._totals["seconds"] += seconds
        num_steps = len(trainer.data_loader)
        if batch_number % self._interval and batch_number != num_steps:
            return
        loss, num_questions, seconds = map(sum, zip(*self._recent_steps, strict=True))
        point = {**self._totals, "loss": loss / len(self._recent_steps)}
        self._recent_steps = []
        message = "epoch %d, step %d of %d: loss %.3f, %.0f questions per second"
        logger.info(message, epoch, batch_number, num_steps, point["loss"], num_questions / seconds)
        self._append_line("curve.jsonl", json.dumps(point))

    def _append_line(self, filename: str, line: str) -> None:
        with (Path(self.serialization_dir) / filename).open("a", encoding="utf-8") as file:
            print(line, file=file)

    def state_dict(self) -> dict[str, Any]:
        return dict(self._totals)

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._totals = dict(state_dict)
