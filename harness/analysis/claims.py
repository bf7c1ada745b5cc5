"""Put the figures that papers publish beside ours, and say whether the two agree.

A claim is data in a plugin's report file. It names a suite, a row of that suite's results, a column, the published
figure and a tolerance. The suite holds the paper's settings, so a claim is only looked up, and no run is searched for.
"""

import math
from collections.abc import Sequence
from itertools import product
from statistics import fmean
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field, PositiveInt, model_validator

from harness.analysis.charts import Charts
from harness.analysis.comparison import Comparison
from harness.analysis.exports import numbers_of
from harness.analysis.score import Estimate
from harness.analysis.summary import ESTIMATES, mean_and_std, result
from harness.choices import EngineName
from harness.errors import unknown
from harness.options import Options
from harness.store.profile import Profile
from harness.store.record import Record

ClaimAnswer = Literal["agrees", "disagrees", "open"]
Names = Annotated[tuple[str, ...], Field(min_length=1)]

RESULT_COLUMNS = (*ESTIMATES, "mean_batch", "val_ap", "test_ap", "test", "strategy_share")
"""The columns of speedups.csv that a claim can name."""
METRIC = "metric."
"""The start of a column that names one of a strategy's own metrics, as in runs.csv."""
PROFILE_COLUMNS = ("top_three_share", "top_three_in_common", "saving")
TIMED = ("speedup", "epoch_speedup", "epoch_seconds", "seconds_to_target", "strategy_share", *PROFILE_COLUMNS)
"""The columns whose values depend on the hardware."""
HARMLESS_FLAGS = ("device", "threads", "seeds", "timeout", "controls", "profile", "profile_steps")
"""The flags that change neither a suite's data nor the settings of any of its runs."""
FEATURES, HARDWARE, FLAGS, FAILED_RUNS = "features", "hardware", "flags", "failed runs"
"""The ways of differing from a paper that the harness knows. A claim may name further ways in its own words."""
ROUNDING = 1e-9


# What a paper states


class StandIn(Options):
    """A cheaper suite that is read if the claim's own suite has not been run. Its keys replace the claim's."""

    suite: str
    datasets: Names | None = None
    models: Names | None = None
    engine: EngineName | None = None
    series: str | None = None
    differs: tuple[str, ...] = ()
    """How this suite differs from the paper, beyond what the claim itself says."""


class Claim(Options):
    """One published figure, and where ours is found."""

    id: str
    text: str
    published: float
    up_to: float | None = None
    """The upper end, if the published figure is a range."""
    bound: Literal["about", "at least", "at most"] = "about"
    tolerance: Annotated[float, Field(ge=0)]
    relative: bool = False
    """Whether the tolerance is a share of the published figure."""

    suite: str
    """A built-in suite's name, or the name of a suite's file, such as `mine.yaml`."""
    datasets: Names
    models: Names
    """Both are spelt as in the suite. Our figure is the arithmetic mean over all their pairs, as in the papers."""
    engine: EngineName = "tuned"
    series: str | None = None
    """A strategy as the suite spells it, or a control such as `matched to cascade`. A profile has no series."""
    against: str | None = None
    """The series that a ratio is taken against. By default that is the comparison's baseline."""

    column: str
    epoch: PositiveInt | None = None
    """For a strategy's metric that has a value for each epoch: the epoch to read, counted from 1."""
    minus: str | None = None
    """A series whose value in the same column is subtracted."""
    share_above: float | None = None
    """If set, our figure is the share of the rows whose value is above this number, and not their mean."""
    functions: dict[str, list[list[str]]] = Field(default_factory=dict)
    """For `top_three_in_common`: each model's published functions, each with the names that a profiler can give it."""

    differs: tuple[str, ...] = ()
    """How the suite differs from the paper. Anything but `features` keeps the claim open."""
    stand_in: StandIn | None = None

    @model_validator(mode="after")
    def _can_be_looked_up(self) -> Self:
        known = (*RESULT_COLUMNS, *PROFILE_COLUMNS)
        if self.column not in known and not self.column.startswith(METRIC):
            raise ValueError(
                f"{unknown('column', self.column, known)} A strategy's own metric is {METRIC}NAME"
            )
        if self.series is None and self.column not in PROFILE_COLUMNS:
            raise ValueError("give `series`, the strategy that the claim is about")
        return self

    @property
    def accepted(self) -> tuple[float, float]:
        """The lowest and the highest figure that agree with the claim."""
        slack = self.tolerance * abs(self.published) if self.relative else self.tolerance
        upper_end = self.published if self.up_to is None else self.up_to
        low = -math.inf if self.bound == "at most" else self.published - slack
        high = math.inf if self.bound == "at least" else upper_end + slack
        return low, high

    @property
    def is_timed(self) -> bool:
        return self.column in TIMED

    @property
    def can_be_answered(self) -> bool:
        """Whether the suite is close enough to the paper for the claim to agree or disagree."""
        return {*self.differs} <= {FEATURES}

    @property
    def versions(self) -> list["Claim"]:
        """The claim as it is looked up in its own suite, and then as it is looked up in its stand-in."""
        if self.stand_in is None:
            return [self]
        changes = self.stand_in.model_dump(exclude_none=True)
        changes["differs"] = (*self.stand_in.differs, *self.differs)
        return [self, self.model_copy(update=changes)]


