"""TASER's choice of training events (Deng et al., IPDPS 2024), which favours those that the model scores highly.

Departures: the paper draws each batch from the whole shuffled stream, and uses models without memory. Here the events
stay in order, and a share of each step's events is drawn without replacement. Its learnt neighbour sampler is left out.
"""

import math
from typing import Annotated

import numpy as np
import torch
from pydantic import Field, PositiveFloat

from harness import Batch, Context, Epoch, Step, Strategy


class Taser(Strategy):
    """After the first epoch, take the loss on events drawn in proportion to their last score."""

    name = "taser"
    share: Annotated[float, Field(gt=0, le=1)] = 0.5
    """How many of a step's events are scored."""
    gamma: PositiveFloat = 0.1
    """An event's weight is this plus the sigmoid of its last logit."""

    def prepare(self, context: Context) -> None:
        self._rng = context.rng
        # The scores stay on the device until the next epoch needs them, so that no step waits for a GPU.
        self._scores = torch.zeros(len(context.events), device=context.device)

    def begin_epoch(self, epoch: Epoch) -> None:
        self._weights = self.gamma + self._scores.cpu().numpy()

    def scored_events(self, step: Step) -> np.ndarray | None:
        if step.epoch == 0:
            return None
        weights = self._weights[step.start : step.end]
        # The smallest of these keys are a draw without replacement, in proportion to the weights.
        keys = self._rng.exponential(size=len(weights)) / weights
        return step.start + np.argsort(keys)[: math.ceil(self.share * len(weights))]

    def observe(self, batch: Batch) -> None:
        events = torch.tensor(batch.events).to(self._scores.device, non_blocking=True)
        self._scores[events] = batch.logits[0].sigmoid().float()
