"""One-sided SOAP (after Vyas et al., 2024): Adam, with each matrix's inputs turned to their principal axes."""

from typing import Any

import torch
from torch import Tensor

from .adam import WIDEST, adam_state, adam_step

COVARIANCE_DECAY = 0.95


class RotatedAdam(torch.optim.Optimizer):
    """Both of Adam's moments are kept in the turned space.

    `step` is the same work every time and reads nothing back, so it fits a CUDA graph. Only `adapt` moves the axes.
    """

    def __init__(self, groups: list[dict[str, Any]], momentum: float, rotate: bool = True) -> None:
        super().__init__(groups, {"momentum": momentum, "fused": True, "has_turned": False})
        for weight in (weight for group in self.param_groups for weight in group["params"]):
            state = self.state[weight] = adam_state(weight)
            if rotate and weight.ndim == 2 and 1 < (inputs := weight.shape[1]) <= WIDEST:
                state["covariance"] = weight.new_zeros(inputs, inputs)
                state["axes"] = torch.eye(inputs, dtype=weight.dtype, device=weight.device)

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            weights = [weight for weight in group["params"] if weight.grad is not None]
            states, moved, gradients = [self.state[weight] for weight in weights], [], []
            for weight, state in zip(weights, states, strict=True):
                if turned := "axes" in state:
                    state["covariance"].addmm_(weight.grad.T, weight.grad, beta=COVARIANCE_DECAY)
                gradients.append(weight.grad @ state["axes"] if turned else weight.grad)
                moved.append(torch.zeros_like(weight) if turned else weight)
            adam_step(moved, gradients, states, group)
            for weight, move, state in zip(weights, moved, states, strict=True):
                if move is not weight:
                    weight.addmm_(move, state["axes"].T)

    def adapt(self) -> None:
        """Find the axes exactly the first time, and only refine them afterwards."""
        self.turn(exactly=not self.param_groups[0]["has_turned"])
        self.param_groups[0]["has_turned"] = True

    def turn(self, exactly: bool) -> None:
        """Move the axes to the covariance's eigenvectors, or one power iteration nearer, and the moments with them."""
        for state in (state for state in self.state.values() if "axes" in state):
            # A run that diverges is to fail on its loss, which names the cause.
            covariance = (state["covariance"] / state["covariance"].trace()).nan_to_num_(0, 0, 0)
            axes = _eigenvectors(covariance) if exactly else _iterated(covariance, state["axes"])
            change = state["axes"].T @ axes
            state["mean"].copy_(state["mean"] @ change)
            state["square"].copy_(state["square"] @ change.square())
            state["axes"].copy_(axes)


def _eigenvectors(covariance: Tensor) -> Tensor:
    return torch.linalg.eigh(covariance.double()).eigenvectors.flip(1).to(covariance.dtype)


def _iterated(covariance: Tensor, axes: Tensor) -> Tensor:
    """The small shift keeps an axis that no gradient has touched where it is."""
    pushed = covariance @ axes
    strongest_first = (pushed * axes).sum(0).argsort(descending=True)
    return torch.linalg.qr(pushed.add_(axes, alpha=1e-7)[:, strongest_first]).Q
