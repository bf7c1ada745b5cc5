"""The grids as tables: the speedup to target, the epoch speedup, the relative loss and test accuracy."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from harness.analysis.comparison import Comparison
from harness.analysis.grid import BASELINE, Quantity
from harness.analysis.summary import Result, tidy
from harness.report.cells import plural, plus_minus, with_interval
from harness.report.labels import USUAL, Labels
from harness.report.notes import Topic, machines, notes_on
from harness.report.tables import Section
from harness.table import Table

MOST_COLUMNS = 5
"""A grid with more methods than this, and than it has rows, is turned on its side."""
BRACKETS = "Brackets hold 95% intervals over paired seeds."


class Grid(NamedTuple):
    stem: str
    title: str
    axis: str
    form: Callable[[Result], str]
    """Writes a cell."""
    key: str
    """Says what a cell holds, where the title does not."""
    topics: tuple[Topic, ...] = ()
    mean: str = "geometric mean"


def _ratio(cell: Result) -> str:
    return with_interval(cell["value"])


GRIDS: dict[Quantity, Grid] = {
    "speedup": Grid("grid", "Speedup to the target accuracy", "speedup to target", _ratio, "", ("target",)),
    "epoch_speedup": Grid("grid_epoch", "Speedup per epoch", "epoch speedup", _ratio, ""),
    "relative_loss": Grid(
        "grid_loss",
        "Validation loss relative to the baseline's",
        "relative loss",
        lambda cell: with_interval(cell["value"], unit=""),
        "Each loss is at the run's best evaluation in the epochs that both trained. Lower is better.",
    ),
    "test": Grid(
        "grid_accuracy",
        "Test {metric}",
        "test {metric}",
        lambda cell: plus_minus(cell["value"].value, cell["std"]),
        "Means over seeds ± their standard deviations, with the weights that were best on validation.",
        ("accuracy",),
        mean="mean",
    ),
}


def row_names(cells: pd.DataFrame, kind: Grid, labels: Labels) -> dict[int, list[str]]:
    """The dataset and the model of each row, in order. The protocol and the engine are named where rows differ."""
    varied = [key for key in USUAL if cells[key].nunique() > 1]
    return {
        row["row"]: [labels(row["dataset"]), labels.model(row, varied)] if row["row"] else [kind.mean, ""]
        for row in cells.to_dict("records")
    }


def metric_of(cells: pd.DataFrame) -> str:
    return " or ".join(cells.metric.dropna().unique()).upper()


def grid_section(
    kind: Grid, cells: pd.DataFrame, comparisons: Sequence[Comparison], labels: Labels
) -> Section:
    methods, names = list(cells.method.cat.categories), row_names(cells, kind, labels)
    headings = ["dataset", "model"]
    if BASELINE in methods:
        headings.append("baseline is")
        for row, baseline in cells.groupby("row").baseline.first().fillna("").items():
            names[row].append(labels(baseline))
    found = {(cell["row"], cell["method"]): cell for cell in cells.to_dict("records")}

    def text(cell: Result | None) -> str:
        if cell is None:
            return "–"
        shown = kind.form(cell) + ("†" if cell["diverged"] or cell["failed"] else "")
        lacks_rows = not cell["row"] and cell["rows"] < len(comparisons)
        return f"{shown} [{cell['rows']} of {len(comparisons)}]" if lacks_rows else shown

    lines = [[found.get((row, method)) for method in methods] for row in names]
    left, top = list(names.values()), list(map(labels, methods))
    if len(methods) > max(MOST_COLUMNS, len(lines)):
        lines = [list(column) for column in zip(*lines, strict=True)]
        headings = ["method"]
        left, top = [[method] for method in top], [", ".join(filter(None, name)) for name in left]
    rows = [[*name, *map(text, line)] for name, line in zip(left, lines, strict=True)]
    best = np.argwhere([[bool(cell and cell["best"]) for cell in line] for line in lines]).tolist()
    changes = [row for row in range(1, len(rows)) if rows[row][0] != rows[row - 1][0] and len(headings) > 1]
    title = kind.title.format(metric=metric_of(cells))
    notes = [*_notes(kind, cells, comparisons, labels)]
    bold = {(row, len(headings) + column) for row, column in best}
    table = Table(title, [*headings, *top], rows, notes, len(headings), bold=bold, groups=changes)
    return Section(kind.stem, [table], tidy(cells.to_dict("records")), [_measured_on(cells, comparisons)])


def _notes(
    kind: Grid, cells: pd.DataFrame, comparisons: Sequence[Comparison], labels: Labels
) -> Iterator[str]:
    key = [kind.key] if kind.key else []
    if any(found.low < found.high for found in cells.value):
        key.append(BRACKETS)
    if cells.best.any():
        key.append("Bold: shown to be better than all others in its row.")
    if cells.diverged.any() or cells.failed.any():
        key.append("†: some runs diverged or failed.")
    if any(cells[cells.row == 0].rows < len(comparisons)):
        key.append("Square brackets count the rows of a mean that lacks some.")
    if key:
        yield " ".join(key)
    yield from notes_on(comparisons, labels, kind.topics)


def _measured_on(cells: pd.DataFrame, comparisons: Sequence[Comparison]) -> str:
    seeds = cells[cells.row > 0].runs
    count = plural(seeds.max(), "seed")
    if seeds.min() < seeds.max():
        count = f"{seeds.min()} to {count}"
    return f"Measured on {machines([run for each in comparisons for run in each.all_runs])}, with {count}."
