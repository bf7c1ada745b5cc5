"""Holds one engine to the reference over a few training steps, on the device that will run it."""

from collections.abc import Callable

import torch
from torch import Tensor

from harness.errors import describe
from harness.kernels.engine import ENGINES
from harness.models.parts.base import SLICE_EVENTS, Model
from harness.models.parts.graph import Graph
from harness.strategy.contract import Strategy
from harness.training.trainer import Trainer

EVENTS = 600
TOLERANCE = 0.01
LEARNING_RATE = 1e-5
"""Small, since Adam turns a rounding error in a tiny gradient into a whole step."""


class UnevenBatches(Strategy):
    """Sizes that differ within one bucket, so that a captured step is replayed on other events."""

    name = "uneven"

    def next_end(self, start: int) -> int:
        return start + 120 + start % 7


class _Noting(Trainer):
    """Keeps each step's gradients, which any optimiser gets."""

    gradients: tuple[list[Tensor], ...] = ()

    def update(self, factor: float) -> None:
        found = [torch.zeros_like(w) if w.grad is None else w.grad.clone() for w in self.weights.values()]
        self.gradients += (found,)
        super().update(factor)


def disagreement(
    graph: Graph,
    model: Model,
    strategy: Callable[[], Strategy] = UnevenBatches,
    slice_events: int = SLICE_EVENTS,
) -> str | None:
    """How the graph's engine departs from the reference on its first events, trained twice with no dropout."""
    stream, outcomes = graph.stream.select(slice(EVENTS)), []
    budget = 0 if graph.edge_features.on_host or graph.node_features.on_host else None
    for engine in (ENGINES["reference"], graph.engine):
        try:
            short = Graph(stream, engine, graph.device, budget, graph.scale)
            outcomes.append(_outcome(_Noting(short, model, strategy(), 0, LEARNING_RATE, slice_events)))
        except Exception as error:
            return describe(error)
    expected, found = outcomes
    for name, values in expected.items():
        # The floor is for gradients that are zero but for rounding.
        if (
            found[name].shape != values.shape
            or not (found[name] - values).norm() <= TOLERANCE * values.norm() + 1e-6
        ):
            return f"it differs from the reference in {name}"
    return None


def _outcome(trainer: _Noting) -> dict[str, Tensor]:
    network, losses = trainer.network.eval(), []
    weights = trainer.weights
    before = torch.nn.utils.parameters_to_vector(weights.values()).detach()
    trainer.train_until(2 * len(trainer.graph.stream), lambda batch: losses.append(batch.loss_on_device))
    moved = torch.nn.utils.parameters_to_vector(weights.values()).detach() - before
    return {
        "the losses": torch.stack(losses),
        **{
            f"the gradient of {name}": torch.stack(steps)
            for name, *steps in zip(weights, *trainer.gradients, strict=True)
        },
        "how far the weights moved": moved.norm(),
        **({"memory": network.memory.state} if network.memory else {}),
    }
