"""Arrange panels on pages of the user's width, with one legend for each page, and save the pages."""

import io
import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import NamedTuple

import matplotlib
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from harness.report.contents import Contents
from harness.report.figures import style
from harness.report.figures.looks import Look, looks_of
from harness.report.figures.text import fitted, give_fonts, width_of
from harness.report.formats import Writer
from harness.store.written import Written

PAGE_HEIGHT, NARROWEST_PLOT, NARROWEST_LIST, MARGIN = 8.5, 2.3, 3.2, 0.7
"""In inches. A page has room for a caption, and the margin is what a plot's y axis takes of a panel's width."""
LEAST_HEIGHT, GREATEST_HEIGHT = 1.3, 1.9


@dataclass
class Panel:
    """A plot against `ylabel`, or a list of `rows` of which row `i` is painted at height `i`."""

    title: str
    data: pd.DataFrame
    paint: Callable[[Axes], None]
    xlabel: str = ""
    ylabel: str = ""
    legend: Sequence[Look] = ()
    notes: Sequence[str] = ()
    rows: Sequence[str] = ()
    values: Sequence[str] = ()
    """What stands to the right of each row."""


class SavedFigure(NamedTuple):
    kind: str
    name: str
    caption: str
    png: bytes


class Canvas:
    def __init__(self, files: Written, contents: Contents) -> None:
        self.files, self.labels, self.width = files, contents.labels, contents.view.width
        self.settings, self.saved = style.settings(contents.view.style), list[SavedFigure]()
        self.styles = {name: own for plugin in contents.plugins for name, own in plugin.styles.items()}
        with self.styled():
            self.looks = looks_of(contents.comparisons, self.styles, self.labels)

    def styled(self) -> AbstractContextManager[None]:
        return matplotlib.rc_context(self.settings)

    @property
    def line(self) -> float:
        """The height of a line of text, in inches."""
        return self.settings["font.size"] * 1.25 / 72

    def text(self, text: str, width: float, lines: int = 3, size: str = "medium") -> str:
        return fitted(text, self.labels, width, lines, size)

    def publish(self, name: str, caption: str, panels: Iterable[Panel | None], most: int = 100) -> None:
        """Save the panels as one page or several, at `most` so many abreast. The first page has the figure's name."""
        if not (found := [panel for panel in panels if panel]):
            return
        while name in {each.kind for each in self.saved}:  # a plugin's figure never replaces another
            name += "_"
        narrowest = (NARROWEST_LIST if found[0].rows else NARROWEST_PLOT) * self.settings["font.size"] / 7
        most = min(most, max(int(self.width / narrowest), 1))
        columns = math.ceil(len(found) / math.ceil(len(found) / most))
        room = PAGE_HEIGHT - self._legend(found)[-1]
        pages: list[list[Panel]] = [[]]
        for row in (found[start : start + columns] for start in range(0, len(found), columns)):
            if pages[-1] and sum(self._heights(pages[-1] + row, columns)) > room:
                pages.append([])
            pages[-1] += row
        for number, page in enumerate(pages, 1):
            part = f" (page {number} of {len(pages)})" if len(pages) > 1 else ""
            file_name = name if number == 1 else f"{name}_page{number}"
            saved = SavedFigure(name, file_name, f"{caption}{part}.", b"")
            self.save(saved, self._figure(page, columns), pd.concat(panel.data for panel in page))

    def save(self, saved: SavedFigure, figure: Figure, data: pd.DataFrame) -> None:
        png, pdf = io.BytesIO(), io.BytesIO()
        figure.savefig(png, format="png", metadata={"Software": None})
        figure.set_layout_engine("none")  # the layout is done, and takes as long as the drawing
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        self.files.write(f"{saved.name}.png", png.getvalue())
        self.files.write(f"{saved.name}.pdf", pdf.getvalue())
        Writer(self.files, self.labels).csv(saved.name, data)
        self.saved.append(saved._replace(png=png.getvalue()))

    def _texts(self, panel: Panel, width: float) -> tuple[str, str, list[str], list[str]]:
        """The panel's title, notes, rows and values, fitted to its width. A list's texts are as wide as its plot."""
        room = 0.42 * width if panel.rows else width - MARGIN
        notes = "\n".join(self.text(note, room, 5) for note in panel.notes)
        values = [self.text(text, 0.27 * width, 6) for text in panel.values]
        rows = [
            self.text(text, min(0.62 * width - max(map(width_of, values)), 0.45 * width))
            for text in panel.rows
        ]
        return self.text(panel.title, 1.3 * room if panel.rows else room, 3, "large"), notes, rows, values

    def _heights(self, panels: list[Panel], columns: int) -> list[float]:
        """The height of each row of panels."""
        width, heights = self.width / columns, []
        for panel in panels:
            title, notes, rows, values = self._texts(panel, width)
            tallest = max((text.count("\n") + 1.6 for text in rows + values), default=0)
            plot = (
                len(rows) * tallest * self.line
                if rows
                else min(max(0.5 * width, LEAST_HEIGHT), GREATEST_HEIGHT)
            )
            heights.append(plot + self.line * (4.5 + 1.2 * len(title.splitlines()) + len(notes.splitlines())))
        return [max(heights[start : start + columns]) for start in range(0, len(panels), columns)]

    def _legend(self, panels: list[Panel]) -> tuple[list[Look], list[str], int, float]:
        """The entries, their texts, as many columns as the width holds, and the height."""
        looks = [*dict.fromkeys(look for panel in panels for look in panel.legend)]
        texts = [self.text(look.label, min(self.width, 3.5) - 5 * self.line, 2) for look in looks]
        columns = max(int(self.width / (max(map(width_of, texts), default=0) + 4.8 * self.line)), 1)
        rows = math.ceil(len(looks) / columns)
        tallest = max((text.count("\n") + 1.3 for text in texts), default=0)
        return looks, texts, math.ceil(len(looks) / max(rows, 1)), rows * tallest * self.line

    def _figure(self, panels: list[Panel], columns: int) -> Figure:
        heights, width = self._heights(panels, columns), self.width / columns
        looks, texts, legend_columns, legend_height = self._legend(panels)
        figure = Figure(figsize=(self.width, sum(heights) + legend_height), layout="constrained")
        places = figure.add_gridspec(len(heights), columns, height_ratios=heights)
        for place, panel in enumerate(panels):
            ax, (title, notes, rows, values) = figure.add_subplot(places[place]), self._texts(panel, width)
            panel.paint(ax)
            xlabel = self.text(panel.xlabel, 0.45 * width if rows else width - MARGIN, 2)
            ylabel = self.text(panel.ylabel, LEAST_HEIGHT, 2)
            ax.set(title=title, xlabel=f"{xlabel}\n{notes}".strip(), ylabel=ylabel)
            if rows:
                ax.set(ylim=(len(rows) - 0.5, -0.5), yticks=range(len(rows)), yticklabels=rows)
                ax.tick_params(axis="y", length=0, grid_linewidth=0)
                right = ax.secondary_yaxis("right", frame_on=False)
                right.set_ticks(range(len(values)), values)
                right.tick_params(length=0)
        if looks:
            handles = [
                Line2D([], [], **look.line) if look.hatch is None else Patch(**look.bar) for look in looks
            ]
            legend = figure.legend(
                handles, [" "] * len(looks), loc="outside lower center", ncols=legend_columns
            )
            # Set afterwards, because Matplotlib may leave out a label that starts with an underscore.
            for text, label in zip(legend.get_texts(), texts, strict=True):
                text.set_text(label)
        give_fonts(figure)
        return figure
