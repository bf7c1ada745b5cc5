"""The tables of the leaderboard, in the README and in docs/benchmark.md."""

from collections.abc import Callable

from harness.analysis.board import Board
from harness.analysis.runs import Row
from harness.analysis.summary import Result
from harness.report.leaderboard import figure, where_it_applies
from harness.store.benchmark import BEST_FIXED, REFERENCE, current, short_name
from tools.manual.published import json_lines_of, report_of, table

METHODS = {
    "sprint": "ours: loss on half of the events, a falling learning rate, averaged weights",
    BEST_FIXED: "fixed batches, with size and learning rate tuned for each workload",
    "orca": "Orca: a cache of embeddings",
    "taser": "TASER's choice of events",
    "fixed": "batches of 900 events",
    "etc": "ETC: batches of bounded information loss",
    "chunks": "TGL's random chunks",
    "cascade:variant=released": "Cascade, as in its authors' code",
    "cascade": "Cascade, as in its paper",
    "mspipe": "MSPipe's stale memory, without its pipeline",
    "prism": "PRISM: memory refined inside each batch",
    "tally": "no training method but a model of ours, ranked apart: a small network over counts of earlier events",
}
FIRST_SEEDS = 4
"""So many seeds of the published board ran on one day, and the other seeds on another."""


def board_of(suite: str) -> Board:
    board = report_of(suite).board
    assert board
    return board


def _name(row: Result) -> str:
    return row["entry"] if row["entry"] in (REFERENCE, BEST_FIXED) else f"`{short_name(row['entry'])}`"


def headline_scores() -> str:
    rows = board_of("benchmark").ranking
    cells = ([_name(row), METHODS[short_name(row["entry"])], figure(row["score"])] for row in rows)
    return table(["entry", "method", "score"], "llr", cells)


def leaderboard() -> str:
    board, cells = board_of("benchmark"), []
    for row in board.ranking:
        name = _name(row) + (", on the open leaderboard" if row["board"] == "open" else "")
        applies = f"{len(row['applies_to'].split())} of {len(board.workloads)}"
        on_those = [where_it_applies(row), figure(row["steps_ratio"])]
        cells.append([name, figure(row["score"]), applies, *on_those, f"{row['reached']}/{row['runs']}"])
    headings = [
        "entry",
        "score",
        "workloads that it applies to",
        "score on those",
        "score on those, in steps",
    ]
    return table([*headings, "runs that reached the target"], "lrrrrr", cells)


def workloads() -> str:
    survey = {
        (each["dataset"], each["model"]): each for each in json_lines_of("benchmark-design/workloads.jsonl")
    }
    cells = []
    for each in current().workloads:
        found = survey[each.dataset, each.model]
        targets = ", ".join(f"{target:.3f}" for target in each.targets)
        numbers = [
            targets,
            f"{found['heuristic']:.3f}",
            f"{each.settings.lr:g}",
            f"{found['median_epochs']:.1f}",
        ]
        cells.append([each.name, f"`{each.dataset}`", *numbers])
    headings = ["workload", "dataset", "target", "heuristic", "learning rate"]
    return table([*headings, "the reference's epochs to the target"], "llrrrr", cells)


def scores_by_seeds() -> str:
    board = board_of("benchmark")

    def score(entry: str, wanted: Callable[[Row], bool]) -> str:
        rows = [row for row in board.own[entry] if wanted(row) or row.own.outcome == "skipped"]
        return figure(board.overall(rows))

    cells = []
    for entry in ("sprint", "orca", "cascade", "cascade:variant=released"):
        first, later = (
            score(entry, lambda row: row.seed < FIRST_SEEDS),
            score(entry, lambda row: row.seed >= FIRST_SEEDS),
        )
        cells.append([f"`{entry}`", first, later])
    return table(
        ["entry", f"seeds 0–{FIRST_SEEDS - 1}", f"seeds {FIRST_SEEDS}–{board.seeds - 1}"], "lrr", cells
    )


def known_scores() -> str:
    scores = {row["entry"]: figure(row["score"]) for row in board_of("benchmark-controls").ranking}
    cells = [
        ["a renamed copy of the reference", "1", scores["copy"]],
        ["a copy at half speed", "0.5", scores["half-speed"]],
    ]
    return table(["strategy", "true score", "measured score"], "lrr", cells)


TABLES = (headline_scores, leaderboard, workloads, scores_by_seeds, known_scores)
