"""The batch sensor (the paper's ABS): it sets Max_r from the stream, and lowers it when the loss stalls."""

import math
from collections import deque
from statistics import fmean
from typing import Literal, NamedTuple

import numpy as np

from .scheduler import Scheduler

SAMPLED_BATCHES = 50
PERIOD = 20
PATIENCE = 10

Logarithm = Literal["natural", "binary", "decimal"]
Plateau = Literal["lowest", "mean"]
_LOGARITHMS = {"natural": math.log, "binary": math.log2, "decimal": math.log10}


class Endurances(NamedTuple):
    """Over sampled batches of the base size, of which the stream has `batches`."""

    least: int
    mean: float
    most: int
    batches: int


def sample_endurances(scheduler: Scheduler, events: int, size: int, rng: np.random.Generator) -> Endurances:
    """A short last batch would understate the least endurance, and counts only if it is the only one."""
    starts = np.arange(max(events // size, 1)) * size
    sampled = rng.choice(starts, min(SAMPLED_BATCHES, len(starts)), replace=False)
    found = [scheduler.endurance(int(start), int(start) + size) for start in sampled]
    return Endurances(min(found), fmean(found), max(found), len(starts))


class BatchSensor:
    def __init__(self, endurances: Endurances, log: Logarithm, plateau: Plateau, restart: bool) -> None:
        self.endurances, self.log, self.plateau, self.restart = endurances, log, plateau, restart
        self.max_r = self._limit(0)
        self.decays = 0
        self._index = 0
        self._batches = 0
        self._losses: deque[float] = deque(maxlen=2 * PATIENCE)

    def begin_epoch(self) -> None:
        if self.restart:
            self._index, self.max_r = 0, self._limit(0)

    def observe(self, loss: float) -> None:
        self._losses.append(loss)
        self._index += 1
        self._batches += 1
        if self._batches % PERIOD == 0 and self._stalled():
            self.max_r = self._limit(self._index)
            self.decays += 1

    def _stalled(self) -> bool:
        losses = list(self._losses)
        level = min if self.plateau == "lowest" else fmean
        return level(losses[PATIENCE:]) >= level(losses[:PATIENCE])

    def _limit(self, index: int) -> int:
        """The paper's decay, clamped to [least, most]; its printed equation has the bounds swapped."""
        least, mean, most, batches = self.endurances
        alpha = least**2 / most
        beta = batches / alpha
        return int(min(max(2 * mean - alpha * _LOGARITHMS[self.log](index / beta + 1), least), most))
