"""Several seeds as one line of a figure: their median, between the least and the greatest."""

from collections.abc import Iterable, Sequence
from statistics import fmean, median_low

import numpy as np
import pandas as pd

from harness.store.record import Record

Curve = Sequence[tuple[float, float]]


def spread(name: str, values: Sequence[float]) -> dict[str, float]:
    return {name: float(np.median(values)), "low": min(values), "high": max(values), "seeds": len(values)}


def band(curves: Iterable[Curve], x: str, y: str, hold: bool) -> pd.DataFrame:
    """The median, least and greatest of the seeds' curves, from when half have begun until the last one ends.

    With `hold`, a seed that has stopped keeps its last value, so that the line does not jump to the seeds that
    trained longest. `running` counts those that have not stopped.
    """
    seeds = [np.array(curve, dtype=float) for curve in curves if curve]
    if not seeds:
        return pd.DataFrame()
    longest = max(map(len, seeds))
    marks = [np.median([seed[index, 0] for seed in seeds if index < len(seed)]) for index in range(longest)]
    first, last = median_low(seed[0, 0] for seed in seeds), max(seed[-1, 0] for seed in seeds)
    grid = np.unique(np.clip([*marks, last], first, last))
    values = np.array(
        [
            np.interp(grid, seed[:, 0], seed[:, 1], left=np.nan, right=None if hold else np.nan)
            for seed in seeds
        ]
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


def phase_seconds(runs: Sequence[Record]) -> dict[str, float]:
    """Seconds of an epoch in each phase, as means over the seeds, so that the phases add up."""
    timed = [run for run in runs if run.phases and run.curve and run.curve[-1].epoch]
    phases = dict.fromkeys(phase for run in timed for phase in run.phases)
    return {phase: fmean(run.phases.get(phase, 0) / run.curve[-1].epoch for run in timed) for phase in phases}
