"""Sprint's optimiser: momentum, preconditioned on both sides of each weight matrix.

A matrix with the momentum M moves along (L + I)⁻¹ M (R + I)⁻¹. L and R are running sums of M Mᵀ and Mᵀ M, with M at
unit length, and are scaled to a mean eigenvalue of 1. Each row of the move is then scaled so that its root mean square
is the learning rate.

Shampoo (Gupta, Koren and Singer, 2018) has such factors, and takes their fourth roots. A damped inverse is cheaper. It
shrinks the few directions that dominate the gradient, and hardly amplifies the directions that hold only noise.
"""

import math
from typing import Any

import torch
from torch import Tensor

from .adam import WIDEST, State, adam_state, adam_step

COVARIANCE_DECAY = 0.9
TINY = 1e-30


class Preconditioned(torch.optim.Optimizer):
    """Vectors take Adam's steps, and so does every weight of a group whose `is_memory` is true.

    With its memory preconditioned, JODIE overfitted on a small, sparse stream.
    `step` is the same work every time and reads nothing back, so it fits a CUDA graph. Only `adapt` changes L and R.
    """

    def __init__(self, groups: list[dict[str, Any]], momentum: float) -> None:
        super().__init__(groups, {"momentum": momentum, "fused": True, "is_memory": False})
        for group in self.param_groups:
            for weight in group["params"]:
                is_matrix = weight.ndim == 2 and min(weight.shape) > 1
                takes_adam = group["is_memory"] or not is_matrix
                self.state[weight] = adam_state(weight) if takes_adam else _matrix_state(weight)

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for_adam = []
            for weight in group["params"]:
                if weight.grad is None:
                    continue
                if "square" in self.state[weight]:
                    for_adam.append(weight)
                else:
                    _move(weight, weight.grad, self.state[weight], group)
            gradients = [weight.grad for weight in for_adam]
            adam_step(for_adam, gradients, [self.state[weight] for weight in for_adam], group)

    def adapt(self) -> None:
        """Add the current momentum to each matrix's L and R, and invert them again."""
        for state in self.state.values():
            if "square" in state:
                continue
            # At their own length, the large gradients of the first steps would outweigh all later gradients.
            direction = state["mean"] / (torch.linalg.vector_norm(state["mean"]) + TINY)
            if "left" in state:
                _adapt(state["left"], state["left_inverse"], direction)
            if "right" in state:
                _adapt(state["right"], state["right_inverse"], direction.T)


def _matrix_state(weight: Tensor) -> State:
    state = {"mean": torch.zeros_like(weight)}
    for side, length in zip(("left", "right"), weight.shape, strict=True):
        if length <= WIDEST:
            state[side] = weight.new_zeros(length, length)
            state[f"{side}_inverse"] = torch.eye(length, dtype=weight.dtype, device=weight.device)
    return state


def _move(weight: Tensor, gradient: Tensor, state: State, group: dict[str, Any]) -> None:
    move = state["mean"].lerp_(gradient, 1 - group["momentum"])
    if "left" in state:
        move = state["left_inverse"] @ move
    if "right" in state:
        move = move @ state["right_inverse"]
    lengths = torch.linalg.vector_norm(move, dim=1, keepdim=True)
    # In a CUDA graph the learning rate is a tensor, which `value` does not take.
    rates = lengths.add_(1e-12).reciprocal_().mul_(group["lr"])
    weight.addcmul_(move, rates, value=-math.sqrt(weight.shape[1]))


def _adapt(covariance: Tensor, inverse: Tensor, rows: Tensor) -> None:
    covariance.addmm_(rows, rows.T, beta=COVARIANCE_DECAY)
    damped = covariance / (covariance.diagonal().mean() + TINY)
    damped.diagonal().add_(1)
    # Unlike `inv`, this function does not wait for a GPU. A run that diverges fails on its loss.
    inverse.copy_(torch.linalg.inv_ex(damped).inverse)
