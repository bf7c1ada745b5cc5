"""What a comparison found, as DataFrames with a row for each series or each pair of series.

A speedup's column holds whole `Estimate`s, and `tidy` turns those into plain numbers.
"""

import math
from collections.abc import Iterable
from typing import Any
from weakref import WeakKeyDictionary

import pandas as pd

from harness.analysis.comparison import OTHER_MARGINS, Comparison
from harness.analysis.contrast import Contrast
from harness.analysis.crossing import Goal, Unit, best_point
from harness.analysis.estimator import Estimate, median
from harness.analysis.ranking import lead_of, soonest_first
from harness.store.benchmark import BEST_FIXED
from harness.store.record import Record

CELL = ["dataset", "model", "protocol", "engine"]
FOR_READING = ["finding", "brief_finding", "seconds", "steps", "events", "other_targets"]
"""Columns of `results` that repeat other columns in a form for tables and figures."""
Row = dict[str, Any]
_rows: WeakKeyDictionary[Comparison, list[Row]] = WeakKeyDictionary()


def result_rows(comparison: Comparison) -> list[Row]:
    """A row for each series, against the baseline. Costs are geometric means over seeds, and accuracies medians."""
    if comparison not in _rows:
        _rows[comparison] = [
            _row(Contrast(comparison, series, comparison.baseline)) for series in comparison.runs
        ]
    return _rows[comparison]


def results(comparison: Comparison) -> pd.DataFrame:
    return pd.DataFrame(result_rows(comparison))


def summarise(comparisons: Iterable[Comparison]) -> pd.DataFrame:
    """The table that is written as speedups.csv."""
    return tidy(results(comparison).drop(columns=FOR_READING) for comparison in comparisons)


