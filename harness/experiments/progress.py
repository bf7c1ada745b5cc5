"""Progress bars with time left: one for the sweep and one for each current run."""

import time
from collections.abc import Sequence
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn, TimeRemainingColumn

from harness.analysis import tuning
from harness.analysis.outcomes import has_diverged, was_disturbed
from harness.experiments.planning.step import Step
from harness.store.record import Record


def notices(quiet: bool) -> Console:
    return Console(stderr=True, quiet=quiet, markup=False, emoji=False, highlight=False, soft_wrap=True)


class SweepProgress:
    def __init__(self, steps: Sequence[Step], quiet: bool) -> None:
        self._console = notices(quiet)
        columns = (
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TimeRemainingColumn(),
        )
        # Drawn from `update` and not by a thread, which would compete with the run that is being timed.
        self._bars = Progress(
            *columns, console=self._console, auto_refresh=False, transient=True, speed_estimate_period=3600
        )
        self._steps, self._ended = steps, 0
        self._finishes: list[float] = []
        """When each run ended, without the skipped runs, which take no time."""
        self._sweep = self._bars.add_task("all runs", total=self._left)
        self._runs: dict[str, TaskID] = {}
        if already := sum(step.done for step in steps if step.record):
            self._console.print(f"{already} runs are already recorded; --rerun repeats them.")

    @property
    def _left(self) -> int:
        """It falls when a control turns out not to be needed, and rises when a grid grows or seeds are added."""
        return sum(not (step.done or step.in_reserve) for step in self._steps)

    def __enter__(self) -> Self:
        self._bars.start()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._bars.stop()
        if kind is KeyboardInterrupt:
            self._console.print("Interrupted. The same command goes on from the last finished epoch.")

    def begin(self, run_id: str, label: str) -> None:
        self._runs[run_id] = self._bars.add_task(label, total=1, visible=False)

    def update(self, run_id: str, share: float) -> None:
        self._bars.update(self._runs[run_id], completed=share, visible=True)
        current = sum(task.completed for task in self._bars.tasks if task.id != self._sweep)
        self._bars.update(self._sweep, completed=self._ended + current, refresh=True)

    def end(self, steps: Sequence[Step]) -> None:
        for place, step in enumerate(steps, 1):
            self._end(step, self._left + len(steps) - place)

    def _end(self, step: Step, left: int) -> None:
        assert step.record
        self._ended += 1
        if step.record.id in self._runs:
            self._bars.remove_task(self._runs.pop(step.record.id))
        self._bars.update(self._sweep, completed=self._ended, total=self._ended + left)
        self._finishes += [time.monotonic()] * (step.record.status != "skipped")
        estimate = ""
        # The first run may compile the kernels, so the pace is measured from the end of that run.
        if left and len(self._finishes) > 1 and not self._console.is_terminal:
            pace = (self._finishes[-1] - self._finishes[0]) / (len(self._finishes) - 1)
            estimate = f" (about {pace * left / 60:.1f} min left)"
        self._console.print(
            f"[{self._ended}/{self._ended + left}] {step.job.label}: {_outcome(step.record)}{estimate}"
        )


def _outcome(record: Record) -> str:
    if record.out_of_time:
        return f"did not reach the target. {record.reason}"
    if record.status != "ok":
        return f"{record.status}: {record.reason}"
    part, value = "test", record.test[record.metric]
    if record.role == "tuning":
        part, value = "validation", tuning.score(record)
    resumed = f", resumed after epoch {record.resumed_at[-1]}" if record.resumed_at else ""
    remarks = ", diverged" * has_diverged(record)
    if was_disturbed(record):
        remarks += f", disturbed (other work took {record.disturbed_share:.0%} of the time)"
    elif record.discarded_attempts:
        remarks += ", after a disturbed attempt"
    return (
        f"{part} {record.metric.upper()} {value:.4f} ({record.protocol} protocol), "
        f"{record.curve[-1].train_seconds:.1f} s of training{resumed}{remarks}"
    )
