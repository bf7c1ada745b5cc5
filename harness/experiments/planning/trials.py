"""The tuning trials of one comparison, for each strategy and for each size of fixed batch.

A strategy tries a grid of rates on one seed, and then repeats its two best candidates on further seeds.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from harness.analysis.crossing import Stop
from harness.analysis.tuning import FINALISTS, REPEAT_SEEDS, TUNING_SEED, Tuning
from harness.experiments.planning.job import Job
from harness.experiments.planning.step import (
    UNKNOWN_SIZE,
    Step,
    compared,
    under,
    with_choice,
    with_equal_time,
    with_settings,
)
from harness.options import expand_lists
from harness.plugins import DEFAULT_CUT, Plugins
from harness.store.record import Record


class Trials:
    def __init__(self, trained: Sequence[Job], plugins: Plugins) -> None:
        baseline, self._plugins = trained[0], plugins
        self._baseline: list[Step] = []
        """The first strategy's trials. They run in full, and set the target at which all other trials stop."""
        self._by_strategy: dict[str, list[Step]] = {}
        self.steps: list[Step] = []
        self.of_fixed: list[Step] = []
        tuned, design = [job for job in trained if job.design.tune], baseline.design
        for job in tuned:
            self._search(job)
        self.seeks_best = design.tune and "best" in design.controls
        if self.seeks_best or (design.tune and design.frontier):
            for size in sorted(set(design.sizes) - {job.fixed_size for job in tuned}):
                self._search(under(baseline, f"{DEFAULT_CUT}:size={size}", plugins))
        for _ in range(design.growth(baseline.settings.lr) if self.seeks_best else 0):
            self._search(replace(under(baseline, DEFAULT_CUT, plugins), strategy_spec=UNKNOWN_SIZE))

    def of(self, spec: str) -> list[Step]:
        return self._by_strategy.get(spec, [])

    def best_fixed(self) -> Record | None:
        return self._tuning(self.of_fixed).best_fixed if self.seeks_best else None

    def tuned(self, job: Job) -> Job:
        own = self.of(job.strategy_spec)
        best = self._tuning(own).choice(job.strategy_spec) if own else None
        return self._as(best, job) if best else job

    def _with_baseline(self, steps: Sequence[Step]) -> list[Step]:
        return [*dict.fromkeys([*self._baseline, *steps])]

    def _tuning(self, steps: Sequence[Step]) -> Tuning:
        return compared(self._with_baseline(steps)).tuning

    def _after(
        self, step: Step, earlier: Sequence[Step], change: Callable[[Tuning, Job], Job | None]
    ) -> Step:
        """Settle a step by the trials before it and no others, so that a resumed sweep decides as the first did."""
        known = self._with_baseline(earlier)
        return step.after(known, lambda job: change(compared(known).tuning, job))

    def _search(self, job: Job) -> None:
        design, unknown = job.design, job.strategy_spec == UNKNOWN_SIZE
        shorter = design.tune_epochs if (design.tune_epochs or math.inf) < job.settings.epochs else None
        trial = replace(job, seed=TUNING_SEED, role="tuning", trial_epochs=shorter)
        rates, budget = design.rates(job.settings.lr), design.trials(job.settings.lr)
        steps = [Step(with_settings(trial, lr=lr), optional=unknown) for lr in rates]
        if job.chosen:
            steps = self._choosing(trial, rates)[:budget]
        for _ in range(budget - len(steps)):
            steps.append(self._after(Step(trial, optional=True), steps, self._next_rate))
        steps += [
            self._after(
                Step(replace(trial, seed=seed), optional=unknown), steps, partial(self._finalist, place)
            )
            for seed in range(REPEAT_SEEDS, REPEAT_SEEDS + design.finalist_seeds - 1)
            for place in range(FINALISTS)
        ]
        for step in steps:
            if unknown:  # its size comes first, since the other changes look up the trials of that size
                later, step.changes = step.changes, ()
                step.changes = [*self._after(step, self.of_fixed, self._next_size).changes, *later]
            if self._baseline:
                self._after(step, [], _stopping)
                if job.settings.equal_time:
                    step.after(self._baseline, partial(with_equal_time, self._baseline))
        self._baseline = self._baseline or steps
        self._by_strategy[job.strategy_spec] = steps
        self.steps += steps
        self.of_fixed += steps if job.fixed_size else []

    def _choosing(self, trial: Job, rates: list[float]) -> list[Step]:
        """Every candidate at the rate nearest to the run's own; then the winner at the others, nearest first."""
        own = min(range(len(rates)), key=lambda place: abs(rates[place] - trial.settings.lr))
        first, *others = (
            with_settings(trial, lr=rates[place])
            for place in sorted(range(len(rates)), key=lambda place: (abs(place - own), -place))
        )
        tried = [Step(with_choice(first, spec, self._plugins)) for spec in expand_lists(trial.strategy_spec)]
        return tried + [self._after(Step(job), tried, self._as_winner) for job in others]

    def _as_winner(self, tuning: Tuning, job: Job) -> Job:
        best = tuning.choice(job.strategy_spec)
        return with_choice(job, best.chosen if best else None, self._plugins)

    def _next_rate(self, tuning: Tuning, job: Job) -> Job | None:
        rate = tuning.next_rate(job.strategy_spec)
        return with_settings(self._as_winner(tuning, job), lr=rate) if rate else None

    def _next_size(self, tuning: Tuning, job: Job) -> Job | None:
        size = tuning.next_size()
        return under(job, f"{DEFAULT_CUT}:size={size}", self._plugins) if size else None

    def _finalist(self, place: int, tuning: Tuning, job: Job) -> Job | None:
        ranked = tuning.ranked(job.strategy_spec)
        return self._as(ranked[place], job) if len(ranked) >= FINALISTS else None

    def _as(self, candidate: Record, job: Job) -> Job:
        return with_settings(with_choice(job, candidate.chosen, self._plugins), lr=candidate.lr)


def _stopping(tuning: Tuning, job: Job) -> Job:
    return replace(job, stop_at=Stop(tuning.goal) if tuning.has_target else None)
