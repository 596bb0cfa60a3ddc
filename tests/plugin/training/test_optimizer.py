"""Muon and the learning rate schedule."""

import pytest
import torch
from allennlp.common import Params
from allennlp.training.optimizers import Optimizer
from torch import nn
from torch.testing import assert_close

from squad2_plugins.plugin.training import optimizer as optimizer_module
from squad2_plugins.plugin.training.optimizer import Muon, orthogonalize_matrices
from squad2_plugins.plugin.training.scheduler import WarmupStableDecayScheduler


def test_learning_rate_warms_up_holds_and_decays():
    optimizer = torch.optim.SGD([torch.zeros(1, requires_grad=True)], lr=2.0)
    scheduler = WarmupStableDecayScheduler(
        optimizer, num_epochs=2, num_steps_per_epoch=50, warmup_steps=4, decay_share=0.5
    )
    learning_rates = [scheduler.step_batch(step) or optimizer.param_groups[0]["lr"] for step in (1, 4, 51, 76, 100)]
    assert learning_rates == pytest.approx([0.5, 2, 2, 1, 0.04])


@pytest.mark.parametrize("use_bfloat16", [False, True])
def test_orthogonalization_keeps_singular_vectors_and_equalizes_singular_values(use_bfloat16, monkeypatch):
    monkeypatch.setattr(optimizer_module, "has_fast_bfloat16", lambda: use_bfloat16)
    matrix = torch.randn(8, 20) * torch.logspace(0, -1, 8)[:, None]
    u, _, v = torch.linalg.svd(matrix, full_matrices=False)
    result = orthogonalize_matrices(matrix[None])[0]
    assert_close(u.T @ result @ v.T, torch.eye(8), atol=0.35, rtol=0)
    assert torch.equal(result.bfloat16().float(), result) == use_bfloat16


@pytest.mark.parametrize("shape, num_blocks", [((256, 128), 1), ((400, 200), 4), ((100, 64, 5), 1)])
def test_large_matrix_update_equals_block_updates(shape, num_blocks):
    matrix, gradient = nn.Parameter(torch.randn(shape)), torch.randn(shape)
    blocks = [nn.Parameter(block.clone()) for block in matrix.detach().chunk(num_blocks)]
    initial_matrix = matrix.detach().clone()
    for parameter, parameter_gradient in zip([matrix, *blocks], [gradient, *gradient.chunk(num_blocks)], strict=True):
        parameter.grad = parameter_gradient
        Muon([("weight", parameter)], lr=1.0).step()
    assert_close(matrix, torch.cat(blocks), atol=0.02, rtol=0)
    assert 0.1 < (matrix - initial_matrix).std() < 0.3  # AdamW's first step would have size 1.


def train_two_layers(config):
    """Return the parameters of two layers after two steps on fixed gradients."""
    torch.manual_seed(0)
    layers = nn.ModuleDict({"encoder": nn.Linear(32, 32), "head": nn.Linear(32, 32)})
    parameters = [[name, parameter] for name, parameter in layers.named_parameters()]
    optimizer = Optimizer.from_params(Params({"type": "muon", **config}), model_parameters=parameters)
    for _ in range(2):
        for parameter in layers.parameters():
            gradient = torch.randn_like(parameter)
            parameter.grad = gradient if parameter.requires_grad else None
        optimizer.step()
        optimizer.load_state_dict(optimizer.state_dict())
    return {name: layer.state_dict() for name, layer in layers.items()}


@pytest.mark.parametrize(
    "group_options, equivalent_options",
    [({"lr": 0.1}, {"lr": 0.1}), ({"momentum": 0.1}, {"momentum": 0.1}), ({"requires_grad": False}, {"lr": 0.0})],
)
def test_parameter_group_options_apply_to_that_group_only(group_options, equivalent_options):
    config = {"lr": 0.01, "weight_decay": 0.1}
    actual = train_two_layers(config | {"parameter_groups": [[["^head"], group_options]]})
    assert_close(actual["encoder"], train_two_layers(config)["encoder"])
    assert_close(actual["head"], train_two_layers(config | equivalent_options)["head"])
    assert not torch.allclose(actual["head"]["weight"], train_two_layers(config)["head"]["weight"])


def test_biases_decay_only_in_group_that_sets_weight_decay():
    undecayed = train_two_layers({"lr": 0.1})
    actual = train_two_layers({"lr": 0.1, "weight_decay": 1, "parameter_groups": [[["^head"], {"weight_decay": 1}]]})
    assert_close(actual["encoder"]["bias"], undecayed["encoder"]["bias"])
    assert actual["head"]["bias"].norm() < undecayed["head"]["bias"].norm()


def test_embedding_tables_are_not_orthogonalized():
    prefix = "network.embedder.parts"
    table_names = [f"{prefix}.tokens.weight", f"{prefix}.letters._embedding._module.weight", "word_embeddings.weight"]
    parameters = {
        name: nn.Parameter(torch.zeros(32, 32)) for name in [*table_names, f"{prefix}.words.projection.weight"]
    }
    adamw_group, matrix_group = Muon(list(parameters.items())).param_groups
    assert set(adamw_group["params"]) == {parameters[name] for name in table_names}
    assert len(matrix_group["params"]) == 1
