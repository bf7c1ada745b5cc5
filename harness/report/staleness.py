"""A large batch's loss of accuracy, split into stale memory and fewer steps."""

import math
from collections.abc import Iterator
from itertools import permutations
from typing import Any

import pandas as pd

from harness.analysis.estimator import mean_and_margin
from harness.report.groups import Group
from harness.report.tables import number
from harness.store.record import Record
from harness.table import Table

PARTS = ("loss", "staleness", "fewer_steps")


def _refresh(run: Record) -> float:
    return min(part["refresh"] or math.inf for part in run.options["strategy"])


def _other_options(run: Record) -> tuple[Any, ...]:
    """Slices follow the memory that is free, and do not change a result."""
    parts = [part | {"refresh": None} for part in run.options["strategy"]]
    return parts, run.options["settings"] | {"slice_events": None}


def _pairs(group: Group) -> Iterator[tuple[str, str]]:
    """A series, and one that differs only in writing its memory more often."""
    for stale, fresh in permutations(filter(group.finished, group.runs), 2):
        one, other = group.first(stale), group.first(fresh)
        if _refresh(other) < _refresh(one) and _other_options(one) == _other_options(other):
            yield stale, fresh


def _best_within(run: Record, epochs: int) -> float:
    return max(point.val[run.metric] or 0 for point in run.curve if point.epoch <= epochs)


def _split(group: Group, stale: str, fresh: str) -> dict[str, Any] | None:
    """Means over paired seeds, since medians would not add up.

    Runs are cut to whole epochs: inside one, an evaluation waits for a step's end, and event counts differ.
    """
    by_seed = [{run.seed: run for run in group.finished(name)} for name in (group.baseline, stale, fresh)]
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
    row = {"series": stale, "fresh": fresh, "baseline": group.baseline, "epochs": epochs, "seeds": len(trios)}
    for part, values in differences.items():
        # The baseline has no loss against itself to split, though fresher memory may still help it.
        applies = stale != group.baseline or part == "staleness"
        row[part], row[f"{part}_margin"] = mean_and_margin(values) if applies else (math.nan, math.nan)
    return group.cell() | row


def staleness_data(groups: list[Group]) -> pd.DataFrame:
    return pd.DataFrame(row for group in groups for pair in _pairs(group) if (row := _split(group, *pair)))


def staleness_table(group: Group) -> Table:
    rows = [
        [
            row["series"],
            row["fresh"],
            str(row["epochs"]),
            str(row["seeds"]),
            *(_with_margin(row[part], row[f"{part}_margin"]) for part in PARTS),
        ]
        for row in staleness_data([group]).to_dict("records")
    ]
    headings = ["strategy", "with fresh memory", "epochs", "seeds", "loss", "= staleness", "+ fewer steps"]
    notes = [
        f"Best validation {group.metric.upper()} in the same epochs, below that of {group.baseline}: "
        "the mean over paired seeds, ± its 95% interval if there are several. A negative loss is a gain.",
        "Staleness is what fresh memory wins back with the same steps. Fewer steps is the rest, which includes "
        "any other difference from the baseline, such as the learning rate.",
    ]
    return Table(f"Where accuracy is lost: {group.title}", headings, rows, notes, labels=2, key=group.key)


def _with_margin(mean: float, margin: float) -> str:
    return number(mean, "{:z.4f}") + ("" if math.isnan(margin) else f" ± {margin:.4f}")
