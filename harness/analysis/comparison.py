"""Sort records into comparisons. A comparison is the runs of several strategies on one workload.

A workload is a dataset, a model, a baseline strategy and target accuracies. The benchmark's workloads are given, and
those of `run` get their target from the baseline's runs. A series is all the runs of one strategy or control, over
its seeds. A control is a run of fixed batches that the harness adds to explain a strategy's result.
"""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean
from typing import Self

from harness.analysis.crossing import Goal
from harness.analysis.outcomes import has_diverged, undisturbed
from harness.analysis.tuning import Tuning
from harness.errors import InputError
from harness.store.benchmark import BEST_FIXED, REFERENCE
from harness.store.design import Crossing, Design
from harness.store.folders import Folders
from harness.store.record import Entry, Record

CELL = ["dataset", "model", "protocol", "engine"]
"""The columns that name a comparison in a table."""


class NothingFinished(InputError):
    pass


@dataclass(eq=False)
class Comparison:
    """The runs of one workload. The suite's strategies come first, in their order, and then the controls."""

    dataset: str
    model: str
    protocol: str
    engine: str
    workload: str | None = None
    """The workload's name, if the workload is one of the benchmark's."""
    given_targets: tuple[float, ...] = ()
    runs: dict[str, list[Record]] = field(default_factory=dict)
    """The runs of each series, by the series' name."""
    references: dict[str, Record] = field(default_factory=dict)
    """In the benchmark: all runs of the reference, by ID. An entry that lacks a fast path has its own reference."""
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
        groups: dict[object, list[tuple[Entry, Record]]] = {}
        for entry, run in runs:
            cell = (entry.dataset or run.dataset, run.model, run.protocol, run.engine)
            groups.setdefault((entry.workload or cell, run.evaluation_rules), []).append((entry, run))
        return [cls._of(group, command) for group in groups.values()]

    @classmethod
    def _of(cls, group: Sequence[tuple[Entry, Record]], command: str | None) -> Self:
        references = [(entry, run) for entry, run in group if entry.entrant == REFERENCE]
        entry, run = (references or group)[0]
        return cls(
            entry.dataset or run.dataset,
            run.model,
            run.protocol,
            run.engine,
            workload=entry.workload,
            given_targets=next((entry.targets for entry, _ in group if entry.targets), ()),
            runs=_entrants(group) if entry.workload else _series([run for _, run in group if run.in_series]),
            references={run.id: run for _, run in references},
            trials=[run for _, run in group if run.role == "tuning"],
            pilots=[run for _, run in group if run.role == "pilot"],
            added={run.seed for entry, run in group if entry.added},
            design=entry.design,
            tuned_for_accuracy=entry.tuned_for_accuracy,
            command=command,
        )

    # What it is called

    def cell(self) -> dict[str, str]:
        """Return the columns that name the comparison in a table."""
        return {key: getattr(self, key) for key in CELL}

    @property
    def name(self) -> str:
        return self.workload or " ".join(self.cell().values())

    def spec(self, series: str) -> str:
        """Return the series' strategy. For a matched control, whose size varies by seed, the spec has the mean size."""
        return _pooled_spec(self.runs[series])

    def method(self, series: str) -> str:
        """Return a name for the series that is the same in all comparisons. For a control, that is its purpose."""
        run = self.first(series)
        if not run.control or self.models:
            return series
        return run.strategy if run.control.kind == "frontier" else str(run.control)

    @cached_property
    def methods(self) -> dict[str, str]:
        """Maps each name from `method` to its series, and `best fixed` to the size that won the tuning."""
        found: dict[str, str] = {}
        for series in self.runs:
            found.setdefault(self.method(series), series)
        best, sizes = self.tuning.best_fixed, {trial.fixed_size for trial in self.tuning.of_fixed}
        if best and best.strategy in self.runs and len(sizes) > 1:
            found.setdefault(BEST_FIXED, best.strategy)
        return found

    # Its series

    @property
    def all_runs(self) -> list[Record]:
        """The runs of all series, without tuning trials and target-setting runs."""
        return [run for runs in self.runs.values() for run in runs]

    @property
    def metric(self) -> str:
        return self.all_runs[0].metric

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
        """The number of each series' runs that diverged. Counting them takes a pass over the curves."""
        return {name: sum(map(has_diverged, runs)) for name, runs in self.runs.items()}

    def first(self, series: str) -> Record:
        """Return one run of the series, which has the options and the learning rate that all its runs share."""
        return self.runs[series][0]

    def partner(self, run: Record, baseline: str) -> Record | None:
        """Return the run of the series `baseline` that `run` is compared with, which has the same seed."""
        if baseline == REFERENCE:
            return self.references.get(run.options.same_time_as or run.id)
        return next((each for each in self.runs[baseline] if each.seed == run.seed), None)

    def controlled(self, series: str) -> str | None:
        """Return the series whose result this control explains, if this series is such a control."""
        control = self.first(series).control
        named = {runs[0].strategy: name for name, runs in self.runs.items() if not runs[0].control}
        return named.get(control.of) if control and control.of else None

    # Its targets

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
    def goals(self) -> list[Goal]:
        """The targets, lowest first. If none was given and no run can set one, there is one target of NaN."""
        given = [Goal(target, self.crossing) for target in self.given_targets]
        return given or [Goal.set_by(self.setters, self.crossing)]

    @property
    def goal(self) -> Goal:
        """The highest target."""
        return self.goals[-1]

    @property
    def target(self) -> float:
        return self.goal.target

    @property
    def has_target(self) -> bool:
        return not math.isnan(self.target)

    @property
    def stopped_at_target(self) -> bool:
        return any(run.stopped_at_target for run in self.all_runs)

    @property
    def floor(self) -> float:
        """The validation result of the heuristic baseline; NaN where no record holds it."""
        return next((run.floor for run in self.all_runs if run.floor), math.nan)

    # Its tuning

    @cached_property
    def tuning(self) -> Tuning:
        firsts = [runs[0] for runs in self.runs.values()]
        given = max(self.given_targets, default=None)
        return Tuning(self.trials, self.design.crossing, given, self.tuned_for_accuracy, firsts)

    def tuning_of(self, series: str) -> Tuning:
        """Return the tuning trials of the series' own model, for a comparison of several models."""
        return self.models.get(self.first(series).model, self).tuning

    def is_tuned(self, series: str) -> bool:
        """Whether the series' learning rate was chosen from several."""
        _, candidates = self.tuning_of(series).search_for(self.first(series))
        return len({each.lr for each in candidates}) > 1


