"""A large batch's loss of accuracy, split into stale memory and fewer steps."""

import math
from collections.abc import Iterator
from itertools import permutations
from typing import Any

import pandas as pd

from harness.analysis.comparison import Comparison
from harness.analysis.estimator import mean_and_margin
from harness.analysis.pairing import Paired
from harness.store.record import Record


def _refresh(run: Record) -> float:
    return min(part.values["refresh"] or math.inf for part in run.options.strategy)


def _other_options(run: Record) -> tuple[Any, ...]:
    """Slices follow the memory that is free, and do not change a result."""
    parts = [part.model_dump(exclude={"refresh"}) for part in run.options.strategy]
    return parts, run.options.settings.model_dump(exclude={"slice_events"})


def _pairs(comparison: Comparison) -> Iterator[tuple[str, str]]:
    """A series, and one that differs only in writing its memory more often."""
    for stale, fresh in permutations(filter(comparison.finished, comparison.runs), 2):
        one, other = comparison.first(stale), comparison.first(fresh)
        if _refresh(other) < _refresh(one) and _other_options(one) == _other_options(other):
            yield stale, fresh


def _best_within(run: Record, epochs: int) -> float:
    return max(point.val[run.metric] or 0 for point in run.curve if point.epoch <= epochs)


def _split(comparison: Comparison, stale: str, fresh: str) -> dict[str, Any] | None:
    """Means over paired seeds, since medians would not add up.

    Runs are cut to whole epochs: inside one, an evaluation waits for a step's end, and event counts differ.
    """
    against = comparison.paired(stale, comparison.baseline)
    fresher = Paired.by_seed(comparison.finished(fresh), against.runs)
    trios = [*zip(*Paired.by_seed(against.baseline, fresher.baseline), fresher.runs, strict=True)]
    epochs = min((int(run.curve[-1].epoch) for trio in trios for run in trio), default=0)
    if not epochs:
        return None
    results = [[_best_within(run, epochs) for run in trio] for trio in trios]
    differences = {
        "loss": [base - old for base, old, _ in results],
        "staleness": [new - old for _, old, new in results],
        "fewer_steps": [base - new for base, _, new in results],
    }
    row = {
        "series": stale,
        "fresh": fresh,
        "baseline": comparison.baseline,
        "epochs": epochs,
        "seeds": len(trios),
    }
    for part, values in differences.items():
        # The baseline has no loss against itself to split, though fresher memory may still help it.
        applies = stale != comparison.baseline or part == "staleness"
        row[part], row[f"{part}_margin"] = mean_and_margin(values) if applies else (math.nan, math.nan)
    return comparison.cell() | row


def staleness(comparison: Comparison) -> pd.DataFrame:
    return pd.DataFrame(row for pair in _pairs(comparison) if (row := _split(comparison, *pair)))
