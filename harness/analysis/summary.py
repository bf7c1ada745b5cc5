"""The tidy tables: one row per series, per run, and per point of a curve."""

import math
from typing import Any

import pandas as pd

from harness.analysis.comparison import OTHER_MARGINS, Comparison
from harness.analysis.contrast import Contrast
from harness.analysis.crossing import Goal, Unit, best_point
from harness.analysis.estimator import Estimate, median
from harness.analysis.outcomes import outcome_of
from harness.store.record import Record

IDENTITY = ("id", "dataset", "model", "protocol", "engine", "strategy", "seed", "role")


def summarise(comparisons: list[Comparison]) -> pd.DataFrame:
    """Costs are geometric means over seeds, results are medians, and speedups are over the baseline."""
    return pd.DataFrame(_row(comparison, series) for comparison in comparisons for series in comparison.runs)


def _row(comparison: Comparison, series: str) -> dict[str, Any]:
    runs, first = comparison.finished(series), comparison.first(series)
    against = Contrast(comparison, series, comparison.baseline)

    def needs(unit: Unit) -> float:
        """Runs that all failed have no estimate, and take forever."""
        return (
            _amount(against.needs(unit))
            if runs or not (comparison.has_target and comparison.tried(series))
            else math.inf
        )

    row = {
        **comparison.cell(),
        "strategy": first.spec,
        "series": series,
        "role": first.role,
        "lr": first.lr,
        "baseline": comparison.baseline,
        "epoch_seconds": against.epoch_seconds,
        **against.per_epoch.columns("epoch_speedup"),
        "metric": comparison.metric,
        "target": comparison.target,
        "seconds_to_target": needs("train_seconds"),
        **against.to_target.columns("speedup"),
        "epochs_to_target": needs("epoch"),
        "epoch_speedup_to_target": against.per_epoch_to_target,
        "epochs_ratio": against.ratio("epoch").point,
        "reached": comparison.reached(series),
        "runs": len(comparison.tried(series)),
        "val_ap": median(best_point(run).val["ap"] for run in runs),
        "test_ap": median(run.test["ap"] for run in runs),
        "relative_val_loss": against.relative_loss,
        "mean_batch": mean_batch(comparison, series),
        "strategy_share": median(map(_strategy_share, runs)),
        "best_is_last": sum(map(_still_improving, runs)),
        "grid_edge": " and ".join(comparison.tuning.edges_of(comparison.first(series))),
        "failed": sum(run.status == "failed" for run in comparison.runs[series]),
        "reason": next((run.reason for run in comparison.runs[series] if run.reason), ""),
    }
    for margin in OTHER_MARGINS:
        goal = comparison.other_goals.get(margin, Goal(math.nan))
        row[f"seconds_at_margin_{margin}"] = _amount(against.needs("train_seconds", goal))
        row[f"speedup_at_margin_{margin}"] = against.ratio("train_seconds", goal).point
    level, spread = comparison.at_equal_time(series)
    return row | {
        "verdict": against.verdict,
        "steps_to_target": needs("steps"),
        "events_to_target": needs("events"),
        "bound": against.to_target.bound,
        "seeds_needed": against.seeds_needed,
        "equal_time_seconds": comparison.equal_time,
        **Estimate(level, level - spread, level + spread).columns("accuracy_at_equal_time"),
        "floor": comparison.floor,
        "diverged": comparison.diverged(series),
        "disturbed": comparison.disturbed(series),
        "tuned": comparison.is_tuned(series),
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


def mean_batch(comparison: Comparison, series: str) -> float:
    return median(run.batch_sizes.get("mean") for run in comparison.finished(series))


def median_test(comparison: Comparison, series: str) -> float:
    return median(run.test[run.metric] or 0 for run in comparison.finished(series))


def all_runs(comparisons: list[Comparison]) -> list[Record]:
    return [run for comparison in comparisons for run in comparison.all_runs]


def _named_runs(comparison: Comparison) -> list[tuple[dict[str, Any], Record]]:
    return [(_identity(run, series), run) for series, runs in comparison.runs.items() for run in runs]


def _identity(run: Record, series: str) -> dict[str, Any]:
    return {key: getattr(run, key) for key in IDENTITY} | {"series": series}


def runs_table(comparisons: list[Comparison]) -> pd.DataFrame:
    """Tuning trials and pilots are listed too, under their role, and belong to no series."""
    return pd.DataFrame(
        {
            **identity,
            **{key: getattr(run, key) for key in ("lr", "status", "reason", "device", "threads")},
            **(run.curve[-1].model_dump(exclude={"val", "train_loss"}) if run.curve else {}),
            **{f"test_{name}": value for name, value in run.test.items()},
            "outcome": outcome_of(run, comparison.tuning.goal if run.role == "tuning" else comparison.goal),
            "disturbed_share": run.disturbed_share,
            "earlier_tie_rule": run.earlier_tie_rule,
        }
        for comparison in comparisons
        for identity, run in _named_runs(comparison)
        + [(_identity(run, ""), run) for run in comparison.trials + comparison.pilots]
    )


def curves_table(comparisons: list[Comparison]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            **identity,
            **point.model_dump(exclude={"val"}),
            **{f"val_{name}": value for name, value in point.val.items()},
        }
        for comparison in comparisons
        for identity, run in _named_runs(comparison)
        for point in run.curve
    )


def accuracy_table(comparisons: list[Comparison]) -> pd.DataFrame:
    """Mean and standard deviation over seeds, which is how papers give accuracy."""
    rows = []
    for comparison in comparisons:
        for series in filter(comparison.finished, comparison.runs):
            runs = comparison.finished(series)
            tests = pd.DataFrame([run.test for run in runs], dtype=float)
            rows.append(
                {key: getattr(runs[0], key) for key in ("dataset", "protocol", "model", "engine", "strategy")}
                | {
                    "strategy": runs[0].spec,
                    "series": series,
                    "trained": comparison.trained,
                    "seeds": len(runs),
                }
                | {"best_epoch": pd.Series([best_point(run).epoch for run in runs]).median()}
                | tests.mean().to_dict()
                | tests.std().add_suffix("_std").to_dict()
            )
    return pd.DataFrame(rows)
