"""Scales and lines that several figures use."""

import math
from collections.abc import Iterable, Mapping
from typing import Literal

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from harness.report.figures.looks import Look

MARKERS_ON_A_LINE = 6


def log_scale(ax: Axes, which: Literal["x", "y"], values: Iterable[float], unit: str = "") -> None:
    """Hold the positive `values`, with a few round ticks in plain digits however narrow or wide their range."""
    known = [value for value in values if 0 < value < math.inf] or [1]
    pad = max((max(known) / min(known)) ** 0.08, 1.08)
    low, high = min(known) / pad, max(known) * pad
    ax.set(**{f"{which}scale": "log", f"{which}lim": (low, high)})
    axis = ax.xaxis if which == "x" else ax.yaxis
    digits = (1, 2, 5) if high / low < 20 else (1, 3) if high / low < 100 else (1,)
    powers = LogLocator(subs=digits, numticks=3 if which == "x" and high / low > 1000 else 5)
    axis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]) if high / low < 4 else powers)
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(lambda value, _: f"{value:g}{unit}")


def from_zero(ax: Axes, whole: bool = True) -> None:
    """An x axis that starts at zero, with few enough ticks for long numbers."""
    ax.set_xlim(left=0)
    ax.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10], integer=whole))


def draw_bands(ax: Axes, data: pd.DataFrame, x: str, y: str, looks: Mapping[str, Look]) -> None:
    """For each series a line of `y`, in a band from `low` to `high`. The first series lie on top."""
    for place, (name, band) in enumerate(data.groupby("series", sort=False)):
        look, stride = looks[name], math.ceil(len(band) / MARKERS_ON_A_LINE)
        # Staggered, so that lines which coincide each show their own markers.
        ax.plot(
            band[x],
            band[y],
            markevery=(place % stride, stride),
            markersize=2.6,
            zorder=3 - place / 1000,
            **look.line,
        )
        ax.fill_between(band[x], band.low, band.high, color=look.colour, alpha=0.13, linewidth=len(band) == 1)
