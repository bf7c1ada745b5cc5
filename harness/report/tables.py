"""The tables of each comparison. A table is a selection of columns from the results that `analysis` gives."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from harness.analysis.comparison import CELL, Comparison
from harness.analysis.ranking import fastest_first
from harness.analysis.staleness import staleness
from harness.analysis.summary import Result, against_controls, results, summarise, tidy
from harness.report import notes
from harness.report.cells import amount, difference, megabytes, number, plus_minus, with_interval
from harness.report.labels import NAME_COLUMNS, USUAL, Labels
from harness.table import Table

Column = str | Callable[[Result], str]
"""The name of a column that holds names or text, or a function that writes a row's cell."""
COLUMNS: dict[str, Column] = {
    "strategy": "series",
    "control": "baseline",
    "verdict": "verdict",
    "speedup": lambda row: with_interval(row["speedup"]),
    "s to target": lambda row: amount(row["seconds_to_target"], "{:.2f}"),
    "reached": lambda row: f"{row['reached']}/{row['runs']}" if row["runs"] else "–",
    "in steps": lambda row: with_interval(row["steps_ratio"]),
    "in events": lambda row: with_interval(row["events_ratio"]),
    "s / epoch": lambda row: amount(row["epoch_seconds"], "{:.2f}"),
    "epoch speedup": lambda row: with_interval(row["epoch_speedup"]),
    "relative loss": lambda row: with_interval(row["relative_loss"], ""),
    "test {metric}": lambda row: plus_minus(row["test"], row["test_std"]),
    "lr": "{lr:g}".format_map,
    "mean batch": lambda row: number(row["mean_batch"], "{:,.0f}"),
    "peak memory": lambda row: megabytes(row["peak_memory"]),
}
"""How each quantity of a result is written, by its heading."""
RATIOS = ("verdict", "speedup", "in steps", "in events", "epoch speedup", "relative loss")
IN_SECONDS = ("verdict", "speedup", "s to target", "s / epoch", "epoch speedup")
TO_TARGET = ("speedup", "s to target", "reached", "in steps", "in events")
ONLY_IN_FILES = ("in steps", "in events", "epoch speedup", "relative loss", "lr")
AGAINST_CONTROL = [
    "series",
    "control",
    "verdict",
    "speedup",
    "bound",
    "epoch_speedup",
    "relative_loss",
]


class Section(NamedTuple):
    """What is written under one file name."""

    stem: str
    tables: list[Table]
    data: pd.DataFrame
    remarks: Sequence[str] = ()


def cells_of(rows: Iterable[Result], columns: Mapping[str, Column], labels: Labels) -> list[list[str]]:
    def cell(row: Result, column: Column) -> str:
        if isinstance(column, str):
            return labels(row[column]) if column in NAME_COLUMNS else str(row[column])
        return column(row)

    return [[cell(row, column) for column in columns.values()] for row in rows]


def key_of(comparison: Comparison) -> str:
    """Return what tells a comparison's tables from the other tables of their file. Labels do not change it."""
    return comparison.workload or " ".join(
        name for name in comparison.cell().values() if name not in USUAL.values()
    )


def _table(
    title: str,
    comparison: Comparison,
    rows: Sequence[Result],
    columns: Mapping[str, Column],
    remarks: Iterable[str],
    labels: Labels,
) -> Table:
    headings = [heading.format(metric=comparison.metric.upper()) for heading in columns]
    names = sum(isinstance(column, str) for column in columns.values())
    return Table(title, headings, cells_of(rows, columns, labels), [*remarks], names, key_of(comparison))


def _chosen(*headings: str) -> dict[str, Column]:
    return {heading: COLUMNS[heading] for heading in headings}


