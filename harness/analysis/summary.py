"""What a comparison found, as DataFrames with a row for each series. Every ratio comes from `score`.

A column of ratios holds whole `Estimate`s, and `tidy` turns those into plain numbers for a CSV file.
"""

import math
from collections.abc import Iterable, Sequence
from statistics import fmean, stdev
from typing import Any, Literal
from weakref import WeakKeyDictionary

import pandas as pd

from harness.analysis.comparison import Comparison
from harness.analysis.crossing import best_point, median
from harness.analysis.outcomes import REACHED
from harness.analysis.runs import Row, rows_of
from harness.analysis.score import QUANTITIES, WORST, Answer, Estimate, score
from harness.store.benchmark import BEST_FIXED
from harness.store.record import Record

Verdict = Answer | Literal["baseline", "not reached", "diverged", "failed", "skipped"]
Result = dict[str, Any]
"""The columns of one series against a baseline. `result` defines them."""
ESTIMATES = [name for name in QUANTITIES if name != "test_ratio"]
_results: WeakKeyDictionary[Comparison, list[Result]] = WeakKeyDictionary()


def result(comparison: Comparison, series: str, baseline: str | None = None) -> Result:
    """Return one row of speedups.csv: a series against the comparison's baseline, or against another series."""
    baseline = baseline or comparison.baseline
    rows = rows_of(comparison, series, baseline)
    finished = comparison.finished(series)
    estimates = {name: score(rows, name) for name in ESTIMATES}
    first = comparison.first(series)
    speedup = estimates["speedup"]
    counted = counts(rows)
    test, test_std = mean_and_std([run.test[run.metric] for run in finished])
    return {
        **comparison.cell(),
        "strategy": comparison.spec(series),
        "series": series,
        "role": first.role,
        "lr": first.lr,
        "baseline": baseline,
        "metric": comparison.metric,
        "target": comparison.target,
        "floor": comparison.floor,
        "verdict": _verdict(comparison, series, baseline, speedup, counted["reached"]),
        "bound": speedup.bound,
        **estimates,
        **counted,
        "val_ap": mean_and_std([best_point(run).val["ap"] for run in finished])[0],
        "test_ap": mean_and_std([run.test["ap"] for run in finished])[0],
        "test": test,
        "test_std": test_std,
        "mean_batch": mean_and_std([run.batch_sizes.get("mean") for run in finished])[0],
        "strategy_share": mean_and_std([*map(_strategy_share, finished)])[0],
        "peak_memory": peak_memory(rows),
        "only_cuts": _differ_only_in_batches(first, comparison.first(baseline)),
        "tuned": comparison.is_tuned(series) and comparison.is_tuned(baseline),
        "grid_edge": " and ".join(comparison.tuning_of(series).edges_of(first)),
        "reason": next((run.reason for run in comparison.runs[series] if run.reason), ""),
    }


def counts(rows: Sequence[Row]) -> dict[str, int]:
    """Count a series' runs by what became of them. A run has reached the target if it has reached the highest."""
    last_rows = {(row.workload, row.seed): row for row in rows if row.own.outcome != "skipped"}.values()
    outcomes = [row.own.outcome for row in last_rows]
    capped = {row.own.run for row in rows if QUANTITIES["speedup"](row) == (WORST, WORST, WORST)}
    return {
        "runs": len(outcomes),
        "reached": sum(outcome in REACHED for outcome in outcomes),
        "at_first_evaluation": len({row.own.run for row in rows if row.own.outcome == "reached at once"}),
        "capped": len(capped),
        "diverged": outcomes.count("diverged"),
        "failed": sum(outcome in ("crashed", "refused", "lost") for outcome in outcomes),
        "disturbed": sum(row.own.disturbed for row in last_rows),
        "trained_in_full": sum(not math.isnan(row.own.lasted) for row in last_rows),
        "lasted": sum(row.own.lasted == 1 for row in last_rows),
    }


def peak_memory(rows: Iterable[Row]) -> float:
    """Return the most bytes that any of the runs took."""
    return max((row.own.peak_memory for row in rows if row.own.peak_memory > 0), default=math.nan)


def mean_and_std(values: Iterable[float | None]) -> tuple[float, float]:
    """Return the mean and the standard deviation of the values that are known."""
    known = [value for value in values if value is not None]
    mean = fmean(known) if known else math.nan
    std = stdev(known) if len(known) > 1 else math.nan
    return mean, std


