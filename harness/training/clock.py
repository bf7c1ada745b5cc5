"""The training clock: it runs for all that a strategy needs, and never for compilation."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Self

import torch

from harness.kernels import compiling

OFF_CLOCK = ("compilation", "audit")


class Clock:
    """Seconds by phase. A moment is charged to the innermost open phase.

    The total is exact on any device. On a GPU the phases are host time, and waits fall under `other`.
    """

    def __init__(self, device: torch.device, now: Callable[[], float] = time.perf_counter) -> None:
        self.phases: dict[str, float] = defaultdict(float)
        self.off_clock: dict[str, float] = defaultdict(float)
        self._device, self._now = device, now
        self._open: list[str] = []
        self._since = 0.0

    @property
    def seconds(self) -> float:
        """The total so far. While the clock runs, it lacks the time since a phase last began or ended."""
        return sum(self.phases.values())

    @contextmanager
    def running(self) -> Iterator[None]:
        self.synchronise()
        with compiling.watched(self._compiling), self.phase("other"):
            yield
            self.synchronise()

    def phase(self, name: str) -> Self:
        """Use it in `with`, which ends the phase."""
        self.enter(name)
        return self

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        self.leave()

    @contextmanager
    def paused(self, name: str) -> Iterator[None]:
        """For the harness's own measurements inside a step. `name` is one of OFF_CLOCK."""
        self.synchronise()
        with self.phase(name):
            yield
            self.synchronise()

    def enter(self, name: str) -> None:
        self._charge()
        self._open.append(name)

    def leave(self) -> None:
        self._charge()
        self._open.pop()

    def _charge(self) -> None:
        now = self._now()
        if self._open:
            paused = next(filter(OFF_CLOCK.__contains__, self._open), None)
            (self.off_clock if paused else self.phases)[paused or self._open[-1]] += now - self._since
        self._since = now

    def synchronise(self) -> None:
        if self._device.type == "cuda":
            torch.cuda.synchronize(self._device)

    def _compiling(self, began: bool) -> None:
        if not began:
            return self.leave()
        # What a GPU has yet to do is training. A pause has waited for that already, and may be capturing.
        if not any(map(OFF_CLOCK.__contains__, self._open)):
            self.synchronise()
        return self.enter("compilation")
