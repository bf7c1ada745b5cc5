"""The benchmark's figures: the scores with their intervals, and the validation curves behind the scores."""

import math
from collections.abc import Sequence
from itertools import chain

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from harness.analysis.board import Board
from harness.analysis.comparison import Comparison
from harness.analysis.crossing import column, levels
from harness.analysis.summary import Result
from harness.report.contents import Contents
from harness.report.figures.axes import log_scale
from harness.report.figures.canvas import Canvas, Panel
from harness.report.figures.looks import Look
from harness.report.leaderboard import figure
from harness.store.benchmark import REFERENCE

COLOURS = {"this run": "#0b62a4", "published": "0.55"}
MARKERS = {None: "o", "under": "<", "over": ">"}
TARGET = Look("target", "0.3", "dotted")
CLOSEST_VIEW = 0.02
"""The curves are shown from at least this far under the target."""
MOST_ENTRIES = 4
"""A panel shows so many curves beside the reference's."""


def leaderboard(contents: Contents, canvas: Canvas) -> None:
    if not (board := contents.board):
        return
    panels = []
    for table in contents.sections["leaderboard"].tables:
        rows = [row for row in contents.ranking if row["board"] == table.key and row["score"].value > 0]
        panels.append(_scores(table.caption, rows, board, canvas))
    caption = "Each entry's score, with its 95% interval. A score above 1 is faster than the reference"
    canvas.publish("leaderboard", caption, panels, most=1)
    caption = "Validation accuracy against training time, on the first seed that was scored"
    groups = _groups(contents, board)
    curves = [panel for each in contents.trained if each.workload for panel in _panels(each, groups, canvas)]
    if len(groups) == 1:
        canvas.publish("workload_curves", caption, curves)
    else:
        caption += ". A workload's panels share their axes, and take the entries in the order of their scores"
        canvas.publish("workload_curves", caption, curves, most=len(groups))


def _groups(contents: Contents, board: Board) -> list[list[str]]:
    """Divide the entries, best first, into groups that are small enough for one panel."""
    names = [row["entry"] for row in contents.ranking if row["entry"] in board.entries]
    # Another model's curve can lie so much higher that the strategies' curves would merge.
    names = [name for name in names if board.board_of(name) == "closed"] or names
    count = max(math.ceil(len(names) / MOST_ENTRIES), 1)
    return [group.tolist() for group in np.array_split(names, count)]


def _scores(title: str, rows: Sequence[Result], board: Board, canvas: Canvas) -> Panel | None:
    if not rows:
        return None

    def paint(ax: Axes) -> None:
        ax.axvline(1, color="0.3", linewidth=0.7)
        shown = [1.0]
        for place, row in enumerate(rows):
            score, colour = row["score"], COLOURS[row["source"]]
            high = score.high if math.isfinite(score.high) else score.value
            ax.hlines(place, score.low, high, color=colour, linewidth=1.6)
            ax.plot(score.value, place, marker=MARKERS[score.bound], color=colour)
            shown += [score.low, score.value, high]
        log_scale(ax, "x", shown, "×")

    sources = [Look(name, COLOURS[name], marker="o") for name in dict.fromkeys(row["source"] for row in rows)]
    return Panel(
        title,
        board.table(rows)[["board", "entry", "score", "score_low", "score_high", "source"]],
        paint,
        "speedup to the target (log scale)",
        legend=sources if len(sources) > 1 else [],
        rows=[canvas.labels(row["entry"]) for row in rows],
        values=[figure(row["score"]) for row in rows],
    )


def _panels(comparison: Comparison, groups: list[list[str]], canvas: Canvas) -> list[Panel | None]:
    """Return a workload's panels, each with the reference and one group of entries."""
    seed, every = min(run.seed for run in comparison.all_runs), {}
    for name in chain([REFERENCE], *groups):
        for run in comparison.runs.get(name, []):
            if run.seed == seed and run.curve:
                points = {"seconds": column(run, "train_seconds"), "accuracy": levels(run, "first")}
                every[name] = pd.DataFrame(points)
    return [_panel(comparison, every, [REFERENCE, *group], canvas) for group in groups]


def _panel(
    comparison: Comparison, every: dict[str, pd.DataFrame], names: list[str], canvas: Canvas
) -> Panel | None:
    """Draw the named curves, on axes that hold every curve of the workload."""
    curves = {name: every[name] for name in names if name in every}
    if not curves:
        return None
    data = pd.concat(curves, names=["entry"]).reset_index("entry").assign(workload=comparison.name)
    looks, lowest, highest = canvas.looks, comparison.goals[0].target, comparison.target
    extent = pd.concat(every)

    def paint(ax: Axes) -> None:
        for goal in comparison.goals:
            ax.axhline(goal.target, linewidth=0.9, **TARGET.line)
        for name, curve in curves.items():
            stride = math.ceil(len(curve) / 4)
            ax.plot(
                curve.seconds,
                curve.accuracy,
                linewidth=0.9,
                markersize=2.2,
                markevery=stride,
                **looks[name].line,
            )
        high = max(extent.accuracy.max(), highest)
        low = max(extent.accuracy.min(), lowest - max(CLOSEST_VIEW, 2 * (high - highest)))
        ax.set_ylim(min(low, lowest) - 0.002, high + 0.002)
        log_scale(ax, "x", extent.seconds)

    legend = [*map(looks.__getitem__, curves), TARGET]
    return Panel(
        canvas.labels(comparison.name), data, paint, "training time (s, log scale)", "validation AP", legend
    )
