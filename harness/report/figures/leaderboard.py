"""The benchmark's figures: the scores with their intervals, and the validation curves behind the scores."""

import math

import pandas as pd
from matplotlib.axes import Axes

from harness.analysis.benchmark.board import Board
from harness.analysis.crossing import column, levels
from harness.report.contents import Contents
from harness.report.figures.axes import log_scale
from harness.report.figures.canvas import Canvas, Panel
from harness.report.figures.looks import Look, numbered
from harness.report.leaderboard import score_text, title_of
from harness.store.benchmark import REFERENCE, Workload

COLOURS = {"this run": "#0b62a4", "published": "0.55"}
TARGET = Look("target", "0.3", "dotted")
CLOSEST_VIEW = 0.02
"""The curves are shown from at least this far under the target."""


def leaderboard(contents: Contents, canvas: Canvas) -> None:
    if board := contents.board:
        caption = "Each entry's score, with its 95% interval. A score above 1 is faster than the reference"
        by_board = contents.ranking.groupby("board")
        panels = (_scores(title_of(board, str(kind)), rows, canvas) for kind, rows in by_board)
        canvas.publish("leaderboard", caption, panels, most=1)
        looks = {name: numbered(canvas.labels(name), place) for place, name in enumerate(board.entries)}
        looks[REFERENCE] = Look(canvas.labels(REFERENCE), "black")
        caption = "Validation accuracy against training time, on the first seed that was scored"
        workloads = (each for each in board.scoring.benchmark.workloads if each.name in board.workloads)
        curves = (_curves(board, each, canvas.labels(each.name), looks) for each in workloads)
        canvas.publish("workload_curves", caption, curves)


def _scores(title: str, rows: pd.DataFrame, canvas: Canvas) -> Panel:
    def paint(ax: Axes) -> None:
        ax.axvline(1, color="0.3", linewidth=0.7)
        for place, row in enumerate(rows.itertuples()):
            ax.hlines(place, row.score_low, row.score_high, color=COLOURS[row.source], linewidth=1.6)
            ax.plot(row.score, place, marker="o", color=COLOURS[row.source])
        log_scale(ax, "x", [1, *rows.score, *rows.score_low, *rows.score_high], "×")

    sources = [Look(name, COLOURS[name], marker="o") for name in rows.source.unique()]
    return Panel(
        title,
        rows[["board", "entry", "score", "score_low", "score_high", "source"]],
        paint,
        "speedup to the target (log scale)",
        legend=sources if len(sources) > 1 else [],
        rows=[*map(canvas.labels, rows.entry)],
        values=[*map(score_text, rows.itertuples())],
    )


def _curves(board: Board, workload: Workload, title: str, looks: dict[str, Look]) -> Panel | None:
    rows = board.own[board.own.workload == workload.name].dropna(subset="speedup")
    # Another model's curve can lie so much higher that the strategies' curves would merge.
    if rows[rows.board == "closed"].entry.nunique() > 1:
        rows = rows[rows.board == "closed"]
    shown = {*rows.run[rows.seed == rows.seed.min()]}
    curves = {
        str(listed.entrant): pd.DataFrame(
            {"seconds": column(run, "train_seconds"), "accuracy": levels(run, "first")}
        )
        for listed, run in board.runs
        if run.id in shown and run.curve
    }
    if not curves:
        return None
    data = pd.concat(curves, names=["entry"]).reset_index("entry").assign(workload=workload.name)

    def paint(ax: Axes) -> None:
        ax.axhline(workload.target, linewidth=0.9, **TARGET.line)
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
        high = max(data.accuracy.max(), workload.target)
        low = max(data.accuracy.min(), workload.target - max(CLOSEST_VIEW, 2 * (high - workload.target)))
        ax.set_ylim(min(low, workload.target) - 0.002, high + 0.002)
        log_scale(ax, "x", data.seconds)

    legend = [*map(looks.__getitem__, curves), TARGET]
    return Panel(title, data, paint, "training time (s, log scale)", "validation AP", legend)
