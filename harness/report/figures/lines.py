"""Figures with a line for each series: batch sizes, time against depth, and whatever metrics a plugin records."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from harness.analysis import curves
from harness.analysis.comparison import Comparison
from harness.analysis.plugin_reports import MetricFigure
from harness.report.contents import Contents
from harness.report.figures.axes import draw_bands, from_zero, log_scale
from harness.report.figures.canvas import Canvas, Panel
from harness.report.figures.looks import Look, numbered
from harness.report.notes import spoilt_runs

SAME_SIZE = 1.1
"""An epoch's short last batch makes even a fixed size vary a little."""
LOG_FROM = 20
"""The ratio of the greatest value to the least from which an axis is logarithmic."""
SPREAD = "the median over seeds, in a band from the least to the greatest"


def _panel(
    title: str, data: pd.DataFrame, x: str, y: str, looks: Mapping[str, Look], figure: MetricFigure
) -> Panel:
    def paint(ax: Axes) -> None:
        draw_bands(ax, data, x, y, looks)
        if x == "layers":
            ax.set_xticks(data.layers.unique())
        elif figure.options and data[x].max() > LOG_FROM * data[x].min() > 0:
            log_scale(ax, "x", data[x])
        elif data[x].min() >= 0:
            from_zero(ax, whole=not figure.options)
        if figure.percent:
            ax.set_ylim(-0.03, 1.03)
            ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        elif x == "layers" or data.high.max() > LOG_FROM * data.low.min() > 0:
            log_scale(ax, "y", [*data.low, *data.high])

    legend = [looks[name] for name in data.series.unique()]
    return Panel(title, data, paint, figure.x_label or x, figure.label or figure.metric, legend)


def _panels(
    contents: Contents,
    canvas: Canvas,
    data_of: Callable[[Comparison], pd.DataFrame],
    x: str,
    y: str,
    figure: MetricFigure,
) -> list[Panel]:
    """A panel for each comparison whose data has two places or more on the x axis."""
    found = {each: data for each in contents.trained if len(data := data_of(each)) and data[x].nunique() > 1}
    names = dict.fromkeys(name for data in found.values() for name in data.series)
    own = {name: numbered(name, place, canvas.styles.get(name)) for place, name in enumerate(names)}
    looks = own if figure.options else canvas.looks
    return [
        replace(
            _panel(canvas.labels.title(each), data, x, y, looks, figure),
            notes=[*spoilt_runs(each, canvas.labels)],
        )
        for each, data in found.items()
    ]


def batch_size(contents: Contents, canvas: Canvas) -> None:
    def sizes(comparison: Comparison) -> pd.DataFrame:
        data = curves.bands(comparison, curves.batch_sizes, "epoch", "batch_size")
        return data if len(data) and data.batch_size.max() > SAME_SIZE * data.batch_size.min() else data[:0]

    panels = _panels(contents, canvas, sizes, "epoch", "batch_size", MetricFigure(metric="events per step"))
    canvas.publish("batch_size", f"Mean events per optimiser step in each epoch: {SPREAD}", panels)


def time_against_depth(contents: Contents, canvas: Canvas) -> None:
    def panel(group: dict[int, Comparison]) -> Panel | None:
        if (data := curves.epoch_seconds_by_depth(group)).empty:
            return None
        cell = data.iloc[0].to_dict()
        cell["model"] = re.sub(r"(?<=[:,])layers=\d+,?", "", canvas.labels(cell["model"])).rstrip(":,")
        title = f"{canvas.labels.model(cell)} on {canvas.labels(cell['dataset'])}"
        found = _panel(
            title, data, "layers", "epoch_seconds", canvas.looks, MetricFigure(metric="seconds per epoch")
        )
        notes = (
            f"{n} layers: {note}" for n, each in group.items() for note in spoilt_runs(each, canvas.labels)
        )
        return replace(found, notes=[*notes])

    caption = "Training time per epoch against the model's depth, on a logarithmic scale, with 95% intervals"
    canvas.publish("time_vs_depth", caption, map(panel, curves.by_depth(contents.trained)))


def _declared(contents: Contents) -> dict[str, MetricFigure]:
    return {name: figure for plugin in contents.plugins for name, figure in plugin.figures.items()}


def metrics_by_option(contents: Contents, canvas: Canvas) -> None:
    for name, figure in _declared(contents).items():
        if figure.options:
            data_of = partial(curves.metric_by_option, figure=figure)
            panels = _panels(contents, canvas, data_of, figure.options[0], figure.metric, figure)
            canvas.publish(name, f"{figure.caption or figure.label or figure.metric}: {SPREAD}", panels)


def metrics_over_training(contents: Contents, canvas: Canvas) -> None:
    """Every metric that goes by epoch or by step has a figure, whether its plugin describes one or not."""
    runs = (run for each in contents.trained for series in each.runs for run in each.finished(series))
    found = {id(run): curves.metric_curves(run) for run in runs}
    described = {
        figure.metric: (name, figure) for name, figure in _declared(contents).items() if not figure.options
    }

    def bands(comparison: Comparison, metric: str, by: str, column: str) -> pd.DataFrame:
        return curves.bands(comparison, lambda run: found[id(run)].get((metric, by), []), by, column)

    undrawn = {metric for plugin in contents.plugins for metric in plugin.undrawn}
    for metric, by in dict.fromkeys(key for own in found.values() for key in own if key[0] not in undrawn):
        slug = "_".join(re.findall("[a-z0-9]+", metric.lower()))[:60]
        name, figure = described.get(metric, (f"metric_{slug}", MetricFigure(metric=metric)))
        column = metric if metric in described else "value"
        panels = _panels(
            contents, canvas, partial(bands, metric=metric, by=by, column=column), by, column, figure
        )
        canvas.publish(name, f"{figure.caption or f'The metric {metric} by {by}'}: {SPREAD}", panels)
