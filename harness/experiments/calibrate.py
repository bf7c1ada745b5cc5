"""Calibrate a workload: run the tuning trials, choose the learning rates, and run the target-setting runs.

The benchmark's workloads come with their rates and targets, so for those there is nothing to run here.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from harness.analysis.crossing import Stop
from harness.analysis.tuning import FINALISTS, REPEAT_SEEDS, TUNING_SEED, Tuning
from harness.experiments.planning.job import Job, with_settings
from harness.experiments.planning.plan import (
    UNKNOWN_SIZE,
    Plan,
    PlannedRun,
    compared,
    have_results,
    with_equal_time,
)
from harness.options import expand_lists
from harness.plugins import DEFAULT_CUT
from harness.store.record import Control, Record


class Calibrated(NamedTuple):
    """A job with its learning rate and its target, and the runs that decide those."""

    job: Job
    after: Sequence[PlannedRun] = ()


class CalibratedWorkload(NamedTuple):
    entries: list[Calibrated]
    """A job for each seed and strategy or size of fixed batch. A seed's first job that trains is its baseline."""
    pilots: Sequence[PlannedRun] = ()
    """The target-setting runs."""


def calibrate(jobs: Sequence[Job], plan: Plan) -> CalibratedWorkload:
    """Add the runs that calibrate one workload to the plan. `jobs` has a job for each seed and strategy, by seed."""
    strategies = [job for job in jobs if job.seed == jobs[0].seed and job.trains]
    if not strategies:
        return CalibratedWorkload([Calibrated(job) for job in jobs])
    baseline = strategies[0]

    # Run the trials.
    trials = Trials(plan)
    for job in strategies:
        if job.design.tune:
            trials.search(job)
    if baseline.design.tune:
        trials.search_sizes(baseline)

    # Choose.
    entries = [trials.tuned(job) for job in jobs]
    own_seeds = [job.seed for job in jobs if job.strategy_spec == baseline.strategy_spec]
    for control in _fixed_sizes(strategies, trials, plan):
        entries += [Calibrated(replace(control, seed=seed), trials.of_fixed) for seed in own_seeds]

    # Set the target.
    job, after = trials.tuned(baseline)
    seeds = range(TUNING_SEED + 1, TUNING_SEED + 1 + baseline.design.pilots)
    pilots = [plan.add(replace(job, seed=seed, role="pilot"), after) for seed in seeds]
    if pilots:
        found = compared(pilots)
        stop = Stop(found.goal) if found.setters else None
        entries = [_stopping(entry, stop, pilots) for entry in entries]
    return CalibratedWorkload(entries, pilots)


def _stopping(entry: Calibrated, stop: Stop | None, pilots: Sequence[PlannedRun]) -> Calibrated:
    if not entry.job.trains:
        return entry
    return Calibrated(replace(entry.job, stop_at=stop), [*entry.after, *pilots])


def _fixed_sizes(strategies: Sequence[Job], trials: "Trials", plan: Plan) -> list[Job]:
    """Return the controls that the design asks for: the best fixed batch, and the frontier's other sizes."""
    baseline, design = strategies[0], strategies[0].design
    controls, best = [], None
    if design.seeks_best:
        job = replace(baseline, role="control", control=Control(kind="best"))
        if not have_results(trials.of_fixed):
            controls.append(replace(job, strategy_spec=UNKNOWN_SIZE))
        else:
            best = trials.tuning(trials.of_fixed).best_fixed
        if best and best.strategy not in {each.strategy_spec for each in strategies}:
            controls.append(with_settings(plan.with_strategy(job, best.strategy), lr=best.lr))
    if design.frontier:
        for size in sorted(set(design.sizes) - {each.fixed_size for each in strategies}):
            job = replace(_of_size(baseline, size, plan), role="control", control=Control(kind="frontier"))
            if best is None or best.strategy != job.strategy_spec:
                controls.append(trials.tuned(job).job)
    return controls


def _of_size(job: Job, size: int, plan: Plan) -> Job:
    return plan.with_strategy(job, f"{DEFAULT_CUT}:size={size}")


