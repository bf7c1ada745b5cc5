"""A run in a plan. A rate, a size, a target or a time comes from earlier runs, so it is settled once those are done."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from harness.analysis.comparison import Comparison
from harness.experiments.planning.job import Job
from harness.plugins import DEFAULT_CUT, Plugins
from harness.store.record import Record

Change = Callable[[Job], Job | None]
"""Gives None where there is nothing to run after all."""
UNKNOWN_SIZE = f"{DEFAULT_CUT}:size=?"


@dataclass(eq=False)
class Step:
    job: Job
    """Only a sketch until the step is settled."""
    needs: Sequence["Step"] = ()
    changes: Sequence[Change] = ()
    optional: bool = False
    """Whether it is held in reserve, and counts toward a sweep's runs only once it is settled."""
    record: Record | None = None
    """Blank from when the step is settled until it is done."""
    done: bool = False

    @property
    def in_reserve(self) -> bool:
        return self.optional and not (self.record or self.done)

    def after(self, needs: Sequence["Step"], change: Change) -> "Step":
        self.needs, self.changes = [*self.needs, *needs], [*self.changes, change]
        return self

    def finish(self, record: Record) -> None:
        """Take a run's record. An earlier sweep may have made it, from the same data under another name."""
        self.record, self.done = record, True

    def settle(self) -> Job | None:
        job: Job | None = self.job
        for change in self.changes:
            job = job and change(job)
        return job


def compared(steps: Sequence[Step]) -> Comparison:
    """The comparison that the finished runs among `steps` make.

    A run that fell back to the reference engine is in another comparison than its job's, so it sets no target or
    rate for the others. Where every run fell back, that comparison stands in.
    """
    job = steps[0].job
    found = Comparison.all_of((s.job.entry(s.record.id), s.record) for s in steps if s.record and s.done)
    nothing = Comparison(job.dataset, job.model_spec, job.settings.protocol, job.settings.engine)
    return min(found, key=lambda comparison: comparison.engine != job.settings.engine, default=nothing)


def with_equal_time(pace: Sequence[Step], job: Job) -> Job:
    found = compared(pace)
    finished = [run for run in (*found.trials, *found.pilots, *found.all_runs) if run.status == "ok"]
    longest = max(finished, key=lambda run: run.curve[-1].train_seconds, default=None)
    return replace(job, same_time_as=longest.id, seconds=longest.curve[-1].train_seconds) if longest else job


def with_settings(job: Job, **settings: Any) -> Job:
    return replace(job, settings=job.settings.model_copy(update=settings))


def under(job: Job, spec: str, plugins: Plugins) -> Job:
    return replace(job, strategy_spec=spec, strategy=plugins.strategy(spec), is_first=False, chosen=None)


def with_choice(job: Job, chosen: str | None, plugins: Plugins) -> Job:
    return replace(job, strategy=plugins.strategy(chosen), chosen=chosen) if chosen else job
