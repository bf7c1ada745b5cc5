"""One comparison: the runs of several strategies on one dataset and model, judged against a baseline strategy.

A series is all the runs of one strategy or control, over its seeds. A control is a run of fixed batches that the
harness adds to explain a strategy's result. Target-setting runs (`pilots`) and tuning trials belong to no series. The
planner asks a `Comparison` what to run next, and the report asks it what was found.
"""

import json
import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from statistics import fmean, median_low
from typing import Self

from harness.analysis.answers import seeds_for_precision
from harness.analysis.crossing import MARGIN, Goal, Stop, Unit
from harness.analysis.estimator import Costs, mean_and_margin, speedup
from harness.analysis.outcomes import cost_of, has_diverged, undisturbed, was_disturbed
from harness.analysis.pairing import Paired
from harness.analysis.tuning import Tuning
from harness.errors import InputError
from harness.store.benchmark import BEST_FIXED
from harness.store.design import Crossing, Design
from harness.store.folders import Folders
from harness.store.record import Entry, Record

OTHER_MARGINS = (0.002, 0.02)


class NothingFinished(InputError):
    pass


@dataclass(eq=False)
class Comparison:
    """The runs of one dataset, model, protocol and engine. The suite's strategies come first, in their order."""

    dataset: str
    model: str
    protocol: str
    engine: str
    given_target: float | None = None
    runs: dict[str, list[Record]] = field(default_factory=dict)
    """The runs of each series, by the series' name."""
    trials: list[Record] = field(default_factory=list)
    pilots: list[Record] = field(default_factory=list)
    """The runs of the baseline that set the target beforehand. These runs are never counted as results."""
    added: set[int] = field(default_factory=set)
    """The seeds that `--precision` added after the target was fixed."""
    design: Design = field(default_factory=Design)
    tuned_for_accuracy: bool = False
    command: str | None = None
    """The command line that repeats the sweep."""
    from_several_folders: bool = False
    chosen_baseline: str | None = None
    chosen_crossing: Crossing | None = None
    models: dict[str, "Comparison"] = field(default_factory=dict)
    """If several models are compared at one target: each model's own comparison."""

    @classmethod
    def all_of(cls, runs: Iterable[tuple[Entry, Record]], command: str | None = None) -> list[Self]:
        """Sort runs into comparisons. Runs with different engines, or different rules of evaluation, stay apart."""
        found: dict[tuple[object, ...], Self] = {}
        for entry, run in runs:
            cell = (run.dataset, run.model, run.protocol, run.engine)
            if (key := (*cell, run.evaluation_rules)) not in found:
                found[key] = cls(
                    *cell, design=entry.design, tuned_for_accuracy=entry.tuned_for_accuracy, command=command
                )
            found[key].add(entry, run)
        for comparison in found.values():
            in_order = sorted(comparison.runs.values(), key=lambda runs: runs[0].control is not None)
            comparison.runs = {runs[0].series: runs for runs in map(_pooled, in_order)}
        return [*found.values()]

    def add(self, entry: Entry, run: Record) -> None:
        self.given_target = self.given_target or entry.target
        if not run.in_series:
            (self.trials if run.role == "tuning" else self.pilots).append(run)
            return
        self.runs.setdefault(run.purpose, []).append(run)
        if entry.added:
            self.added.add(run.seed)

    def by_machine(self) -> list[Self]:
        """Split the comparison by the hardware and the number of threads that its runs had."""
        machines: dict[str, dict[str, list[Record]]] = {}
        for name, runs in self.runs.items():
            for run in runs:
                machine = json.dumps([run.hardware, run.device, run.threads], sort_keys=True)
                machines.setdefault(machine, {}).setdefault(name, []).append(run)
        return [replace(self, runs=runs) for runs in machines.values()]

    # What it is called

    def cell(self) -> dict[str, str]:
        """Return the columns that name the comparison in a table."""
        return {key: getattr(self, key) for key in ("dataset", "model", "protocol", "engine")}

    def method(self, series: str) -> str:
        """Return a name for the series that is the same in all comparisons. For a control, that is its purpose."""
        run = self.first(series)
        if not run.control or self.models:
            return series
        return run.spec if run.control.kind == "frontier" else str(run.control)

    @cached_property
    def methods(self) -> dict[str, str]:
        """Maps each name from `method` to its series, and `best fixed` to the size that won the tuning."""
        found = {self.method(series): series for series in reversed(self.runs)}
        best = self.tuning.best_fixed
        if (
            best
            and best.strategy in self.runs
            and len({each.fixed_size for each in self.tuning.of_fixed}) > 1
        ):
            found = {BEST_FIXED: best.strategy} | found
        return dict(reversed(found.items()))

    # Its series

    @property
    def all_runs(self) -> list[Record]:
        """The runs of all series, without tuning trials and target-setting runs."""
        return [run for runs in self.runs.values() for run in runs]

    @property
    def metric(self) -> str:
        return self.all_runs[0].metric

    @property
    def earlier_tie_rule(self) -> bool:
        return self.all_runs[0].earlier_tie_rule

    @property
    def trained(self) -> bool:
        """Whether there is a training time to compare, which a heuristic such as EdgeBank lacks."""
        return any(run.status == "failed" or (run.curve and run.curve[-1].steps) for run in self.all_runs)

    @property
    def baseline(self) -> str:
        """The series that a user chose, or else the first series that applies to the model."""
        return self.chosen_baseline or next(filter(self.tried, self.runs), next(iter(self.runs)))

    @property
    def others(self) -> list[str]:
        """The series that are compared with the baseline."""
        return [name for name in self.runs if name != self.baseline and self.tried(name)]

    def finished(self, series: str) -> list[Record]:
        return [run for run in self.runs[series] if run.status == "ok"]

    def tried(self, series: str) -> list[Record]:
        """Return the runs that finished or failed, without those that were skipped."""
        return [run for run in self.runs[series] if run.status != "skipped"]

    def timed(self, series: str) -> list[Record]:
        """Return the finished runs whose seconds count, because no other work on the machine slowed them."""
        return undisturbed(self.finished(series))

    def diverged(self, series: str) -> int:
        return self._diverged[series]

    @cached_property
    def _diverged(self) -> dict[str, int]:
        """Every verdict asks for these counts, and each takes a pass over the curves."""
        return {name: sum(map(has_diverged, runs)) for name, runs in self.runs.items()}

    def disturbed(self, series: str) -> int:
        return sum(map(was_disturbed, self.runs[series]))

    def first(self, series: str) -> Record:
        """Return one run of the series, which has the options and the learning rate that all its runs share."""
        return self.runs[series][0]

    def controlled(self, series: str) -> str | None:
        """Return the series whose result this control explains, if this series is such a control."""
        control = self.first(series).control
        named = {runs[0].strategy: name for name, runs in self.runs.items() if not runs[0].control}
        return named.get(control.of) if control and control.of else None

    def paired(self, series: str, rival: str) -> Paired:
        """Return the finished runs of two series, paired by seed."""
        return Paired.by_seed(self.finished(series), self.finished(rival))

    # Its target

    @property
    def crossing(self) -> Crossing:
        return self.chosen_crossing or self.design.crossing

    @property
    def setters(self) -> list[Record]:
        """The runs that set the target: the target-setting runs, or else the baseline's first seeds."""
        pilots = [run for run in self.pilots if run.status == "ok"]
        own = self.finished(self.baseline) if self.runs else []
        return pilots or [run for run in own if run.seed not in self.added]

    @cached_property
    def goal(self) -> Goal:
        given = self.given_target
        return Goal(given, self.crossing) if given else Goal.set_by(self.setters, self.crossing)

    @property
    def stopped_at_target(self) -> bool:
        return any(run.stopped_at_target for run in self.all_runs)

    @property
    def other_goals(self) -> dict[float, Goal]:
        """A higher and a lower target, by margin. Runs that stopped at the target say nothing of a higher target."""
        margins = [margin for margin in OTHER_MARGINS if margin > MARGIN or not self.stopped_at_target]
        return {margin: Goal(self.target + MARGIN - margin, self.crossing) for margin in margins}

    @property
    def target(self) -> float:
        return self.goal.target

    @property
    def has_target(self) -> bool:
        return not math.isnan(self.target)

    @property
    def aim(self) -> str:
        return f"validation {self.metric.upper()} {self.target:.4f}"

    @property
    def floor(self) -> float:
        """The validation result of the heuristic baseline; NaN where no record holds it."""
        return next((run.floor for run in self.all_runs if run.floor), math.nan)

    # What each series needed

    def costs(self, series: str, unit: Unit = "train_seconds", goal: Goal | None = None) -> Costs:
        """Return what each seed spent to reach the target or another goal. Disturbed runs have no seconds."""
        return self._costs(series, unit, goal or self.goal)

    @cached_property
    def _costs(self) -> Callable[[str, Unit, Goal], Costs]:
        """The cached function behind `costs`, which the report's tables call again and again."""

        def costs(series: str, unit: Unit, goal: Goal) -> Costs:
            runs = undisturbed(self.tried(series)) if unit == "train_seconds" else self.tried(series)
            ends = [getattr(run.curve[-1], unit) for run in runs if run.status == "ok"]
            if not ends or math.isnan(goal.target):
                return {}
            return {run.seed: cost_of(run, goal, unit, max(ends)) for run in runs}

        return cache(costs)

    def reached(self, series: str) -> int:
        return sum(not cost.missed for cost in self.costs(series, "events").values())

    def epoch_seconds(self, series: str) -> dict[int, float]:
        """Return the mean seconds per epoch of each undisturbed run, by seed."""
        ends = {run.seed: run.curve[-1] for run in self.timed(series)}
        return {seed: end.train_seconds / end.epoch for seed, end in ends.items() if end.epoch}

    @property
    def _usual_seconds(self) -> float:
        return self.goal.usual_seconds(undisturbed(self.setters) or self.setters)

    @cached_property
    def equal_time(self) -> float:
        """The time at which accuracies are compared.

        It is the baseline's median time to the target, or later if half of some series' runs have no evaluation yet.
        """
        firsts = (
            median_low(run.curve[0].train_seconds for run in runs)
            for runs in map(self.timed, self.runs)
            if runs
        )
        return max([0 if math.isnan(self._usual_seconds) else self._usual_seconds, *firsts])

    def at_equal_time(self, series: str) -> tuple[float, float]:
        """Return the mean sustained accuracy after `equal_time` seconds, and half the width of its 95% interval."""
        begun = [run for run in self.timed(series) if run.curve[0].train_seconds <= self.equal_time]
        return mean_and_margin([self.goal.attained_by(run, self.equal_time) for run in begun])

    # Its tuning

    @cached_property
    def tuning(self) -> Tuning:
        firsts = [runs[0] for runs in self.runs.values()]
        return Tuning(self.trials, self.design.crossing, self.given_target, self.tuned_for_accuracy, firsts)

    def tuning_of(self, series: str) -> Tuning:
        """Return the tuning trials of the series' own model, for a comparison of several models."""
        return self.models.get(self.first(series).model, self).tuning

    def is_tuned(self, series: str) -> bool:
        """Whether the series' learning rate was chosen from several."""
        return len({each.lr for each in self.tuning_of(series).search_for(self.first(series))[1]}) > 1

    # What to run next

    @property
    def stop(self) -> Stop | None:
        """The rule by which later runs may end early, or None until target-setting runs have fixed the target."""
        fixed = any(run.status == "ok" for run in self.pilots)
        return Stop(self.goal, self._usual_seconds) if fixed else None

    @property
    def longest(self) -> Record | None:
        """The finished run with the most training time. Under `--equal-time`, other strategies get that time."""
        finished = [run for run in (*self.trials, *self.pilots, *self.all_runs) if run.status == "ok"]
        return max(finished, key=lambda run: run.curve[-1].train_seconds, default=None)

    def seeds_for(self, precision: float) -> int:
        """Return the number of seeds that would narrow the widest interval to `precision`. Every series gets them."""
        found = (speedup(self.costs(self.baseline), self.costs(name)) for name in self.others)
        return max((seeds_for_precision(each, precision) for each in found), default=0)