def speedups_table(comparison: Comparison, labels: Labels, brief: bool = False) -> Table:
    """Return the comparison's main table. A terminal gets the `brief` table, which has fewer columns."""
    rows = results(comparison)
    left_out = {"control"}
    if not comparison.others:
        left_out |= {*RATIOS}
    if notes.lacks_seconds(comparison):
        left_out |= {*IN_SECONDS}
    if brief:
        left_out |= {*ONLY_IN_FILES}
        if comparison.others and any(row["disturbed"] for row in rows):
            left_out -= {"in steps", "in events"}
        if len({row["lr"] for row in rows if row["runs"]}) > 1:
            left_out -= {"lr"}
    if not comparison.has_target:
        left_out |= {*TO_TARGET}
    columns = _chosen(*(heading for heading in COLUMNS if heading not in left_out))
    title = f"{labels.title(comparison)}; target: {notes.aim(comparison)}"
    return _table(title, comparison, rows, columns, notes.notes_on([comparison], labels), labels)


def speedups(comparisons: Sequence[Comparison], labels: Labels, remarks: Sequence[str]) -> Section:
    """The CSV also has the models that do not train."""
    tables = [speedups_table(each, labels) for each in comparisons if each.trained]
    return Section("speedups", tables, summarise(comparisons), remarks)


def controls(comparisons: Sequence[Comparison], labels: Labels) -> Section:
    columns = _chosen("strategy", "control", "verdict", "speedup", "epoch speedup", "relative loss")
    tables, data = [], []
    for comparison in comparisons:
        if rows := against_controls(comparison):
            title = f"Against the controls: {labels.title(comparison)}"
            tables.append(_table(title, comparison, rows, columns, _on_controls(comparison, rows), labels))
            data += [row | {"control": row["baseline"]} for row in rows]
    return Section(
        "controls", tables, tidy({key: row[key] for key in CELL + AGAINST_CONTROL} for row in data)
    )


def _on_controls(comparison: Comparison, rows: Sequence[Result]) -> Iterator[str]:
    controls = [comparison.first(row["baseline"]).control for row in rows]
    is_matched = [control is not None and control.kind == "matched" for control in controls]
    if any(is_matched):
        yield notes.MATCHED
    if not all(is_matched):
        yield notes.BEST_FIXED_BATCH
    if any(row["bound"] in ("under", "over") for row in rows):
        yield notes.LIMITS
    if any(row["capped"] for row in rows):
        yield notes.CAPPED


def lost_accuracy(comparisons: Sequence[Comparison], labels: Labels) -> Section:
    columns: dict[str, Column] = {
        "strategy": "series",
        "with fresh memory": "fresh",
        "epochs": "{epochs}".format_map,
        "seeds": "{seeds}".format_map,
        "loss": lambda row: difference(row["loss"]),
        "= staleness": lambda row: difference(row["staleness"]),
        "+ fewer steps": lambda row: difference(row["fewer_steps"]),
    }
    remarks = [
        "The loss is how far the best validation result lies below the baseline's in the same epochs, as a mean over "
        "paired seeds. A negative loss is a gain.",
        "Staleness is what fresh memory wins back with the same steps. Fewer steps is the rest, which includes "
        "any other difference from the baseline, such as the learning rate.",
    ]
    tables, data = [], []
    for comparison in comparisons:
        if rows := staleness(comparison):
            title = f"Where accuracy is lost: {labels.title(comparison)}"
            tables.append(_table(title, comparison, rows, columns, remarks, labels))
            data += rows
    return Section("staleness", tables, tidy(data))


def models(comparisons: Sequence[Comparison], labels: Labels) -> Section:
    """Rank the models and strategies of comparisons that span several models."""
    columns = {"model and strategy": COLUMNS["strategy"]}
    columns |= _chosen("verdict", "speedup", "s to target", "reached", "test {metric}", "peak memory")
    kept = ["series", "baseline", "target", "verdict", "reached", "seconds_to_target", "speedup", "test"]
    tables, data = [], []
    for comparison in comparisons:
        rows = fastest_first(comparison)
        title = f"The fastest way to {notes.aim(comparison)} on {labels(comparison.dataset)}"
        tables.append(_table(title, comparison, rows, columns, notes.notes_on([comparison], labels), labels))
        for row in rows:
            model = comparison.first(row["series"]).model
            data.append({key: row[key] for key in [*CELL, *kept, "diverged", "tuned"]} | {"model": model})
    return Section("models", tables, tidy(data))
