"""A sweep's records, arranged as comparisons against a baseline."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, cached_property
from statistics import fmean

from harness.analysis.crossing import Goal, Unit
from harness.analysis.estimator import Costs, mean_and_margin
from harness.analysis.tuning import Judge
from harness.errors import InputError
from harness.experiments.planning.design import Design
from harness.store.folders import Folders
from harness.store.record import Crossing, Manifest, Record, read

OTHER_MARGINS = (0.002, 0.02)


class NothingFinished(InputError):
    pass


@dataclass
class Group:
    """The runs of one dataset, model, protocol and engine, by series: the suite's in order, then the controls."""

    dataset: str
    model: str
    protocol: str
    engine: str
    given_target: float | None = None
    runs: dict[str, list[Record]] = field(default_factory=dict)
    """By the name that is shown: `Record.series`, or the label that a user gave it."""
    trials: list[Record] = field(default_factory=list)
    pilots: list[Record] = field(default_factory=list)
    """Like the tuning trials, they are never pooled with results."""
    listed: list[Record] = field(default_factory=list)
    """The runs of the strategies that the sweep named, whatever is shown."""
    added: set[int] = field(default_factory=set)
    """The seeds that were added once the target was fixed."""
    design: Design | None = None
    """None where the sweep does not say. It then tuned for the best result."""
    sweep: Manifest | None = None
    chosen_baseline: str | None = None
    chosen_crossing: Crossing | None = None

    @property
    def title(self) -> str:
        return f"{self.model} on {self.dataset} ({self.protocol} protocol, {self.engine} engine)"

    @property
    def key(self) -> str:
        """For the names of its tables."""
        unusual = [name for name in (self.protocol, self.engine) if name not in ("default", "tuned")]
        return " ".join([self.dataset, self.model, *unusual])

    @property
    def metric(self) -> str:
        return next(iter(self.runs.values()))[0].metric

    @property
    def trained(self) -> bool:
        """False where there is no time to compare, as with EdgeBank."""
        return any(
            run.status == "failed" or (run.curve and run.curve[-1].steps)
            for runs in self.runs.values()
            for run in runs
        )

    @property
    def baseline(self) -> str:
        """The one that a user chose, or else the first series that applies."""
        return self.chosen_baseline or next(
            (name for name, runs in self.runs.items() if runs[0].status != "skipped"), next(iter(self.runs))
        )

    @property
    def rivals(self) -> list[str]:
        return [name for name in self.runs if name != self.baseline and self.tried(name)]

    def finished(self, series: str) -> list[Record]:
        return [run for run in self.runs[series] if run.status == "ok"]

    def tried(self, series: str) -> list[Record]:
        """Finished or failed."""
        return [run for run in self.runs[series] if run.status != "skipped"]

    def first(self, series: str) -> Record:
        """For what a series' runs share: the spec, the options and the learning rate."""
        return self.runs[series][0]

    def brief(self, series: str) -> str:
        """A control's purpose without its spec, for text that stands beside the full name."""
        run = self.first(series)
        if not run.control or series != run.series:
            return series
        return run.spec if run.control.kind == "frontier" else str(run.control)

    def controlled(self, series: str) -> str | None:
        """The series for which this one is a control."""
        control = self.first(series).control
        return control.of if control and control.of in self.runs else None

    @property
    def crossing(self) -> Crossing:
        return self.chosen_crossing or (self.design or Design()).crossing

    @property
    def setters(self) -> list[Record]:
        """The runs that set the target: the pilots, or else the baseline's first seeds."""
        pilots = [run for run in self.pilots if run.status == "ok"]
        return pilots or [run for run in self.finished(self.baseline) if run.seed not in self.added]

    def goal_at(self, margin: float) -> Goal:
        return Goal.set_by(self.setters, self.crossing, margin)

    @cached_property
    def goal(self) -> Goal:
        return Goal.given_or_set_by(self.given_target, self.setters, self.crossing)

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
        """NaN where no record holds it."""
        return next((run.floor for runs in self.runs.values() for run in runs if run.floor), math.nan)

    @cached_property
    def judge(self) -> Judge:
        return Judge.of(self.trials, self.design.crossing if self.design else "first", self.given_target)

    def cell(self) -> dict[str, str]:
        """The columns that name the comparison in a tidy table."""
        return {
            "dataset": self.dataset,
            "model": self.model,
            "protocol": self.protocol,
            "engine": self.engine,
        }

    def costs(self, series: str, unit: Unit = "train_seconds") -> Costs:
        return self._costs(series, unit)

    @cached_property
    def _costs(self) -> Callable[[str, Unit], Costs]:
        """Nearly every cell of every table asks for them."""
        return cache(lambda series, unit: self.goal.costs(self.runs[series], unit))

    def reached(self, series: str) -> int:
        return sum(not cost.missed for cost in self.costs(series).values())

    def epoch_seconds(self, series: str) -> dict[int, float]:
        """By seed, over the whole run."""
        ends = {run.seed: run.curve[-1] for run in self.finished(series)}
        return {seed: end.train_seconds / end.epoch for seed, end in ends.items() if end.epoch}

    @cached_property
    def equal_time(self) -> float:
        """At which accuracies are compared: the baseline's time to the target, once every run has had a mark."""
        firsts = (run.curve[0].train_seconds for name in self.runs for run in self.finished(name))
        usual = self.goal.usual_seconds(self.setters)
        return max([0 if math.isnan(usual) else usual, *firsts])

    def at_equal_time(self, series: str) -> tuple[float, float]:
        """The mean level that it had held by then, and half the width of its interval."""
        return mean_and_margin([self.goal.attained_by(run, self.equal_time) for run in self.finished(series)])


