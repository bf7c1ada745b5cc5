"""The tables of a report. Each is a selection of columns from one of the DataFrames of `analysis`."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from harness.analysis import summary
from harness.analysis.comparison import Comparison
from harness.analysis.ranking import fastest_of, winner_of
from harness.analysis.staleness import staleness
from harness.analysis.summary import CELL, Row, results, tidy
from harness.report import notes
from harness.report.cells import amount, number, plus_minus, ratio, with_interval
from harness.report.labels import NAME_COLUMNS, USUAL, Labels
from harness.table import Table

Column = str | tuple[str, str] | Callable[[Row], str]
"""A column of names or text; a column of numbers with its format; or a function of the row."""


class Section(NamedTuple):
    """What is written under one file name."""

    stem: str
    tables: list[Table]
    data: pd.DataFrame
    remarks: Sequence[str] = ()


def cells_of(frame: pd.DataFrame, columns: Mapping[str, Column], labels: Labels) -> list[list[str]]:
    def cell(row: Row, column: Column) -> str:
        if isinstance(column, str):
            return labels(row[column]) if column in NAME_COLUMNS else str(row[column])
        return number(row[column[0]], column[1]) if isinstance(column, tuple) else column(row)

    return [[cell(row, column) for column in columns.values()] for row in frame.to_dict("records")]


def key_of(comparison: Comparison) -> str:
    """What tells a comparison's tables from the other tables of their file. Labels do not change it."""
    return " ".join(name for name in comparison.cell().values() if name not in USUAL.values())


class Kind(NamedTuple):
    """A table that every comparison may have."""

    title: str
    data: Callable[[Comparison], pd.DataFrame]
    columns: Mapping[str, Column]
    """By heading. A heading may name a value of the first row, in braces."""
    notes: Callable[[Comparison, Labels], Iterable[str]]
    labels: int = 2
    csv: Sequence[str] = ()
    """The columns of the CSV after those that name the comparison; by default all."""

    def table(self, comparison: Comparison, frame: pd.DataFrame, labels: Labels) -> Table:
        first = frame.iloc[0].to_dict() | {"metric": comparison.metric.upper()}
        aim = comparison.aim if comparison.has_target else "none"
        return Table(
            self.title.format(title=labels.title(comparison), dataset=labels(comparison.dataset), aim=aim),
            [heading.format(**first) for heading in self.columns],
            cells_of(frame, self.columns, labels),
            [*self.notes(comparison, labels)],
            self.labels,
            key_of(comparison),
        )

    def section(self, stem: str, comparisons: Sequence[Comparison], labels: Labels) -> Section:
        frames = {each: frame for each in comparisons if len(frame := self.data(each))}
        tables = [self.table(each, frame, labels) for each, frame in frames.items()]
        return Section(
            stem, tables, tidy(frame[[*CELL, *self.csv]] if self.csv else frame for frame in frames.values())
        )


def _always(*sentences: str) -> Callable[[Comparison, Labels], Iterable[str]]:
    return lambda *_: sentences


def _speedup(key: str) -> Column:
    return lambda row: with_interval(row[key])


def _against_control(control: str, data: Callable[[Comparison], pd.DataFrame], note: str) -> Kind:
    columns: dict[str, Column] = {"strategy": "series", "control": "control"}
    columns |= {
        "epoch speedup": lambda row: ratio(row["epoch_speedup"].value),
        "speedup": _speedup("speedup"),
    }
    return Kind(f"Against {control}: {{title}}", data, columns | {"finding": "finding"}, _always(note))


def _seconds(row: Row) -> str:
    return amount(row["seconds"], "{:.2f}" if row["seconds"].value < 1 else "{:.1f}")


def _at_equal_time(row: Row) -> str:
    found = row["accuracy_at_equal_time"]
    return plus_minus(found.value, found.high - found.value)


def _with_others(comparison: Comparison) -> pd.DataFrame:
    """The series other than the baseline that have counts of steps and events."""
    rows = results(comparison).assign(finding=lambda rows: rows.on_any_device)
    return rows[rows.series.isin([name for name in comparison.others if comparison.costs(name, "events")])]


def _with_speedups(comparison: Comparison) -> pd.DataFrame:
    rows = results(comparison)
    return rows.loc[
        [row.series != row.baseline and not math.isnan(row.speedup.point) for row in rows.itertuples()]
    ]