def tidy(frames: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Join frames, and split each estimate into NAME, NAME_low and NAME_high.

    A bound has no value under NAME, so that it cannot be averaged as an estimate.
    """

    def split(name: str, cell: Any) -> dict[str, Any]:
        if not isinstance(cell, Estimate):
            return {name: cell}
        return {name: cell.point, f"{name}_low": cell.low, f"{name}_high": cell.high}

    rows = (row for frame in frames for row in frame.to_dict("records"))
    return pd.DataFrame(
        {key: part for item in row.items() for key, part in split(*item).items()} for row in rows
    )


def _row(pair: Contrast) -> dict[str, Any]:
    comparison, series = pair.comparison, pair.series
    runs, first = comparison.finished(series), comparison.first(series)

    def needs(unit: Unit, goal: Goal | None = None) -> float:
        """Infinite if all runs failed, or if half the runs or more did not reach the target."""
        found = pair.needs(unit, goal)
        all_failed = not (runs or goal) and comparison.has_target and comparison.tried(series)
        return math.inf if all_failed or found.bound == "over" else found.value

    row = {
        **comparison.cell(),
        "strategy": first.spec,
        "series": series,
        "role": first.role,
        "lr": first.lr,
        "baseline": pair.rival,
        "epoch_seconds": pair.epoch_seconds,
        "epoch_speedup": pair.per_epoch,
        "metric": comparison.metric,
        "target": comparison.target,
        "seconds_to_target": needs("train_seconds"),
        "speedup": pair.to_target,
        "epochs_to_target": needs("epoch"),
        "epoch_speedup_to_target": pair.per_epoch_to_target,
        "epochs_ratio": pair.ratio("epoch").point,
        "reached": comparison.reached(series),
        "runs": len(comparison.tried(series)),
        "val_ap": median(best_point(run).val["ap"] for run in runs),
        "test_ap": median(run.test["ap"] for run in runs),
        "relative_val_loss": pair.relative_loss,
        "mean_batch": median(run.batch_sizes.get("mean") for run in runs),
        "strategy_share": median(map(_strategy_share, runs)),
        "best_is_last": sum(map(_still_improving, runs)),
        "grid_edge": " and ".join(comparison.tuning.edges_of(first)),
        "failed": sum(run.status == "failed" for run in comparison.runs[series]),
        "reason": next((run.reason for run in comparison.runs[series] if run.reason), ""),
    }
    goals = {margin: comparison.other_goals.get(margin, Goal(math.nan)) for margin in OTHER_MARGINS}
    other_targets = {margin: pair.ratio("train_seconds", goal) for margin, goal in goals.items()}
    for margin, goal in goals.items():
        row[f"seconds_at_margin_{margin}"] = needs("train_seconds", goal)
        row[f"speedup_at_margin_{margin}"] = other_targets[margin].point
    level, spread = comparison.at_equal_time(series)
    return row | {
        "verdict": pair.verdict,
        "steps_to_target": needs("steps"),
        "events_to_target": needs("events"),
        "bound": pair.to_target.bound,
        "seeds_needed": pair.seeds_needed,
        "equal_time_seconds": comparison.equal_time,
        "accuracy_at_equal_time": Estimate(level, level - spread, level + spread),
        "floor": comparison.floor,
        "diverged": comparison.diverged(series),
        "disturbed": comparison.disturbed(series),
        "tuned": comparison.is_tuned(series),
        "machine_busy": pair.machine_busy,
        "scored_share": _scored_share(runs),
        "test": median(run.test[run.metric] or 0 for run in runs),
        "steps_ratio": pair.ratio("steps"),
        "events_ratio": pair.ratio("events"),
        "on_any_device": pair.on_any_device,
        "finding": pair.finding,
        "brief_finding": pair.brief_finding,
        "seconds": pair.needs("train_seconds"),
        "steps": pair.needs("steps"),
        "events": pair.needs("events"),
        "other_targets": other_targets,
    }


def _still_improving(run: Record) -> bool:
    return run.curve[-1].steps > 0 and best_point(run) is run.curve[-1] and not run.stopped_at_target


def _strategy_share(run: Record) -> float | None:
    """The share of training time in the strategy's own hooks."""
    own = sum(run.phases.get(phase, 0) for phase in ("prepare", "schedule", "feedback", "cache"))
    return own / sum(run.phases.values()) if run.phases else None


def _scored_share(runs: list[Record]) -> float:
    """The share of the training events that the loss was taken on."""
    counts = [(run.scored_events, run.curve[-1].events) for run in runs if run.scored_events is not None]
    return sum(scored for scored, _ in counts) / (sum(events for _, events in counts) or math.nan)


def answer(comparison: Comparison) -> pd.DataFrame:
    """The row of the best-placed strategy, which is empty if the baseline ran alone. `tuned` is about both sides."""
    lead, rows = lead_of(comparison), results(comparison)
    if lead is None:
        return rows[[*CELL, "baseline", "target", "floor"]][:1].reindex(columns=rows.columns)
    return rows[rows.series == lead.series].assign(tuned=lead.is_tuned)


def ranking(comparison: Comparison) -> pd.DataFrame:
    """The series of a comparison that spans models, in the order in which they reach the target."""
    pairs = soonest_first(comparison)
    rows = results(comparison).set_index("series").loc[[pair.series for pair in pairs]].reset_index()
    return rows.assign(
        model=[comparison.first(pair.series).model for pair in pairs], tuned=[pair.is_tuned for pair in pairs]
    )


def against_matched(comparison: Comparison) -> pd.DataFrame:
    """Each strategy whose batches vary, against the fixed batch of its mean size."""
    controls = [
        name for name in comparison.runs if (own := comparison.first(name).control) and own.kind == "matched"
    ]
    return _against(comparison, [(comparison.controlled(name), name) for name in controls])


def against_best(comparison: Comparison) -> pd.DataFrame:
    """Each strategy against the fixed batch that won the tuning, unless that batch is the baseline."""
    best = comparison.methods.get(BEST_FIXED, comparison.baseline)
    named = [name for name in comparison.others if not comparison.first(name).control and name != best]
    return _against(comparison, [(name, best) for name in named if best != comparison.baseline])


def _against(comparison: Comparison, pairs: list[tuple[str | None, str]]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            **comparison.cell(),
            "series": pair.series,
            "control": pair.rival,
            "epoch_speedup": pair.per_epoch,
            "speedup": pair.to_target,
            "reached": comparison.reached(pair.series),
            "runs": len(comparison.tried(pair.series)),
            "control_reached": comparison.reached(pair.rival),
            "control_runs": len(comparison.tried(pair.rival)),
            "finding": pair.finding,
            "diverged": comparison.diverged(pair.series),
            "control_diverged": comparison.diverged(pair.rival),
        }
        for pair in (Contrast(comparison, series, control) for series, control in pairs if series)
    )


def candidates(comparison: Comparison) -> pd.DataFrame:
    """A row for each candidate of the tuning."""
    tuning = comparison.tuning
    chosen, best_fixed = {spec: tuning.choice(spec) for spec in tuning.by_strategy}, tuning.best_fixed
    return pd.DataFrame(
        {
            **comparison.cell(),
            "strategy": spec,
            "lr": each.lr,
            "status": each.status,
            "time_limit": each.options.time_limit,
            "score": tuning.score(each),
            "target": tuning.goal.target,
            "seconds_to_target": tuning.seconds(each) if tuning.has_target else None,
            "chosen": each is chosen[spec],
            "at_edge": each is chosen[spec] and bool(tuning.edges(each)),
            "best_fixed": each is best_fixed,
            "candidate": each.chosen,
            "seeds": len(tuning.repeats(each)),
        }
        for spec, own in tuning.by_strategy.items()
        for each in own
    )


def accuracy(comparison: Comparison) -> pd.DataFrame:
    """Test results as the mean and standard deviation over seeds, which is how papers give accuracy."""
    rows = []
    for series in filter(comparison.finished, comparison.runs):
        runs = comparison.finished(series)
        tests = pd.DataFrame([run.test for run in runs], dtype=float)
        rows.append(
            {key: getattr(comparison, key) for key in ("dataset", "protocol", "model", "engine")}
            | {"strategy": runs[0].spec, "series": series, "trained": comparison.trained, "seeds": len(runs)}
            | {"best_epoch": median(best_point(run).epoch for run in runs)}
            | tests.mean().to_dict()
            | tests.std().add_suffix("_std").to_dict()
        )
    return pd.DataFrame(rows)
