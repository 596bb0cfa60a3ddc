"""Properties that must hold for every config."""

import copy
import threading
from functools import partial

import pytest
import torch
from allennlp.common import Params
from allennlp.common.checks import ConfigurationError
from allennlp.common.util import int_to_device
from allennlp.data import Vocabulary
from allennlp.models import Model, load_archive
from allennlp_models.rc.models.utils import get_best_span
from torch.testing import assert_close

from squad2_plugins.core.features.collation import collate_batch, pad_to_buckets
from squad2_plugins.plugin.data import QuestionBatch
from squad2_plugins.plugin.models import reader_model
from squad2_plugins.plugin.modules.fusion import Fusion
from squad2_plugins.plugin.modules.heads import Head
from squad2_plugins.plugin.modules.losses import SpanLoss
from squad2_plugins.plugin.training.optimizer import Muon
from tests.cases import DEPOT, FERRY, ROUTE, VARIANTS

LABELLED_CASES = [
    (ROUTE, DEPOT, "Alder Bridge"),
    ("What does Quelmar repair?", FERRY + " It sails at noon.", "ferry"),
    ("When does the depot open?", DEPOT, "6 am"),
    ("Who drives the bus?", DEPOT, ""),
]

with_all_variants = pytest.mark.parametrize("name", VARIANTS)


def compute_outputs_and_gradients(model, features):
    model.zero_grad()
    scores = model.run_network(features)
    labels = torch.tensor([feature.label for feature in features], device=scores.start.device)
    model.network.compute_log_likelihoods(scores, labels, 15).sum().backward()
    return scores.start.exp(), scores.end.exp(), {name: parameter.grad for name, parameter in model.named_parameters()}


def test_variants_are_distinct_and_cover_every_registered_part(tiny_config):
    configs = [tiny_config(name)["model"].as_dict(quiet=True) for name in VARIANTS]
    assert len(set(map(repr, configs))) == len(VARIANTS)
    for key, base_class in (("fusion", Fusion), ("head", Head), ("loss", SpanLoss)):
        names = base_class.list_available()
        expected = {name for name in names if base_class.by_name(name).__module__.startswith("squad2_plugins")}
        assert {config[key]["type"] for config in configs} == expected


def test_network_section_equals_flat_keys(build_model, tiny_config):
    config = tiny_config("bidaf")["model"].as_dict(quiet=True)
    network_config = {key: config.pop(key) for key in ("embedder", "encoder", "fusion", "modeller", "head")}
    torch.manual_seed(0)
    nested = Model.from_params(Params(config | {"network": network_config}), vocab=Vocabulary.empty())
    torch.manual_seed(0)
    assert_close(dict(nested.state_dict()), dict(build_model("bidaf").state_dict()))


def test_unknown_network_type_is_rejected(build_model):
    with pytest.raises(ConfigurationError, match="word_level"):
        build_model("bidaf", model={"network": {"type": "missing"}})


