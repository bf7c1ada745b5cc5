"""Split a large batch's loss of accuracy into two causes: stale node memory, and fewer steps."""

import math
from itertools import permutations
from typing import Any

from harness.analysis.comparison import Comparison
from harness.analysis.score import Estimate, mean_and_margin
from harness.analysis.summary import Result
from harness.store.record import Record


def staleness(comparison: Comparison) -> list[Result]:
    """Return a row for each two series that differ only in how often they update node memory."""
    rows = []
    for stale, fresh in permutations(filter(comparison.finished, comparison.runs), 2):
        one, other = comparison.first(stale), comparison.first(fresh)
        is_fresher = _refresh(other) < _refresh(one) and _other_options(one) == _other_options(other)
        if is_fresher and (row := _split(comparison, stale, fresh)):
            rows.append(row)
    return rows


def _refresh(run: Record) -> float:
    return min(part.values["refresh"] or math.inf for part in run.options.strategy)


def _other_options(run: Record) -> tuple[Any, ...]:
    """The size of a slice follows the free memory, and does not change a result."""
    parts = [part.model_dump(exclude={"refresh"}) for part in run.options.strategy]
    return parts, run.options.settings.model_dump(exclude={"slice_events"})


def _best_within(run: Record, epochs: int) -> float:
    return max(point.val[run.metric] or 0 for point in run.curve if point.epoch <= epochs)


def _split(comparison: Comparison, stale: str, fresh: str) -> Result | None:
    """Average the differences over the seeds that the baseline and both series have, so that the parts add up.

    Runs are cut to whole epochs. Inside an epoch, an evaluation waits for a step's end, and the event counts differ.
    """
    by_seed = [
        {run.seed: run for run in comparison.finished(name)} for name in (comparison.baseline, stale, fresh)
    ]
    trios = [[runs[seed] for runs in by_seed] for seed in by_seed[0] if all(seed in runs for runs in by_seed)]
    epochs = min((int(run.curve[-1].epoch) for trio in trios for run in trio), default=0)
    if not epochs:
        return None
    results = [[_best_within(run, epochs) for run in trio] for trio in trios]
    differences = {
        "loss": [base - old for base, old, _ in results],
        "staleness": [new - old for _, old, new in results],
        "fewer_steps": [base - new for base, _, new in results],
    }
    row: Result = comparison.cell() | {"series": stale, "fresh": fresh, "baseline": comparison.baseline}
    row |= {"epochs": epochs, "seeds": len(trios)}
    for part, values in differences.items():
        # The baseline has no loss against itself to split, though fresher memory may still help it.
        applies = stale != comparison.baseline or part == "staleness"
        mean, margin = mean_and_margin(values if applies else [])
        row[part] = Estimate(mean, mean - margin, mean + margin, len(trios))
    return row
