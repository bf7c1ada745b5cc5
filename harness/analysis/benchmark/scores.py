"""An entry's score: the geometric mean over workloads, with an interval over seeds."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from harness.analysis.benchmark.pairs import NOT_APPLICABLE


class Score(NamedTuple):
    value: float
    low: float
    high: float

    def overlaps(self, other: "Score") -> bool | None:
        """Return whether the two intervals overlap, or None if a score has no interval."""
        if math.isnan(self.low + other.low):
            return None
        return bool(round(max(self.low, other.low), 5) <= round(min(self.high, other.high), 5))


def score_of(runs: pd.DataFrame, column: str = "speedup", like: pd.DataFrame | None = None) -> Score:
    """Average the logarithms over seeds and then over workloads. The interval is Welch and Satterthwaite's, at 95%.

    A workload with one seed has no spread of its own. It takes its spread from the runs of `like`, if those are
    given, or else takes the mean spread of the other workloads.
    """
    own = _by_workload(runs, column)
    if own.empty:
        return Score(math.nan, math.nan, math.nan)
    spreads = own if like is None else own[own["count"] > 1].combine_first(_by_workload(like, column))
    spreads = spreads.reindex(own.index)
    variances = spreads["var"].fillna(spreads["var"][spreads["count"] > 1].mean()) / own["count"]
    total, mean = variances.sum(skipna=False), own["mean"].mean()
    if total > 0:
        freedom = total**2 / (variances**2 / (spreads["count"].fillna(1) - 1).clip(lower=1)).sum()
        margin = stats.t.ppf(0.975, freedom) * math.sqrt(total) / len(own)
    else:
        margin = total
    return Score(*np.exp([mean, mean - margin, mean + margin]).tolist())


def _by_workload(runs: pd.DataFrame, column: str) -> pd.DataFrame:
    known = runs.dropna(subset=column)
    found = np.log(known[column].astype(float)).groupby(known.workload).agg(["mean", "var", "count"])
    found.loc[known.workload[known.outcome == NOT_APPLICABLE], "var"] = 0
    return found
