"""A comparison's series as tidy data: their names, and their seeds drawn together."""

import math
from collections.abc import Callable
from typing import Any

import pandas as pd

from harness.analysis.comparison import Comparison
from harness.analysis.curves import Curve, band
from harness.analysis.outcomes import has_diverged, was_disturbed
from harness.report.figures.looks import Look, on_frontier
from harness.store.record import Record


def title_of(comparison: Comparison, comparisons: list[Comparison], model: str | None = None) -> str:
    """The protocol and engine are named where they are unusual, or tell comparisons apart."""
    details = [
        f"{getattr(comparison, key)} {key}"
        for key, usual in (("protocol", "default"), ("engine", "tuned"))
        if any(getattr(other, key) != usual for other in comparisons)
    ]
    return ", ".join([f"{model or comparison.model} on {comparison.dataset}", *details])


def is_number(value: Any) -> bool:
    """A plugin's metrics may hold anything."""
    return isinstance(value, int | float) and math.isfinite(value)


def bands(
    comparison: Comparison, curve_of: Callable[[Record], Curve], x: str, y: str, hold: bool = False
) -> pd.DataFrame:
    """Of every series with a finished run that has such a curve. The frontier's sizes have a figure of their own."""
    found = []
    for name in (
        name
        for name in comparison.runs
        if name == comparison.baseline or not on_frontier(comparison.first(name))
    ):
        runs = comparison.timed(name) if x == "seconds" else comparison.finished(name)
        if len(rows := band(map(curve_of, runs), x, y, hold)):
            found.append(pd.DataFrame({**comparison.cell(), "series": name, **rows}))
    return pd.concat(found, ignore_index=True) if found else pd.DataFrame()


def legend_of(data: pd.DataFrame, looks: dict[str, Look]) -> list[Look]:
    return [looks[name] for name in data.series.unique()]


def failures(comparison: Comparison, looks: dict[str, Look], where: str = "") -> list[str]:
    """Notes that count the failed, diverged and disturbed runs of the series in `looks`."""
    kinds: dict[str, Callable[[Record], bool]] = {
        f"Failed runs{where}, not drawn": lambda run: run.status == "failed",
        f"Diverged runs{where}": lambda run: run.status == "ok" and has_diverged(run),
        f"Runs on a busy machine{where}, whose seconds are not drawn": was_disturbed,
    }
    notes = []
    for kind, counts in kinds.items():
        found = {name: sum(map(counts, comparison.runs.get(name, []))) for name in looks}
        parts = [
            f"{looks[name].label}, {n} of {len(comparison.runs[name])}" for name, n in found.items() if n
        ]
        notes += [f"{kind}: {'; '.join(parts)}."] if parts else []
    return notes
