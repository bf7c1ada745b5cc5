"""A paper's charts: a group of bars for each model, with the paper's bars beside ours."""

import math
from typing import NamedTuple

import pandas as pd
from matplotlib.axes import Axes

from harness.analysis.curves import phase_seconds
from harness.analysis.score import Estimate
from harness.analysis.summary import tidy
from harness.report.charts import Chart
from harness.report.contents import Contents
from harness.report.figures.canvas import MARGIN, Canvas, Panel
from harness.report.figures.looks import Look, paler
from harness.report.figures.phases import stacks

PAPERS_HATCH = "//////"
HEADROOM = 1.3
"""The y axis ends this far above the tallest bar, which leaves room for the bar's number."""


class Quantity(NamedTuple):
    column: str
    axis: str
    form: str


QUANTITIES = (
    Quantity("epoch_speedup", "epoch speedup", "{:.2f}"),
    Quantity("relative_loss", "relative validation loss", "{:.2f}"),
    Quantity("mean_batch", "mean batch, events", "{:,.0f}"),
)


def paper_charts(contents: Contents, canvas: Canvas) -> None:
    panels = [_bars(chart, quantity, canvas) for chart in contents.charts for quantity in QUANTITIES]
    caption = "The epoch speedup, the validation loss and the mean batch. The hatched bars are the paper's"
    canvas.publish("paper", caption, panels, most=1)
    caption = (
        "The share of training in each phase. The numbers give the share that goes into choosing the batches"
    )
    canvas.publish("paper_phases", caption, map(_phases, contents.charts), most=1)


def _bars(chart: Chart, quantity: Quantity, canvas: Canvas) -> Panel:
    groups: dict[str, dict[Look, Estimate]] = {}
    colours = {row["series_label"]: canvas.looks[row["series"]].colour for row in reversed(chart.rows)}
    epochs = {row["model_label"]: row["epochs"] for row in chart.rows if row["is_baseline"]}
    for row in chart.rows:
        label, ours, published = (
            row["series_label"],
            row[quantity.column],
            row[f"published_{quantity.column}"],
        )
        bars = groups.setdefault(row["model_label"], {})
        bars[Look(label, colours[label], hatch="")] = ours if isinstance(ours, Estimate) else Estimate(ours)
        if not math.isnan(published):
            bars[Look(f"{label}: the paper's result", paler(colours[label], 0.7), hatch=PAPERS_HATCH)] = (
                Estimate(published)
            )
    looks = [*dict.fromkeys(look for bars in groups.values() for look in bars)]
    heights = [bar.value for bars in groups.values() for bar in bars.values() if math.isfinite(bar.value)]
    top = HEADROOM * max(heights, default=1)

    def paint(ax: Axes) -> None:
        width = 0.84 / len(looks)
        has_room = width * (canvas.width - MARGIN) / len(groups) > canvas.line
        for place, bars in enumerate(groups.values()):
            for look, bar in bars.items():
                x = place + width * (looks.index(look) - (len(looks) - 1) / 2)
                _paint_bar(ax, x, width, bar, look, quantity.form if has_room else "", canvas)
        if quantity.column != "mean_batch":
            ax.axhline(1, color="0.3", linewidth=0.6, linestyle="dashed", zorder=0.9)
        names = [f"{model}, {epochs[model]:g} epochs" if model in epochs else model for model in groups]
        ax.set(xlim=(-0.5, len(groups) - 0.5), ylim=(0, top), xticks=range(len(groups)))
        ax.set_xticklabels([canvas.text(name, (canvas.width - MARGIN) / len(groups)) for name in names])
        ax.tick_params(axis="x", length=0, grid_linewidth=0)

    title = f"{chart.paper.name} on {chart.title}" if quantity is QUANTITIES[0] else ""
    notes = [chart.conditions] if quantity is QUANTITIES[-1] else []
    return Panel(title, _data(chart, quantity), paint, ylabel=quantity.axis, legend=looks, notes=notes)


def _paint_bar(
    ax: Axes, x: float, width: float, bar: Estimate, look: Look, form: str, canvas: Canvas
) -> None:
    """Paint a bar with its interval and its number. A time from a busy machine is unknown, and has no bar."""
    if math.isnan(bar.value):
        return
    ax.bar(x, bar.value, width, **look.bar)
    if bar.low < bar.high:
        ax.vlines(x, bar.low, bar.high, canvas.settings["text.color"], linewidth=0.7)
    ax.annotate(
        form.format(bar.value),
        (x, bar.value),
        (0, 2),
        textcoords="offset points",
        ha="center",
        va="bottom",
        rotation=90,
    )


def _data(chart: Chart, quantity: Quantity) -> pd.DataFrame:
    """Return the numbers of one panel, under the same columns as those of the other panels."""
    return tidy(
        {key: row[key] for key in ("dataset", "model", "engine", "series", "epochs")}
        | {
            "quantity": quantity.column,
            "ours": row[quantity.column],
            "published": row[f"published_{quantity.column}"],
        }
        for row in chart.rows
    )


def _phases(chart: Chart) -> Panel | None:
    timed = [table for each in chart.comparisons if len(table := phase_seconds(each))]
    if not timed:
        return None
    data = pd.concat(timed, ignore_index=True)
    data["percent"] = (
        100 * data.phase_seconds / data.groupby(["model", "series"]).phase_seconds.transform("sum")
    )
    names, bars, shares = [], [], []
    for row in chart.rows:
        own = data[(data.model == row["model"]) & (data.series == row["series"])]
        if len(own):
            names.append(f"{row['model_label']}, {row['series_label']}")
            bars.append([*zip(own.phase, own.percent, strict=True)])
            shares.append(row["strategy_share"])
    for label, share in chart.charts.strategy_share.items():
        names.append(f"{label}: the paper's mean")
        bars.append([("schedule", 100 * share), ("other", 100 * (1 - share))])
        shares.append(share)
    panel = stacks(f"{chart.paper.name} on {chart.title}", data, names, bars, "% of training time", "%")
    panel.values = [f"{share:.1%} on batching" for share in shares]
    return panel
