"""The tidy tables: one row per series, per run, and per point of a curve."""

import math
from typing import Any

import pandas as pd

from harness.analysis.crossing import Unit, best_point
from harness.analysis.estimator import Estimate, median, speedup, typical
from harness.report.contrast import Contrast
from harness.report.groups import OTHER_MARGINS, Group
from harness.report.rates import grid_edges
from harness.report.tables import estimate_columns
from harness.store.record import Record

IDENTITY = ("id", "dataset", "model", "protocol", "engine", "strategy", "seed", "role")


def summarise(groups: list[Group]) -> pd.DataFrame:
    """Costs are geometric means over seeds, results are medians, and speedups are over the baseline."""
    return pd.DataFrame(_row(group, series) for group in groups for series in group.runs)


def _row(group: Group, series: str) -> dict[str, Any]:
    runs, baseline, first = group.finished(series), group.finished(group.baseline), group.first(series)
    against = Contrast(group, series, group.baseline)

    def needs(unit: Unit) -> float:
        """Runs that all failed have no estimate, and take forever."""
        return (
            _amount(against.needs(unit))
            if runs or not (group.has_target and group.tried(series))
            else math.inf
        )

    row = {
        **group.cell(),
        "strategy": first.spec,
        "series": series,
        "role": first.role,
        "lr": first.lr,
        "baseline": group.baseline,
        "epoch_seconds": against.epoch_seconds,
        **estimate_columns("epoch_speedup", against.per_epoch),
        "metric": group.metric,
        "target": group.target,
        "seconds_to_target": needs("train_seconds"),
        **estimate_columns("speedup", against.to_target),
        "epochs_to_target": needs("epoch"),
        "epoch_speedup_to_target": against.per_epoch_to_target,
        "epochs_ratio": against.ratio("epoch").point,
        "reached": group.reached(series),
        "runs": len(group.tried(series)),
        "val_ap": median(best_point(run).val["ap"] for run in runs),
        "test_ap": median(run.test["ap"] for run in runs),
        "relative_val_loss": _val_loss(runs) / (_val_loss(baseline) or math.nan),
        "mean_batch": median(run.batch_sizes.get("mean") for run in runs),
        "strategy_share": median(map(_strategy_share, runs)),
        "best_is_last": sum(map(_still_improving, runs)),
        "grid_edge": " and ".join(grid_edges(group, series)),
        "failed": sum(run.status == "failed" for run in group.runs[series]),
        "reason": next((run.reason for run in group.runs[series] if run.reason), ""),
    }
    for margin in OTHER_MARGINS:
        costs = [group.goal_at(margin).costs(group.runs[name]) for name in (group.baseline, series)]
        row[f"seconds_at_margin_{margin}"] = _amount(typical(costs[1]))
        row[f"speedup_at_margin_{margin}"] = speedup(*costs).point
    level, spread = group.at_equal_time(series)
    return row | {
        "verdict": against.verdict,
        "steps_to_target": needs("steps"),
        "events_to_target": needs("events"),
        "bound": against.to_target.bound,
        "seeds_needed": against.seeds_needed,
        "equal_time_seconds": group.equal_time,
        **estimate_columns("accuracy_at_equal_time", Estimate(level, level - spread, level + spread)),
        "floor": group.floor,
    }


def _amount(found: Estimate) -> float:
    """Infinite for a series of which half the runs or more missed."""
    return math.inf if found.bound == "over" else found.value


def _still_improving(run: Record) -> bool:
    return run.curve[-1].steps > 0 and best_point(run) is run.curve[-1] and not run.stopped_at_target


def _strategy_share(run: Record) -> float | None:
    """The share of training time in the strategy's own hooks."""
    own = sum(run.phases.get(phase, 0) for phase in ("prepare", "schedule", "feedback", "cache"))
    return own / sum(run.phases.values()) if run.phases else None


def _val_loss(runs: list[Record]) -> float:
    return median(best_point(run).val.get("loss") for run in runs)


def all_runs(groups: list[Group]) -> list[Record]:
    return [run for group in groups for runs in group.runs.values() for run in runs]


def _named_runs(group: Group) -> list[tuple[dict[str, Any], Record]]:
    return [(_identity(run, series), run) for series, runs in group.runs.items() for run in runs]


def _identity(run: Record, series: str) -> dict[str, Any]:
    return {key: getattr(run, key) for key in IDENTITY} | {"series": series}


def runs_table(groups: list[Group]) -> pd.DataFrame:
    """Tuning trials and pilots are listed too, under their role, and belong to no series."""
    return pd.DataFrame(
        {
            **identity,
            **{key: getattr(run, key) for key in ("lr", "status", "reason", "device", "threads")},
            **(run.curve[-1].model_dump(exclude={"val", "train_loss"}) if run.curve else {}),
            **{f"test_{name}": value for name, value in run.test.items()},
        }
        for group in groups
        for identity, run in _named_runs(group)
        + [(_identity(run, ""), run) for run in group.trials + group.pilots]
    )


def curves_table(groups: list[Group]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            **identity,
            **point.model_dump(exclude={"val"}),
            **{f"val_{name}": value for name, value in point.val.items()},
        }
        for group in groups
        for identity, run in _named_runs(group)
        for point in run.curve
    )
