"""Measure how much of a run's training time other work on the machine took from it.

Time counts as taken only if the run's threads waited for a core *and* other processes were using its cores.
So a strategy that sleeps, or that competes with processes of its own, is slow and not disturbed.
"""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median

import psutil
import torch

from harness.analysis.outcomes import DISTURBED
from harness.training.clock import Clock

IGNORE = "CASCADE_BENCH_IGNORE_LOAD"
"""The environment variable that turns the measurement off."""
THREADS = Path("/proc/self/task")
PROBES, PROBE_SECONDS = 3, 0.02
HELD_UP_SECONDS = 3e-4
"""A free GPU finishes a tiny kernel in about 20 µs. A shared GPU gives each process turns of a millisecond or more."""


def is_watched() -> bool:
    """Return whether runs that start now measure the other work on the machine."""
    return not os.environ.get(IGNORE)


class OtherLoad:
    def __init__(self, device: torch.device, threads: int) -> None:
        self._device, self._threads, self._on = device, threads, is_watched()
        self.totals: dict[str, float] = {}
        """Seconds, summed over the stretches of training so far. Counters tick too coarsely to judge one stretch."""
        self._on_gpu = 0.0
        self.probe_gpu()

    def probe_gpu(self) -> None:
        """Sample the share of the GPU's time that other processes take. Call this method again after training."""
        self._on_gpu = max(self._on_gpu, self._gpu_share())

    @contextmanager
    def watching(self, clock: Clock) -> Iterator[None]:
        """Add a stretch of training to the totals. Its compilation, which is off the clock, is left out pro rata."""
        if not self._on:
            yield
            return
        counted, before = clock.seconds, self._counters()
        yield
        passed = {name: seconds - before[name] for name, seconds in self._counters().items()}
        on_clock = (clock.seconds - counted) / passed["wall"]
        self.totals = {
            name: self.totals.get(name, 0) + on_clock * seconds for name, seconds in passed.items()
        }

    def share(self) -> float | None:
        """The share of the training time that was taken; None if nothing was measured."""
        if not (wall := self.totals.get("wall")):
            return None
        taken = max(0, min(self.totals["waited"], self.totals["others"])) + self.totals["stolen"]
        return round(min(1, max(taken / wall, self._on_gpu)), 4)

    def has_disturbed(self) -> bool:
        return (self.share() or 0) > DISTURBED

    def _counters(self) -> dict[str, float]:
        """Seconds since some fixed moment: on the wall, of waiting, of other processes, and lost to a hypervisor."""
        process, cores = psutil.Process(), psutil.cpu_times(percpu=True)
        if psutil.LINUX:
            cores = [cores[index] for index in process.cpu_affinity() if index < len(cores)]
        own, wall = sum(map(_cpu_seconds, [process, *process.children(recursive=True)])), time.perf_counter()
        others = sum(core.user + core.system + getattr(core, "nice", 0) for core in cores) - own
        waited = _waited_seconds()
        if waited is None:  # then the threads are taken to wait for whatever the spare cores cannot hold
            waited = (others - (len(cores) - self._threads) * wall) / self._threads
        stolen = sum(getattr(core, "steal", 0) for core in cores) / len(cores)
        return {"wall": wall, "waited": waited, "others": others, "stolen": stolen}

    def _gpu_share(self) -> float:
        """Return the share of the GPU's time that other processes take at this moment."""
        if self._device.type != "cuda" or not self._on:
            return 0
        counter = torch.zeros((), device=self._device)

        def round_trip() -> None:
            counter.add_(1)
            torch.cuda.synchronize(self._device)

        round_trip()  # loads the kernel, and waits for the run's own work
        return median(held_up_share(round_trip) for _ in range(PROBES))


def held_up_share(round_trip: Callable[[], None], now: Callable[[], float] = time.perf_counter) -> float:
    """Repeat a tiny piece of work on a GPU for a moment, and return the share of the time in which it was held up.

    Unlike `nvidia-smi`, this works in a container, and need not wait for the run's own work to fade from an average.
    """
    began = latest = now()
    held_up = 0.0
    while latest - began < PROBE_SECONDS:
        round_trip()
        earlier, latest = latest, now()
        if latest - earlier > HELD_UP_SECONDS:
            held_up += latest - earlier
    return held_up / (latest - began)


def _cpu_seconds(process: psutil.Process) -> float:
    """The CPU time of a process, and of its children that have ended."""
    with suppress(psutil.Error):
        return sum(process.cpu_times()[:4])
    return 0


def _waited_seconds() -> float | None:
    """How long this process's threads were ready to run and had no core. Only Linux keeps this count."""
    waits = []
    for path in THREADS.glob("*/schedstat"):
        with suppress(OSError):  # the thread has just ended
            waits.append(int(path.read_bytes().split()[1]) / 1e9)
    return sum(waits) if waits else None