def read_groups(folders: Folders) -> list[Group]:
    """Only the manifest's runs are read, so records of other code, data or machines are never pooled."""
    if not folders.manifest.is_file():
        raise NothingFinished(
            f"{folders.results} has no manifest.json. Give a suite's folder, such as results/quick."
        )
    manifest = read(Manifest, folders.manifest)
    groups: dict[tuple[str, ...], Group] = {}
    for entry in manifest.runs:
        if not folders.record(entry.id).exists():
            continue
        run = read(Record, folders.record(entry.id))
        key = (run.dataset, run.model, run.protocol, run.engine)
        group = groups.setdefault(key, Group(*key, sweep=manifest))
        if group.design is None and entry.design is not None:
            group.design = Design.checked(entry.design, str(folders.manifest))
        if not run.in_series:
            (group.trials if run.role == "tuning" else group.pilots).append(run)
            continue
        group.given_target = group.given_target or entry.target
        group.runs.setdefault(run.purpose, []).append(run)
        group.listed += [] if run.control else [run]
        if entry.added:
            group.added.add(run.seed)
    for group in groups.values():
        in_order = sorted(map(_pooled, group.runs.values()), key=lambda runs: runs[0].control is not None)
        group.runs = {runs[0].series: runs for runs in in_order}
    if not any(group.runs for group in groups.values()):
        but = ", apart from tuning trials and pilots" if groups else ""
        raise NothingFinished(f"None of the runs in {folders.manifest} has finished yet{but}.")
    return [group for group in groups.values() if group.runs]


def _pooled(runs: list[Record]) -> list[Record]:
    if len({run.strategy for run in runs}) > 1:
        size = round(fmean(run.options["strategy"][0]["size"] for run in runs))
        for run in runs:
            run.pool_as(re.sub(r"size=\d+", f"size={size}", runs[0].strategy, count=1))
    return runs


def awaited(folders: Folders) -> int:
    """How many of the manifest's runs have no record yet."""
    entries = read(Manifest, folders.manifest).runs if folders.manifest.exists() else []
    return sum(not folders.record(entry.id).exists() for entry in entries)
