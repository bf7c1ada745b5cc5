"""The training clock: it runs for all that a strategy needs, and never for compilation."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple, Self

import torch

from harness.kernels import compiling

OFF_CLOCK = ("compilation", "audit")


class Reading(NamedTuple):
    """What a clock shows when it starts, pauses or stops, and whether the run's training time passes from then on."""

    seconds: float
    counts: bool


_watcher: ContextVar[Callable[[Reading], None]] = ContextVar("watcher", default=lambda reading: None)


@contextmanager
def watched(tell: Callable[[Reading], None]) -> Iterator[None]:
    """`tell` gets the readings of all clocks."""
    token = _watcher.set(tell)
    try:
        yield
    finally:
        _watcher.reset(token)


@contextmanager
def untimed() -> Iterator[None]:
    """Mark work whose clocks are thrown away, such as a warm-up. None of its time counts toward a run's limit."""
    tell, stopped = _watcher.get(), Reading(0.0, counts=False)
    tell(stopped)
    with watched(lambda reading: tell(stopped)):
        yield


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
        with compiling.watched(self._compiling), self._stretch("other"):
            yield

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
        with self._stretch(name):
            yield

    @contextmanager
    def _stretch(self, name: str) -> Iterator[None]:
        """A phase that starts or pauses the clock, and so is announced."""
        try:
            with self.phase(name):
                self._announce()
                yield
                self.synchronise()
        finally:
            self._announce()

    def _announce(self) -> None:
        tell = _watcher.get()
        tell(Reading(self.seconds, counts=bool(self._open) and not self._is_paused))

    @property
    def _is_paused(self) -> bool:
        return any(name in OFF_CLOCK for name in self._open)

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

    def wait(self) -> None:
        """Wait until a GPU has finished the step. That time is the step's, whichever phase asks for the result."""
        with self.phase("other"):
            self.synchronise()

    def synchronise(self) -> None:
        if self._device.type == "cuda":
            torch.cuda.synchronize(self._device)

    def _compiling(self, began: bool) -> None:
        if not began:
            return self.leave()
        # What a GPU has yet to do is training. A pause has waited for that already, and may be capturing.
        if not self._is_paused:
            self.synchronise()
        return self.enter("compilation")
