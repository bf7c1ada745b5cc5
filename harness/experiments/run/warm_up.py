"""Untimed work before a run's first step: a GPU's check of its engine, and a few throwaway steps.

Both take place after the run's own network is built. So the first call of a plugin's `build`, `memory_transform` or
`prepare` is always the timed call, and sees the real training events.
"""

import copy
import gc
from collections.abc import Callable

import torch

from harness.kernels.gpu.replays import EngineFailed
from harness.models.building import is_built_in
from harness.models.parts.base import Model
from harness.models.parts.graph import Graph
from harness.models.tgn import TGN
from harness.strategy.contract import BASE_SIZE, Strategy
from harness.training.agreement import EVENTS, UnevenBatches, self_check
from harness.training.trainer import Trainer

WARM_STEPS = 3
"""On a GPU the first step runs without a CUDA graph and the second captures one, however large the batches are."""
STAND_IN = TGN(width=8, time_width=8)
"""Warms a CPU up in place of a plugin's model, whose first steps may compute something that later steps reuse."""


def check_engine(graph: Graph, model: Model, strategy: Strategy, slice_events: int) -> None:
    """Raise EngineFailed if a GPU's optimised engine disagrees with the reference engine."""
    if problem := self_check(graph, copy.deepcopy(model), strategy, slice_events):
        raise EngineFailed(problem)
    if graph.device.type == "cuda":
        gc.collect()
        torch.cuda.empty_cache()  # what the check reserved is no part of the run's peak


def warm_up(
    graph: Graph, model: Model, strategy: Strategy, trainer_of: Callable[[Model, Strategy], Trainer]
) -> None:
    """Take a few throwaway steps, to start the thread pools and libraries that the first timed step would pay for."""
    if graph.device.type == "cuda":
        # A GPU loads each kernel at its first use, so there the steps are the run's own.
        throwaway, events = trainer_of(model, strategy), 4 * BASE_SIZE
    else:
        throwaway = trainer_of(model if is_built_in(model) else STAND_IN, UnevenBatches())
        events = EVENTS // 2
    throwaway.train_until(min(events, len(graph.stream)))
    while throwaway.steps < WARM_STEPS:
        throwaway.train_until(throwaway.events + 1)
