"""Where each strategy's training time goes, and the colours of the phases."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import pandas as pd
from matplotlib.axes import Axes

from harness.analysis.comparison import Comparison
from harness.analysis.curves import phase_seconds
from harness.report.figures.layout import Panel, publish
from harness.report.figures.looks import Look, looks_of
from harness.report.figures.series import failures, title_of
from harness.report.style import Canvas

# Paul Tol's colours, in the order of a step, with neighbours far apart in lightness.
COLOURS = {
    "prepare": "#663333",
    "schedule": "#cc6677",
    "sample": "#117733",
    "replay": "#eeeebb",
    "memory": "#ddcc77",
    "cache": "#882255",
    "embed": "#88ccee",
    "score": "#999933",
    "backward": "#332288",
    "optimiser": "#44aa99",
    "feedback": "#aa4499",
    "other": "#bbbbbb",
}
PLUGINS = Look("a plugin's phases", "#222222", block=True)


def phase_look(name: str) -> Look:
    return Look(name, COLOURS[name], block=True) if name in COLOURS else PLUGINS


def in_step_order(names: Iterable[str]) -> list[str]:
    """A plugin's own phases come last."""
    seen = dict.fromkeys(names)
    return [*(name for name in COLOURS if name in seen), *(name for name in seen if name not in COLOURS)]


def stack(ax: Axes, bars: Sequence[Mapping[Look, float]]) -> None:
    """A row for each bar, of its parts from left to right."""
    for place, bar in enumerate(bars):
        lengths = list(bar.values())
        spans = [(sum(lengths[:index]), length) for index, length in enumerate(lengths)]
        ax.broken_barh(spans, (place - 0.35, 0.7), facecolors=[look.colour for look in bar], linewidth=0)
    ax.set_xlim(0, max(sum(bar.values()) for bar in bars) or 1)


def three_digits(value: float) -> str:
    return f"{value:.{0 if value >= 100 else 1 if value >= 10 else 2 if value >= 0.1 else 4}f}"


def time_by_phase(comparisons: list[Comparison], canvas: Canvas) -> None:
    looks = looks_of(comparisons, canvas.strategies)
    caption = "Seconds of an epoch in each phase of training, as means over seeds so that the parts add up"
    publish(
        canvas, "time_by_phase", caption, (_panel(g, title_of(g, comparisons), looks) for g in comparisons)
    )


def _panel(comparison: Comparison, title: str, looks: dict[str, Look]) -> Panel | None:
    rows = []
    bars: dict[str, dict[Look, float]] = {}
    for name in comparison.runs:
        by_phase = phase_seconds(comparison.timed(name))
        for phase in in_step_order(by_phase):
            seconds = by_phase[phase]
            rows.append({**comparison.cell(), "series": name, "phase": phase, "epoch_seconds": seconds})
            bars.setdefault(name, defaultdict(float))[phase_look(phase)] += seconds
    if not rows:
        return None
    data = pd.DataFrame(rows)
    return Panel(
        title,
        comparison.dataset,
        data,
        lambda ax: stack(ax, list(bars.values())),
        xlabel="seconds per epoch",
        legend=[phase_look(phase) for phase in in_step_order(data.phase)],
        notes=failures(comparison, looks),
        rows=[looks[name].label for name in bars],
        values=[three_digits(sum(bar.values())) for bar in bars.values()],
    )
