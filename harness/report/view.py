"""What a user asks a report to show, from flags or from a file."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, field_validator

from harness.analysis.comparison import Comparison
from harness.documents import read_yaml
from harness.errors import InputError, unknown
from harness.options import Options
from harness.report.labels import file_name, names_of
from harness.store.benchmark import REFERENCE, short_name
from harness.store.design import Crossing
from harness.store.folders import Folders


class View(Options):
    """All names are those of the records, and not their labels. A list selects, and also sets the order."""

    suites: tuple[str, ...] = ()
    datasets: tuple[str, ...] = ()
    models: tuple[str, ...] = ()
    series: tuple[str, ...] = ()
    """The baseline is always kept, since it sets the target."""
    baseline: str | None = None
    crossing: Crossing | None = None
    labels: tuple[str, ...] = ()
    """Each is NAME=LABEL. A file gives them as a mapping."""
    math: bool = False
    """Whether what a label has between dollar signs is mathematics."""
    width: Annotated[float, Field(ge=3, le=20)] = 7.0
    """Of the figures, in inches."""
    style: tuple[str, ...] = ()
    out: Path | None = None

    @field_validator("suites", "datasets", "models", "series", "labels", "style", mode="before")
    @classmethod
    def _listed(cls, value: Any) -> Any:
        if isinstance(value, dict):
            return [f"{name}={label}" for name, label in value.items()]
        return [value] if isinstance(value, str) else value

    @classmethod
    def read(cls, file: Path | None, flags: Mapping[str, Any], joins: bool) -> Self:
        """The file's choices, overridden by flags. With a file, or if it `joins` folders, the report goes apart."""
        stored = read_yaml(file, as_text=True) if file else {}
        if not isinstance(stored, dict):
            raise InputError(f"{file} must hold keys such as `series` and `labels`.")
        stored = {key: value for key, value in stored.items() if value not in ("", "~", "null")}
        labels = [*cls.checked(stored, str(file)).labels, *flags.get("labels", ())]
        apart = {"out": Path("results", file.stem if file else "joined")} if file or joins else {}
        given = {key: flags[key] for key in flags.keys() & cls.model_fields}
        return cls.checked(apart | stored | given | {"labels": labels}, "report")

    def among(self, suites: list[Folders]) -> list[Folders]:
        """The chosen suites."""
        names = {suite.results.name for suite in suites}
        if missing := [name for name in self.suites if name not in names]:
            raise unknown("suite", missing[0], names)
        return [suite for name in self.suites for suite in suites if suite.results.name == name] or suites

    def require_known(self, comparisons: Sequence[Comparison], entries: Sequence[str]) -> None:
        """Refuse a name that none of the comparisons has, and that no entry of a leaderboard has."""
        if not comparisons and (self.datasets or self.models or self.baseline or self.crossing):
            raise InputError(
                "--dataset, --model, --baseline and --crossing apply to runs, and there are none here."
            )
        if self.crossing and any(each.workload and each.crossing != self.crossing for each in comparisons):
            raise InputError(
                "--crossing does not apply to the benchmark, whose runs stopped and were evaluated by its own rule."
            )
        datasets = {name for each in comparisons for name in (each.dataset, file_name(each.dataset))}
        series = {name for each in comparisons for own in each.runs for name in names_of(each, own)}
        for kind, names, known in (
            ("series", [] if self.baseline is None else [self.baseline], series),
            ("dataset", self.datasets, datasets),
            ("model", self.models, {each.model for each in comparisons}),
            ("series", self.series, {*series, *entries, *map(short_name, entries)}),
        ):
            if missing := [name for name in names if name not in known]:
                raise unknown(kind, missing[0], known)
        if comparisons and not self.rows(comparisons):
            raise InputError("None of the chosen models ran on any of the chosen datasets.")

    def shows(self, entry: str) -> bool:
        """Whether a leaderboard shows this entry. The reference always stays."""
        return (
            not self.series or entry == REFERENCE or entry in self.series or short_name(entry) in self.series
        )

    def method(self, comparisons: Sequence[Comparison], name: str) -> str:
        """Return the grid's column that a chosen name stands for."""
        for comparison in comparisons:
            for series in comparison.runs:
                if name == series or (comparison.workload and name == short_name(series)):
                    return comparison.method(series)
        return name

    def rows(self, comparisons: Sequence[Comparison]) -> list[Comparison]:
        """The comparisons of the chosen datasets and models, by dataset and then by model."""
        datasets = self.datasets or [each.dataset for each in comparisons]
        models = self.models or [each.model for each in comparisons]
        places = {
            each: (_place([each.dataset, file_name(each.dataset)], datasets), _place([each.model], models))
            for each in comparisons
        }
        return sorted((each for each in comparisons if -1 not in places[each]), key=places.__getitem__)

    def columns(self, comparison: Comparison) -> Comparison:
        """The comparison of the chosen series. If the chosen baseline did not run in it, it keeps its own."""
        tried = filter(comparison.tried, comparison.runs)
        baseline = next(
            (name for name in tried if self.baseline in names_of(comparison, name)), comparison.baseline
        )
        places = {name: _place(names_of(comparison, name), self.series or [name]) for name in comparison.runs}
        shown = sorted((name for name in places if places[name] >= 0), key=places.__getitem__)
        runs = {name: comparison.runs[name] for name in (baseline, *shown)}
        return replace(comparison, runs=runs, chosen_baseline=baseline, chosen_crossing=self.crossing)


def _place(names: Collection[str], order: Sequence[str]) -> int:
    """Where the first of the names stands in `order`; -1 if none does."""
    return next((place for place, name in enumerate(order) if name in names), -1)