class Paper(Options):
    name: str
    source: str
    """The citation, and the paper's conditions in a sentence."""
    hardware: str | None = None
    """A part of the name of the paper's GPU, such as `A100`, or else `CPU`. It matters only for claims about time."""
    definitions: Any = Field(default=None, exclude=True)
    """A place for the YAML anchors that the claims refer to."""
    charts: Charts | None = None
    claims: list[Claim]


# What we measured


class SuiteResults(NamedTuple):
    """The results in one folder, with the suite and the flags that they came from."""

    suite: str | None
    """None if flags alone described the runs, or if the manifest is too old to say."""
    flags: Sequence[str]
    comparisons: Sequence[Comparison]
    profiles: Sequence[Profile]

    @property
    def is_changed(self) -> bool:
        """Whether a flag may have changed the suite's data or settings."""
        return any(flag not in HARMLESS_FLAGS for flag in self.flags)


class RowValue(NamedTuple):
    """The value in a claim's column for one dataset and model."""

    value: float
    records: Sequence[Record | Profile]
    seeds: int | None = None
    has_failures: bool = False
    ceiling: float = math.nan
    """For an epoch's speedup: the most that it could be on any device."""


class Finding(NamedTuple):
    """A claim beside our figure. A claim that was not measured has no readings."""

    paper: Paper
    claim: Claim
    """As the paper's file states it."""
    looked_up: Claim
    """The claim itself, or its version for the stand-in suite."""
    readings: Sequence[RowValue] = ()
    has_flags: bool = False
    """Whether flags changed the suite that the readings come from."""

    @property
    def ours(self) -> float:
        values, threshold = [reading.value for reading in self.readings], self.claim.share_above
        if not values:
            return math.nan
        if threshold is not None:
            return len([value for value in values if value > threshold]) / len(values)
        return fmean(values)

    @property
    def ceiling(self) -> float:
        if not self.readings or self.claim.share_above is not None:
            return math.nan
        return fmean(reading.ceiling for reading in self.readings)

    @property
    def records(self) -> list[Record | Profile]:
        return [record for reading in self.readings for record in reading.records]

    @property
    def differences(self) -> list[str]:
        """The ways in which our measurement is not the paper's."""
        if not self.readings:
            return []
        found, hardware = [*self.looked_up.differs], self.paper.hardware
        if (
            hardware
            and self.claim.is_timed
            and any(hardware not in _device(record) for record in self.records)
        ):
            found.append(HARDWARE)
        if self.has_flags:
            found.append(FLAGS)
        if any(reading.has_failures for reading in self.readings):
            found.append(FAILED_RUNS)
        return found

    @property
    def answer(self) -> ClaimAnswer:
        """Judge the claim if at most the features or the hardware differ from the paper's.

        A time from another device settles a claim only if the counts of steps put the claim out of reach on any device.
        """
        low, high = self.claim.accepted
        if not self.readings or {*self.differences} - {FEATURES, HARDWARE}:
            return "open"
        if HARDWARE in self.differences:
            return "disagrees" if self.ceiling < low - ROUNDING else "open"
        return "agrees" if low - ROUNDING <= self.ours <= high + ROUNDING else "disagrees"


def _device(record: Record | Profile) -> str:
    return str(record.hardware.get("gpu")) if record.device == "cuda" else "CPU"


def findings(papers: Sequence[Paper], folders: Sequence[SuiteResults]) -> list[Finding]:
    """Return a finding for every claim of each paper that names the suite of one of the folders."""
    found = []
    for paper in papers:
        named = {version.suite for claim in paper.claims for version in claim.versions}
        if any(folder.suite in named for folder in folders):
            found += [_finding(paper, claim, folders) for claim in paper.claims]
    return found


