"""The data of the figures. Several seeds make one line: their median, between the least and the greatest."""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean, median_low

import numpy as np
import pandas as pd

from harness.analysis.comparison import Comparison
from harness.analysis.exports import numbers_of
from harness.analysis.plugin_reports import MetricFigure
from harness.analysis.score import Estimate
from harness.analysis.summary import results
from harness.options import spelt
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
    usual = [np.median([seed[index, 0] for seed in seeds if index < len(seed)]) for index in range(longest)]
    first, last = median_low(seed[0, 0] for seed in seeds), max(seed[-1, 0] for seed in seeds)
    grid = np.unique(np.clip([*usual, last], first, last))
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


def bands(
    comparison: Comparison, curve_of: Callable[[Record], Curve], x: str, y: str, hold: bool = False
) -> pd.DataFrame:
    """The band of every series that has such a curve. The frontier's sizes have a figure of their own."""
    found = []
    for series in comparison.runs:
        control = comparison.first(series).control
        runs = comparison.timed(series) if x == "seconds" else comparison.finished(series)
        shown = series == comparison.baseline or not (control and control.kind == "frontier")
        if shown and len(rows := band(map(curve_of, runs), x, y, hold)):
            found.append(pd.DataFrame({**comparison.cell(), "series": series, **rows}))
    return pd.concat(found, ignore_index=True) if found else pd.DataFrame()


def batch_sizes(run: Record) -> Curve:
    """Events per step, by whole epochs where there are any: a short last batch would make a fixed size zigzag."""
    curve, events, steps = [], 0, 0
    for point in [point for point in run.curve if point.steps and point.epoch % 1 == 0] or run.curve:
        if point.steps > steps:
            curve.append((point.epoch, (point.events - events) / (point.steps - steps)))
            events, steps = point.events, point.steps
    return curve


def metric_curves(run: Record) -> dict[tuple[str, str], Curve]:
    """Each metric that goes by epoch or by step, under its name and that word. An unfinished epoch is left out."""
    curves = defaultdict(list)
    for metric, by, at, value in numbers_of(run):
        if at and (by == "step" or (by == "epoch" and at <= run.curve[-1].epoch)):
            curves[metric, by].append((float(at), value))
    return dict(curves)


def metric_by_option(comparison: Comparison, figure: MetricFigure) -> pd.DataFrame:
    """A metric against an option. Runs that agree in all other options are on one line, whose `series` names those."""
    points = []
    for run in (run for series in comparison.runs for run in comparison.finished(series)):
        options = {key: value for part in run.options.strategy for key, value in part.values.items()}
        options["strategy"] = "+".join(part.name for part in run.options.strategy)
        places = [value for key in figure.options if isinstance(value := options.pop(key, None), int | float)]
        numbers = [*numbers_of(run)]
        values = [each.value for each in numbers if (each.metric, each.by) == (figure.metric, "run")]
        measured = [each.value for each in numbers if each.metric == figure.x_metric]
        if places and values:
            points.append((options, fmean(measured or places[:1]), values[0]))
    varied = [
        key
        for key in dict.fromkeys(key for options, *_ in points for key in options)
        if len({spelt(options[key]) for options, *_ in points if key in options}) > 1
    ]
    lines = defaultdict(list)
    for options, place, value in points:
        name = ", ".join(f"{key}={spelt(options[key])}" for key in varied if key in options)
        lines[name or options["strategy"], place].append(value)
    return pd.DataFrame(
        comparison.cell() | {"series": name, figure.options[0]: place} | spread(figure.metric, values)
        for (name, place), values in sorted(lines.items(), key=lambda item: item[0][1])
    )


def by_depth(comparisons: Iterable[Comparison]) -> list[dict[int, Comparison]]:
    """Group the comparisons that differ only in the model's `layers`, and sort each group by that number."""
    groups: dict[tuple[str, ...], dict[int, Comparison]] = defaultdict(dict)
    for each in comparisons:
        options = each.all_runs[0].options.model.model_dump()
        if isinstance(layers := options.pop("layers", None), int):
            groups[each.dataset, each.protocol, each.engine, json.dumps(options, sort_keys=True)].setdefault(
                layers, each
            )
    return [dict(sorted(group.items())) for group in groups.values()]


def _epoch_seconds(comparison: Comparison, series: str) -> Estimate:
    return next(row["epoch_seconds"] for row in results(comparison) if row["series"] == series)


def _with_interval(name: str, found: Estimate) -> dict[str, float]:
    low, high = (found.value, found.value) if found.seeds == 1 else (found.low, found.high)
    return {name: found.value, "low": low, "high": high, "seeds": found.seeds}


def epoch_seconds_by_depth(group: dict[int, Comparison]) -> pd.DataFrame:
    """Empty unless two depths were timed. A series that ran only at the least depth says nothing about depth."""
    rows = [
        comparison.cell() | {"series": series, "layers": layers} | _with_interval("epoch_seconds", seconds)
        for series in dict.fromkeys(series for deeper in [*group.values()][1:] for series in deeper.runs)
        for layers, comparison in group.items()
        if series in comparison.runs and (seconds := _epoch_seconds(comparison, series)).seeds
    ]
    return pd.DataFrame(rows if len({row["layers"] for row in rows}) > 1 else [])


def frontier_points(comparison: Comparison) -> pd.DataFrame:
    """What each series needs, by its batch size. A matched control has another strategy's rate, so is not `on_line`."""
    rows = []
    for row in results(comparison):
        run, seconds = comparison.first(row["series"]), row["seconds_to_target"]
        on_line = bool(run.fixed_size) and not (run.control and run.control.of)
        size = run.fixed_size if on_line else row["mean_batch"]
        if 0 < seconds.value < math.inf and size:
            rows.append(
                comparison.cell()
                | {"series": row["series"], "on_line": on_line, "bound": seconds.bound, "size": size}
                | {"seconds": seconds.value, "low": seconds.low, "high": seconds.high}
                | {"steps": row["steps_to_target"].value, "events": row["events_to_target"].value}
            )
    return pd.DataFrame(sorted(rows, key=lambda row: row["size"]))


def phase_seconds(comparison: Comparison) -> pd.DataFrame:
    """Split each series' seconds per epoch among the phases, by each phase's mean share of the training time."""
    rows = []
    for series in comparison.runs:
        timed = [run for run in comparison.timed(series) if run.phases and run.curve[-1].epoch]
        for phase in dict.fromkeys(phase for run in timed for phase in run.phases):
            share = fmean(run.phases.get(phase, 0) / sum(run.phases.values()) for run in timed)
            seconds = share * _epoch_seconds(comparison, series).value
            rows.append(comparison.cell() | {"series": series, "phase": phase, "phase_seconds": seconds})
    return pd.DataFrame(rows)