def read_comparisons(folders: Folders) -> list[Comparison]:
    """Read the runs that the folder's manifest lists. Older records in the folder are ignored."""
    if not folders.manifest.is_file():
        raise NothingFinished(
            f"{folders.results} has no manifest.json. Give a suite's folder, such as results/quick."
        )
    manifest, runs = folders.recorded()
    comparisons = [comparison for comparison in Comparison.all_of(runs, manifest.command) if comparison.runs]
    if not comparisons:
        but = ", apart from tuning trials and target-setting runs" if runs else ""
        raise NothingFinished(f"None of the runs in {folders.manifest} has finished yet{but}.")
    return comparisons


def spanning(comparisons: list[Comparison]) -> list[Comparison]:
    """Join the comparisons of models that share a given target. Each model and strategy becomes one series."""
    alike: dict[tuple[object, ...], list[Comparison]] = {}
    for each in (each for each in comparisons if each.trained and each.given_target):
        key: tuple[object, ...] = (each.dataset, each.protocol, each.engine, each.given_target, each.crossing)
        key += each.all_runs[0].evaluation_rules
        alike.setdefault(key, []).append(each)
    return [
        replace(
            first,
            model="all models",
            runs={
                f"{each.model} · {name}": runs for each in (first, *rest) for name, runs in each.runs.items()
            },
            chosen_baseline=f"{first.model} · {first.baseline}",
            models={each.model: each for each in (first, *rest)},
        )
        for first, *rest in alike.values()
        if rest
    ]


def _pooled(runs: list[Record]) -> list[Record]:
    """Name a matched control by its mean batch size, since the size differs from seed to seed."""
    if len({run.strategy for run in runs}) > 1:
        size = round(fmean(run.options.strategy[0].values["size"] for run in runs))
        for run in runs:
            run.pool_as(re.sub(r"size=\d+", f"size={size}", runs[0].strategy, count=1))
    return runs