def _on_ranking(comparison: Comparison, labels: Labels) -> Iterable[str]:
    if winner := winner_of(comparison):
        yield f"{labels(winner)} is faster than all others."
    elif fastest := fastest_of(comparison):
        yield f"{labels(fastest)} is soonest at the learning rates that ran."
    else:
        yield "No strategy is shown to be faster than all others."
    yield from notes.limits(comparison, labels)


NO_BOUND = "no bound: more than batch boundaries may differ"
REACHED: Column = "{reached}/{runs}".format_map
PER_COMPARISON = {
    "speedups": Kind(
        "{title}; target: {aim}",
        results,
        {
            "strategy": "series",
            "verdict": "brief_finding",
            "s / epoch": ("epoch_seconds", "{:.2f}"),
            "epoch speedup": lambda row: ratio(row["epoch_speedup"].value),
            "s to target": _seconds,
            "speedup": _speedup("speedup"),
            "reached": REACHED,
            "{metric} at {equal_time_seconds:.1f} s": _at_equal_time,
            "test AP": ("test_ap", "{:.4f}"),
            "val. loss": ("relative_val_loss", "{:.0%}"),
            "mean batch": ("mean_batch", "{:.0f}"),
        },
        notes.on_speedups,
    ),
    "controls": _against_control(
        "the matched control",
        summary.against_matched,
        "The control has the strategy's mean batch size and learning rate, so only the batch boundaries differ.",
    ),
    "best_fixed": _against_control(
        "the best fixed batch",
        summary.against_best,
        "The control has the batch size and learning rate that won the tuning, on seeds that no result uses.",
    ),
    "devices": Kind(
        "On any device: {title}",
        _with_others,
        {
            "strategy": "series",
            "finding": lambda row: row["finding"] if isinstance(row["finding"], str) else NO_BOUND,
            "steps to target": lambda row: amount(row["steps"], "{:,.0f}"),
            "events to target": lambda row: amount(row["events"], "{:,.0f}"),
            "steps ratio": _speedup("steps_ratio"),
            "events ratio": _speedup("events_ratio"),
        },
        _always(
            "A ratio is the baseline's count over the strategy's. Steps set the time where launching a step costs more "
            "than its arithmetic, as on a large GPU; events set it on a CPU. A strategy's own overhead comes on top."
        ),
        csv=["series", "baseline", "steps_ratio", "events_ratio", "finding"],
    ),
    "factors": Kind(
        "Where the speedup comes from: {title}",
        _with_speedups,
        {
            "strategy": "series",
            "speedup": lambda row: f"{row['speedup'].value:.3f}",
            "= per epoch": ("epoch_speedup_to_target", "{:.3f}"),
            "× ratio of epochs": ("epochs_ratio", "{:.3f}"),
            "epochs needed": ("epochs_to_target", "{:.3g}"),
        },
        _always(
            "Both factors count only the epochs up to the target. A ratio below 1 means more epochs than the baseline."
        ),
        labels=1,
        csv=["series", "baseline", "speedup", "epoch_speedup_to_target", "epochs_ratio", "epochs_to_target"],
    ),
    "staleness": Kind(
        "Where accuracy is lost: {title}",
        staleness,
        {
            "strategy": "series",
            "with fresh memory": "fresh",
            "epochs": "epochs",
            "seeds": "seeds",
            "loss": lambda row: plus_minus(row["loss"], row["loss_margin"]),
            "= staleness": lambda row: plus_minus(row["staleness"], row["staleness_margin"]),
            "+ fewer steps": lambda row: plus_minus(row["fewer_steps"], row["fewer_steps_margin"]),
        },
        _always(
            "The loss is the best validation result in the same epochs, below the baseline's: the mean over paired "
            "seeds, ± its 95% interval if there are several. A negative loss is a gain.",
            "Staleness is what fresh memory wins back with the same steps. Fewer steps is the rest, which includes "
            "any other difference from the baseline, such as the learning rate.",
        ),
    ),
}
MODELS = Kind(
    "The fastest way to {aim} on {dataset}",
    summary.ranking,
    {
        "model and strategy": "series",
        "verdict": "brief_finding",
        "s to target": _seconds,
        "speedup": _speedup("speedup"),
        "reached": REACHED,
        "test {metric}": ("test", "{:.4f}"),
    },
    _on_ranking,
    csv=[
        "series",
        "baseline",
        "target",
        "verdict",
        "reached",
        "seconds",
        "speedup",
        "test",
        "diverged",
        "tuned",
    ],
)
