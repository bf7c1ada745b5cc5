"""One-sided SOAP (after Vyas et al., 2024): Adam, with each matrix's inputs turned to their principal axes."""

from typing import Any

import torch
from torch import Tensor
from torch.optim.adam import adam

WIDEST = 1024
"""A matrix with more inputs takes plain Adam steps, since finding its axes costs their number cubed."""
COVARIANCE_DECAY = 0.95


class RotatedAdam(torch.optim.Optimizer):
    """Both of Adam's moments are kept in the turned space.

    `step` is the same work every time and reads nothing back, so it fits a CUDA graph. Only `turn` moves the axes.
    """

    def __init__(self, groups: list[dict[str, Any]], betas: tuple[float, float], rotate: bool = True) -> None:
        super().__init__(groups, {"betas": betas, "fused": True})
        for weight in (weight for group in self.param_groups for weight in group["params"]):
            state = self.state[weight]
            state["step"] = torch.zeros((), dtype=torch.float32, device=weight.device)
            state["mean"], state["square"] = torch.zeros_like(weight), torch.zeros_like(weight)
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
            adam(
                moved,
                gradients,
                [state["mean"] for state in states],
                [state["square"] for state in states],
                [],
                [state["step"] for state in states],
                fused=True,
                amsgrad=False,
                beta1=group["betas"][0],
                beta2=group["betas"][1],
                lr=group["lr"],
                weight_decay=0,
                eps=1e-8,
                maximize=False,
            )
            for weight, move, state in zip(weights, moved, states, strict=True):
                if move is not weight:
                    weight.addmm_(move, state["axes"].T)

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
