import json
import shutil
import subprocess
import sys
from itertools import product

import numpy as np
import pytest
import torch
import transformers

from squad2_plugins import InputError, Reader
from squad2_plugins.core.text.tokenizer import tokenize
from squad2_plugins.export.probes import ANSWERABLE_PROBES, build_probe_features
from squad2_plugins.export.transformer import is_checkpoint, write_checkpoint
from squad2_plugins.export.transformer_quantization import quantize_transformer
from squad2_plugins.runtime.transformer_backend import TransformerBackend
from tests.cases import DEPOT, FERRY, ROOT, ROUTE
from tests.tiny_transformers import MODEL_TYPES, build_checkpoint, build_model_directory

PAIRS = [(ROUTE, DEPOT), ("Who repairs the ferry?", FERRY), ("When?", DEPOT), ("Why?", "Closed")]


def find_reference_span(checkpoint_directory, question, context):
    """Return the best span from transformers alone, widened to our tokens, and its margin over the null score."""
    encoding = transformers.AutoTokenizer.from_pretrained(checkpoint_directory)(question, context, return_tensors="pt")
    with torch.no_grad():
        output = transformers.AutoModelForQuestionAnswering.from_pretrained(checkpoint_directory)(**encoding)
    scores = output.start_logits[0, :, None] + output.end_logits[0, None, :]
    tokens = tokenize(context)
    token_spans = {
        index: tokens.char_span_to_token_span(*encoding.token_to_chars(index))
        for index, sequence_id in enumerate(encoding.sequence_ids())
        if sequence_id == 1
    }
    margin, start, end = max(
        (float(scores[first, last] - scores[0, 0]), tokens.starts[first_span[0]], tokens.ends[last_span[1]])
        for (first, first_span), (last, last_span) in product(token_spans.items(), repeat=2)
        if first_span and last_span and first_span[0] <= last_span[1]
    )
    return start, end, margin


@pytest.mark.parametrize("model_type", MODEL_TYPES)
def test_spans_equal_those_of_transformers(model_type):
    answers = Reader.load(build_model_directory(model_type), no_answer_threshold=1).ask_many(PAIRS)
    for pair, answer in zip(PAIRS, answers, strict=True):
        start, end, margin = find_reference_span(build_checkpoint(model_type), *pair)
        assert (answer.start, answer.end) == (start, end)
        assert answer.no_answer_probability == pytest.approx(1 / (1 + np.exp(margin)), abs=1e-3)


def test_exported_transformer_runs_without_torch():
    model_directory = build_model_directory("roberta")
    script = (
        f"import sys, squad2_plugins; squad2_plugins.Reader.load(sys.argv[1]).ask({ROUTE!r}, {DEPOT!r});"
        "print({'torch', 'transformers', 'onnx'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, model_directory], cwd=ROOT, text=True) == "set()\n"
    assert {path.name for path in model_directory.iterdir()} == {"network.onnx", "reader.json", "tokenizer.json"}
    assert json.loads((model_directory / "reader.json").read_bytes())["format_version"] == 2


def test_int8_scores_are_close_and_independent_of_batch(tmp_path):
    model_directory = build_model_directory("bert")
    shutil.copy(model_directory / "tokenizer.json", tmp_path)
    quantize_transformer(model_directory / "network.onnx", tmp_path / "network.onnx")
    features, backend = build_probe_features(PAIRS), TransformerBackend(tmp_path)
    actual, expected = backend(features), TransformerBackend(model_directory)(features)
    assert 0 < np.abs(actual.start - expected.start).max() < 0.25
    np.testing.assert_array_equal(backend(features[:1]).start[0], actual.start[0])


def test_window_longer_than_position_table_is_read_to_its_end():
    features = build_probe_features(ANSWERABLE_PROBES[:1])
    scores = TransformerBackend(build_model_directory("roberta"))(features)
    assert scores.start.shape == (1, len(features[0].window) + 1) and scores.start.min() > -100


def test_checkpoint_that_never_abstains_is_reported(tmp_path, caplog):
    source = shutil.copytree(build_checkpoint("bert"), tmp_path / "checkpoint")
    model = transformers.AutoModelForQuestionAnswering.from_pretrained(source)
    model.bert.embeddings.position_embeddings.weight.data[0] = -100 * model.qa_outputs.weight.data.sum(dim=0)
    model.save_pretrained(source)
    manifest = write_checkpoint(str(source), tmp_path)
    assert not manifest.can_abstain
    assert Reader.load(tmp_path).threshold == 1 and "not trained to abstain" in caplog.text


def test_plain_encoder_is_rejected(tmp_path):
    with pytest.raises(InputError, match=r"not an extractive question-answering checkpoint.*qa_outputs"):
        write_checkpoint(str(build_checkpoint("bert", has_span_head=False)), tmp_path)


def test_unsupported_architecture_is_rejected(tmp_path):
    transformers.GPT2Config().save_pretrained(tmp_path)
    with pytest.raises(InputError, match=r"model_type must be one of bert, .* got gpt2"):
        write_checkpoint(str(tmp_path), tmp_path)


def test_mistyped_path_is_not_a_hub_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "runs").mkdir()
    assert all(map(is_checkpoint, ["deepset/tinyroberta-squad2", "distilbert-base-cased-distilled-squad"]))
    assert not any(
        map(is_checkpoint, ["runs", "runs/bert", "rnus/model.tar.gz", "model", "./a/b", "/a/b", "a/b/c", ""])
    )


def test_export_command_writes_checkpoint_and_compares_int8(squad2, tiny_data, tmp_path):
    arguments = (build_checkpoint("distilbert"), tmp_path / "model", "--int8", tiny_data / "dev.json")
    status, output, _ = squad2("export", *arguments)
    assert status == 0 and "in int8" in output
    assert Reader.load(tmp_path / "model").ask(ROUTE, DEPOT).candidates
