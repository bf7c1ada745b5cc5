"""A trainer's steps from the middle of an epoch. Its ranges are attached here, so a timed run has none."""

import copy
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import torch

from harness.data import EventStream
from harness.evaluation.protocols import PROTOCOLS
from harness.experiments.planning.job import Job
from harness.experiments.run.setup import negative_pool, slice_size, training_graph
from harness.profiling.ranges import fused, phase
from harness.store.profile import Lap
from harness.strategy.contract import BASE_SIZE, Batch
from harness.training.trainer import Trainer

UNNAMED_KERNELS = ("find_neighbours", "distinct", "shared_queries", "dropout_factors")
"""The tuned engine's others are autograd functions, which the profiler names itself."""


class TrainingSteps:
    """A window of `steps` × 900 events, whatever the strategy cuts them into, and at most 40% of an epoch."""

    def __init__(self, job: Job, read: Callable[[], EventStream], steps: int) -> None:
        settings = job.settings
        protocol, stream = PROTOCOLS[settings.protocol], settings.with_features(read())
        graph = training_graph(stream, settings)
        graph.engine = copy.copy(graph.engine)  # its kernels get wrapped, and engines are shared
        events, strategy = graph.stream, copy.deepcopy(job.strategy)
        slices = slice_size(stream, job.model, strategy, settings)
        pool = negative_pool(stream, settings)
        self.trainer = Trainer(
            graph,
            job.model,
            strategy,
            job.seed,
            settings.lr,
            slices,
            protocol,
            pool,
            settings.epochs,
            replay=False,
            fused=False,  # a CUDA graph, or a fused network, shows no phases
        )
        if self.trainer.cache:
            self.trainer.cache.marks.clear()  # an audit is off the clock, and no part of training
        # Early steps find no neighbours and cold caches.
        self.trainer.train_until(max(1, len(events) // 2))
        self._start, self._length = self.trainer.events, max(1, min(steps * BASE_SIZE, len(events) * 2 // 5))
        self._tuned = settings.engine == "tuned"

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
        if network.memory is not None:
            _wrap(network.memory, "read", phase("memory"))
        if trainer.rule:
            _wrap(trainer, "rule", phase("memory"))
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
