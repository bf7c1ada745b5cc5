"""Time per epoch against a model's number of layers."""

import json
import re
from collections import defaultdict

import pandas as pd
from matplotlib.axes import Axes

from harness.analysis.comparison import Comparison
from harness.analysis.curves import spread
from harness.report.figures.axes import draw_bands, log_scale
from harness.report.figures.layout import Panel, publish
from harness.report.figures.looks import Look, looks_of
from harness.report.figures.series import failures, legend_of, title_of
from harness.report.style import Canvas


def time_against_depth(comparisons: list[Comparison], canvas: Canvas) -> None:
    """A panel holds the comparisons that differ in the model's `layers` and in nothing else."""
    ladders: dict[tuple[str, ...], dict[int, Comparison]] = defaultdict(dict)
    for comparison in comparisons:
        options = comparison.all_runs[0].options.model.model_dump()
        if isinstance(layers := options.pop("layers", None), int):
            rest = json.dumps(options, sort_keys=True)
            ladders[comparison.dataset, comparison.protocol, comparison.engine, rest].setdefault(
                layers, comparison
            )
    looks = looks_of(comparisons, canvas.strategies)
    panels = (_panel(dict(sorted(ladder.items())), comparisons, looks) for ladder in ladders.values())
    caption = "Training time per epoch against the model's depth, on a logarithmic scale: medians over seeds"
    publish(canvas, "time_vs_depth", caption, panels)


def _panel(
    ladder: dict[int, Comparison], comparisons: list[Comparison], looks: dict[str, Look]
) -> Panel | None:
    shallowest, *deeper = ladder.values()
    # A series that ran only at the least depth says nothing about depth.
    looks = {name: looks[name] for comparison in deeper for name in comparison.runs}
    data = pd.DataFrame(
        {**comparison.cell(), "series": name, "layers": layers, **spread("epoch_seconds", seconds)}
        for name in looks
        for layers, comparison in ladder.items()
        if name in comparison.runs and (seconds := [*filter(None, comparison.epoch_seconds(name).values())])
    )
    if data.empty or data.layers.nunique() < 2:
        return None

    def paint(ax: Axes) -> None:
        draw_bands(ax, data, "layers", "epoch_seconds", looks)
        ax.set(xticks=list(ladder), xlim=(min(ladder) - 0.2, max(ladder) + 0.2))
        log_scale(ax, "y", [*data.low, *data.high])

    model = re.sub(r"(?<=[:,])layers=\d+,?", "", shallowest.model).rstrip(":,")
    return Panel(
        title_of(shallowest, comparisons, model),
        shallowest.dataset,
        data,
        paint,
        xlabel="layers",
        ylabel="seconds per epoch",
        legend=legend_of(data, looks),
        notes=[
            note for n, comparison in ladder.items() for note in failures(comparison, looks, f" at depth {n}")
        ],
    )
