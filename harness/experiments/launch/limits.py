"""Tell from outside a process when it has overrun a time limit. The process itself may be stuck in a plugin."""

import math
import time
from collections.abc import Callable
from enum import Enum
from typing import Any

from harness.experiments.planning.job import Job
from harness.experiments.run.task import Send
from harness.kernels import compiling
from harness.training import clock

GRACE_SECONDS = 10.0
"""An entry's run stops by itself between two steps. It is ended once one stretch takes this much over all its time."""
STALL_SECONDS, STALL_FACTOR = 300.0, 10
"""A stretch of work off the clock gets so many seconds, or this multiple of the run's training time if that is more.

The training time comes from the reference's run, so the limit grows on a slow machine.
"""
LONGEST_GAP = 2.0
"""A longer time between two looks means that the command was suspended, and the run with it."""
Compiling = Enum("Compiling", "began ended")


def with_clock_reports(work: Callable[[Send], Any], send: Send) -> Any:
    """Do the work, and send what a `Watchdog` needs to know of its clocks and of compilation."""
    with (
        clock.watched(send),
        compiling.watched(lambda began: send(Compiling.began if began else Compiling.ended)),
    ):
        return work(send)


class Watchdog:
    """Follows a process's messages, and compares its times with three limits. Compilation counts toward none.

    `timeout` is for the whole run, and `training` for any one stretch on its training clock, which lasts until the
    next evaluation. `stall` is for any one stretch of work off the clock that may call a plugin, such as the warm-up
    or an evaluation. Loading the data is no such stretch.
    """

    def __init__(
        self, timeout: float = math.inf, training: float = math.inf, stall: float = math.inf
    ) -> None:
        self._timeout, self._training, self._stall = timeout, training, stall
        self._looked = time.monotonic()
        self._total = self._stretch = 0.0
        self._compiling = False
        self._reading: clock.Reading | None = None
        """The clock at the start of the current stretch. None while the process is still loading its data."""

    @classmethod
    def of(cls, job: Job) -> "Watchdog":
        """Only a run of a benchmark's entry has limits besides `--timeout`."""
        timeout = job.timeout or math.inf
        if job.stop_at is None or job.stop_at.limit is None:
            return cls(timeout)
        return cls(timeout, job.seconds, max(STALL_SECONDS, STALL_FACTOR * job.seconds))

    def look(self) -> None:
        """Count the time since the last look. Call this method before `hear` gets the messages of that time."""
        now = time.monotonic()
        passed, self._looked = min(now - self._looked, LONGEST_GAP), now
        if not self._compiling:
            self._total += passed
            self._stretch += passed

    def hear(self, message: object) -> None:
        match message:
            case Compiling():
                self._compiling = message is Compiling.began
            case clock.Reading():
                self._reading, self._stretch = message, 0.0

    @property
    def timed_out(self) -> bool:
        return self._total > self._timeout

    def overrun(self) -> str | None:
        """Say how the process has overrun its training time or has stalled, if it has."""
        if self._reading is None:
            return None
        if self._reading.counts:
            if self._stretch > self._training + GRACE_SECONDS:
                return f"It was ended at its limit of {self._training:.1f} s of training, inside a step or a hook."
        elif self._stretch > self._stall:
            return f"It was ended after {self._stall:.0f} s without progress; a hook or the model may never return."
        return None
