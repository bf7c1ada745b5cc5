"""Arrange panels on pages of the canvas's width, with one legend for each page.

Margins come from the measured text, in inches. Matplotlib's layout engines draw a figure several times over,
and let long names squeeze the axes to nothing.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from harness.report.figures.looks import Look
from harness.report.figures.text import LINE_SPACING, dress, fit, height_of, width_of
from harness.report.style import LABEL, RC, SMALL, TITLE, Canvas, page_name

PAGE_HEIGHT = 9.0
NARROWEST_PLOT, NARROWEST_LIST = 2.3, 3.2
GAP = 0.06
TICK_LABELS = 0.18
OVERHANG = 0.17
"""Room for the half of a tick's label that passes the end of its axis."""
LEGEND_HANDLE, LEGEND_PAD, LEGEND_GAP, LEGEND_ROW_GAP = 3.0, 0.5, 1.2, 0.35
"""In units of the legend's type size, as Matplotlib takes them."""


@dataclass
class Panel:
    """A plot against `ylabel`, or a list of `rows` of which row `i` is painted at height `i`."""

    title: str
    dataset: str
    data: pd.DataFrame
    paint: Callable[[Axes], None]
    xlabel: str
    ylabel: str = ""
    legend: Sequence[Look] = ()
    notes: Sequence[str] = ()
    rows: Sequence[str] = ()
    row_lines: int = 3
    values: Sequence[str] = ()
    """A line or two to the right of each row."""


def publish(canvas: Canvas, name: str, caption: str, panels: Iterable[Panel | None], most: int = 100) -> None:
    """Save the panels as one page or several, at `most` so many abreast."""
    found = [panel for panel in panels if panel]
    pages = _paginate(found, canvas.width, most) if found else []
    names = [page_name(name, number) for number in range(1, len(pages) + 1)]
    for number, (page, file) in enumerate(zip(pages, names, strict=True), 1):
        part = f" (page {number} of {len(pages)})" if len(pages) > 1 else ""
        data = pd.concat(
            [cell.panel.data for cell in page.cells if len(cell.panel.data)] or [page.cells[0].panel.data]
        )
        with matplotlib.rc_context(RC):
            canvas.save(file, page.figure(), data, f"{caption}{part}.")


class _Cell:
    """A panel with its text fitted to a width."""

    def __init__(self, panel: Panel, width: float) -> None:
        self.panel, self.width = panel, width
        self.title = fit(panel.title, width - 2 * GAP, TITLE)
        self.notes = "\n".join(fit(note, width - 2 * GAP, SMALL, lines=6) for note in panel.notes)
        self.right = max([OVERHANG, *(width_of(value, SMALL) + 3 * GAP for value in panel.values)])
        room = min(0.44 * width, 0.6 * width - self.right)
        self.rows = [fit(row, room, SMALL + 0.5, panel.row_lines) for row in panel.rows]
        self.left = max((width_of(row, SMALL + 0.5) + 2 * GAP for row in self.rows), default=0.6)
        self.left = max(self.left, OVERHANG)
        self.xlabel = fit(panel.xlabel, width - self.left - self.right + OVERHANG, LABEL)
        if self.rows:
            tallest = max(height_of(text, SMALL + 0.5) for text in (*self.rows, *panel.values))
            self.plot = len(self.rows) * (tallest + 0.05)
        else:
            self.plot = min(max(0.55 * width, 1.3), 2.4)
        self.above = height_of(self.title, TITLE) + 2 * GAP
        self.labels = TICK_LABELS + height_of(self.xlabel, LABEL)
        self.below = self.labels + height_of(self.notes, SMALL) + 2 * GAP

    def draw(self, figure: Figure, x: float, top: float) -> None:
        """`top` is that of the plot, which a row of cells shares."""
        ax = figure.add_axes((0, 0, 1, 1))
        bottom = top - self.plot
        ax.xaxis.set_major_locator(MaxNLocator(5 if self.width < 5 else 7, steps=[1, 2, 5, 10]))
        ax.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        self.panel.paint(ax)

        def write(text: str, across: float, up: float, size: float, **more: Any) -> None:
            where = figure.dpi_scale_trans
            figure.text(x + across, up, text, size=size, transform=where, linespacing=LINE_SPACING, **more)

        if self.rows:
            left = self.left
            ax.set(ylim=(len(self.rows) - 0.5, -0.5), yticks=[])
            ax.grid(axis="x")
            middles = [top - (index + 0.5) * self.plot / len(self.rows) for index in range(len(self.rows))]
            for row, middle in zip(self.rows, middles, strict=True):
                write(row, left - GAP, middle, SMALL + 0.5, ha="right", va="center")
            for value, middle in zip(self.panel.values, middles, strict=False):
                write(value, self.width - self.right + GAP, middle, SMALL, va="center")
        else:
            ax.grid()
            ticks = ax.yaxis.get_major_formatter().format_ticks(list(ax.yaxis.get_majorticklocs()))
            left = max([0.52, *(width_of(tick, LABEL) + 0.25 for tick in ticks)])
            ylabel = fit(self.panel.ylabel, self.plot, LABEL, lines=1)
            write(ylabel, 0.04, top - self.plot / 2, LABEL, rotation=90, ha="left", va="center")
        inner = self.width - left - self.right
        middle = left + inner / 2
        half = width_of(self.title, TITLE) / 2 + GAP
        centre = self.width / 2 if self.rows else max(min(middle, self.width - half), half)
        write(self.title, centre, top + GAP, TITLE, ha="center", va="bottom")
        write(self.xlabel, middle, bottom - TICK_LABELS, LABEL, ha="center", va="top")
        if self.notes:
            write(self.notes, GAP, bottom - self.labels - GAP / 2, SMALL, va="top", color="0.25")
        across, up = figure.get_size_inches()
        ax.set_position(((x + left) / across, bottom / up, inner / across, self.plot / up))


