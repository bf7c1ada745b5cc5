"""Progress bars with time left: one for the sweep and one for each current run."""

import time
from collections.abc import Sequence
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn, TimeRemainingColumn

from harness.analysis import tuning
from harness.analysis.outcomes import has_diverged, was_disturbed
from harness.experiments.planning.plan import PlannedRun
from harness.store.record import Record


def notices(quiet: bool) -> Console:
    return Console(stderr=True, quiet=quiet, markup=False, emoji=False, highlight=False, soft_wrap=True)


class SweepProgress:
    """Counts the runs that are planned so far, without those that are skipped, and prints a line as each ends."""

    def __init__(self, runs: Sequence[PlannedRun], quiet: bool) -> None:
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
        self._finishes: list[float] = []
        """When each run ended."""
        self._sweep = self._bars.add_task("all runs", total=_left(runs))
        self._runs: dict[str, TaskID] = {}
        if already := sum(run.is_done for run in runs):
            count = "1 run is" if already == 1 else f"{already} runs are"
            self._console.print(f"{count} already recorded; --rerun repeats all runs.")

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
        self._bars.update(self._sweep, completed=len(self._finishes) + current, refresh=True)

    def end(self, ended: Sequence[PlannedRun], runs: Sequence[PlannedRun]) -> None:
        """Report the runs that have `ended`. `runs` is the plan as it now stands."""
        results = [(run.job.label, run.record) for run in ended if run.record and not run.job.reason_to_skip]
        total = len(self._finishes) + len(results) + _left(runs)
        for label, record in results:
            self._finishes.append(time.monotonic())
            if record.id in self._runs:
                self._bars.remove_task(self._runs.pop(record.id))
            count = len(self._finishes)
            self._bars.update(self._sweep, completed=count, total=total)
            self._console.print(
                f"[{count}/{total}] {label}: {_outcome(record)}{self._time_left(total - count)}"
            )

    def _time_left(self, runs: int) -> str:
        """Estimate the time of so many more runs, for an output that shows no bars."""
        if not runs or len(self._finishes) < 2 or self._console.is_terminal:
            return ""
        # The first run may compile the kernels, so the pace is measured from the end of that run.
        pace = (self._finishes[-1] - self._finishes[0]) / (len(self._finishes) - 1)
        minutes = pace * runs / 60
        return f" (about {minutes:.0f} min left)" if minutes >= 1 else ""


def _left(runs: Sequence[PlannedRun]) -> int:
    """Count the runs to do. The count falls when a control is not needed, and rises as a grid or the seeds grow."""
    return sum(not (run.is_done or run.job.reason_to_skip) for run in runs)


def _outcome(record: Record) -> str:
    if record.out_of_time:
        return f"did not reach the target. {record.reason}"
    if record.status != "ok":
        return f"{record.status}: {record.reason}"
    part, value = "test", record.test[record.metric]
    if record.role == "tuning":
        part, value = "validation", tuning.score(record)
    resumed = f", resumed after epoch {record.resumed_at[-1]}" if record.resumed_at else ""
    remarks = ", diverged" if has_diverged(record) else ""
    if was_disturbed(record):
        remarks += f", disturbed (other work took {record.disturbed_share:.0%} of the time)"
    elif record.discarded_attempts:
        remarks += ", after a disturbed attempt"
    return (
        f"{part} {record.metric.upper()} {value:.4f} ({record.protocol} protocol), "
        f"{record.curve[-1].train_seconds:.1f} s of training{resumed}{remarks}"
    )
