"""Holds one engine to the reference over a few training steps and an evaluation, on the device that will run it."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from harness.choices import SLICE_EVENTS
from harness.data.split import Split
from harness.errors import describe
from harness.evaluation.evaluator import Evaluator
from harness.evaluation.protocols import PROTOCOLS
from harness.evaluation.snapshot import Snapshot
from harness.kernels.engine import ENGINES
from harness.models.parts.base import Model
from harness.models.parts.graph import Graph
from harness.strategy.combined import combine, parts_of
from harness.strategy.contract import Strategy, hooks_of
from harness.training.trainer import Trainer

EVENTS = 600
STEP = 120
TOLERANCE = 0.01
ROUNDING = 1e-6
LEARNING_RATE = 1e-5
"""Small, since Adam turns a rounding error in a tiny gradient into a whole step."""


class UnevenBatches(Strategy):
    """Sizes that differ within one bucket, so that a captured step is replayed on other events."""

    name = "uneven"

    def next_end(self, start: int) -> int:
        return start + STEP + start % 7


class _Noting(Trainer):
    """Keeps each step's gradients, which any optimiser gets."""

    repeats = False
    """Whether every epoch has the same weights, negatives and neighbours."""

    def __init__(self, *given: Any) -> None:
        super().__init__(*given)
        self.gradients: list[list[Tensor]] = []
        self._update, self.learner.update = self.learner.update, self._note_and_update

    def epoch_key(self) -> int:
        return 0 if self.repeats else super().epoch_key()

    def _note_and_update(self, factor: float) -> None:
        found = [torch.zeros_like(w) if w.grad is None else w.grad.clone() for w in self.weights.values()]
        self.gradients.append(found)
        self._update(0.0 if self.repeats else factor)


Trial = Callable[[_Noting], dict[str, Tensor]]
"""What one engine makes of a short stream, by name."""


def _training(trainer: _Noting) -> dict[str, Tensor]:
    """Two epochs with no dropout."""
    network, weights = trainer.network.eval(), trainer.weights
    before = torch.nn.utils.parameters_to_vector(weights.values()).detach()
    losses = _losses(trainer, epochs=2)
    moved = torch.nn.utils.parameters_to_vector(weights.values()).detach() - before
    return {
        "the losses": losses,
        **{
            f"the gradient of {name}": torch.stack(steps)
            for name, *steps in zip(weights, *trainer.gradients, strict=True)
        },
        "how far the weights moved": moved.norm(),
        **({"memory": network.memory.state} if network.managed_memory else {}),
    }


def _evaluation(trainer: _Noting) -> dict[str, Tensor]:
    """The second of two with different weights, in which every whole batch is a replay."""
    events, slice_events = len(trainer.graph.stream), trainer.learner.slice_events
    split, size = Split(events // 2, events - 1), max(events // 7, 1)
    evaluator = Evaluator(trainer.graph, trainer.model, split, PROTOCOLS["default"], size, slice_events)
    evaluator.moments = torch.arange(events, device=trainer.graph.device)  # equal times would prevent replays
    evaluator.rule, evaluator.rule_needs = trainer.rule, trainer.rule_needs
    weights = trainer.network.state_dict()
    evaluator.logits(Snapshot(weights | {name: -weights[name] for name in trainer.weights}), "val")
    logits = evaluator.logits(Snapshot(weights), "val")
    return {"an evaluation's scores": logits - logits.mean()}  # untrained, they are mostly the bias


def _dropout(trainer: _Noting) -> dict[str, Tensor]:
    """One step again and again, where only dropout can move its loss. The first two are no replays."""
    trainer.repeats = True
    losses = _losses(trainer, epochs=6)[2:]
    return {"whether dropout draws anew": (losses.std() / ROUNDING).floor().clamp(max=1)}


def _losses(trainer: Trainer, epochs: int) -> Tensor:
    losses: list[Tensor] = []
    trainer.train_until(epochs * len(trainer.graph.stream), lambda batch: losses.append(batch.loss_on_device))
    return torch.stack(losses)


def self_check(
    graph: Graph, model: Model, strategy: Strategy, slice_events: int = SLICE_EVENTS
) -> str | None:
    """What is wrong with the graph's engine for a run. Of the strategy, it tries the parts that a graph captures."""
    captured = [part for part in parts_of(strategy) if _is_captured(part)]

    def uneven() -> Strategy:
        return combine([UnevenBatches()], copy.deepcopy(captured))

    check = partial(disagreement, graph, model, uneven, slice_events)
    return check() or check(_evaluation) or check(_dropout, STEP)


def _is_captured(part: Strategy) -> bool:
    """Return whether the part changes what a CUDA graph of the pass, or of the update, holds."""
    declared = part.step_needs()
    return part.defines("choose_neighbours") or any(hook.needs not in declared for hook in hooks_of(part))


def disagreement(
    graph: Graph,
    model: Model,
    strategy: Callable[[], Strategy] = UnevenBatches,
    slice_events: int = SLICE_EVENTS,
    trial: Trial = _training,
    events: int = EVENTS,
) -> str | None:
    """How the graph's engine departs from the reference on its first events."""
    stream, outcomes = graph.stream.select(slice(events)), []
    budget = 0 if graph.edge_features.on_host or graph.node_features.on_host else None
    for engine in (ENGINES["reference"], graph.engine):
        try:
            short = Graph(stream, engine, graph.device, budget, graph.scale)
            outcomes.append(trial(_Noting(short, model, strategy(), 0, LEARNING_RATE, slice_events)))
        except Exception as error:
            return describe(error)
    expected, found = outcomes
    for name, values in expected.items():
        # The floor is for gradients that are zero but for rounding.
        if (
            found[name].shape != values.shape
            or not (found[name] - values).norm() <= TOLERANCE * values.norm() + ROUNDING
        ):
            return f"it differs from the reference in {name}"
    return None