class _Legend:
    """As many columns as the width holds."""

    def __init__(self, legends: Iterable[Sequence[Look]], width: float) -> None:
        self.looks: list[Look] = []
        for legend in legends:
            # Merged so that every panel's entries keep their order.
            place = len(self.looks)
            for look in reversed(legend):
                if look in self.looks:
                    place = self.looks.index(look)
                else:
                    self.looks.insert(place, look)
        em = LABEL / 72
        extra = (LEGEND_HANDLE + LEGEND_PAD + LEGEND_GAP) * em
        self.labels = [fit(look.label, min(width, 3.5) - extra, LABEL) for look in self.looks]
        self.columns, self.height = 1, 0.0
        for count in range(1, len(self.looks) + 1):
            short, longer = divmod(len(self.labels), count)
            starts = [index * short + min(index, longer) for index in range(count + 1)]
            columns = [self.labels[starts[index] : starts[index + 1]] for index in range(count)]
            needed = sum(width_of("\n".join(column), LABEL) + extra for column in columns)
            height = max(sum(height_of(text, LABEL) + LEGEND_ROW_GAP * em for text in c) for c in columns)
            if count == 1 or (needed <= width and height + GAP < self.height):
                self.columns, self.height = count, height + GAP

    def draw(self, figure: Figure) -> None:
        if not self.looks:
            return
        legend = figure.legend(
            [
                Patch(color=look.colour, linewidth=0) if look.block else Line2D([], [], **look.line)
                for look in self.looks
            ],
            [" "] * len(self.looks),
            loc="lower center",
            ncols=self.columns,
            frameon=False,
            fontsize=LABEL,
            handlelength=LEGEND_HANDLE,
            handletextpad=LEGEND_PAD,
            columnspacing=LEGEND_GAP,
            labelspacing=LEGEND_ROW_GAP,
            borderpad=0,
        )
        # Set afterwards, because Matplotlib may leave out a label that starts with an underscore.
        for text, label in zip(legend.get_texts(), self.labels, strict=True):
            text.set_text(label)


class _Page:
    def __init__(self, cells: list[_Cell], columns: int, width: float) -> None:
        self.cells, self.width = cells, width
        self.rows = [cells[start : start + columns] for start in range(0, len(cells), columns)]
        self.legend = _Legend((cell.panel.legend for cell in cells), width)
        self.height = sum(map(self._height_of, self.rows)) + self.legend.height

    @staticmethod
    def _height_of(row: list[_Cell]) -> float:
        return max(cell.above for cell in row) + max(cell.plot + cell.below for cell in row)

    def figure(self) -> Figure:
        figure = Figure(figsize=(self.width, self.height), facecolor="white")
        top = self.height
        for row in self.rows:
            for column, cell in enumerate(row):
                cell.draw(figure, column * cell.width, top - max(cell.above for cell in row))
            top -= self._height_of(row)
        self.legend.draw(figure)
        for text in (*figure.texts, *(text for legend in figure.legends for text in legend.get_texts())):
            dress(text)
        return figure


def _paginate(panels: list[Panel], width: float, most: int) -> list[_Page]:
    """A dataset's panels stay on one page, unless they alone are too many for it."""
    most = min(most, max(int(width / (NARROWEST_LIST if panels[0].rows else NARROWEST_PLOT)), 1))
    columns = math.ceil(len(panels) / math.ceil(len(panels) / most))
    datasets: dict[str, list[_Cell]] = {}
    for panel in panels:
        datasets.setdefault(panel.dataset, []).append(_Cell(panel, width / columns))

    def fits(cells: list[_Cell]) -> bool:
        return _Page(cells, columns, width).height <= PAGE_HEIGHT

    pages: list[list[_Cell]] = [[]]
    for cells in datasets.values():
        for together in [cells] if fits(cells) else [[cell] for cell in cells]:
            if pages[-1] and not fits(pages[-1] + together):
                pages.append([])
            pages[-1] += together
    return [_Page(cells, columns, width) for cells in pages]
