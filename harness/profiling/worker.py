"""Measure in a process of its own, since the profiler may leave a process slower."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from harness.errors import RunError
from harness.experiments import reads
from harness.experiments.inputs import Readers
from harness.experiments.launch.process import Parcel, Process
from harness.experiments.run.task import Send
from harness.kernels.engine import use_threads
from harness.profiling.capture import Steps, measure
from harness.store.profile import Breakdown
from harness.store.record import Inputs


@dataclass(frozen=True)
class Measurement:
    sides: Sequence[Callable[[], Steps]]
    traces: Sequence[Path | None]
    device: str
    threads: int
    readers: Readers

    def __call__(self, send: Send) -> tuple[list[Breakdown], Inputs]:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # the profiler's library logs to stderr
        use_threads(self.threads)
        log: reads.Log = {}
        with reads.watching(log):
            breakdowns = measure(self.sides, torch.device(self.device), self.traces)
        return breakdowns, self.readers.inputs(log, {})


def measure_apart(wanted: Measurement, plugin_files: Sequence[Path]) -> tuple[list[Breakdown], Inputs]:
    process = Process(Parcel.of(wanted, plugin_files))
    try:
        [ended] = process.messages(wait=True)
    finally:
        process.stop()
    if ended.error:
        raise RunError(str(ended.error))
    return ended.value
