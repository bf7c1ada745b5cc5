"""What fixed batches of each size need to reach the target, and where each strategy stands beside them."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from harness.analysis.comparison import Comparison
from harness.analysis.curves import frontier_points
from harness.report.contents import Contents
from harness.report.figures.axes import log_scale
from harness.report.figures.canvas import Canvas, Panel
from harness.report.figures.looks import Look
from harness.report.notes import spoilt_runs

SIZES = Look("fixed batches", "#000000", "solid", "o")
BEST = Look("the best of them", "0.45", (0, (2, 2)))
BOUNDS = {
    "over": Look("needs more than shown", "0.3", "none", "^", hollow=True),
    "under": Look("needs less than shown", "0.3", "none", "v", hollow=True),
}


def frontier(contents: Contents, canvas: Canvas) -> None:
    caption = (
        "Time to the target against batch size, with 95% intervals, which the axis may cut short: a strategy "
        "beats every fixed size if it lies under the line's lowest point. Steps against events: a strategy that only "
        "moves batch boundaries is faster on any device than each size that lies above it and to its right"
    )
    ordinary = [
        each for each in contents.trained if not each.workload
    ]  # the benchmark tries no range of sizes
    canvas.publish(
        "frontier", caption, (panel for each in ordinary for panel in _panels(each, canvas)), most=2
    )


def _panels(comparison: Comparison, canvas: Canvas) -> Iterator[Panel]:
    data = frontier_points(comparison)
    if data.empty or data[data.on_line]["size"].nunique() < 2:
        return
    own = {
        row.series: SIZES if row.on_line else canvas.looks[row.series]._replace(dash="none")
        for row in data.itertuples()
    }

    def draw(ax: Axes, x: pd.Series, y: pd.Series) -> None:
        ax.plot(x[data.on_line], y[data.on_line], color=SIZES.colour, linewidth=0.9)
        for row in data.itertuples():
            look = BOUNDS.get(row.bound, own[row.series])._replace(colour=own[row.series].colour)
            ax.plot(x[row.Index], y[row.Index], markersize=4 if row.on_line else 5.5, zorder=3, **look.line)
        log_scale(ax, "x", x)

    def time(ax: Axes) -> None:
        timed = data[data.bound.isna()]
        ax.vlines(
            timed["size"], timed.low, timed.high, [own[name].colour for name in timed.series], linewidth=0.7
        )
        ax.axhline(timed[timed.on_line].seconds.min(), linewidth=0.6, **BEST.line)
        draw(ax, data["size"], data.seconds)
        # A very long interval would flatten all else.
        limits = pd.concat([timed.low, timed.high]).clip(data.seconds.min() / 2, data.seconds.max() * 2)
        log_scale(ax, "y", [*data.seconds, *limits])

    def trade(ax: Axes) -> None:
        draw(ax, data.events / 1000, data.steps)
        line = data[data.on_line]
        for _, alike in line.groupby([np.log10(line[unit]).round(1) for unit in ("events", "steps")]):
            sizes = ", ".join(f"{size:.0f}" for size in alike["size"])
            place = alike.events.max() / 1000, alike.steps.max()
            ax.annotate(sizes, place, (4, 1), textcoords="offset points", color="0.3")
        log_scale(ax, "y", data.steps)

    title, notes = canvas.labels.title(comparison), [*spoilt_runs(comparison, canvas.labels)]
    legend = [SIZES, BEST, *own.values(), *(look for side, look in BOUNDS.items() if side in set(data.bound))]
    yield Panel(title, data, time, "events per step", "seconds to target", legend, notes)
    yield Panel(title, data[:0], trade, "events to target (thousands)", "steps to target", legend)
