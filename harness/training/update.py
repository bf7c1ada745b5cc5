"""The update of the weights: the last stage of a training step."""

from collections.abc import Sequence

import torch
from torch import Tensor

from harness.strategy.contract import Strategy


class WeightUpdate:
    """Lets the strategy edit the gradients, steps the optimiser, and clears the gradients."""

    def __init__(self, optimiser: torch.optim.Optimizer, strategy: Strategy) -> None:
        self.optimiser, self._strategy = optimiser, strategy
        self._edits = strategy.defines("edit_gradients")

    def __call__(self, factor: float) -> None:
        """Update at `factor` times the optimiser's learning rates, and then restore the rates for any scheduler."""
        rates = [group["lr"] for group in self.optimiser.param_groups]
        self.apply([rate * factor for rate in rates])
        self._set_rates(rates)

    def apply(self, rates: Sequence[float | Tensor]) -> None:
        """Update at these learning rates, one for each of the optimiser's groups."""
        self._set_rates(rates)
        if self._edits:
            with torch.no_grad():
                self._strategy.edit_gradients([each for each in self.weights() if each.grad is not None])
        self.optimiser.step()
        self.clear_gradients()

    def clear_gradients(self) -> None:
        """Do what the optimiser's `zero_grad` does, without its overhead."""
        for weight in self.weights():
            weight.grad = None

    def weights(self) -> list[Tensor]:
        return [weight for group in self.optimiser.param_groups for weight in group["params"]]

    def _set_rates(self, rates: Sequence[float | Tensor]) -> None:
        for group, rate in zip(self.optimiser.param_groups, rates, strict=True):
            group["lr"] = rate
