"""What fixed batches of each size need to reach the target, and where each strategy stands beside them."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from harness.analysis.comparison import Comparison
from harness.analysis.contrast import Contrast
from harness.analysis.summary import mean_batch
from harness.report.figures.axes import log_scale
from harness.report.figures.layout import Panel, publish
from harness.report.figures.looks import Look, looks_of
from harness.report.figures.series import failures, title_of
from harness.report.style import SMALL, Canvas

SIZES = Look("fixed batches", "#000000", "-", "o")
BEST = Look("the best of them", "0.45", (0, (2, 2)))
LONGER = Look("missed: needs more", "0.3", "none", "^", hollow=True)
SHORTER = Look("at the first mark: needs less", "0.3", "none", "v", hollow=True)
BOUNDS = {"over": LONGER, "under": SHORTER}


def frontier(comparisons: list[Comparison], canvas: Canvas) -> None:
    looks = looks_of(comparisons, canvas.strategies)
    caption = (
        "Left: time to the target against batch size, with 95% intervals; a strategy beats every constant if it lies "
        "under the line's lowest point. Right: steps against events; one that only cuts is faster on any device than "
        "each size that lies above it and to its right"
    )
    panels = (
        panel
        for comparison in comparisons
        for panel in _panels(comparison, title_of(comparison, comparisons), looks)
    )
    publish(canvas, "frontier", caption, panels, most=2)


def _points(comparison: Comparison) -> pd.DataFrame:
    """A matched control has another strategy's rate, so it stands beside the line."""
    rows: list[dict[str, Any]] = []
    for name in filter(comparison.costs, comparison.runs):
        pair, run = Contrast(comparison, name, comparison.baseline), comparison.first(name)
        seconds, size = pair.needs("train_seconds"), run.fixed_size
        on_line = bool(size) and not (run.control and run.control.of)
        rows.append(
            comparison.cell()
            | {"series": name, "on_line": on_line, "bound": seconds.bound}
            | {"size": size if on_line else mean_batch(comparison, name)}
            | {"seconds": seconds.value, "low": seconds.low, "high": seconds.high}
            | {"steps": pair.needs("steps").value, "events": pair.needs("events").value}
        )
    return pd.DataFrame(row for row in rows if row["seconds"] > 0 and row["size"] > 0)


def _panels(comparison: Comparison, title: str, looks: dict[str, Look]) -> Iterator[Panel]:
    data = _points(comparison)
    if data.empty or data[data.on_line]["size"].nunique() < 2:
        return
    data = data.sort_values("size", kind="stable")
    line = data[data.on_line]
    own = {
        row.series: SIZES if row.on_line else looks[row.series]._replace(dash="none")
        for row in data.itertuples()
    }

    def draw(ax: Axes, x: pd.Series, y: pd.Series) -> None:
        ax.plot(x[data.on_line], y[data.on_line], color=SIZES.colour, linewidth=0.9)
        for index, row in data.iterrows():
            look = BOUNDS.get(row.bound, own[row.series])._replace(colour=own[row.series].colour)
            ax.plot(
                x[index],
                y[index],
                markersize=4 if row.on_line else 5.5,
                zorder=3 if row.on_line else 4,
                **look.line,
            )

    def time(ax: Axes) -> None:
        timed = data[data.bound.isna()]
        # An interval that misses have stretched would flatten all else, and is cut with an arrow.
        least, most = data.seconds.min() / 2, data.seconds.max() * 2
        for row in timed.itertuples():
            low, high, colour = max(row.low, least), min(row.high, most), own[row.series].colour
            ax.plot([row.size] * 2, [low, high], color=colour, linewidth=0.7)
            for end, marker in ((low, "1"), (high, "2")):
                ax.plot(
                    [row.size] * (end in (least, most)), [end] * (end in (least, most)), marker, color=colour
                )
        draw(ax, data["size"], data.seconds)
        if not math.isnan(best := timed[timed.on_line].seconds.min()):
            ax.axhline(best, linewidth=0.6, **BEST.line)
        log_scale(ax, "x", data["size"])
        log_scale(ax, "y", [*data.seconds, *timed.low.clip(lower=least), *timed.high.clip(upper=most)])

    def trade(ax: Axes) -> None:
        draw(ax, data.events / 1000, data.steps)
        for row in line.itertuples():
            place = (row.events / 1000, row.steps)
            ax.annotate(f"{row.size:.0f}", place, (4, 1), textcoords="offset points", size=SMALL, color="0.3")
        log_scale(ax, "x", [*data.events / 1000, data.events.max() / 1000 * 1.05])
        log_scale(ax, "y", data.steps)

    legend = [
        *dict.fromkeys([SIZES, BEST, *own.values()]),
        *(look for key, look in BOUNDS.items() if key in set(data.bound)),
    ]
    notes = failures(comparison, looks)
    yield Panel(title, comparison.dataset, data, time, "events per step", "seconds to target", legend, notes)
    yield Panel(
        title, comparison.dataset, data[:0], trade, "events to target (thousands)", "steps to target", legend
    )
