"""The plan of one workload: its runs in order, as far as the results so far decide them.

A run's learning rate, batch size, target or time may come from earlier runs. So a workload is planned again, from the
start, whenever one of its runs has ended. A plan depends on nothing but the records, and a resumed sweep therefore
decides as the first did.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache

from harness.analysis.comparison import Comparison
from harness.experiments.planning.job import Job
from harness.experiments.planning.reuse import EntriesBeside, Reuse
from harness.plugins import DEFAULT_CUT, Plugins
from harness.store.record import Record

UNKNOWN_SIZE = f"{DEFAULT_CUT}:size=?"
"""Stands for a control's strategy, until the runs that decide its batch size have ended."""


@dataclass(eq=False)
class PlannedRun:
    job: Job
    after: Sequence["PlannedRun"] = ()
    """The runs whose results decide the job."""
    blank: Record | None = None
    """The record to fill in, with the run's ID. While `after` lacks a result, the job is a forecast and has none."""
    record: Record | None = None
    is_done: bool = False
    """A run that is to be repeated is not done, but keeps its earlier record until then."""

    @property
    def is_ready(self) -> bool:
        return self.blank is not None and not self.is_done and all(run.is_done for run in self.after)

    def finish(self, record: Record) -> None:
        self.record, self.is_done = record, True


class Plan:
    """Collects the planned runs of one workload, and remembers their records from one planning to the next."""

    def __init__(self, plugins: Plugins, reuse: Reuse) -> None:
        self.runs: list[PlannedRun] = []
        self._reuse = reuse
        self._known: dict[Job, PlannedRun] = {}
        # A plugin's constructor may be slow, so it is not called again at each planning.
        self._strategy = cache(plugins.strategy)
        self.recut: Callable[[str, str], str] = cache(plugins.recut)

    def start_again(self) -> None:
        self.runs = []

    def add(
        self, job: Job, after: Sequence[PlannedRun] = (), paired: EntriesBeside | None = None
    ) -> PlannedRun:
        """Append a run that depends on the results of `after`. It is done at once if it can reuse a finished run."""
        if not (have_results(after) and self._reuse.knows_data_of(job)):
            run = PlannedRun(job, after)
        elif job in self._known:
            run = self._known[job]
            run.job, run.after = job, after
        else:
            blank, found = self._reuse.find(job, paired)
            run = self._known[job] = PlannedRun(job, after, blank, found, is_done=found is not None)
        self.runs.append(run)
        return run

    def with_strategy(self, job: Job, spec: str) -> Job:
        return replace(job, strategy_spec=spec, strategy=self._strategy(spec), is_first=False, chosen=None)

    def with_choice(self, job: Job, chosen: str | None) -> Job:
        """For a strategy with lists of values: return the job with the values of the spec `chosen`."""
        return replace(job, strategy=self._strategy(chosen), chosen=chosen) if chosen else job


def have_results(runs: Iterable[PlannedRun]) -> bool:
    return all(run.record for run in runs)


def compared(runs: Sequence[PlannedRun]) -> Comparison:
    """Return the comparison that the results of these runs make.

    A run that fell back to the reference engine belongs to another comparison than its job, so that run sets no target
    or learning rate for the others. If every run fell back, the comparison on the reference engine is returned.
    """
    job = runs[0].job
    results = [(run.job.entry(run.record.id), run.record) for run in dict.fromkeys(runs) if run.record]
    found = Comparison.all_of(results)
    nothing = Comparison(job.dataset, job.model_spec, job.settings.protocol, job.settings.engine)
    return min(found, key=lambda comparison: comparison.engine != job.settings.engine, default=nothing)


def with_equal_time(job: Job, pace: Sequence[PlannedRun]) -> Job:
    """Return the job with the training time of the longest run of `pace`."""
    found = compared(pace)
    finished = [run for run in (*found.trials, *found.pilots, *found.all_runs) if run.status == "ok"]
    if not finished:
        return job
    longest = max(finished, key=lambda run: run.curve[-1].train_seconds)
    return replace(job, same_time_as=longest.id, seconds=longest.curve[-1].train_seconds)