def _series(runs: Iterable[Record]) -> dict[str, list[Record]]:
    """Group an ordinary comparison's runs into series, with the controls last."""
    groups: dict[tuple[str, str], list[Record]] = {}
    for run in sorted(runs, key=lambda run: run.control is not None):
        is_matched = run.control and run.control.of  # its size, and so its spec, differs from seed to seed
        groups.setdefault((str(run.control), "" if is_matched else run.strategy), []).append(run)
    named = {}
    for own in groups.values():
        control = own[0].control
        named[f"{_pooled_spec(own)} ({control})" if control else own[0].strategy] = own
    return named


def _entrants(group: Iterable[tuple[Entry, Record]]) -> dict[str, list[Record]]:
    """Group the benchmark's runs by entry. The reference comes first, with each seed's run that had all fast paths."""
    by_seed: dict[str, dict[int, Record]] = {REFERENCE: {}}
    for entry, run in group:
        own = by_seed.setdefault(str(entry.entrant), {})
        if run.seed not in own or not run.options.lacks_fast_path:
            own[run.seed] = run
    return {name: [*own.values()] for name, own in by_seed.items() if own}


def _pooled_spec(runs: Sequence[Record]) -> str:
    if len({run.strategy for run in runs}) == 1:
        return runs[0].strategy
    size = round(fmean(run.options.strategy[0].values["size"] for run in runs))
    return re.sub(r"size=\d+", f"size={size}", runs[0].strategy, count=1)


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
    for each in comparisons:
        if each.trained and each.given_targets and not each.workload:
            key = (each.dataset, each.protocol, each.engine, each.given_targets, each.crossing)
            alike.setdefault((*key, each.all_runs[0].evaluation_rules), []).append(each)
    joined = []
    for group in alike.values():
        first = group[0]
        if len(group) > 1:
            runs = {f"{each.model} · {name}": own for each in group for name, own in each.runs.items()}
            baseline = f"{first.model} · {first.baseline}"
            models = {each.model: each for each in group}
            joined.append(
                replace(first, model="all models", runs=runs, chosen_baseline=baseline, models=models)
            )
    return joined
