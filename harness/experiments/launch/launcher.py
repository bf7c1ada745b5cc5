"""Where a sweep's runs go, and the launcher for this machine: one run per GPU, or one on the CPU."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from multiprocessing.connection import wait
from pathlib import Path

from harness.errors import InputError, RunError
from harness.experiments import reads
from harness.experiments.launch.limits import Watchdog, with_clock_reports
from harness.experiments.launch.process import Crashed, Ended, Parcel, Process, Terminated
from harness.experiments.machine import this_machine
from harness.experiments.run.task import Task
from harness.kernels.gpu.replays import EngineFailed
from harness.store.record import Machine, Point, Record

POLL_SECONDS = 0.25
OnProgress = Callable[[str, float], None]
"""Takes a run's ID and the share of it that is done."""


class Launcher(ABC):
    spec: str | None = None
    """The value of `--launcher` that gives it, unless it is the default."""

    @abstractmethod
    def machine(self) -> Machine:
        """What the runs will run on."""

    @abstractmethod
    def start(self, tasks: Sequence[Task], plugin_files: Sequence[Path]) -> int:
        """Start as many of the first tasks as there is room for, and return how many."""

    @abstractmethod
    def collect(self, on_progress: OnProgress) -> list[Record]:
        """Wait a moment, and return the records of the runs that have ended."""

    @abstractmethod
    def stop(self) -> None:
        """End all that still runs. Checkpoints stay."""


class Local(Launcher):
    def __init__(self) -> None:
        self._running: dict[str | None, _Attempt] = {}
        """By GPU. A run on the CPU has the machine to itself."""

    def machine(self) -> Machine:
        return this_machine()

    def start(self, tasks: Sequence[Task], plugin_files: Sequence[Path]) -> int:
        for count, task in enumerate(tasks):
            if task.record.device == "cuda" and None not in self._running:
                free: list[str | None] = [gpu for gpu in self.machine().gpus if gpu not in self._running]
            else:
                free = [] if self._running else [None]
            if not free:
                return count
            self._running[free[0]] = _Attempt(task, plugin_files, free[0])
        return len(tasks)

    def collect(self, on_progress: OnProgress) -> list[Record]:
        wait([attempt.process.connection for attempt in self._running.values()], POLL_SECONDS)
        ended = []
        for place, attempt in list(self._running.items()):
            if not (record := attempt.outcome(on_progress)):
                continue
            attempt.process.stop()
            del self._running[place]
            ended.append(record)
        return ended

    def stop(self) -> None:
        while self._running:
            self._running.popitem()[1].process.stop()


class _Attempt:
    """Watches one run's process, and keeps the record of one that dies or takes too long.

    If a GPU's optimised engine fails, or the process dies before any result, the run restarts on the reference engine.
    """

    def __init__(self, task: Task, plugin_files: Sequence[Path], gpu: str | None) -> None:
        self._plugin_files, self._environment = plugin_files, {"CUDA_VISIBLE_DEVICES": gpu} if gpu else {}
        self._start(task)

    def _start(self, task: Task) -> None:
        parcel = Parcel.of(partial(with_clock_reports, task), self._plugin_files)
        self.process = Process(parcel, self._environment)
        self._task = task
        self._curve: list[Point] = []
        self._read: reads.Log = {}
        self._watchdog = Watchdog.of(task.job)

    def outcome(self, on_progress: OnProgress) -> Record | None:
        task = self._task
        self._watchdog.look()
        for message in self.process.messages():
            match message:
                case Ended(error=InputError() as error):
                    raise error
                case Ended(error=RunError() as error) if task.can_fall_back and (
                    isinstance(error, EngineFailed) or not (self._curve or isinstance(error, Terminated))
                ):
                    self.process.stop()
                    self._start(task.on_reference(str(error)))
                    return None
                case Ended(value=record, error=failure):
                    crashed = isinstance(failure, Crashed)
                    return record or task.fail(str(failure), curve=self._curve, crashed=crashed)
                case list():
                    self._curve = message
                case dict():
                    self._read |= message
                case float() | int():
                    on_progress(task.record.id, message)
                case _:
                    self._watchdog.hear(message)
        if reason := self._watchdog.overrun():
            self.process.stop()
            task.folders.checkpoint(task.record.id).unlink(missing_ok=True)
            inputs = task.readers.inputs(self._read, before_resuming={})
            return task.fail(reason, curve=self._curve, out_of_time=True, inputs=inputs)
        if self._watchdog.timed_out:
            self.process.stop()
            return task.fail(f"Timed out after {task.job.timeout:g} s.", curve=self._curve, crashed=True)
        return None
