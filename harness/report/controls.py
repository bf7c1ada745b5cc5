"""Strategies against their controls: a fixed batch of the same mean size, and the best fixed batch."""

from collections.abc import Callable

import pandas as pd

from harness.analysis.comparison import Comparison
from harness.analysis.contrast import Contrast
from harness.report.tables import ratio, with_interval
from harness.table import Table


def matched(comparison: Comparison) -> list[Contrast]:
    return [
        Contrast(comparison, adaptive, series)
        for series in _controls(comparison, "matched")
        if (adaptive := comparison.controlled(series))
    ]


def against_best(comparison: Comparison) -> list[Contrast]:
    named = [series for series in comparison.others if not comparison.first(series).control]
    return [Contrast(comparison, series, best) for best in _controls(comparison, "best") for series in named]


def _controls(comparison: Comparison, kind: str) -> list[str]:
    return [
        series for series in comparison.runs if (own := comparison.first(series).control) and own.kind == kind
    ]


def controls_data(
    comparisons: list[Comparison], pairs: Callable[[Comparison], list[Contrast]] = matched
) -> pd.DataFrame:
    return pd.DataFrame(
        {
            **comparison.cell(),
            "series": pair.series,
            "control": pair.rival,
            **pair.per_epoch.columns("epoch_speedup"),
            **pair.to_target.columns("speedup"),
            "reached": comparison.reached(pair.series),
            "runs": len(comparison.tried(pair.series)),
            "control_reached": comparison.reached(pair.rival),
            "control_runs": len(comparison.tried(pair.rival)),
            "finding": pair.finding,
            "diverged": comparison.diverged(pair.series),
            "control_diverged": comparison.diverged(pair.rival),
        }
        for comparison in comparisons
        for pair in pairs(comparison)
    )


def best_data(comparisons: list[Comparison]) -> pd.DataFrame:
    return controls_data(comparisons, against_best)


def controls_table(comparison: Comparison) -> Table:
    note = "The control has the strategy's mean batch size and learning rate, so only the cuts differ."
    return _table("the matched control", comparison, matched(comparison), note)


def best_table(comparison: Comparison) -> Table:
    note = (
        "The control has the batch size and learning rate that won the tuning, on seeds that no result uses."
    )
    return _table("the best fixed batch", comparison, against_best(comparison), note)


def _table(against: str, comparison: Comparison, pairs: list[Contrast], note: str) -> Table:
    rows = [
        [pair.series, pair.rival, ratio(pair.per_epoch.value), with_interval(pair.to_target), pair.finding]
        for pair in pairs
    ]
    headings = ["strategy", "control", "epoch speedup", "speedup", "finding"]
    return Table(
        f"Against {against}: {comparison.title}", headings, rows, [note], labels=2, key=comparison.key
    )
