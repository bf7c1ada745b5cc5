"""The look that all figures share, and how they are saved."""

import io
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from harness.report.tables import as_csv
from harness.store.written import Written

DPI = 200
PALETTE_SIZE = 64
FONT = "DejaVu Sans"
TITLE, LABEL, SMALL = 8.0, 7.0, 6.0
"""Sizes of type in points. They do not change with a figure's width, so it is printed unscaled."""
RC: dict[Any, Any] = {
    **sns.axes_style("ticks"),  # or a notebook's dark theme would reach the figures
    "patch.force_edgecolor": False,
    "font.family": FONT,
    "font.size": LABEL,
    "pdf.fonttype": 42,  # TrueType: publishers refuse the default, Type 3
    "text.parse_math": False,  # a $ in a user's name is a dollar
    "text.usetex": False,
    "savefig.bbox": "standard",
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "axes.axisbelow": True,
    "axes.edgecolor": "0.4",
    "axes.linewidth": 0.6,
    "axes.labelsize": LABEL,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-9, 9),
    "grid.color": "0.92",
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.1,
    "lines.markersize": 3.5,
    "lines.markeredgewidth": 0.7,
    **{
        f"{axis}tick.{key}": value
        for axis in "xy"
        for key, value in {"labelsize": LABEL, "major.size": 2, "major.width": 0.6, "major.pad": 2}.items()
    },
}


class Saved(NamedTuple):
    name: str
    caption: str
    png: bytes


@dataclass
class Canvas:
    """Where figures go and how wide they are, in inches. Series take their looks in the order of `strategies`."""

    files: Written
    strategies: list[str]
    width: float = 7.0
    saved: list[Saved] = field(default_factory=list)

    def save(self, name: str, figure: Figure, data: pd.DataFrame, caption: str = "") -> None:
        png, pdf = _palette_png(figure), io.BytesIO()
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        self.files.write(f"{name}.png", png)
        self.files.write(f"{name}.pdf", pdf.getvalue())
        self.files.write(f"{name}.csv", as_csv(data).encode())
        self.saved.append(Saved(name, caption, png))


def page_name(name: str, page: int) -> str:
    """The first page has the figure's own name, so a link to it holds however large a suite grows."""
    return name if page == 1 else f"{name}_page{page}"


def _palette_png(figure: Figure) -> bytes:
    """A third of the size of full colour. Pillow's own quantisers shift the flat colours, even white."""
    figure.set_dpi(DPI)
    surface = FigureCanvasAgg(figure)
    surface.draw()
    pixels = np.asarray(surface.buffer_rgba()).view("<u4")[..., 0] & 0xFFFFFF
    codes, counts = np.unique(pixels[pixels != 0xFFFFFF], return_counts=True)
    colours = (codes[:, None] >> np.array([0, 8, 16]) & 0xFF).astype(np.int64)
    palette = [np.array([255, 255, 255])]
    error, nearest = ((colours - palette[0]) ** 2).sum(axis=1), np.zeros(len(codes), np.uint8)
    while len(palette) < PALETTE_SIZE and error.any():
        palette.append(colours[np.argmax(error * counts)])
        distance = ((colours - palette[-1]) ** 2).sum(axis=1)
        nearest[distance < error] = len(palette) - 1
        error = np.minimum(error, distance)
    index = np.zeros(1 << 24, np.uint8)
    index[codes] = nearest
    image, png = Image.fromarray(index[pixels]), io.BytesIO()
    image.putpalette(np.array(palette, np.uint8).tobytes())
    image.save(png, format="png", dpi=(DPI, DPI))
    return png.getvalue()
