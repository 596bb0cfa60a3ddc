import pytest
import torch

from squad2_plugins.core.features.preprocessing import NO_ANSWER, SoftTarget
from squad2_plugins.plugin.data import QuestionBatch
from tests.cases import DEPOT, FERRY, ROUTE


@pytest.fixture(scope="module", params=["compact", "bidaf"])
def model(request, build_model):
    model = build_model(request.param, dropout=0, model={"bfloat16": False})
    model.training = True  # The submodules stay in evaluation mode, so no dropout applies.
    return model


def compute_loss(model, *features):
    return model(QuestionBatch(features))["loss"]


def compute_probabilities(model, feature, label):
    """The probability of each factor of `label`, from the loss for hard labels."""
    scores = model.run_network([feature])
    return model.network.compute_log_likelihoods(scores, torch.tensor([label]), 15)[0].exp()


@pytest.mark.parametrize("max_tokens", [8, 1000])
def test_soft_loss_is_weighted_mean_of_hard_losses(model, make_window_features, monkeypatch, max_tokens):
    monkeypatch.setattr(model, "_max_tokens", max_tokens)
    plain, feature = make_window_features(("Who?", FERRY, "Zorvik"), (ROUTE, DEPOT, "Alder Bridge"))
    targets = (SoftTarget(feature.label, 0.5), SoftTarget(NO_ANSWER, 0.3), SoftTarget((2, 3), 0.2))
    expected = sum(weight * compute_loss(model, feature._replace(label=label)) for label, weight, _ in targets)
    actual = compute_loss(model, plain, feature._replace(targets=targets))
    torch.testing.assert_close(actual, (expected + compute_loss(model, plain)) / 2)


def test_conditional_target_divides_by_probability_of_any_answer(model, make_window_features):
    (feature,) = make_window_features((ROUTE, DEPOT, "Alder Bridge"))
    span, null = (compute_probabilities(model, feature, label) for label in (feature.label, NO_ANSWER))
    actual = compute_loss(model, feature._replace(targets=(SoftTarget(feature.label, 1.0, True),)))
    torch.testing.assert_close(actual, -(span / (1 - null)).log().sum())


def test_competing_windows_share_one_softmax(model, make_window_features):
    features = make_window_features((ROUTE, DEPOT, "Alder Bridge"), (ROUTE, FERRY), (ROUTE, "Route 3 ends here."))
    nulls = [compute_probabilities(model, feature, NO_ANSWER) for feature in features]
    gold_odds = compute_probabilities(model, features[0], features[0].label) / nulls[0]
    expected = -(gold_odds / (1 + sum((1 - null) / null for null in nulls))).log().sum()
    shared = features[0]._replace(competing_windows=tuple(feature.window for feature in features[1:]))
    actual = compute_loss(model, shared)
    torch.testing.assert_close(actual, expected)
    parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    gradients = [torch.autograd.grad(loss, parameters, materialize_grads=True) for loss in (actual, expected)]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-3)
