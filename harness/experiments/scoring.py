"""The sweep of the standard benchmark: on each seed and workload the reference runs, and then each entry."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from harness import sources
from harness.analysis.crossing import Goal, Stop
from harness.analysis.outcomes import REACHED, outcome_of
from harness.data import catalogue
from harness.errors import InputError
from harness.experiments import provenance
from harness.experiments.machine import placed
from harness.experiments.planning.job import DataKey, Job, on_equal_terms
from harness.experiments.planning.step import Step
from harness.experiments.sweep import Sweep
from harness.store.benchmark import BEST_FIXED, REFERENCE, TIME_LIMIT, Entrant, Workload, current
from harness.store.design import Design
from harness.store.record import Control, Machine

CUTOFF = 2
"""A run that is still confirming the target is cut off at this multiple of its time limit."""


class ScoringSweep(Sweep):
    """`on_first_score` is called once, as soon as every entry has been timed, to show a provisional score."""

    def __init__(self, *arguments: Any, on_first_score: Callable[[], None] | None = None) -> None:
        super().__init__(*arguments)
        assert self.suite.benchmark
        self.spec, self._on_first_score = self.suite.benchmark, on_first_score
        self.workloads = [
            each for each in self.spec.workloads() if not self.spec.offline or self._has_data(each)
        ]
        if not self.workloads:
            raise InputError(f"--offline: the data of none of these workloads is in {self.data_dir}.")

    def _has_data(self, workload: Workload) -> bool:
        listed = catalogue.entries().get(workload.dataset)
        return listed is None or listed.is_present(self.data_dir)

    def groups(self, machine: Machine, names: Mapping[DataKey, str]) -> list[list[Job]]:
        """Return a group for each workload and set of fast paths: the reference, and the entries that it paces."""
        groups: dict[tuple[object, ...], list[Job]] = {}
        for workload in self.workloads:
            reference = replace(
                self._job(workload, Entrant(strategy=current().reference), machine), entrant=REFERENCE
            )
            for entrant in self.spec.scoring().entries:
                own = replace(self._job(workload, entrant, machine), is_first=False)
                if entrant.model and own.reason_to_skip:
                    raise InputError(
                        f"{entrant.name} cannot be scored: {own.reason_to_skip.partition(';')[0]}"
                    )
                paced, own = on_equal_terms([reference, own], self.plugins)
                groups.setdefault((workload.name, own.rivals_need, own.unfused), [paced]).append(own)
        return [*groups.values()]

    def _job(self, workload: Workload, entrant: Entrant, machine: Machine) -> Job:
        is_best = entrant.strategy == BEST_FIXED
        chosen = workload.best_fixed if is_best else entrant
        strategy, changed = chosen.strategy, self.spec.model_dump(include={"device", "threads"})
        changed["lr"] = workload.settings.lr if chosen.lr is None else chosen.lr
        model = entrant.model or workload.model
        return Job(
            workload.dataset,
            model,
            strategy,
            0,
            self.plugins.model(model),
            self.plugins.strategy(strategy),
            placed(workload.settings.model_copy(update=changed), machine),
            workload.targets[-1],
            role="control" if is_best else "result",
            control=Control(kind="best") if is_best else None,
            design=Design(controls=()),
            timeout=self.spec.timeout,
            workload=workload.name,
            entrant=entrant.name,
        )

    def steps(self, groups: Sequence[Sequence[Job]]) -> list[Step]:
        """The first seed goes on past the target, so that more seeds can be added without repeating a run."""
        steps, seeds = list[Step](), self.spec.all_seeds()
        for seed in seeds:
            for reference, *entries in groups:
                goal, in_full = Goal(reference.target or math.nan), self.spec.train_on and seed == seeds[0]
                stop = Stop(goal, None if in_full else 0, sparse=True)
                pace = Step(replace(reference, seed=seed, stop_at=stop, beside=_hash_of(entries)))
                steps += [pace] * any(job.trains for job in entries)
                for job in (replace(job, seed=seed) for job in entries):
                    if job.trains:
                        steps.append(Step(job).after([pace], partial(_limited, pace, goal, in_full)))
                    elif seed == seeds[0]:
                        steps.append(Step(job))
        return steps

    def after_runs(self, steps: Sequence[Step]) -> None:
        first = [step for step in steps if step.job.seed == self.spec.first_seed]
        waiting = {step.job.workload for step in first if not step.done}
        timed = {step.job.entrant for step in first if step.job.trains and step.job.workload not in waiting}
        has_all = timed >= {step.job.entrant for step in first if step.job.trains}
        if self._on_first_score and has_all and not all(step.done for step in steps):
            self._on_first_score()
            self._on_first_score = None


def _hash_of(entries: Sequence[Job]) -> str:
    """An entry that is new or edited needs a reference that ran in turns with it, and so gets a new one."""
    described = (f"{job.entrant} {provenance.plugin_digest(job.plugin_classes)}" for job in entries)
    return sources.digest(text.encode() for text in described)


def _limited(reference: Step, goal: Goal, in_full: bool, job: Job) -> Job | None:
    """Give an entry its time limit. If the reference did not reach the target, the seed is not scored."""
    assert reference.record
    if outcome_of(reference.record, goal) not in REACHED:
        return None
    limit = TIME_LIMIT * goal.spent(reference.record)
    stop = Stop(goal, limit if in_full else 0, limit, sparse=True)
    return replace(job, stop_at=stop, same_time_as=reference.record.id, seconds=CUTOFF * limit)
