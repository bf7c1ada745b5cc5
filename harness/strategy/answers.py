"""A strategy's answers, checked before the trainer acts on them."""

import operator
from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from harness.errors import RunError
from harness.strategy.contract import BASE_SIZE, Step, Strategy
from harness.strategy.hooks import factors

LR_POWERS = {"none": 0.0, "sqrt": 0.5, "linear": 1.0}


def cut(strategy: Strategy, start: int, events: int) -> int:
    """Return the end of the batch that begins at `start`, clipped to the stream."""
    answer = strategy.next_end(start)
    try:
        end = operator.index(answer)
    except TypeError:
        raise RunError(f"next_end({start}) returned {answer!r}; it must return an integer.") from None
    if end <= start:
        raise RunError(f"next_end({start}) returned {end}; a step must end after it starts.")
    return min(end, events)


def rate_factor(strategy: Strategy, step: Step) -> float:
    """Return the factor on the step's learning rate, with that of the option `lr_scale`."""
    return (
        factors([strategy.rate_factor(step)])
        * ((step.end - step.start) / BASE_SIZE) ** LR_POWERS[strategy.lr_scale]
    )


def scored_events(strategy: Strategy, step: Step) -> np.ndarray | None:
    """Return the ascending positions of the step's scored events, or None if all are scored."""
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


def optimiser(strategy: Strategy, weights: list[Tensor], lr: float) -> torch.optim.Optimizer | None:
    """Return the strategy's own optimiser, if it has one."""
    answer = strategy.make_optimiser(weights, lr)
    if strategy.defines("make_optimiser") and not isinstance(answer, torch.optim.Optimizer):
        raise RunError(f"make_optimiser returned {answer!r}; it must return a torch.optim.Optimizer.")
    if answer and {weight for group in answer.param_groups for weight in group["params"]}.isdisjoint(weights):
        raise RunError("make_optimiser returned an optimiser of none of the weights that it was given.")
    return answer


def evaluated_weights(strategy: Strategy, weights: Mapping[str, Tensor]) -> Mapping[str, Tensor]:
    """Return the tensors that the strategy wants evaluated in place of some of `weights`."""
    answer = strategy.evaluated_weights()
    if not (isinstance(answer, Mapping) and answer.keys() <= weights.keys()):
        raise RunError("evaluated_weights must return a dict whose keys are among those of context.weights.")
    return answer