def _verdict(comparison: Comparison, series: str, baseline: str, speedup: Estimate, reached: int) -> Verdict:
    tried = comparison.tried(series)
    if not tried:
        return "skipped"
    if series == baseline and comparison.finished(series):
        return "baseline"
    if 2 * comparison.diverged(series) >= len(tried):
        return "diverged"
    if all(run.status == "failed" and not run.out_of_time for run in tried):
        return "failed"
    if speedup.answer == "undecided" and comparison.has_target and not reached:
        return "not reached"
    return speedup.answer


def _differ_only_in_batches(run: Record, other: Record) -> bool:
    return run.only_cuts and other.only_cuts and run.model == other.model


def _strategy_share(run: Record) -> float | None:
    """Return the share of the training time that went into the strategy's own hooks."""
    own = sum(run.phases.get(phase, 0) for phase in ("prepare", "schedule", "feedback", "cache"))
    return own / sum(run.phases.values()) if run.phases else None


def results(comparison: Comparison) -> list[Result]:
    """Return the result of each series against the baseline."""
    if comparison not in _results:
        _results[comparison] = [result(comparison, series) for series in comparison.runs]
    return _results[comparison]


def against_controls(comparison: Comparison) -> list[Result]:
    """Return each strategy's result against fixed batches of its mean size, and against the best fixed batch."""
    pairs = []
    for name in comparison.runs:
        control, series = comparison.first(name).control, comparison.controlled(name)
        if control and control.kind == "matched" and series:
            pairs.append((series, name))
    best = comparison.methods.get(BEST_FIXED, comparison.baseline)
    if best != comparison.baseline and not comparison.workload:
        strategies = [name for name in comparison.others if not comparison.first(name).control]
        pairs += [(name, best) for name in strategies if name != best]
    return [result(comparison, series, control) for series, control in pairs]


def summarise(comparisons: Iterable[Comparison]) -> pd.DataFrame:
    """Return the table that is written as speedups.csv."""
    return tidy(row for comparison in comparisons for row in results(comparison))


def tidy(rows: Iterable[Result]) -> pd.DataFrame:
    """Make a DataFrame of plain numbers, in which each estimate is split into four columns.

    A limit is under NAME_limit and has no value under NAME, so that it cannot be averaged as if it were a measurement.
    """
    plain: list[Result] = []
    for row in rows:
        columns: Result = {}
        for name, cell in row.items():
            if isinstance(cell, Estimate):
                columns |= {name: cell.point, f"{name}_low": cell.low, f"{name}_high": cell.high}
                columns[f"{name}_limit"] = cell.value if cell.bound else math.nan
            else:
                columns[name] = cell
        plain.append(columns)
    return pd.DataFrame(plain)


def candidates(comparison: Comparison) -> list[Result]:
    """Return a row for each candidate of the tuning."""
    tuning, rows = comparison.tuning, []
    for spec, own in tuning.by_strategy.items():
        chosen = tuning.choice(spec)
        for each in own:
            row = {
                "strategy": spec,
                "lr": each.lr,
                "status": each.status,
                "time_limit": each.options.time_limit,
                "score": tuning.score(each),
                "target": tuning.goal.target,
                "seconds_to_target": tuning.seconds(each) if tuning.has_target else None,
                "chosen": each is chosen,
                "at_edge": each is chosen and bool(tuning.edges(each)),
                "best_fixed": each is tuning.best_fixed,
                "candidate": each.chosen,
                "seeds": len(tuning.repeats(each)),
            }
            rows.append(comparison.cell() | row)
    return rows


def accuracy(comparison: Comparison) -> list[Result]:
    """Return every test metric as its mean and standard deviation over seeds, which is how papers give accuracy."""
    rows = []
    for series in filter(comparison.finished, comparison.runs):
        runs = comparison.finished(series)
        row: Result = comparison.cell() | {"strategy": comparison.spec(series), "series": series}
        row |= {"trained": comparison.trained, "seeds": len(runs)}
        row["best_epoch"] = median(best_point(run).epoch for run in runs)
        for metric in dict.fromkeys(metric for run in runs for metric in run.test):
            row[metric], row[f"{metric}_std"] = mean_and_std(run.test.get(metric) for run in runs)
        rows.append(row)
    return rows