class Trials:
    """The tuning trials of one workload. Each decision goes by the trials before it, and by no others."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._baseline: list[PlannedRun] = []
        """The first strategy's trials. They run in full, and set the target at which all other trials stop."""
        self._stop: Stop | None = None
        self._by_strategy: dict[str, list[PlannedRun]] = {}
        self._choices: dict[str, Record | None] = {}
        self.of_fixed: list[PlannedRun] = []
        """The trials of all sizes of plain fixed batches."""

    def tuning(self, trials: Sequence[PlannedRun]) -> Tuning:
        return compared([*self._baseline, *trials]).tuning

    def tuned(self, job: Job) -> Calibrated:
        """Return the job with its strategy's choice. If no trial has finished, the job keeps its own learning rate."""
        choice = self._choices.get(job.strategy_spec)
        trials = self._by_strategy.get(job.strategy_spec, [])
        return Calibrated(self._as_candidate(job, choice) if choice else job, trials)

    def search(self, job: Job, after: Sequence[PlannedRun] = ()) -> None:
        """Tune one strategy: try a grid on one seed, and then repeat the two best candidates on further seeds."""
        design, spec = job.design, job.strategy_spec
        is_shorter = (design.tune_epochs or math.inf) < job.settings.epochs
        trial = replace(
            job, seed=TUNING_SEED, role="tuning", trial_epochs=design.tune_epochs if is_shorter else None
        )
        if self._baseline:
            trial = replace(trial, stop_at=self._stop)
            if job.settings.equal_time:
                trial = with_equal_time(trial, self._baseline)
        after = [*self._baseline, *after]

        # Try the grid.
        budget, rates = design.trials(job.settings.lr), design.rates(job.settings.lr)
        if job.chosen:
            trials = self._try_lists(trial, rates, budget, after)
        else:
            trials = [self._plan.add(with_settings(trial, lr=rate), after) for rate in rates]

        # Grow the grid while the best rate is at an edge.
        while len(trials) < budget and have_results(trials):
            tuning = self.tuning(trials)
            best, rate = tuning.choice(spec), tuning.next_rate(spec)
            if best is None or rate is None:
                break
            further = with_settings(self._as_candidate(trial, best), lr=rate)
            trials.append(self._plan.add(further, [*after, *trials]))

        # Repeat the finalists.
        after = [*after, *trials]
        finalists = self._finalists(trial, trials)
        for seed in range(REPEAT_SEEDS, REPEAT_SEEDS + design.finalist_seeds - 1):
            trials += [self._plan.add(replace(finalist, seed=seed), after) for finalist in finalists]

        self._by_strategy[spec] = trials
        self._choices[spec] = self.tuning(trials).choice(spec) if have_results(trials) else None
        if job.fixed_size:
            self.of_fixed = [*self.of_fixed, *trials]
        if not self._baseline:
            tuning = self.tuning(trials)
            self._baseline, self._stop = trials, Stop(tuning.goal) if tuning.has_target else None

    def search_sizes(self, baseline: Job) -> None:
        """Tune fixed batches of each size that a control needs, and go on beyond those while the best is at an edge."""
        design = baseline.design
        if design.seeks_best or design.frontier:
            for size in sorted(set(design.sizes) - {run.job.fixed_size for run in self.of_fixed}):
                self.search(_of_size(baseline, size, self._plan))
        for _ in range(design.growth(baseline.settings.lr) if design.seeks_best else 0):
            further = self.tuning(self.of_fixed).next_size() if have_results(self.of_fixed) else None
            if further is None:
                break
            self.search(_of_size(baseline, further, self._plan), after=self.of_fixed)

    def _try_lists(
        self, trial: Job, rates: list[float], budget: int, after: Sequence[PlannedRun]
    ) -> list[PlannedRun]:
        """Try every candidate at the rate nearest to the job's own, and then the winner at the other rates."""
        plan, places = self._plan, range(len(rates))
        own = min(places, key=lambda place: abs(rates[place] - trial.settings.lr))
        first, *others = (
            rates[place] for place in sorted(places, key=lambda place: (abs(place - own), -place))
        )
        tried = [
            plan.add(with_settings(plan.with_choice(trial, spec), lr=first), after)
            for spec in expand_lists(trial.strategy_spec)
        ]
        best = self.tuning(tried).choice(trial.strategy_spec)
        winner = self._as_candidate(trial, best) if best else trial
        others = others[: budget - len(tried)]
        return tried + [plan.add(with_settings(winner, lr=rate), [*after, *tried]) for rate in others]

    def _finalists(self, trial: Job, trials: Sequence[PlannedRun]) -> list[Job]:
        """Return the jobs of the best candidates. A strategy with fewer candidates has nothing to decide."""
        if not have_results(trials):
            return [trial] * FINALISTS
        ranked = self.tuning(trials).ranked(trial.strategy_spec)
        if len(ranked) < FINALISTS:
            return []
        return [self._as_candidate(trial, candidate) for candidate in ranked[:FINALISTS]]

    def _as_candidate(self, job: Job, candidate: Record) -> Job:
        return with_settings(self._plan.with_choice(job, candidate.chosen), lr=candidate.lr)
