"""The grid of a paper: datasets and models down, methods across, and each method's mean over the rows."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import pandas as pd

from harness.analysis.comparison import Comparison
from harness.analysis.ranking import beats_all
from harness.analysis.runs import rows_of
from harness.analysis.score import Estimate, score
from harness.analysis.summary import mean_and_std, results
from harness.store.benchmark import BEST_FIXED

Quantity = Literal["speedup", "epoch_speedup", "relative_loss", "test"]
Cell = dict[str, Any]
BASELINE = "baseline"
"""The first column's method where the rows have different baselines."""
COUNTS = ("diverged", "runs", "failed")


def grid(comparisons: Sequence[Comparison], quantity: Quantity, methods: Sequence[str] = ()) -> pd.DataFrame:
    """Return a row for each cell, and then for each method's mean, whose `row` is 0. The cells' rows count from 1.

    `methods` selects and orders the columns after the baseline's. By default they are all but the frontier's sizes.
    """
    compared = [each for each in comparisons if each.trained and each.others]
    if not compared:
        return pd.DataFrame()
    baselines = {each.method(each.baseline) for each in compared}
    first = baselines.pop() if len(baselines) == 1 else BASELINE
    columns = {each: _columns(each, first, methods) for each in compared}
    cells = []
    for row, (comparison, own) in enumerate(columns.items(), 1):
        cells += [{"row": row} | cell for cell in _cells(comparison, own, quantity)]
    cells += _means(cells, columns, quantity)
    strategies = [method for each, own in columns.items() for method in own if method in each.runs]
    order = dict.fromkeys([first, *methods, *strategies, BEST_FIXED, *(cell["method"] for cell in cells)])
    table = pd.DataFrame(cells)
    table["method"] = pd.Categorical(table.method, [*order]).remove_unused_categories()
    return table.assign(bound=[each.bound for each in table.value])


def _columns(comparison: Comparison, first: str, methods: Sequence[str]) -> dict[str, str]:
    """Return the series that stands in each column of the comparison's row."""
    found = {first: comparison.baseline}
    for method, series in comparison.methods.items():
        control = comparison.first(series).control
        wanted = method in methods if methods else not (control and control.kind == "frontier")
        if wanted and (series in comparison.others or method == BEST_FIXED):
            found[method] = series
    return found


def _can_have_best(comparison: Comparison, columns: dict[str, str], quantity: Quantity) -> bool:
    """Return whether the order of the series would outlast another learning rate, and training past the target."""
    if quantity == "epoch_speedup":
        return True
    if quantity != "speedup" and comparison.stopped_at_target:
        return False
    return all(map(comparison.is_tuned, filter(comparison.finished, columns.values())))


def _cells(comparison: Comparison, columns: dict[str, str], quantity: Quantity) -> list[Cell]:
    by_series = {row["series"]: row for row in results(comparison)}
    rivals = list(filter(comparison.finished, columns.values()))
    decidable = _can_have_best(comparison, columns, quantity)
    cells = []
    for method, series in columns.items():
        row = by_series[series]
        cell: Cell = {
            **comparison.cell(),
            "baseline": comparison.baseline,
            "method": method,
            "series": series,
        }
        if quantity == "test":
            cell |= {"value": Estimate(row["test"]), "std": row["test_std"]}
        else:
            cell["value"] = row[quantity]
        paired = "test_ratio" if quantity == "test" else quantity
        cell["best"] = decidable and series in rivals and beats_all(comparison, series, rivals, paired)
        cells.append(cell | {count: row[count] for count in COUNTS} | {"rows": 1, "metric": row["metric"]})
    return cells


def _means(cells: list[Cell], columns: dict[Comparison, dict[str, str]], quantity: Quantity) -> list[Cell]:
    """Return each method's mean over the rows in which it has a value."""
    if quantity == "test" and len({cell["metric"] for cell in cells}) > 1:
        return []
    means: list[Cell] = []
    for method in dict.fromkeys(cell["method"] for cell in cells):
        own = [cell for cell in cells if cell["method"] == method]
        if len(own) < 2:
            continue
        if quantity == "test":
            known = [cell["value"].value for cell in own if not math.isnan(cell["value"].value)]
            value, rows = Estimate(mean_and_std(known)[0]), len(known)
        else:
            runs = [
                row
                for each, named in columns.items()
                if method in named
                for row in rows_of(each, named[method])
            ]
            value, rows = score(runs, quantity), sum(cell["value"].seeds > 0 for cell in own)
        mean = {"row": 0, "dataset": "mean", "method": method, "value": value, "best": False, "rows": rows}
        means.append(mean | {count: sum(cell[count] for cell in own) for count in COUNTS})
    if len(means) < 2:
        return []
    is_whole = all(mean["rows"] == len(columns) for mean in means) and len(cells) == len(means) * len(columns)
    decidable = all(_can_have_best(each, own, quantity) for each, own in columns.items())
    if is_whole and decidable and quantity in ("speedup", "epoch_speedup"):
        for mean in means:
            highs = [other["value"].high for other in means if other is not mean]
            mean["best"] = not mean["diverged"] and all(mean["value"].low > high for high in highs)
    return means
