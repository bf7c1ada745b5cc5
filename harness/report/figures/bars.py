"""The grids as grouped bar charts: a group for each dataset and model, and a bar for each method."""

import math
from collections.abc import Callable
from itertools import cycle, groupby
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from harness.analysis.board import Board
from harness.analysis.summary import tidy
from harness.report.contents import Contents
from harness.report.figures.canvas import MARGIN, Canvas, Panel
from harness.report.figures.looks import CONTROLS, Look, paler
from harness.report.figures.text import width_of
from harness.report.grids import Grid, metric_of, row_names

HATCHES = ("", "//////", "\\" * 6, "xxxxx", ".....", "------", "+++++", "ooo", "||||||")
"""They tell the bars apart in grey."""
BAR, GROUP, HEADROOM = 0.085, 0.45, 1.5
"""The least widths of a bar and of a group in inches, and how far above the tallest bar an interval is followed."""
SIGNS: dict[str, tuple[str, Callable[[Any], object]]] = {
    "▽": ("upper limit", lambda cell: cell.bound == "under"),
    "△": ("lower limit", lambda cell: cell.bound == "over"),
    "↑": ("the interval goes on", lambda cell: not cell.value.bound and cell.value.high > cell.top),
    "†": ("some runs diverged", lambda cell: cell.diverged),
    "?": ("unknown", lambda cell: math.isnan(cell.height)),
}
"""What stands over a bar, with its meaning and the cells that get it."""


