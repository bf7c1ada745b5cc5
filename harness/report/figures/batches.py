"""How batches grow over training, and the share of stable memory writes that lets them."""

from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from harness.analysis.comparison import Comparison
from harness.analysis.curves import Curve
from harness.report.figures.axes import draw_bands, epoch_scale, log_scale
from harness.report.figures.layout import Panel, publish
from harness.report.figures.looks import Look, looks_of
from harness.report.figures.series import bands, failures, is_number, legend_of, title_of
from harness.report.style import Canvas
from harness.store.record import Record

SAME_SIZE = 1.1
"""An epoch's short last batch makes even a fixed size vary a little."""
LOG_SIZE_FROM = 10
SPREAD = "the median over the seeds still running, in a band from the least to the greatest"


def batch_size(comparisons: list[Comparison], canvas: Canvas) -> None:
    looks = looks_of(comparisons, canvas.strategies)
    caption = f"Mean events per optimiser step in each epoch: {SPREAD}"
    publish(canvas, "batch_size", caption, (_sizes(g, title_of(g, comparisons), looks) for g in comparisons))


def stable_share(comparisons: list[Comparison], canvas: Canvas) -> None:
    looks = looks_of(comparisons, canvas.strategies)
    caption = f"The share of each epoch's memory writes that left their node stable: {SPREAD}"
    publish(
        canvas, "stable_share", caption, (_shares(g, title_of(g, comparisons), looks) for g in comparisons)
    )


def _size_curve(run: Record) -> Curve:
    """By whole epochs where there are any: an epoch's short last batch would make even a fixed size zigzag."""
    curve, events, steps = [], 0, 0
    for point in [point for point in run.curve if point.steps and point.epoch % 1 == 0] or run.curve:
        if point.steps > steps:
            curve.append((point.epoch, (point.events - events) / (point.steps - steps)))
            events, steps = point.events, point.steps
    return curve


def _share_curve(run: Record) -> Curve:
    """An epoch that was cut short is left out, unless it is the only one: the share varies along the stream."""
    epochs = run.strategy_metrics.get("by_epoch")
    whole = max(int(run.curve[-1].epoch), 1) if run.curve else 0
    return [
        (number, epoch["stable_share"])
        for number, epoch in enumerate(epochs[:whole] if isinstance(epochs, list) else [], 1)
        if isinstance(epoch, dict) and is_number(epoch.get("stable_share"))
    ]


def _sizes(comparison: Comparison, title: str, looks: dict[str, Look]) -> Panel | None:
    data = bands(comparison, _size_curve, "epoch", "batch_size")
    adaptive = any(_share_curve(run) for name in comparison.runs for run in comparison.finished(name))
    if data.empty or not (adaptive or data.batch_size.max() > SAME_SIZE * data.batch_size.min()):
        return None

    def paint(ax: Axes) -> None:
        draw_bands(ax, data, "epoch", "batch_size", looks)
        epoch_scale(ax)
        if data.high.max() > LOG_SIZE_FROM * data.low.min():
            log_scale(ax, "y", [*data.low, *data.high])
        else:
            ax.set_ylim(0, 1.08 * data.high.max())

    legend, notes = legend_of(data, looks), failures(comparison, looks)
    return Panel(title, comparison.dataset, data, paint, "epoch", "events per step", legend, notes)


def _shares(comparison: Comparison, title: str, looks: dict[str, Look]) -> Panel | None:
    data = bands(comparison, _share_curve, "epoch", "stable_share")
    if data.empty:
        return None

    def paint(ax: Axes) -> None:
        draw_bands(ax, data, "epoch", "stable_share", looks)
        epoch_scale(ax)
        ax.set_ylim(-0.03, 1.03)
        ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))

    return Panel(title, comparison.dataset, data, paint, "epoch", "stable writes", legend_of(data, looks))
