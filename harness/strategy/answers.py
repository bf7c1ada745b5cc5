"""A strategy's answers about a step, checked before the trainer acts on them."""

import operator

import numpy as np
import torch

from harness.errors import RunError
from harness.strategy.contract import BASE_SIZE, Step, Strategy
from harness.strategy.hooks import factors

LR_POWERS = {"none": 0.0, "sqrt": 0.5, "linear": 1.0}


def cut(strategy: Strategy, start: int, events: int) -> int:
    """The next end, clipped to the stream."""
    answer = strategy.next_end(start)
    try:
        end = operator.index(answer)
    except TypeError:
        raise RunError(f"next_end({start}) returned {answer!r}; it must return an integer.") from None
    if end <= start:
        raise RunError(f"next_end({start}) returned {end}; a step must end after it starts.")
    return min(end, events)


def rate_factor(strategy: Strategy, step: Step) -> float:
    """With that of `lr_scale`."""
    return (
        factors([strategy.rate_factor(step)])
        * ((step.end - step.start) / BASE_SIZE) ** LR_POWERS[strategy.lr_scale]
    )


def scored_events(strategy: Strategy, step: Step) -> np.ndarray | None:
    """Ascending positions, or None for all."""
    if (answer := strategy.scored_events(step)) is None:
        return None
    given = np.asarray(answer.cpu() if isinstance(answer, torch.Tensor) else answer)
    size = step.end - step.start
    if given.dtype == bool and given.shape == (size,):
        given = step.start + np.flatnonzero(given)
    if given.ndim == 1 and (given.dtype.kind in "iu" or not given.size):
        chosen = np.sort(given).astype(np.int64)
        if not len(chosen) or (
            step.start <= chosen[0] and chosen[-1] < step.end and (chosen[1:] > chosen[:-1]).all()
        ):
            return None if len(chosen) == size else chosen
    raise RunError(
        f"scored_events returned {np.array2string(given, threshold=6)} for the events from {step.start} to "
        f"{step.end - 1}; it must return distinct positions among them, or a mask of {size} booleans."
    )
