"""Validation accuracy over training: the level held against time, and each evaluation against epochs."""

import math
from collections.abc import Callable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from harness.analysis.comparison import Comparison
from harness.analysis.crossing import column, levels
from harness.analysis.curves import Curve
from harness.report.figures.axes import epoch_scale, log_scale
from harness.report.figures.layout import Panel, publish
from harness.report.figures.looks import Look, looks_of
from harness.report.figures.series import bands, failures, title_of
from harness.report.style import Canvas
from harness.store.record import Record

TARGET = Look("target", "0.45", (0, (2, 2)))
FLOOR = Look("recency (untrained)", "#b7a6d8")
OFF_AXIS = Look("goes on below the axis", "0.3", "none", "v", hollow=True)
MEDIAN = "the median over seeds, for as long as half of them ran"
CLOSEST_VIEW, FARTHEST = 0.025, 0.1
"""How far below the target the axis reaches at least, and how far it goes to show a series' best or the floor."""
LOG_TIME_FROM = 5
"""How much longer the longest series may be than the shortest, or than the first crossing, on a linear axis."""


def accuracy_against_time(comparisons: list[Comparison], canvas: Canvas) -> None:
    def panel(comparison: Comparison) -> Panel | None:
        def curve_of(run: Record) -> Curve:
            return list(zip(column(run, "train_seconds"), comparison.goal.attained(run), strict=True))

        kind = "held" if comparison.crossing == "held" else "so far"
        return _panel(
            comparison,
            title_of(comparison, comparisons),
            looks,
            "seconds",
            curve_of,
            f"best {comparison.metric.upper()} {kind}",
        )

    looks = looks_of(comparisons, canvas.strategies)
    caption = f"The best validation result reached by each time: {MEDIAN}. A dot marks where a line meets the target"
    publish(canvas, "accuracy_vs_time", caption, map(panel, comparisons))


def accuracy_against_epoch(comparisons: list[Comparison], canvas: Canvas) -> None:
    """With time taken out, what is left is how well a strategy converges."""

    def curve_of(run: Record) -> Curve:
        return list(zip(column(run, "epoch"), levels(run, "first"), strict=True))

    looks = looks_of(comparisons, canvas.strategies)
    curved = [
        g for g in comparisons if any(len(run.curve) > 1 for name in g.runs for run in g.finished(name))
    ]
    panels = (
        _panel(g, title_of(g, comparisons), looks, "epoch", curve_of, f"validation {g.metric.upper()}")
        for g in curved
    )
    publish(canvas, "accuracy_vs_epoch", f"The validation result at each evaluation: {MEDIAN}", panels)


def _panel(
    comparison: Comparison,
    title: str,
    looks: dict[str, Look],
    x: str,
    curve_of: Callable[[Record], Curve],
    ylabel: str,
) -> Panel | None:
    data = bands(comparison, curve_of, x, "accuracy", hold=True)
    if data.empty:
        return None
    data = data[2 * data.running >= data.groupby("series").running.transform("max")]
    target, floor = comparison.target, comparison.floor
    low, high = _view(data, target, floor)
    lines = {
        name: (rows[x].to_numpy(), rows.accuracy.to_numpy())
        for name, rows in data.groupby("series", sort=False)
    }
    exits = {
        name: _meetings(*line, low) or [line[0][-1]] * bool(line[1][-1] < low) for name, line in lines.items()
    }
    own = {
        name: looks[name]._replace(marker="") if len(line[0]) > 1 else looks[name]
        for name, line in lines.items()
    }
    ends = [along[-1] for along, _ in lines.values()]
    logarithmic = (
        x == "seconds" and max(ends) > LOG_TIME_FROM * min([*ends, *data[x][data.accuracy >= target]]) > 0
    )

    def paint(ax: Axes) -> None:
        for place, (name, (along, values)) in enumerate(lines.items()):
            look, above = own[name], 3 - place / 1000
            # Through its meetings with the target and the edge, which a log axis would otherwise move.
            through = np.unique([*along, *exits[name], *_meetings(along, values, target)])
            ax.plot(through, np.interp(through, along, values), linewidth=1.4, zorder=above, **look.line)
            edge = OFF_AXIS._replace(colour=look.colour).line
            ax.plot(exits[name], [low] * len(exits[name]), clip_on=False, zorder=4, **edge)
            for meeting in _meetings(along, values, target)[: x == "seconds"]:
                ax.plot(
                    meeting, target, "o", color=look.colour, markersize=4.5, markeredgecolor="white", zorder=5
                )
        for level, look in ((target, TARGET), (floor, FLOOR)):
            if low < level < high:
                ax.axhline(level, linewidth=0.9, **look.line)
        ax.set_ylim(low, high)
        shown = [*data[x][data.accuracy >= low], *(place for places in exits.values() for place in places)]
        if x == "epoch":
            epoch_scale(ax)
        elif logarithmic:
            log_scale(ax, "x", shown)
        else:
            ax.set_xlim(left=0)

    hidden = [
        f"{looks[name].label}, at best {line[1].max():.3f}"
        for name, line in lines.items()
        if line[1].max() < low
    ]
    notes = [*failures(comparison, looks), *[f"Below the axis: {'; '.join(hidden)}."] * bool(hidden)]
    notes += [f"Off the axis: {FLOOR.label}, {floor:.3f}."] * (floor <= low or floor >= high)
    return Panel(
        title,
        comparison.dataset,
        data.assign(metric=comparison.metric, target=target, floor=floor),
        paint,
        xlabel="epoch" if x == "epoch" else f"training time (s{', log scale' * int(logarithmic)})",
        ylabel=ylabel,
        legend=[
            *(own[name] for name in lines),
            *[TARGET] * comparison.has_target,
            *[FLOOR] * (low < floor < high),
            *[OFF_AXIS] * any(exits.values()),
        ],
        notes=notes,
    )


def _meetings(along: np.ndarray, values: np.ndarray, level: float) -> list[float]:
    """Where a line passes through a level, either way."""
    before = np.flatnonzero(np.diff(values >= level))
    share = (level - values[before]) / (values[before + 1] - values[before])
    return (along[before] + share * (along[before + 1] - along[before])).tolist()


def _view(data: pd.DataFrame, target: float, floor: float) -> tuple[float, float]:
    """The first steps climb far more than strategies differ at the end, so the axis leaves them out."""
    peaks = data.groupby("series").accuracy.max()
    if math.isnan(target):
        target = peaks.max()
    level = min(target, peaks.max())
    near = [value for value in [*peaks, floor] if value >= level - FARTHEST]
    top = max(target, peaks.max(), *(value for value in near if value <= level + FARTHEST))
    bottom = min(level - max(CLOSEST_VIEW, 2 * (peaks.max() - level)), min(near) - 0.3 * (top - min(near)))
    bottom = max(bottom, min(data.accuracy.min(), target, *near))
    pad = max(0.05 * (top - bottom), 0.001)
    return float(bottom - pad), float(top + pad)
