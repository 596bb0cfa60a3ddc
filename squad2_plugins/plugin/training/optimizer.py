"""The Muon optimizer."""

import math
import re
from collections import defaultdict
from typing import Any

import torch
from allennlp.training.optimizers import Optimizer, ParameterGroupsType, make_parameter_groups
from torch import Tensor

from squad2_plugins.plugin.process import has_fast_bfloat16

_MIN_MATRIX_DIM = 24
_MAX_BLOCK_DIM = 128
"""Orthogonalization costs a matrix's size times its smaller dimension, so a larger matrix is split into row blocks."""

_EMBEDDING_NAME = re.compile(r"(characters|shapes|\.parts\.\w+|_embedding\._module|_embeddings)\.weight$")
"""Lookup tables: this plugin's two, AllenNLP's `embedding` and `character_encoding`, and a transformer's."""


def orthogonalize_matrices(matrices: Tensor) -> Tensor:
    """Move the singular values of each wide matrix close to 1, with five quintic Newton-Schulz iterations."""
    x = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    if x.device.type == "cpu" and has_fast_bfloat16():
        x = x.bfloat16()
    for _ in range(5):
        gram = x @ x.transpose(1, 2)
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x.to(matrices.dtype)


def _is_weight_matrix(name: str, parameter: Tensor) -> bool:
    is_embedding = _EMBEDDING_NAME.search(name)
    return parameter.dim() > 1 and min(parameter.flatten(1).shape) >= _MIN_MATRIX_DIM and not is_embedding


@Optimizer.register("muon")
class Muon(Optimizer, torch.optim.AdamW):
    """Orthogonalized Nesterov momentum for weight matrices, and AdamW for vectors and embeddings.

    Registered as `muon`. A matrix's update is scaled to the size of an AdamW update, so one `lr` serves both.
    A convolution is a matrix with one row per filter. `weight_decay` applies to matrices only.

    `parameter_groups` is AllenNLP's. A group may set `lr`, `momentum`, `requires_grad`, AdamW's options, and a
    `weight_decay` for all of its parameters.
    """

    def __init__(
        self,
        model_parameters: list[tuple[str, Tensor]],
        parameter_groups: ParameterGroupsType | None = None,
        lr: float = 3e-3,
        momentum: float = 0.95,
        weight_decay: float = 0.0,
    ) -> None:
        matrices = {parameter for name, parameter in model_parameters if _is_weight_matrix(name, parameter)}
        groups = make_parameter_groups(model_parameters, parameter_groups)
        # Each group becomes two: AdamW's at an even index, and its matrices at the next. Checkpoints store this order.
        split_groups = []
        for group in groups if parameter_groups else [{"params": groups}]:
            for is_matrix, default_decay in ((False, 0.0), (True, weight_decay)):
                parameters = [parameter for parameter in group["params"] if (parameter in matrices) == is_matrix]
                split_groups.append({"weight_decay": default_decay, **group, "params": parameters})
        super().__init__(split_groups, lr=lr, betas=(0.9, 0.98), foreach=True)
        self._momentum = momentum

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups[1::2]:
            self._update_matrices(group)
        super().step()

    def _update_matrices(self, group: dict[str, Any]) -> None:
        momentum, lr = group.get("momentum", self._momentum), group["lr"]
        blocks_by_shape: dict[tuple[int, ...], list[tuple[Tensor, Tensor]]] = defaultdict(list)
        for parameter in group["params"]:
            if parameter.grad is None:
                continue
            if "velocity" not in self.state[parameter]:
                # AdamW's `load_state_dict` expects a `step` in every state.
                self.state[parameter] = {"velocity": torch.zeros_like(parameter), "step": torch.tensor(0.0)}
            velocity = self.state[parameter]["velocity"].mul_(momentum).add_(parameter.grad)
            directions = parameter.grad.add(velocity, alpha=momentum).flatten(1)
            parameter.grad = None  # AdamW skips a parameter without a gradient.
            matrix = parameter.view(len(parameter), -1)
            num_blocks = 1 if min(matrix.shape) <= _MAX_BLOCK_DIM else math.ceil(len(matrix) / _MAX_BLOCK_DIM)
            for block, direction in zip(matrix.chunk(num_blocks), directions.chunk(num_blocks), strict=True):
                wide_pair = (block, direction) if block.size(0) <= block.size(1) else (block.T, direction.T)
                blocks_by_shape[tuple(wide_pair[0].shape)].append(wide_pair)
        for (_, num_columns), pairs in blocks_by_shape.items():
            updates = orthogonalize_matrices(torch.stack([direction for _, direction in pairs]))
            for (block, _), update in zip(pairs, updates, strict=True):
                block.mul_(1 - lr * group["weight_decay"]).add_(update, alpha=-0.2 * num_columns**0.5 * lr)
