"""The grid of a paper: datasets and models down, methods across, and each method's mean over the rows."""

import math
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any, Literal, NamedTuple

import pandas as pd

from harness.analysis.answers import answer
from harness.analysis.comparison import Comparison
from harness.analysis.contrast import Contrast
from harness.analysis.crossing import best_point
from harness.analysis.estimator import Estimate, exact, geometric_mean, mean_and_margin, speedup
from harness.store.benchmark import BEST_FIXED
from harness.store.record import Record

Quantity = Literal["speedup", "epoch_speedup", "relative_loss", "test_accuracy"]
BASELINE = "baseline"
"""The first column's method where the rows have different baselines."""


class Measure(NamedTuple):
    value: Callable[[Contrast], Estimate]
    advantage: Callable[[Contrast], Estimate]
    """A ratio that is above 1 where the series is better than its rival."""
    needs_tuning: bool = True
    """Whether another learning rate could change the order."""
    needs_whole_runs: bool = False


def _by_seed(cost: Callable[[Record], float]) -> Callable[[Contrast], Estimate]:
    """The advantage in a cost that every finished run has."""
    return lambda pair: speedup(
        *(
            exact({run.seed: cost(run) for run in pair.comparison.finished(name)})
            for name in (pair.rival, pair.series)
        )
    )


def _test_accuracy(pair: Contrast) -> Estimate:
    tests = [run.test[run.metric] or 0 for run in pair.comparison.finished(pair.series)]
    mean, margin = mean_and_margin(tests)
    return Estimate(mean, mean - margin, mean + margin, len(tests))


MEASURES: dict[Quantity, Measure] = {
    "speedup": Measure(lambda pair: pair.to_target, lambda pair: pair.to_target),
    "epoch_speedup": Measure(lambda pair: pair.per_epoch, lambda pair: pair.per_epoch, needs_tuning=False),
    "relative_loss": Measure(
        lambda pair: Estimate(pair.relative_loss),
        _by_seed(lambda run: best_point(run).val.get("loss") or math.nan),
        needs_whole_runs=True,
    ),
    "test_accuracy": Measure(
        _test_accuracy, _by_seed(lambda run: 1 / (run.test[run.metric] or math.nan)), needs_whole_runs=True
    ),
}


def grid(comparisons: Sequence[Comparison], quantity: Quantity, methods: Sequence[str] = ()) -> pd.DataFrame:
    """A row for each cell, and then for each method's mean, whose `row` is 0. The cells' rows count from 1.

    `methods` selects and orders the columns after the baseline's. By default they are all but the frontier's sizes.
    """
    compared = [each for each in comparisons if each.trained and each.others]
    baselines = {each.method(each.baseline) for each in compared}
    first = baselines.pop() if len(baselines) == 1 else BASELINE
    columns = [_columns(each, first, methods) for each in compared]
    named = [
        method for own, each in zip(columns, compared, strict=True) for method in own if method in each.runs
    ]
    order = [
        *dict.fromkeys([first, *methods, *named, BEST_FIXED, *(method for own in columns for method in own)])
    ]
    cells = [
        {"row": row} | cell
        for row, (comparison, own) in enumerate(zip(compared, columns, strict=True), 1)
        for cell in _cells(comparison, own, MEASURES[quantity])
    ]
    if not cells:
        return pd.DataFrame()
    table = pd.DataFrame([*cells, *_means(pd.DataFrame(cells), quantity)]).drop(columns="decidable")
    table["method"] = pd.Categorical(table.method, order).remove_unused_categories()
    return table.assign(bound=[each.bound for each in table.value], limit=[*map(_limit, table.value)])


def _limit(found: Estimate) -> float:
    return found.limit if found.bound else math.nan


def _columns(comparison: Comparison, first: str, methods: Sequence[str]) -> dict[str, str]:
    """The series in each column of the comparison's row."""
    found = {first: comparison.baseline}
    for method, series in comparison.methods.items():
        control = comparison.first(series).control
        wanted = method in methods if methods else not (control and control.kind == "frontier")
        if wanted and (series in comparison.others or method == BEST_FIXED):
            found[method] = series
    return found


def _cells(comparison: Comparison, columns: dict[str, str], measure: Measure) -> list[dict[str, Any]]:
    """A series is the best if it never diverged, and is shown to be better than every other series of the row."""
    shown = set(filter(comparison.finished, columns.values()))
    decidable = not (measure.needs_whole_runs and comparison.stopped_at_target) and (
        not measure.needs_tuning or all(map(comparison.is_tuned, shown))
    )

    def is_best(series: str) -> bool:
        leads = (measure.advantage(Contrast(comparison, series, other)) for other in shown - {series})
        sound = decidable and {series} < shown and not comparison.diverged(series)
        return sound and all(answer(lead) == "faster" for lead in leads)

    return [
        comparison.cell()
        | {"baseline": comparison.baseline, "method": method, "series": series}
        | {"value": measure.value(Contrast(comparison, series, comparison.baseline)), "best": is_best(series)}
        | {"diverged": comparison.diverged(series), "runs": len(comparison.tried(series))}
        | {"failed": len(comparison.tried(series)) - len(comparison.finished(series))}
        | {"rows": 1, "metric": comparison.metric, "decidable": decidable}
        for method, series in columns.items()
    ]


def _means(cells: pd.DataFrame, quantity: Quantity) -> list[dict[str, Any]]:
    """Each over the rows that the method has. A mean speedup is the best if its interval lies above all others."""
    if quantity == "test_accuracy" and cells.metric.nunique() > 1:
        return []
    means = [
        {"row": 0, "dataset": "mean", "method": method, "best": False}
        | {"value": _mean(own.value.tolist(), quantity)}
        | own[["diverged", "runs", "failed", "rows"]].sum().to_dict()
        for method, own in cells.groupby("method", sort=False)
        if len(own) > 1
    ]
    if len(means) < 2:
        return []
    if cells.decidable.all() and len(cells) == cells.method.nunique() * cells.row.nunique():
        for mean in means:
            others = (other["value"].high for other in means if other is not mean)
            mean["best"] = not mean["diverged"] and all(mean["value"].low > high for high in others)
    return means


def _mean(values: list[Estimate], quantity: Quantity) -> Estimate:
    return (
        Estimate(fmean(each.value for each in values))
        if quantity == "test_accuracy"
        else geometric_mean(values)
    )