@with_all_variants
def test_shared_passages_equal_unshared(name, build_model, make_window_features):
    model, shared = build_model(name), make_window_features(*LABELLED_CASES)
    unshared = [feature._replace(window=copy.copy(feature.window)) for feature in shared]
    assert [len(collate_batch(features, None)["passage_words"]) for features in (shared, unshared)] == [2, 4]
    actual, expected = (compute_outputs_and_gradients(model, features) for features in (shared, unshared))
    assert_close(actual, expected, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("name, match", [*((name, False) for name in VARIANTS), ("self_attention_integrated", True)])
def test_batched_scores_equal_single_scores(name, match, build_model, make_window_features, make_filler_text):
    model = build_model(name, model={"match": {}} if match else {})
    assert (model.network.match is not None) == (match or name == "compact")
    features = make_window_features(
        (ROUTE, DEPOT), (make_filler_text(32), f"{make_filler_text(340)} {'x' * 40}"), ("Why?", "Closed.")
    )
    batched = model.score_features(features)
    for index, feature in enumerate(features):
        single, length = model.score_features([feature]), len(feature.window) + 1
        assert batched.start[index, :length] == pytest.approx(single.start[0], abs=1e-4)
        assert batched.end[index, :length] == pytest.approx(single.end[0], abs=1e-4)


@with_all_variants
def test_bucket_padding_changes_no_score(name, build_model, make_window_features):
    network, features = (
        build_model(name).network,
        make_window_features(*LABELLED_CASES, (ROUTE, f"{DEPOT} It is blue.", "Alder Bridge")),
    )
    arrays = network.collate(features)
    expected, actual = (network(network.to_tensors(inputs)) for inputs in (arrays, pad_to_buckets(arrays)))
    length = expected.start.size(1)
    assert actual.start.size(1) > length
    assert_close(actual.start[:, :length].exp(), expected.start.exp())
    assert_close(actual.end[:, :length].exp(), expected.end.exp())
    assert_close(actual.lengths, expected.lengths)
    assert_close(None if actual.spans is None else actual.spans[:, :length], expected.spans)
    labels = torch.tensor([feature.label for feature in features])
    assert_close(*(network.compute_log_likelihoods(scores, labels, 15) for scores in (actual, expected)))


@with_all_variants
def test_bfloat16_training_approximates_float32(name, build_model, make_examples, monkeypatch):
    model, batch = build_model(name, dropout=0).train(), QuestionBatch.from_examples(make_examples(*LABELLED_CASES))
    dtypes, losses, gradients = [], [], []
    model.network.encoder.register_forward_pre_hook(lambda module, inputs: dtypes.append(inputs[0].dtype))
    for use_bfloat16 in (False, True):
        monkeypatch.setattr(reader_model, "has_fast_bfloat16", lambda value=use_bfloat16: value)
        torch.manual_seed(0)
        # Without oneDNN, torch emulates bfloat16 on any CPU.
        with torch.backends.mkldnn.flags(enabled=torch.ops.mkldnn._is_mkldnn_bf16_supported(), allow_tf32=None):
            losses.append(model(batch)["loss"])
            gradients.append(
                torch.cat([gradient.flatten() for gradient in torch.autograd.grad(losses[-1], model.parameters())])
            )
    assert dtypes[0] == torch.float32 and dtypes[-1] == (
        torch.bfloat16 if model.network.supports_bfloat16 else torch.float32
    )
    assert model.network.supports_bfloat16 == (name != "extra/span_extractor")
    assert_close(losses[1], losses[0], atol=0, rtol=0.03)
    assert torch.cosine_similarity(*gradients, dim=0) > 0.95


@with_all_variants
def test_model_overfits_four_questions(name, build_model, make_examples, cuda_device):
    model, examples = (
        build_model(name, dropout=0, hidden=16, model={"bfloat16": False}).train(),
        make_examples(*LABELLED_CASES),
    )
    model.to(int_to_device(cuda_device))
    optimizer = Muon(list(model.named_parameters()), lr=0.02)
    for _ in range(200):
        optimizer.zero_grad()
        loss = model(QuestionBatch.from_examples(examples))["loss"]
        if loss < 0.05:
            break
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
    answers = model.eval()(QuestionBatch.from_examples(examples))["answers"]
    assert [answer.answer for answer in answers] == [case[2] for case in LABELLED_CASES]


@with_all_variants
def test_model_trains_saves_and_loads(name, get_archive, make_examples):
    archive = get_archive(name)
    model, saved_state = load_archive(archive).model, torch.load(archive.parent / "best.th")
    assert_close(dict(model.state_dict()), dict(saved_state))
    (answer,) = model.eval()(QuestionBatch.from_examples(make_examples((ROUTE, DEPOT))))["answers"]
    assert len(answer.candidates) == 3 and 0 < answer.no_answer_probability < 1


@pytest.mark.parametrize("name", ["drc_char", "self_attention_weighted", "flat_char_focal", "compact"])
@pytest.mark.parametrize("cases", [[("Who?", DEPOT, ""), ("Why?", FERRY, "")], [("What?", "A " + "x" * 5000, "A")]])
def test_edge_case_batches_have_finite_loss_and_gradients(name, cases, build_model, make_examples):
    model = build_model(name).train()
    loss = model(QuestionBatch.from_examples(make_examples(*cases)))["loss"]
    loss.backward()
    assert loss.isfinite() and all(parameter.grad.isfinite().all() for parameter in model.parameters())


def test_default_decision_matches_published_rule(build_model, make_examples):
    model, example = build_model("bidaf", model={"max_answer_length": 50}), make_examples((ROUTE, DEPOT))[0]
    tokens, outcomes = example.document.tokens, set()
    for _ in range(40):
        start, end = (3 * torch.randn(2, 1, len(tokens) + 1) + 4 * (torch.arange(len(tokens) + 1) == 0)).log_softmax(-1)
        scores = model.score_features(example.features)._replace(start=start.numpy(), end=end.numpy())
        (answer,) = model.inference_config.answer([example], lambda features, scores=scores: scores)
        first, last = get_best_span(start[:, 1:], end[:, 1:])[0].tolist()
        abstains = bool(start[0, 0] + end[0, 0] > start[0, first + 1] + end[0, last + 1])
        assert answer.answer == ("" if abstains else DEPOT[tokens.starts[first] : tokens.ends[last]])
        outcomes.add(abstains)
    assert outcomes == {True, False}


def test_metrics_count_correct_abstentions_and_blank_contexts(build_model, make_examples):
    model, examples = (
        build_model("bidaf", model={"no_answer_threshold": 0.0}),
        make_examples(*LABELLED_CASES, ("Who?", " ", "")),
    )
    model(QuestionBatch.from_examples(examples))
    metrics = model.get_metrics(reset=True)
    assert (metrics["total"], metrics["f1"], metrics["NoAns_f1"], metrics["AvNA"]) == (5, 40, 100, 40)
    assert all(type(value) in (int, float) for value in metrics.values())


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@with_all_variants
def test_cuda_equals_cpu(name, build_model, make_window_features):
    model, features = build_model(name), make_window_features(*LABELLED_CASES)
    cuda_model = copy.deepcopy(model).cuda()
    for module in cuda_model.modules():
        module.training = isinstance(module, torch.nn.LSTM)  # cuDNN computes gradients in training mode only.
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        actual = compute_outputs_and_gradients(cuda_model, features)
    assert_close(actual, compute_outputs_and_gradients(model, features), atol=1e-3, rtol=1e-2, check_device=False)


def test_parallel_batches_equal_sequential_batches(build_model, make_examples, make_filler_text, request):
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    model = build_model("drc_char", model={"max_tokens": 100})
    examples = make_examples(
        *((ROUTE, f"{make_filler_text(size)} {DEPOT}", "Alder Bridge") for size in range(8, 200, 32))
    )
    thread_ids, outputs = set(), []
    model.network.register_forward_hook(lambda *_: thread_ids.add(threading.get_ident()))
    for thread_count in (1, 2):
        torch.set_num_threads(thread_count)
        with torch.no_grad():
            outputs.append(model(QuestionBatch.from_examples(examples)))
        assert torch.get_num_threads() == thread_count and (len(thread_ids) > 1) == (thread_count > 1)
    assert outputs[0]["answers"] == outputs[1]["answers"]
    assert_close(outputs[0]["loss"], outputs[1]["loss"])


def test_initializer_makes_untrained_model_attend_to_shared_words(build_model, make_window_features):
    model, similarities = build_model("flat_char", hidden=100), []
    model.network.fusion.register_forward_hook(lambda module, inputs, fused: similarities.append(fused.similarity[0]))
    model.score_features(
        make_window_features(("does the ferry sail at noon", "Monday brings noon trains and one ferry"))
    )
    assert similarities[0].argmax(dim=1)[[3, 7]].tolist() == [6, 3]
