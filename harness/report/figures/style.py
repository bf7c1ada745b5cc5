"""Matplotlib's settings for the figures: ours, then the user's matplotlibrc, and then the user's styles."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib
import matplotlib.style
import seaborn as sns
from cycler import cycler

from harness.errors import unknown

# Okabe and Ito's colours and Paul Tol's, without those that the built-in strategies and the controls have.
PALETTE = ["#56b4e9", "#cc79a7", "#332288", "#999933", "#882255", "#44aa99", "#aa4499"]
OURS: dict[str, Any] = {
    **sns.axes_style("ticks"),
    **sns.plotting_context("paper", font_scale=0.8),
    **dict.fromkeys(("axes.labelsize", "xtick.labelsize", "ytick.labelsize", "legend.fontsize"), "medium"),
    **{
        f"{axis}tick.major.{key}": value
        for axis in "xy"
        for key, value in {"size": 2, "width": 0.6, "pad": 2}.items()
    },
    "font.family": "DejaVu Sans",
    "font.size": 7,  # in points, whatever the figure's width, so that a figure is printed unscaled
    "axes.titlesize": "large",
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.grid": True,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-9, 9),
    "grid.color": "0.92",
    "grid.linewidth": 0.5,
    "hatch.linewidth": 0.4,
    "legend.frameon": False,
    "legend.handlelength": 3,
    "lines.markersize": 3.5,
    "patch.force_edgecolor": False,
    "savefig.dpi": 200,
}
FIXED = {
    "pdf.fonttype": 42,  # TrueType: publishers refuse the default, Type 3
    "savefig.bbox": "standard",  # a figure is exactly as wide as was asked
    "text.usetex": False,  # a user's name is never run as LaTeX
    "text.parse_math": True,
}


def settings(styles: Sequence[str]) -> dict[Any, Any]:
    """All of Matplotlib's settings. What the process has set, such as a notebook's dark theme, has no effect."""
    found: dict[Any, Any] = dict(matplotlib.rcParamsDefault)
    found |= OURS
    for style in (matplotlib.matplotlib_fname(), *styles):
        if Path(style).is_file():
            found |= matplotlib.rc_params_from_file(style, use_default_template=False)
        elif style in matplotlib.style.library:
            found |= matplotlib.style.library[style]
        else:
            raise unknown("style file or style", style, matplotlib.style.available)
    found.pop("backend")
    return found | FIXED