def _finding(paper: Paper, claim: Claim, folders: Sequence[SuiteResults]) -> Finding:
    """Read the first folder that has all of the claim's rows. The order of the folders never depends on a result.

    The claim's own suite comes before its stand-in, and a suite that flags have changed comes last.
    """
    read = _read_profile if claim.column in PROFILE_COLUMNS else _read_result
    places = [
        (version, folder) for version in claim.versions for folder in folders if folder.suite == version.suite
    ]
    for version, folder in sorted(places, key=lambda place: place[1].is_changed):
        rows = [
            read(version, folder, dataset, model)
            for dataset, model in product(version.datasets, version.models)
        ]
        readings = [reading for reading in rows if reading and math.isfinite(reading.value)]
        if len(readings) == len(rows):
            return Finding(paper, claim, version, readings, folder.is_changed)
    return Finding(paper, claim, claim)


def _read_result(claim: Claim, folder: SuiteResults, dataset: str, model: str) -> RowValue | None:
    wanted = (dataset, model, claim.engine)
    comparison = next(
        (each for each in folder.comparisons if (each.dataset, each.model, each.engine) == wanted), None
    )
    if comparison is None:
        return None
    names = [name for name in (claim.series, claim.against, claim.minus) if name]
    if any(name not in comparison.methods for name in names):
        return None
    series = comparison.methods[names[0]]
    baseline = comparison.methods[claim.against] if claim.against else comparison.baseline
    value, used, ceiling = _value(claim, comparison, series, baseline), [series], math.nan
    if claim.column in ESTIMATES:
        used.append(baseline)
    if claim.minus:
        used.append(comparison.methods[claim.minus])
        value -= _value(claim, comparison, used[-1], baseline)
    elif claim.column == "epoch_speedup":
        ceiling = _most_epoch_speedup(comparison, series, baseline)
    runs = [run for name in dict.fromkeys(used) for run in comparison.runs[name]]
    seeds = min(len(comparison.finished(name)) for name in used)
    return RowValue(value, runs, seeds, any(run.status == "failed" for run in runs), ceiling)


def _value(claim: Claim, comparison: Comparison, series: str, baseline: str) -> float:
    if claim.column.startswith(METRIC):
        return mean_metric(comparison, series, claim.column.removeprefix(METRIC), claim.epoch)
    cell = result(comparison, series, baseline)[claim.column]
    return cell.point if isinstance(cell, Estimate) else cell


def mean_metric(comparison: Comparison, series: str, metric: str, epoch: int | None = None) -> float:
    """Return the mean over seeds of a strategy's own metric, for the whole run or for one epoch."""
    wanted = (metric, "epoch" if epoch else "run", epoch)
    numbers = (number for run in comparison.finished(series) for number in numbers_of(run))
    return mean_and_std(
        number.value for number in numbers if (number.metric, number.by, number.at) == wanted
    )[0]


def _most_epoch_speedup(comparison: Comparison, series: str, baseline: str) -> float:
    """Return the most that an epoch could gain on any device, if the two series differ only in their batch boundaries.

    A larger step takes no less time, and a smaller step takes no less time for each event. So the gain is at most
    the ratio of the batch sizes, and smaller batches gain nothing.
    """
    own, other = result(comparison, series, baseline), result(comparison, baseline, baseline)
    ratio = own["mean_batch"] / other["mean_batch"]
    return max(1.0, ratio) if own["only_cuts"] and math.isfinite(ratio) else math.nan


def _read_profile(claim: Claim, folder: SuiteResults, dataset: str, model: str) -> RowValue | None:
    """Read a profile of the kernel study. Its engine `reference` is the library's model, and `tuned` is our rewrite."""
    profile = next((each for each in folder.profiles if (each.dataset, each.model) == (dataset, model)), None)
    sides = {side.engine: side.breakdown for side in profile.sides} if profile else {}
    if profile is None or "reference" not in sides:
        return None
    library = sides["reference"]
    if claim.column == "top_three_share":
        return RowValue(library.bound(3, library.functions), [profile])
    if claim.column == "top_three_in_common":
        ours, published = {row.name for row in library.functions[:3]}, claim.functions.get(model)
        if not published:
            return None
        shared = [names for names in published if ours.intersection(names)]
        return RowValue(len(shared) / len(published), [profile])
    return RowValue(sides["tuned"].saving_over(library), [profile]) if "tuned" in sides else None
