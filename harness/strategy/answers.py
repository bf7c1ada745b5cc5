"""A strategy's answers, checked before the trainer acts on them."""

import operator
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from harness.errors import RunError
from harness.kernels.reference.neighbours import NeighbourChoice
from harness.models.parts.representations import Representations
from harness.strategy.combined import parts_of
from harness.strategy.contract import BASE_SIZE, Epoch, Step, Strategy
from harness.strategy.hooks import factors, terms

LR_POWERS = {"none": 0.0, "sqrt": 0.5, "linear": 1.0}
MOST_NEIGHBOURS = 1000


class Choices(NamedTuple):
    """What a strategy has chosen for one step, besides where the step ends."""

    factor: float
    """The factor on the learning rate."""
    scored: np.ndarray | None
    neighbours: NeighbourChoice | None


def choices(strategy: Strategy, step: Step) -> Choices:
    return Choices(rate_factor(strategy, step), scored_events(strategy, step), neighbours(strategy, step))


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
    given = as_array(answer)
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


def neighbours(strategy: Strategy, step: Step) -> NeighbourChoice | None:
    """Return the neighbours that the step reads, or None if the model chooses them."""
    if (answer := strategy.choose_neighbours(step)) is None:
        return None
    if not (
        isinstance(answer, NeighbourChoice)
        and isinstance(answer.size, int | np.integer)
        and 1 <= answer.size <= MOST_NEIGHBOURS
        and answer.sampling in ("recent", "uniform", None)
    ):
        raise RunError(
            f"choose_neighbours returned {answer!r}; it must return None, or a NeighbourChoice whose size is an "
            f"integer from 1 to {MOST_NEIGHBOURS} and whose sampling is 'recent', 'uniform' or None."
        )
    return answer._replace(size=int(answer.size))


def negatives(strategy: Strategy, epoch: Epoch, nodes: int) -> np.ndarray | None:
    """Return a copy of the strategy's negative destinations, or None if the strategy keeps the protocol's."""
    if (answer := strategy.choose_negatives(epoch)) is None:
        return None
    given = as_array(answer)
    if given.shape != epoch.negatives.shape or given.dtype.kind not in "iu":
        raise RunError(
            f"choose_negatives returned {given.dtype} of shape {given.shape}; it must return one node id for each "
            f"of the {len(epoch.negatives)} training events, as integers."
        )
    if len(outside := given[(given < 0) | (given >= nodes)]):
        raise RunError(f"choose_negatives returned the node {outside[0]}; the ids go from 0 to {nodes - 1}.")
    return given.astype(np.int64)


def representation_loss(strategy: Strategy, computed: Representations) -> Tensor | None:
    """Return the sum of the parts' `representation_loss`, [events]."""
    found = []
    for part in parts_of(strategy):
        answer = part.representation_loss(computed)
        if answer is not None and not (isinstance(answer, Tensor) and answer.shape == computed.events.shape):
            given = f"the shape {tuple(answer.shape)}" if isinstance(answer, Tensor) else repr(answer)
            raise RunError(
                f"representation_loss returned {given}; it must return a tensor with one loss for each of the "
                f"{len(computed.events)} scored events. The harness takes the mean."
            )
        found.append(answer)
    return terms(found)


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


def as_array(answer: Any) -> np.ndarray:
    return np.asarray(answer.detach().cpu() if isinstance(answer, Tensor) else answer)
