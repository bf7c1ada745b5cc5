"""The grids as tables: the speedup to target, the epoch speedup, the relative loss and test accuracy."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from harness.analysis.comparison import Comparison
from harness.analysis.estimator import Estimate
from harness.analysis.grid import BASELINE, Quantity
from harness.analysis.summary import Row, tidy
from harness.report.cells import number, plus_minus, with_interval
from harness.report.labels import USUAL, Labels
from harness.report.notes import limits_by_row, machines
from harness.report.tables import Section
from harness.table import Table

MOST_COLUMNS = 5
"""A grid with more methods than this, and than it has rows, is turned on its side."""
BRACKETS = "Brackets hold 95% intervals over paired seeds."
BOUNDS = (
    "“Under” or “over” gives the only end of the interval that is known, where half the runs or more did not "
    "reach the target, or a run diverged before it."
)
BOUNDS_IN_MEAN = "A bound makes the mean a bound too, and opposite bounds leave the mean unknown."


class Grid(NamedTuple):
    stem: str
    title: str
    axis: str
    form: Callable[[Estimate], str]
    key: str
    mean: str = "geometric mean"


GRIDS: dict[Quantity, Grid] = {
    "speedup": Grid("grid", "Speedup to the target accuracy", "speedup to target", with_interval, BRACKETS),
    "epoch_speedup": Grid("grid_epoch", "Speedup per epoch", "epoch speedup", with_interval, BRACKETS),
    "relative_loss": Grid(
        "grid_loss",
        "Validation loss relative to the baseline's",
        "relative loss",
        lambda found: number(found.value, "{:.1%}"),
        "Each loss is the median over seeds, at a run's best evaluation. Lower is better.",
    ),
    "test_accuracy": Grid(
        "grid_accuracy",
        "Test {metric}",
        "test {metric}",
        lambda found: plus_minus(found.value, found.high - found.value),
        "Means over seeds, ± their 95% intervals, with the weights that were best on validation.",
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

    def text(cell: Row | None) -> str:
        if cell is None:
            return "–"
        shown = "failed" if cell["failed"] == cell["runs"] > cell["diverged"] else kind.form(cell["value"])
        partial = not cell["row"] and cell["rows"] < len(comparisons)
        return shown + "†" * bool(cell["diverged"]) + f" [{cell['rows']} of {len(comparisons)}]" * partial

    lines = [[found.get((row, method)) for method in methods] for row in names]
    left, top = list(names.values()), list(map(labels, methods))
    if len(methods) > max(MOST_COLUMNS, len(lines)):
        lines, headings = [*map(list, zip(*lines, strict=True))], ["method"]
        left, top = [[method] for method in top], [", ".join(filter(None, name)) for name in left]
    rows = [[*name, *map(text, line)] for name, line in zip(left, lines, strict=True)]
    best = np.argwhere([[bool(cell and cell["best"]) for cell in line] for line in lines]).tolist()
    changes = [row for row in range(1, len(rows)) if rows[row][0] != rows[row - 1][0] and len(headings) > 1]
    title, notes = kind.title.format(metric=metric_of(cells)), [*_notes(kind, cells, comparisons, labels)]
    bold = {(row, len(headings) + column) for row, column in best}
    table = Table(title, [*headings, *top], rows, notes, len(headings), bold=bold, groups=changes)
    return Section(kind.stem, [table], tidy([cells]))


def _notes(
    kind: Grid, cells: pd.DataFrame, comparisons: Sequence[Comparison], labels: Labels
) -> Iterator[str]:
    means = cells[cells.row == 0]
    key = {
        kind.key: True,
        BOUNDS: cells.bound.notna().any(),
        BOUNDS_IN_MEAN: len(means) and cells.bound.notna().any(),
        "Bold: shown to be better than all others in its row.": cells.best.any(),
        "†: some runs diverged.": cells.diverged.any(),
        "Square brackets count the rows of a mean that lacks some.": any(means.rows < len(comparisons)),
    }
    yield " ".join(filter(key.get, key))
    yield from limits_by_row(comparisons, labels)
    runs = [run for each in comparisons for run in each.all_runs]
    seeds = sorted(set(cells[cells.row > 0].runs))
    count = f"{seeds[0]} to {seeds[-1]} seeds" if len(seeds) > 1 else f"{seeds[0]} seed{'s' * (seeds[0] > 1)}"
    yield f"Measured on {machines(runs)}, with {count}."
