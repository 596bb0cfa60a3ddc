"""A baseline that uses none of our inference code: a Hugging Face reader in int8, with batches sorted by length."""

import warnings
from collections.abc import Callable, Sequence
from itertools import batched
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from onnxruntime.transformers.optimizer import optimize_model
from transformers import AutoModelForQuestionAnswering, AutoTokenizer

from squad2_plugins.core.records import Record

MAX_SEQUENCE_LENGTH, STRIDE, MAX_ANSWER_LENGTH, TOP_BOUNDARY_COUNT = 384, 128, 30, 20

LogitsFunction = Callable[[np.ndarray, np.ndarray], Sequence[np.ndarray]]
"""Maps wordpiece ids and an attention mask to start and end logits."""


def load_pytorch_model(name: str) -> LogitsFunction:
    model = AutoModelForQuestionAnswering.from_pretrained(name, return_dict=False).eval()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        quantization_config = {torch.nn.Linear: torch.ao.quantization.per_channel_dynamic_qconfig}
        model = torch.ao.quantization.quantize_dynamic(model, quantization_config, inplace=True)

    @torch.inference_mode()
    def compute_logits(ids: np.ndarray, mask: np.ndarray) -> Sequence[np.ndarray]:
        return [logits.numpy() for logits in model(torch.from_numpy(ids), torch.from_numpy(mask))]

    return compute_logits


def load_onnx_model(name: str, work_directory: Path, threads: int) -> LogitsFunction:
    """Export the model, and fuse attention, layer normalization and GELU with ONNX Runtime's optimizer."""
    model = AutoModelForQuestionAnswering.from_pretrained(name, return_dict=False, attn_implementation="eager").eval()
    plain_path, fused_path, quantized_path = (
        str(work_directory / f"{stage}.onnx") for stage in ("plain", "fused", "quantized")
    )
    ones = torch.ones(2, 8, dtype=torch.int64)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            model,
            (ones, ones.clone()),
            plain_path,
            input_names=["ids", "mask"],
            output_names=["start", "end"],
            dynamic_axes={tensor_name: {0: "batch", 1: "length"} for tensor_name in ("ids", "mask", "start", "end")},
            opset_version=17,
            dynamo=False,
        )
    optimized = optimize_model(
        plain_path, "bert", model.config.num_attention_heads, model.config.hidden_size, opt_level=0
    )
    print("The peer's fused operators:", {k: v for k, v in optimized.get_fused_operator_statistics().items() if v})
    optimized.save_model_to_file(fused_path)
    quantize_dynamic(
        fused_path,
        quantized_path,
        op_types_to_quantize=["MatMul", "Attention"],
        weight_type=QuantType.QInt8,
        per_channel=True,
        reduce_range=True,
        extra_options={"DefaultTensorType": 1},
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(quantized_path, options, providers=["CPUExecutionProvider"])
    return lambda ids, mask: session.run(None, {"ids": ids, "mask": mask})


class Peer:
    """Scores every window, and abstains if the lowest null score exceeds the best span's, as `run_qa.py` does."""

    def __init__(self, name: str, compute_logits: LogitsFunction, batch_size: int) -> None:
        self._tokenizer = AutoTokenizer.from_pretrained(name)
        self._compute_logits, self._batch_size = compute_logits, batch_size

    def __call__(self, records: Sequence[Record]) -> list[str]:
        windows = self._tokenizer(
            [record.question.strip() for record in records],
            [record.context for record in records],
            truncation="only_second",
            max_length=MAX_SEQUENCE_LENGTH,
            stride=STRIDE,
            return_overflowing_tokens=True,
            return_offsets_mapping=True,
        )
        sequences = windows["input_ids"]
        order = sorted(range(len(sequences)), key=lambda index: -len(sequences[index]))
        best_spans, null_scores = [(-np.inf, "")] * len(records), [np.inf] * len(records)
        for batch in batched(order, self._batch_size, strict=False):
            ids = np.full((len(batch), len(sequences[batch[0]])), self._tokenizer.pad_token_id, dtype=np.int64)
            mask = np.zeros_like(ids)
            for row, index in enumerate(batch):
                ids[row, : len(sequences[index])], mask[row, : len(sequences[index])] = sequences[index], 1
            for index, start_logits, end_logits in zip(batch, *self._compute_logits(ids, mask), strict=True):
                record_index, offsets = windows["overflow_to_sample_mapping"][index], windows["offset_mapping"][index]
                passage = np.flatnonzero([sequence_id == 1 for sequence_id in windows.sequence_ids(index)])
                starts, ends = (
                    passage[np.argsort(-logits[passage])[:TOP_BOUNDARY_COUNT]] for logits in (start_logits, end_logits)
                )
                distances = ends - starts[:, None]
                is_valid = (distances >= 0) & (distances < MAX_ANSWER_LENGTH)
                scores = np.where(is_valid, start_logits[starts, None] + end_logits[ends], -np.inf)
                null_scores[record_index] = min(null_scores[record_index], start_logits[0] + end_logits[0])
                if scores.size:
                    i, j = np.unravel_index(scores.argmax(), scores.shape)
                    text = records[record_index].context[offsets[starts[i]][0] : offsets[ends[j]][1]]
                    best_spans[record_index] = max(best_spans[record_index], (scores[i, j], text))
        pairs = zip(best_spans, null_scores, strict=True)
        return [text if score > null_score else "" for (score, text), null_score in pairs]
