"""Time per epoch against a model's number of layers."""

import json
import re
from collections import defaultdict

import pandas as pd
from matplotlib.axes import Axes

from harness.report.figures.axes import draw_bands, log_scale
from harness.report.figures.layout import Panel, publish
from harness.report.figures.looks import Look, looks_of
from harness.report.figures.series import failures, legend_of, spread, title_of
from harness.report.groups import Group
from harness.report.style import Canvas


def time_against_depth(groups: list[Group], canvas: Canvas) -> None:
    """A panel holds the comparisons that differ in the model's `layers` and in nothing else."""
    ladders: dict[tuple[str, ...], dict[int, Group]] = defaultdict(dict)
    for group in groups:
        models = (run.options.get("model") for runs in group.runs.values() for run in runs)
        options = dict(next(filter(None, models), {}))
        if isinstance(layers := options.pop("layers", None), int):
            rest = json.dumps(options, sort_keys=True)
            ladders[group.dataset, group.protocol, group.engine, rest].setdefault(layers, group)
    looks = looks_of(groups, canvas.strategies)
    panels = (_panel(dict(sorted(ladder.items())), groups, looks) for ladder in ladders.values())
    caption = "Training time per epoch against the model's depth, on a logarithmic scale: medians over seeds"
    publish(canvas, "time_vs_depth", caption, panels)


def _panel(ladder: dict[int, Group], groups: list[Group], looks: dict[str, Look]) -> Panel | None:
    shallowest, *deeper = ladder.values()
    # A series that ran only at the least depth says nothing about depth.
    looks = {name: looks[name] for group in deeper for name in group.runs}
    data = pd.DataFrame(
        {**group.cell(), "series": name, "layers": layers, **spread("epoch_seconds", seconds)}
        for name in looks
        for layers, group in ladder.items()
        if name in group.runs and (seconds := [*filter(None, group.epoch_seconds(name).values())])
    )
    if data.empty or data.layers.nunique() < 2:
        return None

    def paint(ax: Axes) -> None:
        draw_bands(ax, data, "layers", "epoch_seconds", looks)
        ax.set(xticks=list(ladder), xlim=(min(ladder) - 0.2, max(ladder) + 0.2))
        log_scale(ax, "y", [*data.low, *data.high])

    model = re.sub(r"(?<=[:,])layers=\d+,?", "", shallowest.model).rstrip(":,")
    return Panel(
        title_of(shallowest, groups, model),
        shallowest.dataset,
        data,
        paint,
        xlabel="layers",
        ylabel="seconds per epoch",
        legend=legend_of(data, looks),
        notes=[note for n, group in ladder.items() for note in failures(group, looks, f" at depth {n}")],
    )
