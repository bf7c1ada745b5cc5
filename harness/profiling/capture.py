"""Time steps with the profiler off, and then run the same steps under it."""

import gc
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol

import torch
from torch.profiler import ProfilerActivity, profile, record_function

from harness.errors import InputError
from harness.profiling.attribution import attribute
from harness.profiling.ranges import WINDOW
from harness.profiling.tables import Printable
from harness.store.profile import Breakdown, Lap

LAPS = 5
WARMUP = 2


class Steps(Protocol):
    """Warmed up, and standing at the start of the window to measure."""

    def run_to(self, share: float) -> Lap:
        """Go on until this share of the window is done, and the device is idle."""

    def mark_phases(self) -> None:
        """Add the ranges that only the profiled pass should pay for."""


class Calls:
    """A window of `count` calls of one function."""

    def __init__(
        self, step: Callable[[], object], count: int, device: torch.device, warmup: int = WARMUP
    ) -> None:
        self._step, self._count, self._device, self._done = step, count, device, 0
        self._call(warmup)

    def run_to(self, share: float) -> Lap:
        steps, began = round(share * self._count) - self._done, time.perf_counter()
        self._call(steps)
        self._done += steps
        return Lap(seconds=time.perf_counter() - began, steps=steps)

    def mark_phases(self) -> None:
        """The function marks its own."""

    def _call(self, times: int) -> None:
        for _ in range(times):
            self._step()
        if self._device.type == "cuda":
            torch.cuda.synchronize(self._device)


def profile_step(
    step: Callable[[], object],
    steps: int = 10,
    warmup: int = WARMUP,
    device: str | torch.device = "cpu",
    trace: str | Path | None = None,
) -> Breakdown:
    """Profile any training step in this process, and write a Chrome trace to `trace` if it is given.

    `step` is called `warmup + steps` times with the profiler off, and as often again for the profile.
    """
    where = torch.device(device)
    if steps < 1 or warmup < 0:
        raise InputError(f"steps={steps}, warmup={warmup}: steps must be at least 1, and warmup at least 0.")
    if where.type != "cpu" and not (where.type == "cuda" and torch.cuda.is_available()):
        raise InputError(f"Cannot profile on {where}: use cpu, or cuda where torch finds a CUDA device.")
    [found] = measure([lambda: Calls(step, steps, where, warmup)], where, [Path(trace) if trace else None])
    return Printable(**dict(found))


def measure(
    sides: Sequence[Callable[[], Steps]], device: torch.device, traces: Sequence[Path | None]
) -> list[Breakdown]:
    """All timing comes first, since profiling CUDA slows the process for good."""
    timed = _alternate([start() for start in sides])
    return [
        _capture(start(), device, trace).model_copy(update={"timed": laps})
        for start, trace, laps in zip(sides, traces, timed, strict=True)
    ]


def _alternate(sides: list[Steps]) -> list[list[Lap]]:
    """The sides take turns, so that a machine's drift falls on all alike."""
    gc.collect()
    rounds = [[side.run_to((lap + 1) / LAPS) for side in sides] for lap in range(LAPS)]
    return [list(laps) for laps in zip(*rounds, strict=True)]


def _capture(steps: Steps, device: torch.device, trace: Path | None) -> Breakdown:
    on_gpu = device.type == "cuda"
    steps.mark_phases()
    gc.collect()
    activities = [ProfilerActivity.CPU, *[ProfilerActivity.CUDA] * on_gpu]
    with profile(activities=activities, acc_events=True) as profiler:
        with record_function("profiler start-up"):
            pass
        with record_function(WINDOW):
            lap = steps.run_to(1)
    if trace:
        trace.parent.mkdir(parents=True, exist_ok=True)
        profiler.export_chrome_trace(str(trace))
    return attribute(profiler.events(), lap, on_gpu)
