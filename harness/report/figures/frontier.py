"""What fixed batches of each size need to reach the target, and where each strategy stands beside them."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from harness.analysis.estimator import median
from harness.analysis.tuning import fixed_size
from harness.report.contrast import Contrast
from harness.report.figures.axes import log_scale
from harness.report.figures.layout import Panel, publish
from harness.report.figures.looks import Look, looks_of
from harness.report.figures.series import failures, title_of
from harness.report.groups import Group
from harness.report.style import SMALL, Canvas

SIZES = Look("fixed batches", "#000000", "-", "o")
BEST = Look("the best of them", "0.45", (0, (2, 2)))
LONGER = Look("missed: needs more", "0.3", "none", "^", hollow=True)
SHORTER = Look("at the first mark: needs less", "0.3", "none", "v", hollow=True)
BOUNDS = {"over": LONGER, "under": SHORTER}


def frontier(groups: list[Group], canvas: Canvas) -> None:
    looks = looks_of(groups, canvas.strategies)
    caption = (
        "Left: time to the target against batch size, with 95% intervals; a strategy beats every constant if it lies "
        "under the line's lowest point. Right: steps against events; one that only cuts is faster on any device than "
        "each size that lies above it and to its right"
    )
    panels = (panel for group in groups for panel in _panels(group, title_of(group, groups), looks))
    publish(canvas, "frontier", caption, panels, most=2)


def _points(group: Group) -> pd.DataFrame:
    """A matched control has another strategy's rate, so it stands beside the line."""
    rows: list[dict[str, Any]] = []
    for name in filter(group.costs, group.runs):
        pair, run = Contrast(group, name, group.baseline), group.first(name)
        seconds, size = pair.needs("train_seconds"), "strategy" in run.options and fixed_size(run)
        on_line = bool(size) and not (run.control and run.control.of)
        rows.append(
            group.cell()
            | {"series": name, "on_line": on_line, "bound": seconds.bound}
            | {
                "size": size
                if on_line
                else median(each.batch_sizes.get("mean") for each in group.finished(name))
            }
            | {"seconds": seconds.value, "low": seconds.low, "high": seconds.high}
            | {"steps": pair.needs("steps").value, "events": pair.needs("events").value}
        )
    return pd.DataFrame(row for row in rows if row["seconds"] > 0 and row["size"] > 0)


def _panels(group: Group, title: str, looks: dict[str, Look]) -> Iterator[Panel]:
    data = _points(group)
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
    notes = failures(group, looks)
    yield Panel(title, group.dataset, data, time, "events per step", "seconds to target", legend, notes)
    yield Panel(
        title, group.dataset, data[:0], trade, "events to target (thousands)", "steps to target", legend
    )
