"""The tuning trials of one comparison: a grid of rates for each strategy, and for each size of fixed batch."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from harness.analysis.crossing import Stop
from harness.analysis.tuning import TUNING_SEED, Tuning
from harness.experiments.planning.job import Job
from harness.experiments.planning.step import (
    UNKNOWN_SIZE,
    Step,
    compared,
    under,
    with_choice,
    with_settings,
)
from harness.options import expand_lists
from harness.plugins import DEFAULT_CUT, Plugins
from harness.store.record import Record


class Trials:
    def __init__(self, trained: Sequence[Job], plugins: Plugins) -> None:
        baseline, self._plugins = trained[0], plugins
        self._pace: list[Step] = []
        """The first strategy's trials. They run their epochs, and set the target and the time of all others."""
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
        return with_settings(with_choice(job, best.chosen, self._plugins), lr=best.lr) if best else job

    def _tuning(self, steps: Sequence[Step]) -> Tuning:
        return compared([*dict.fromkeys([*self._pace, *steps])]).tuning

    def _search(self, job: Job) -> None:
        design, unknown = job.design, job.strategy_spec == UNKNOWN_SIZE
        trial = with_settings(job, epochs=design.tune_epochs or job.settings.epochs, equal_time=False)
        trial = replace(trial, seed=TUNING_SEED, role="tuning")
        rates, budget = design.rates(job.settings.lr), design.trials(job.settings.lr)
        steps = [Step(with_settings(trial, lr=lr), optional=unknown) for lr in rates]
        if job.chosen:
            steps = self._choosing(trial, rates)[:budget]
        for _ in range(budget - len(steps)):
            steps.append(Step(trial, optional=True).after([*steps], partial(self._next_rate, [*steps])))
        for step in steps:
            if unknown:
                step.after([*self.of_fixed], partial(self._next_size, [*self.of_fixed]))
            if self._pace:
                step.after(self._pace, self._paced)
        self._pace = self._pace or steps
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
        return tried + [Step(job).after(tried, partial(self._as_winner, tried)) for job in others]

    def _as_winner(self, earlier: Sequence[Step], job: Job) -> Job:
        best = self._tuning(earlier).choice(job.strategy_spec)
        return with_choice(job, best.chosen if best else None, self._plugins)

    def _next_rate(self, earlier: Sequence[Step], job: Job) -> Job | None:
        rate = self._tuning(earlier).next_rate(job.strategy_spec)
        return with_settings(self._as_winner(earlier, job), lr=rate) if rate else None

    def _next_size(self, earlier: Sequence[Step], job: Job) -> Job | None:
        size = self._tuning(earlier).next_size()
        return under(job, f"{DEFAULT_CUT}:size={size}", self._plugins) if size else None

    def _paced(self, job: Job) -> Job:
        longest, tuning = compared(self._pace).longest, self._tuning([])
        limit = longest.curve[-1].train_seconds if longest else None
        return replace(job, time_limit=limit, stop_at=Stop(tuning.goal) if tuning.has_target else None)
