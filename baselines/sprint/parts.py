"""Each part calls `super()` in the hooks that it shares, so that one class can inherit them all."""

import math
from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor

from harness import BASE_SIZE, Batch, Context, Needs, Step, Strategy

from .preconditioner import Preconditioned
from .soap import RotatedAdam

Factor = Annotated[float, Field(gt=0, le=1000)]
Momentum = Annotated[float, Field(ge=0, lt=1)]
Stride = Annotated[int, Field(ge=1, le=1000)]
EARLY_ADAPTATIONS = (1, 2, 4, 8, 16)
ADAPTATION_PERIOD = 20


class OwnOptimiser(Strategy):
    """Supplies an optimiser that adapts to the gradients every few steps, with a learning rate for the memory."""

    boost: Factor = 10
    """The learning rate, as a multiple of the run's."""
    highest: PositiveFloat | None = None
    """The learning rate is never above this."""
    memory_rate: Factor = 0.3
    """The rate of the memory's weights, as a multiple of the others'."""
    momentum: Momentum = 0.7

    def prepare(self, context: Context) -> None:
        super().prepare(context)
        self._weights, self._updates = context.weights, 0

    def make_optimiser(self, weights: list[Tensor], lr: float) -> torch.optim.Optimizer:
        memory = {weight for name, weight in self._weights.items() if name.startswith("memory.")}
        rate = min(lr * self.boost, self.highest or math.inf)
        groups = [
            {"params": own, "lr": rate * factor, "is_memory": is_memory}
            for is_memory, factor in ((False, 1), (True, self.memory_rate))
            if (own := [weight for weight in weights if (weight in memory) is is_memory])
        ]
        self._optimiser = self.optimiser_of(groups)
        return self._optimiser

    def optimiser_of(self, groups: list[dict[str, Any]]) -> Preconditioned | RotatedAdam:
        raise NotImplementedError

    def observe(self, batch: Batch) -> None:
        super().observe(batch)
        if batch.scored != 0:
            self._updates += 1
            if self._updates in EARLY_ADAPTATIONS or self._updates % ADAPTATION_PERIOD == 0:
                self._optimiser.adapt()

    def step_needs(self) -> Needs:
        return super().step_needs() & ~Needs.HOST_IN_UPDATE


class Precondition(OwnOptimiser):
    """Train with momentum that is preconditioned on both sides of each weight matrix."""

    name = "precondition"
    highest: PositiveFloat | None = 0.003
    """The learning rate is never above this."""
    momentum: Momentum = 0.5

    def optimiser_of(self, groups: list[dict[str, Any]]) -> Preconditioned | RotatedAdam:
        return Preconditioned(groups, self.momentum)


class Soap(OwnOptimiser):
    """Train with one-sided SOAP, a preconditioned Adam."""

    name = "soap"
    rotate: bool = True
    """If false, the optimiser is Adam, with the same rates and momentum."""

    def optimiser_of(self, groups: list[dict[str, Any]]) -> Preconditioned | RotatedAdam:
        return RotatedAdam(groups, self.momentum, self.rotate)


class Ema(Strategy):
    """Evaluate a moving average of the weights, over a window that grows with the run."""

    name = "ema"
    pace: Annotated[float, Field(ge=1, le=1000)] = 9
    """The average lags by about one part in `pace` + 1 of the steps so far."""

    def prepare(self, context: Context) -> None:
        super().prepare(context)
        self._weights, self._averaged = context.weights, 0
        self._mean = {name: weight.detach().clone() for name, weight in context.weights.items()}

    @torch.no_grad()
    def observe(self, batch: Batch) -> None:
        super().observe(batch)
        share = self.pace / (self._averaged + self.pace)
        torch._foreach_lerp_([*self._mean.values()], [*self._weights.values()], share)
        self._averaged += 1

    def evaluated_weights(self) -> Mapping[str, Tensor]:
        return self._mean


class Alternate(Strategy):
    """Take the loss on every other event, and on the rest in the next epoch."""

    name = "alternate"
    stride: Stride = 2
    """One event in so many is scored."""

    def scored_events(self, step: Step) -> np.ndarray | None:
        if self.stride == 1:
            return None
        return np.arange(step.start + (step.epoch - step.start) % self.stride, step.end, self.stride)


class Sprint(Precondition, Ema, Alternate):
    """Fixed batches, with a preconditioned optimiser and averaged weights."""

    name = "sprint"
    size: PositiveInt = BASE_SIZE
    """Events per step."""
    stride: Stride = 1
    """One event in so many is scored."""
    decay: PositiveInt | None = None
    """Divide the learning rate by the square root of 1 + steps / decay."""
    precondition: bool = True
    """If false, the optimiser is Adam, with the same rates and momentum."""
    rotate: bool = False
    """Use SOAP as the optimiser."""

    def optimiser_of(self, groups: list[dict[str, Any]]) -> Preconditioned | RotatedAdam:
        if self.precondition and not self.rotate:
            return super().optimiser_of(groups)
        return RotatedAdam(groups, self.momentum, self.rotate)

    def rate_factor(self, step: Step) -> float:
        return 1 / math.sqrt(1 + step.number / (self.decay or math.inf))

    def needs_control(self) -> bool:
        return False

    def next_end(self, start: int) -> int:
        return start + self.size
