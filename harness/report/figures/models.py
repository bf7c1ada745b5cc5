"""The models of one dataset side by side: validation accuracy against training time."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator

from harness.analysis.comparison import Comparison
from harness.analysis.crossing import column, levels
from harness.analysis.curves import Curve, bands
from harness.report.contents import Contents
from harness.report.figures.accuracy import CLOSEST_VIEW, HEURISTIC
from harness.report.figures.axes import draw_bands, log_scale
from harness.report.figures.canvas import Canvas, Panel
from harness.report.figures.looks import Look, numbered
from harness.store.record import Record

CAPTION = "Each model's best validation result so far, under its first strategy: the median and the range over seeds"


def accuracy_by_model(contents: Contents, canvas: Canvas) -> None:
    groups: dict[tuple[str, str], dict[str, Comparison]] = {}
    for each in contents.trained:
        if each.workload:  # the benchmark's models each stop at a target of their own
            continue
        if any(len(run.curve) > 1 for run in each.timed(each.baseline)):
            groups.setdefault((each.dataset, each.protocol), {})[
                canvas.labels.model(each.cell(), ["engine"])
            ] = each
    shown = [group for group in groups.values() if len(group) > 1]
    names = dict.fromkeys(name for group in shown for name in group)
    looks = {name: numbered(name, place) for place, name in enumerate(names)}
    canvas.publish("accuracy_by_model", CAPTION, (_panel(group, looks, canvas) for group in shown))


def _best_so_far(run: Record) -> Curve:
    return list(zip(column(run, "train_seconds"), np.maximum.accumulate(levels(run, "first")), strict=True))


def _panel(group: dict[str, Comparison], looks: dict[str, Look], canvas: Canvas) -> Panel:
    lines, first = {}, next(iter(group.values()))
    for name, each in group.items():
        rows = bands(each, _best_so_far, "seconds", "accuracy", hold=True)
        lines[name] = rows[rows.series == each.baseline]
    data, peaks = pd.concat(lines.values()), [rows.accuracy.max() for rows in lines.values()]
    # The first steps climb far more than models differ at the end, so the axis leaves them out.
    low = max(data.low.min() - 0.001, min(peaks) - max(CLOSEST_VIEW, np.ptp(peaks) / 3))
    guides = [HEURISTIC] if first.floor > low else []

    def paint(ax: Axes) -> None:
        named = pd.concat(rows.assign(series=name) for name, rows in lines.items())
        draw_bands(ax, named, "seconds", "accuracy", looks)
        for look in guides:
            ax.axhline(first.floor, linewidth=0.9, **look.line)
        high = max(data.high.max(), first.floor)
        ax.set_ylim(low, high + 0.05 * (high - low))
        log_scale(ax, "x", data.seconds)
        if data.seconds.max() > 100 * data.seconds.min():
            ax.xaxis.set_major_locator(LogLocator(numticks=8))

    title = canvas.labels.model(first.cell() | {"model": first.dataset}, ["protocol"])
    ylabel, legend = f"best {first.metric.upper()}", [*map(looks.__getitem__, lines), *guides]
    return Panel(title, data, paint, "training time (s, log scale)", ylabel, legend)
