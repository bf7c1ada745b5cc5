"""Adam's update as two functions, for optimisers that apply it to only some of their weights."""

from typing import Any

import torch
from torch import Tensor
from torch.optim.adam import adam

State = dict[str, Tensor]
SQUARE_DECAY = 0.99
WIDEST = 1024
"""A longer side of a matrix is not preconditioned, since that work grows with the cube of the side's length."""


def adam_state(weight: Tensor) -> State:
    step = torch.zeros((), dtype=torch.float32, device=weight.device)
    return {"step": step, "mean": torch.zeros_like(weight), "square": torch.zeros_like(weight)}


def adam_step(
    weights: list[Tensor], gradients: list[Tensor], states: list[State], group: dict[str, Any]
) -> None:
    """Update the weights and their states in place, at the group's learning rate and momentum."""
    adam(
        weights,
        gradients,
        [state["mean"] for state in states],
        [state["square"] for state in states],
        [],
        [state["step"] for state in states],
        fused=True,
        amsgrad=False,
        beta1=group["momentum"],
        beta2=SQUARE_DECAY,
        lr=group["lr"],
        weight_decay=0,
        eps=1e-8,
        maximize=False,
    )
