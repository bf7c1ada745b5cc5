"""Speedups over the baseline, with their intervals and beside the accuracy they cost."""

import math
import re
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from harness.analysis.comparison import Comparison
from harness.analysis.contrast import Contrast
from harness.analysis.curves import spread
from harness.analysis.summary import summarise
from harness.report.figures.axes import log_scale
from harness.report.figures.layout import Panel, publish
from harness.report.figures.looks import Look, looks_of
from harness.report.figures.series import failures, is_number, legend_of, title_of
from harness.report.style import Canvas
from harness.report.tables import with_interval

PER_EPOCH = Look("per epoch", "0.3", "none", "o", hollow=True)
TO_TARGET = Look("to the target", "0.3", "none", "o")
INTERVAL = Look("95% interval", "0.3")
BOUND = Look("a bound, with an arrow to the side of the truth", "0.3", "none", "|")
ARROW = 1.5
RATIOS = [f"{kind}{end}" for kind in ("epoch_speedup", "speedup") for end in ("", "_low", "_high")]
COUNTS = ["seconds_to_target", "reached", "failed", "runs", "verdict"]


def speedups(comparisons: list[Comparison], canvas: Canvas) -> None:
    looks = looks_of(comparisons, canvas.strategies)
    finished = [comparison for comparison in comparisons if any(map(comparison.finished, comparison.runs))]
    # A lone baseline shows only whether it reached the target, which is not worth a panel among real comparisons.
    compared = [comparison for comparison in finished if len(comparison.runs) > 1] or finished
    caption = (
        "Speedup over the baseline per epoch (hollow) and to the target (solid), with 95% intervals over paired "
        "seeds; an arrow starts at a bound, where too many runs missed for an interval"
    )
    publish(canvas, "speedups", caption, (_speedups(g, title_of(g, comparisons), looks) for g in compared))


def speed_against_accuracy(comparisons: list[Comparison], canvas: Canvas) -> None:
    looks = looks_of(comparisons, canvas.strategies)
    caption = (
        "Test accuracy at the best validation point against speedup per epoch: medians over seeds, "
        "with bars from the worst seed's accuracy to the best"
    )
    publish(
        canvas,
        "speed_vs_accuracy",
        caption,
        (_trade(g, title_of(g, comparisons), looks) for g in comparisons),
    )


def _summary(comparison: Comparison) -> pd.DataFrame:
    """Of the series that were tried."""
    summary = summarise([comparison])
    return summary[summary.runs > 0]


def _speedups(comparison: Comparison, title: str, looks: dict[str, Look]) -> Panel:
    data = _summary(comparison)[[*comparison.cell(), "series", "baseline", *RATIOS, *COUNTS]]
    rows, pairs = (
        data.to_dict("records"),
        [Contrast(comparison, name, comparison.baseline) for name in data.series],
    )
    bounds = {place: pair.to_target for place, pair in enumerate(pairs) if pair.to_target.bound}

    def paint(ax: Axes) -> None:
        ax.axvline(1, color="0.45", linewidth=0.7)
        for place, row in enumerate(rows):
            look = looks[row["series"]]
            for column, height in (("epoch_speedup", place - 0.2), ("speedup", place + 0.2)):
                if math.isfinite(row[column]):
                    ax.plot([row[f"{column}_low"], row[f"{column}_high"]], [height] * 2, color=look.colour)
                ax.plot(row[column], height, **look._replace(hollow=column != "speedup").line)
        shown = [1, *data[RATIOS].to_numpy().ravel()]
        for place, found in bounds.items():
            limit, colour = found.limit, looks[pairs[place].series].colour
            tip = limit * (1 / ARROW if found.bound == "under" else ARROW)
            arrow = {"arrowstyle": "->", "color": colour, "shrinkA": 0, "shrinkB": 0}
            ax.annotate("", (tip, place + 0.2), (limit, place + 0.2), arrowprops=arrow)
            ax.plot(limit, place + 0.2, "|", color=colour, markersize=5)
            shown += [limit, tip]
        log_scale(ax, "x", shown, "×")

    return Panel(
        title,
        comparison.dataset,
        data,
        paint,
        xlabel=f"speedup over {looks[comparison.baseline].label}",
        legend=[PER_EPOCH, TO_TARGET, INTERVAL, *[BOUND] * bool(bounds)],
        rows=[looks[row["series"]].label for row in rows],
        values=[f"{_per_epoch(row)}\n{_to_target(pair)}" for row, pair in zip(rows, pairs, strict=True)],
    )


def _times(ratio: float) -> str:
    return f"{ratio:.{2 if ratio < 10 else 1}f}×"


def _per_epoch(row: dict[str, Any]) -> str:
    parts = [_times(row["epoch_speedup"])] if math.isfinite(row["epoch_speedup"]) else []
    if row["failed"]:
        parts.append(f"{row['failed']}/{row['runs']} failed")
    return ", ".join(parts) or "–"


def _to_target(pair: Contrast) -> str:
    """What limits a verdict gets a line of its own, or it would leave no room for the labels."""
    found, finding = pair.to_target, re.sub(r" (?=at lr|against|\()", "\n", pair.brief_finding)
    if pair.series == pair.rival:
        return finding
    figure = with_interval(found) if found.bound or math.isnan(found.value) else _times(found.value)
    return f"{figure}, {finding}"


def _trade(comparison: Comparison, title: str, looks: dict[str, Look]) -> Panel | None:
    if len(comparison.runs) < 2:
        return None
    rows = []
    for row in _summary(comparison).to_dict("records"):
        name, ratio = row["series"], row["epoch_speedup"]
        found = (run.test.get(comparison.metric) for run in comparison.finished(name))
        if (tests := [test for test in found if test is not None and is_number(test)]) and np.isfinite(ratio):
            rows.append(
                {**comparison.cell(), "series": name, "epoch_speedup": ratio, **spread("test", tests)}
            )
    if len(rows) < 2:
        return None
    data = pd.DataFrame(rows).assign(metric=comparison.metric)

    def paint(ax: Axes) -> None:
        for point in data.itertuples():
            look = looks[point.series]
            ax.plot([point.epoch_speedup] * 2, [point.low, point.high], color=look.colour, linewidth=0.7)
            ax.plot(point.epoch_speedup, point.test, markersize=4.5, zorder=3, **look.line)
        ax.margins(y=0.1)
        log_scale(ax, "x", [1, *data.epoch_speedup], "×")

    return Panel(
        title,
        comparison.dataset,
        data,
        paint,
        xlabel=f"epoch speedup over {looks[comparison.baseline].label}",
        ylabel=f"test {comparison.metric.upper()}",
        legend=[look._replace(dash="none") for look in legend_of(data, looks)],
        notes=failures(comparison, looks),
    )
