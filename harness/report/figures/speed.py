"""Speedups over the baseline, with their intervals and beside the accuracy that they cost."""

import math

import pandas as pd
from matplotlib.axes import Axes

from harness.analysis.comparison import Comparison
from harness.analysis.curves import spread
from harness.analysis.summary import CELL, results, tidy
from harness.report.cells import ratio, with_interval
from harness.report.contents import Contents
from harness.report.figures.axes import log_scale
from harness.report.figures.canvas import Canvas, Panel
from harness.report.figures.looks import Look
from harness.report.notes import spoilt_runs

PER_EPOCH = Look("per epoch", "0.3", "solid", "o", hollow=True)
TO_TARGET = Look("to the target", "0.3", "solid", "o")
BOUNDS = {"under": Look("upper bound", "0.3", "none", "<"), "over": Look("lower bound", "0.3", "none", ">")}
COLUMNS = [
    "series",
    "baseline",
    "epoch_speedup",
    "speedup",
    "seconds_to_target",
    "reached",
    "failed",
    "runs",
    "verdict",
]


def speedups(contents: Contents, canvas: Canvas) -> None:
    caption = "Speedup over the baseline per epoch (hollow) and to the target (solid), with 95% intervals"
    compared = (each for each in contents.trained if each.others and any(map(each.finished, each.runs)))
    canvas.publish("speedups", caption, (_speedups(each, canvas) for each in compared))


def _speedups(comparison: Comparison, canvas: Canvas) -> Panel:
    data = results(comparison).loc[lambda rows: rows.runs > 0]

    def paint(ax: Axes) -> None:
        ax.axvline(1, color="0.45", linewidth=0.7)
        shown = [1.0]
        for place, row in enumerate(data.itertuples()):
            for found, kind, y in (
                (row.epoch_speedup, PER_EPOCH, place - 0.2),
                (row.speedup, TO_TARGET, place + 0.2),
            ):
                look = BOUNDS.get(found.bound, kind)._replace(colour=canvas.looks[row.series].colour)
                xs = [found.limit] * 3 if found.bound else [found.low, found.value, found.high]
                ax.plot(xs, [y] * 3, markevery=[1], **look.line)
                shown += xs
        log_scale(ax, "x", shown, "×")

    return Panel(
        canvas.labels.title(comparison),
        tidy([data[CELL + COLUMNS]]),
        paint,
        f"speedup over {canvas.looks[comparison.baseline].label}",
        legend=[PER_EPOCH, TO_TARGET, *(look for side, look in BOUNDS.items() if side in set(data.bound))],
        rows=[canvas.looks[name].label for name in data.series],
        values=[
            f"{with_interval(row.speedup) if row.speedup.bound else ratio(row.speedup.value)} {row.brief_finding}"
            for row in data.itertuples()
        ],
    )


def speed_against_accuracy(contents: Contents, canvas: Canvas) -> None:
    caption = (
        "Test accuracy at the best validation point against speedup per epoch: medians over seeds, "
        "with bars from the worst seed's accuracy to the best"
    )
    canvas.publish("speed_vs_accuracy", caption, (_trade(each, canvas) for each in contents.trained))


def _trade(comparison: Comparison, canvas: Canvas) -> Panel | None:
    data = pd.DataFrame(
        comparison.cell()
        | {"series": row.series, "epoch_speedup": row.epoch_speedup.point}
        | spread("test", [run.test[run.metric] or 0 for run in comparison.finished(row.series)])
        for row in results(comparison).itertuples()
        if math.isfinite(row.epoch_speedup.point)
    )
    if len(data) < 2:
        return None

    def paint(ax: Axes) -> None:
        for point in data.itertuples():
            look = canvas.looks[point.series]._replace(dash="solid")
            ax.plot(
                [point.epoch_speedup] * 3,
                [point.low, point.test, point.high],
                markevery=[1],
                linewidth=0.7,
                markersize=4.5,
                **look.line,
            )
        log_scale(ax, "x", [1, *data.epoch_speedup], "×")

    return Panel(
        canvas.labels.title(comparison),
        data.assign(metric=comparison.metric),
        paint,
        f"epoch speedup over {canvas.looks[comparison.baseline].label}",
        f"test {comparison.metric.upper()}",
        [canvas.looks[name]._replace(dash="none") for name in data.series],
        [*spoilt_runs(comparison, canvas.labels)],
    )
