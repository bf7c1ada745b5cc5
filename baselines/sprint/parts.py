"""Each part calls `super()` in the hooks that it shares, so that one class can inherit them all."""

import math
from collections.abc import Mapping
from typing import Annotated

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor

from harness import BASE_SIZE, Batch, Context, Needs, Step, Strategy

from .optimiser import RotatedAdam

Factor = Annotated[float, Field(gt=0, le=1000)]
EARLY_TURNS = (1, 2, 4, 8, 16)
TURN_PERIOD = 20


class Soap(Strategy):
    """Train with one-sided SOAP, a preconditioned Adam."""

    name = "soap"
    boost: Factor = 10
    """The learning rate, as a multiple of the run's."""
    memory_rate: Factor = 0.3
    """The rate of the memory's weights, as a multiple of the others'."""
    momentum: Annotated[float, Field(ge=0, lt=1)] = 0.7
    rotate: bool = True
    """If false, the optimiser is Adam, with the same rates and momentum."""

    def prepare(self, context: Context) -> None:
        super().prepare(context)
        self._weights, self._updates = context.weights, 0

    def make_optimiser(self, weights: list[Tensor], lr: float) -> torch.optim.Optimizer:
        memory = {weight for name, weight in self._weights.items() if name.startswith("memory.")}
        groups = [
            {"params": own, "lr": lr * self.boost * rate}
            for inside, rate in ((False, 1), (True, self.memory_rate))
            if (own := [weight for weight in weights if (weight in memory) is inside])
        ]
        self._optimiser = RotatedAdam(groups, (self.momentum, 0.99), self.rotate)
        return self._optimiser

    def observe(self, batch: Batch) -> None:
        super().observe(batch)
        if batch.scored != 0:
            self._updates += 1
            if self._updates in EARLY_TURNS or self._updates % TURN_PERIOD == 0:
                self._optimiser.turn(exactly=self._updates == 1)

    def step_needs(self) -> Needs:
        return super().step_needs() & ~Needs.HOST_IN_UPDATE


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
    stride: Annotated[int, Field(ge=1, le=1000)] = 2
    """One event in so many is scored."""

    def scored_events(self, step: Step) -> np.ndarray:
        return np.arange(step.start + (step.epoch - step.start) % self.stride, step.end, self.stride)


class Sprint(Soap, Ema, Alternate):
    """Fixed batches that score half of their events, with a falling learning rate and averaged weights."""

    name = "sprint"
    size: PositiveInt = BASE_SIZE
    """Events per step."""
    boost: Factor = 3
    """The first learning rate, as a multiple of the run's."""
    highest: PositiveFloat | None = 0.01
    """The first learning rate is never above this."""
    decay: PositiveInt | None = 100
    """The learning rate is divided by the square root of 1 + steps / decay."""
    rotate: bool = False
    """Use SOAP in place of Adam."""

    def prepare(self, context: Context) -> None:
        super().prepare(context)
        wanted = context.lr * self.boost
        self._first_factor = self.highest / wanted if self.highest and wanted > self.highest else 1.0

    def rate_factor(self, step: Step) -> float:
        return self._first_factor / math.sqrt(1 + step.number / (self.decay or math.inf))

    def needs_control(self) -> bool:
        return False

    def next_end(self, start: int) -> int:
        return start + self.size
