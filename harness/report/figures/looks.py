"""One label, colour, line style and marker for each series, in every figure."""

from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple

import matplotlib
from matplotlib.colors import to_rgb

from harness.analysis.comparison import Comparison
from harness.analysis.plugin_reports import LineStyle
from harness.report.figures.style import PALETTE
from harness.report.labels import Labels

DASHES: tuple[Any, ...] = ((0, (9, 1.5)), (0, (2.5, 1.5)), (0, (5, 1, 1, 1)), (0, (1, 1)), "solid")
MARKERS = ">PXph*osD^v<"
CONTROLS = {
    "matched": LineStyle(colour="#e69f00", line="dotted", marker="^"),
    "fresh": LineStyle(colour="#009e73", line="dashed", marker="v"),
    "best": LineStyle(colour="#8c8c8c", line="dashdot", marker="<"),
}


class Look(NamedTuple):
    label: str
    colour: Any
    dash: Any = "solid"
    marker: str = ""
    hollow: bool = False
    hatch: str | None = None
    """Set for a bar, which a legend shows as a block."""

    @property
    def line(self) -> dict[str, Any]:
        face = "white" if self.hollow else self.colour
        return {"color": self.colour, "linestyle": self.dash, "marker": self.marker, "markerfacecolor": face}

    @property
    def bar(self) -> dict[str, Any]:
        return {"facecolor": self.colour, "hatch": self.hatch, "edgecolor": "0.1", "linewidth": 0.4}


def paler(colour: Any, white: float) -> tuple[float, ...]:
    """Mix the colour with so large a share of white."""
    return tuple(white + (1 - white) * part for part in to_rgb(colour))


def _palette() -> list[Any]:
    return matplotlib.rcParams["axes.prop_cycle"].by_key().get("color", PALETTE)


def numbered(label: str, number: int, style: LineStyle | None = None) -> Look:
    """The look of the style, or else of the number. No two of the first 420 numbers look alike."""
    if style:
        return Look(label, style.colour, style.line, style.marker)
    palette = _palette()
    return Look(
        label, palette[number % len(palette)], DASHES[number % len(DASHES)], MARKERS[number % len(MARKERS)]
    )


def looks_of(
    comparisons: Sequence[Comparison], styles: Mapping[str, LineStyle], labels: Labels
) -> dict[str, Look]:
    """By series and by method. Controls with one purpose share a look, though their sizes differ.

    A plugin's style goes to one method that ends in that plugin: the plugin with no options, or else the first.
    A user's own colour cycle replaces the plugins' colours.
    """
    owners = {each.method(series): (each, series) for each in comparisons for series in each.runs}
    free, spare, looks = {**styles, **CONTROLS}, count(), dict[str, Look]()
    for method in sorted(owners, key=lambda method: ":" in method.split("+")[-1]):
        comparison, series = owners[method]
        run, label = comparison.first(series), labels.method(comparison, series)
        style = free.pop(run.control.kind if run.control else run.options.strategy[-1].name, None)
        look = numbered(label, 0 if style else next(spare), style)
        looks[method] = (
            look if _palette() == PALETTE else look._replace(colour=numbered(label, len(looks)).colour)
        )
    return {series: looks[each.method(series)] for each in comparisons for series in each.runs} | looks
