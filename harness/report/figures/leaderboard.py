"""The benchmark's figures: the scores with their intervals, and the validation curves behind the scores."""

import math
from collections.abc import Sequence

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

COLOURS = {"this run": "#0b62a4", "published": "0.55"}
MARKERS = {None: "o", "under": "<", "over": ">"}
TARGET = Look("target", "0.3", "dotted")
CLOSEST_VIEW = 0.02
"""The curves are shown from at least this far under the target."""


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
    curves = (_curves(each, board, canvas) for each in contents.trained if each.workload)
    canvas.publish("workload_curves", caption, curves)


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


def _curves(comparison: Comparison, board: Board, canvas: Canvas) -> Panel | None:
    names = [name for name in comparison.runs if comparison.tried(name)]
    # Another model's curve can lie so much higher that the strategies' curves would merge.
    if len(closed := [name for name in names if board.board_of(name) == "closed"]) > 1:
        names = closed
    seed, curves = min(run.seed for run in comparison.all_runs), {}
    for name in names:
        for run in comparison.runs[name]:
            if run.seed == seed and run.curve:
                points = {"seconds": column(run, "train_seconds"), "accuracy": levels(run, "first")}
                curves[name] = pd.DataFrame(points)
    if not curves:
        return None
    data = pd.concat(curves, names=["entry"]).reset_index("entry").assign(workload=comparison.name)
    looks, lowest, highest = canvas.looks, comparison.goals[0].target, comparison.target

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
        high = max(data.accuracy.max(), highest)
        low = max(data.accuracy.min(), lowest - max(CLOSEST_VIEW, 2 * (high - highest)))
        ax.set_ylim(min(low, lowest) - 0.002, high + 0.002)
        log_scale(ax, "x", data.seconds)

    legend = [*map(looks.__getitem__, curves), TARGET]
    return Panel(
        canvas.labels(comparison.name), data, paint, "training time (s, log scale)", "validation AP", legend
    )
