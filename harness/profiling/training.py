"""A trainer's steps from the middle of an epoch. Its ranges are attached here, so a timed run has none."""

import copy
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import torch

from harness.data import EventStream
from harness.experiments.planning.job import Job
from harness.experiments.run.setup import negative_pool, trainer_for, training_graph
from harness.profiling.ranges import fused, phase
from harness.store.profile import Lap
from harness.strategy.contract import BASE_SIZE, Batch

UNNAMED_KERNELS = ("find_neighbours", "distinct", "shared_queries", "dropout_factors")
"""The optimised engine's other kernels are autograd functions, which the profiler names itself."""


class TrainingSteps:
    """A window of `steps` × 900 events, however the strategy batches them, and at most 40% of an epoch."""

    def __init__(self, job: Job, read: Callable[[], EventStream], steps: int) -> None:
        stream = job.settings.with_features(read())
        graph, pool = training_graph(stream, job.settings), negative_pool(stream, job.settings)
        graph.engine = copy.copy(graph.engine)  # its kernels get wrapped, and engines are shared
        # A CUDA graph, or a fused network, would show no phases.
        self.trainer = trainer_for(job, stream, graph, pool=pool, replay=False, fused=False)
        if self.trainer.cache:
            self.trainer.cache.audited_events.clear()  # an audit is no part of training
        # Early steps find no neighbours and cold caches.
        self.trainer.train_until(max(1, len(graph.stream) // 2))
        self._start, self._length = (
            self.trainer.events,
            max(1, min(steps * BASE_SIZE, len(graph.stream) * 2 // 5)),
        )
        self._tuned = job.settings.engine == "tuned"

    def run_to(self, share: float) -> Lap:
        trainer = self.trainer
        seconds, events = trainer.clock.seconds, trainer.events
        batches: list[Batch] = []
        trainer.train_until(self._start + round(share * self._length), batches.append)
        return Lap(
            seconds=trainer.clock.seconds - seconds, steps=len(batches), events=trainer.events - events
        )

    def mark_phases(self) -> None:
        trainer, graph, network = self.trainer, self.trainer.graph, self.trainer.network
        self._mirror_clock()
        _wrap(graph, "neighbours", phase("sample"))
        _wrap(network, "embed", phase("embed"))
        if network.managed_memory is not None:
            _wrap(network.memory, "read", phase("memory"))
        if trainer.rule:
            _wrap(trainer.learner, "rule", phase("memory"))
        for kernel in UNNAMED_KERNELS if self._tuned else ():
            _wrap(graph.engine, kernel, fused(kernel))

    def _mirror_clock(self) -> None:
        clock: Any = self.trainer.clock
        enter, leave = clock.enter, clock.leave
        opened: list[tuple[str, ExitStack]] = []

        def enter_range(name: str) -> None:
            enter(name)
            # The clock's outer `embed` is the whole forward pass: less `Network.embed`, that is scoring.
            label = "score" if name == "embed" and all(outer != name for outer, _ in opened) else name
            opened.append((name, ExitStack()))
            if name not in ("other", "backward"):
                opened[-1][1].enter_context(phase(label))

        def leave_range() -> None:
            opened.pop()[1].close()
            leave()

        clock.enter, clock.leave = enter_range, leave_range


def _wrap(owner: object, method: str, named: torch.profiler.record_function) -> None:
    inner = getattr(owner, method)

    def in_range(*args: Any, **kwargs: Any) -> Any:
        # A range object holds one handle, so a call that recurses needs its own.
        with copy.copy(named):
            return inner(*args, **kwargs)

    setattr(owner, method, in_range)
