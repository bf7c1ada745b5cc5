"""A comparison's series as tidy data: their names, and their seeds drawn together."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from harness.report.figures.looks import Look, on_frontier
from harness.report.groups import Group
from harness.store.record import Record

Curve = Sequence[tuple[float, float]]


def title_of(group: Group, groups: list[Group], model: str | None = None) -> str:
    """The protocol and engine are named where they are unusual, or tell comparisons apart."""
    details = [
        f"{getattr(group, key)} {key}"
        for key, usual in (("protocol", "default"), ("engine", "tuned"))
        if any(getattr(other, key) != usual for other in groups)
    ]
    return ", ".join([f"{model or group.model} on {group.dataset}", *details])


def is_number(value: Any) -> bool:
    """A plugin's metrics may hold anything."""
    return isinstance(value, int | float) and math.isfinite(value)


def spread(name: str, values: Sequence[float]) -> dict[str, float]:
    return {name: float(np.median(values)), "low": min(values), "high": max(values), "seeds": len(values)}


def band(curves: Iterable[Curve], x: str, y: str, hold: bool) -> pd.DataFrame:
    """The median, least and greatest of the seeds' curves, from when all have begun until the last one ends.

    With `hold`, a seed that has stopped keeps its last value, so that the line does not jump to the seeds that
    trained longest. `running` counts those that have not stopped.
    """
    seeds = [np.array(curve, dtype=float) for curve in curves if curve]
    if not seeds:
        return pd.DataFrame()
    longest = max(map(len, seeds))
    marks = [np.median([seed[index, 0] for seed in seeds if index < len(seed)]) for index in range(longest)]
    first, last = max(seed[0, 0] for seed in seeds), max(seed[-1, 0] for seed in seeds)
    grid = np.unique(np.clip([*marks, last], first, last))
    values = np.array(
        [np.interp(grid, seed[:, 0], seed[:, 1], right=None if hold else np.nan) for seed in seeds]
    )
    return pd.DataFrame(
        {
            x: grid,
            y: np.nanmedian(values, axis=0),
            "low": np.nanmin(values, axis=0),
            "high": np.nanmax(values, axis=0),
            "running": sum(grid <= seed[-1, 0] for seed in seeds),
        }
    )


def bands(
    group: Group, curve_of: Callable[[Record], Curve], x: str, y: str, hold: bool = False
) -> pd.DataFrame:
    """Of every series with a finished run that has such a curve. The frontier's sizes have a figure of their own."""
    found = []
    for name in (name for name in group.runs if name == group.baseline or not on_frontier(group.first(name))):
        if len(rows := band(map(curve_of, group.finished(name)), x, y, hold)):
            found.append(pd.DataFrame({**group.cell(), "series": name, **rows}))
    return pd.concat(found, ignore_index=True) if found else pd.DataFrame()


def legend_of(data: pd.DataFrame, looks: dict[str, Look]) -> list[Look]:
    return [looks[name] for name in data.series.unique()]


def failures(group: Group, looks: dict[str, Look], where: str = "") -> list[str]:
    """A note, if any run failed of the series in `looks`."""
    failed = {name: sum(run.status == "failed" for run in group.runs.get(name, [])) for name in looks}
    parts = [f"{looks[name].label}, {n} of {len(group.runs[name])}" for name, n in failed.items() if n]
    return [f"Failed runs{where}, not drawn: {'; '.join(parts)}."] if parts else []