def grids(contents: Contents, canvas: Canvas) -> None:
    for kind, cells in contents.grids.items():
        cells = _without_open_entries(cells, contents.board)
        # Beside the other means, a mean that lacks some rows would mislead.
        whole = (cells.row == 0) & (cells.rows == cells.row.max())
        cells = cells[(cells.row > 0) | (whole & (whole.sum() > 1))]
        cells = cells.assign(height=[each.value for each in cells.value])
        if cells.height[cells.series != cells.baseline].isna().all():
            continue
        names, looks = row_names(cells, kind, canvas.labels), _looks(kind, cells, canvas)
        group = max(BAR * (len(looks) + 1), GROUP) * canvas.settings["font.size"] / 7
        lines = math.ceil(len(names) / max((canvas.width - MARGIN) // group, 1))
        across = math.ceil(len(names) / lines)
        parts = (dict([*names.items()][start : start + across]) for start in range(0, len(names), across))
        panels = (_panel(kind, cells, part, across, looks, canvas) for part in parts)
        title = kind.title.format(metric=metric_of(cells))
        lines_are = "standard deviations" if kind.mean == "mean" else "95% intervals"
        canvas.publish(kind.stem, f"{title}, with {lines_are} where the table has them", panels, most=1)


def _without_open_entries(cells: pd.DataFrame, board: Board | None) -> pd.DataFrame:
    """Leave out the entries with a model of their own, whose bars would dwarf those of the strategies."""
    if not board:
        return cells
    closed = cells[[board.board_of(method) == "closed" for method in cells.method]]
    if closed.method.nunique() < 2:
        return cells
    return closed.assign(method=closed.method.cat.remove_unused_categories()).reset_index(drop=True)


def _looks(kind: Grid, cells: pd.DataFrame, canvas: Canvas) -> dict[str, Look]:
    """Accuracies differ too little for bars that start at zero, so they are drawn as points."""
    looks, best = {}, Look("", CONTROLS["best"].colour, marker=CONTROLS["best"].marker)
    for place, (method, hatch) in enumerate(zip(cells.method.cat.categories, cycle(HATCHES))):
        look = canvas.looks.get(method) or (best if place else canvas.looks[cells.baseline[0]])
        look = look._replace(
            label=look.label if method in canvas.looks else canvas.labels(method), dash="none"
        )
        pale = paler(look.colour, 0.4)
        looks[method] = look if kind.mean == "mean" else look._replace(colour=pale, hatch=hatch)
    return looks


def _panel(
    kind: Grid,
    cells: pd.DataFrame,
    names: dict[int, list[str]],
    across: int,
    looks: dict[str, Look],
    canvas: Canvas,
) -> Panel:
    own, width = cells[cells.row.isin(names)], 0.82 / len(looks)
    tallest = max([1, *cells.height[cells.bound != "under"].dropna()])
    highs = (min(each.high, HEADROOM * tallest) for each in cells.value if each.high < math.inf)
    top = max([tallest, *highs, *cells.height.dropna()])
    every = [*cells.assign(top=top).itertuples()]
    signs = ["".join(sign for sign, (_, applies) in SIGNS.items() if applies(cell)) for cell in every]
    drawn = [(cell, sign) for cell, sign in zip(every, signs, strict=True) if cell.row in names]

    def paint(ax: Axes) -> None:
        ink = canvas.settings["text.color"]
        for cell, sign in drawn:
            look, found, y = looks[cell.method], cell.value, cell.height
            group = [method for method in looks if method in {*own.method[own.row == cell.row]}]
            x = list(names).index(cell.row) + width * (group.index(cell.method) - (len(group) - 1) / 2)
            if look.hatch is None:
                ax.plot(x, y, zorder=3, **look.line)
            elif found.bound == "under":  # a bar would show a speedup that may not be there
                ax.vlines(x, 0, y, [look.colour], "dotted", linewidth=1.5)
            elif not math.isnan(y):
                ax.bar(x, y, width, **look.bar)
            if found.bound in ("under", "over") and found.low < y:
                ax.vlines(
                    x, found.low, y if found.bound == "over" else min(found.high, top), ink, linewidth=0.7
                )
            if not found.bound and found.low < found.high:
                y = min(found.high, top)  # a sign stands above the interval
                ax.vlines(x, found.low, y, ink, linewidth=0.7)
            if kind.mean == "mean" and cell.std > 0:
                ax.vlines(x, y - cell.std, y + cell.std, ink, linewidth=0.7)
            if found.bound in ("under", "over"):
                ax.plot(
                    x,
                    y,
                    "v" if found.bound == "under" else "^",
                    color=ink,
                    markerfacecolor="white",
                    markersize=4,
                )
            base = ax.get_xaxis_transform() if math.isnan(y) else ax.transData
            above, lift = "\n".join(sign.strip("▽△")), (0, 3 if found.bound or look.hatch is None else 0)
            ax.annotate(above, (x, np.nan_to_num(y)), lift, base, "offset points", ha="center", va="bottom")
        if kind.mean != "mean":
            ax.axhline(1, color="0.3", linewidth=0.6, linestyle="dashed", zorder=0.9)
            ax.set_ylim(0, 1.15 * top)
            ax.yaxis.set_major_formatter("{x:g}" if kind.stem == "grid_loss" else "{x:g}×")
        else:
            ax.update_datalim([(0, each.value) for each in cells.value if each.value > 0])  # in all panels
            ax.margins(y=0.15)
        _name_groups(ax, list(names.values()), across, canvas)

    key = [f"{sign} {meaning}" for sign, (meaning, _) in SIGNS.items() if sign in "".join(signs)]
    lines = ["; ".join(key)] if width_of("; ".join(key)) < canvas.width - MARGIN else key
    is_last_panel = every[-1].row in names
    notes = lines if is_last_panel else []
    ylabel = kind.axis.format(metric=metric_of(cells))
    return Panel(
        "", tidy(own.drop(columns="height").to_dict("records")), paint, "", ylabel, [*looks.values()], notes
    )


def _name_groups(ax: Axes, names: list[list[str]], across: int, canvas: Canvas) -> None:
    """Models under their groups, and each dataset once over its models."""
    room = 0.94 * (canvas.width - MARGIN) / across
    ax.set(xlim=(-0.5, across - 0.5), xticks=range(len(names)))
    ax.set_xticklabels(
        [canvas.text(model or dataset.replace("geometric", "geom."), room, 4) for dataset, model in names]
    )
    ax.tick_params(axis="x", length=0, grid_linewidth=0)
    spans = [[*places] for _, places in groupby(range(len(names)), lambda place: names[place][0])]
    titles = {
        np.mean(span): canvas.text(names[span[0]][0], room * len(span)) for span in spans if names[span[0]][1]
    }
    above = ax.secondary_xaxis("top", frame_on=False)
    above.set_ticks([*titles], titles.values())
    above.tick_params(length=0)
    for span in spans[1:]:
        ax.axvline(span[0] - 0.5, color="0.75", linewidth=0.5)
