"""Validation accuracy over training: the sustained accuracy against time, and each evaluation against epochs."""

import math
from collections.abc import Callable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from harness.analysis.comparison import Comparison
from harness.analysis.crossing import column, levels
from harness.analysis.curves import Curve, bands
from harness.report.contents import Contents
from harness.report.figures.axes import from_zero, log_scale
from harness.report.figures.canvas import Canvas, Panel
from harness.report.figures.looks import Look
from harness.report.notes import spoilt_runs
from harness.store.record import Record

TARGET = Look("target", "0.45", (0, (2, 2)))
HEURISTIC = Look("recency (untrained)", "#b7a6d8")
OFF_AXIS = Look("goes on below the axis", "0.3", "none", "v", hollow=True)
MEDIAN = "the median over seeds, for as long as half of them ran"
CLOSEST_VIEW, FARTHEST = 0.025, 0.1
"""How far below the target the axis reaches at least, and how far it goes to show a series' best or the heuristic."""
LOG_TIME_FROM = 5
"""How much longer the longest series may be than the shortest, or than the first crossing, on a linear axis."""


def accuracy_against_time(contents: Contents, canvas: Canvas) -> None:
    def panel(comparison: Comparison) -> Panel | None:
        def curve_of(run: Record) -> Curve:
            return list(zip(column(run, "train_seconds"), comparison.goal.attained(run), strict=True))

        kind = "sustained" if comparison.crossing == "held" else "best"
        return _panel(comparison, canvas, "seconds", curve_of, f"{kind} {comparison.metric.upper()}")

    caption = f"The best validation result reached by each time: {MEDIAN}. A dot marks where a line meets the target"
    canvas.publish("accuracy_vs_time", caption, map(panel, contents.trained))


def accuracy_against_epoch(contents: Contents, canvas: Canvas) -> None:
    """With time taken out, what is left is how well a strategy converges."""

    def curve_of(run: Record) -> Curve:
        return list(zip(column(run, "epoch"), levels(run, "first"), strict=True))

    curved = (each for each in contents.trained if any(len(run.curve) > 1 for run in each.all_runs))
    panels = (_panel(each, canvas, "epoch", curve_of, f"validation {each.metric.upper()}") for each in curved)
    canvas.publish("accuracy_vs_epoch", f"The validation result at each evaluation: {MEDIAN}", panels)


def _panel(
    comparison: Comparison, canvas: Canvas, x: str, curve_of: Callable[[Record], Curve], ylabel: str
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
    exits = {name: _exits(*line, low) for name, line in lines.items()}
    looks = {
        name: canvas.looks[name]._replace(marker="") if len(lines[name][0]) > 1 else canvas.looks[name]
        for name in lines
    }
    ends = [along[-1] for along, _ in lines.values()]
    logarithmic = (
        x == "seconds" and max(ends) > LOG_TIME_FROM * min([*ends, *data[x][data.accuracy >= target]]) > 0
    )
    guides = {look: level for look, level in ((TARGET, target), (HEURISTIC, floor)) if low < level < high}

    def paint(ax: Axes) -> None:
        for place, (name, (along, values)) in enumerate(lines.items()):
            look, meetings = looks[name], _meetings(along, values, target)
            # Through its meetings with the target and the edge, which a log axis would otherwise move.
            through = np.unique([*along, *exits[name], *meetings])
            ax.plot(through, np.interp(through, along, values), zorder=3 - place / 1000, **look.line)
            edge = OFF_AXIS._replace(colour=look.colour).line
            ax.plot(exits[name], [low] * len(exits[name]), clip_on=False, in_layout=False, zorder=4, **edge)
            if meetings and x == "seconds":
                ax.plot(
                    meetings[0],
                    target,
                    "o",
                    color=look.colour,
                    markersize=4.5,
                    markeredgecolor="white",
                    zorder=5,
                )
        for look, level in guides.items():
            ax.axhline(level, linewidth=0.9, **look.line)
        ax.set_ylim(low, high)
        if logarithmic:
            log_scale(
                ax, "x", [*data[x][data.accuracy >= low], *(place for own in exits.values() for place in own)]
            )
        else:
            from_zero(ax, whole=x == "epoch")

    hidden = [
        f"{looks[name].label}, at best {line[1].max():.3f}"
        for name, line in lines.items()
        if line[1].max() < low
    ]
    if floor <= low or floor >= high:
        hidden.append(f"{HEURISTIC.label}, {floor:.3f}")
    notes = [*spoilt_runs(comparison, canvas.labels)]
    if hidden:
        notes.append(f"Off the axis: {'; '.join(hidden)}.")
    legend = [*looks.values(), *guides]
    if any(exits.values()):
        legend.append(OFF_AXIS)
    xlabel = "epoch"
    if x == "seconds":
        xlabel = "training time (s, log scale)" if logarithmic else "training time (s)"
    data = data.assign(metric=comparison.metric, target=target, floor=floor)
    return Panel(canvas.labels.title(comparison), data, paint, xlabel, ylabel, legend, notes)


def _exits(along: np.ndarray, values: np.ndarray, edge: float) -> list[float]:
    """Return where a line crosses the axis' lower edge. A line that stays below the edge is marked at its end."""
    crossings = _meetings(along, values, edge)
    if not crossings and values[-1] < edge:
        return [along[-1]]
    return crossings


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
