"""The leaderboard's tables: the scores, the speedup on each workload, and the agreement with the published scores."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from harness.analysis.benchmark.board import Board
from harness.report.labels import Labels
from harness.report.notes import machines
from harness.report.tables import Section
from harness.store.benchmark import BEST_FIXED, REFERENCE, TIME_LIMIT
from harness.table import Table

TITLES = {"closed": "Leaderboard", "open": "Open leaderboard, for any model"}
COUNTS_AS_ONE = "A workload that an entry does not apply to counts as 1."
SCORE = (
    "A score is the geometric mean over workloads of the speedup to the target accuracy, with its 95% interval. "
    f"A run that diverges, or needs over {TIME_LIMIT} times the reference's time, counts as 1/{TIME_LIMIT}. "
    + COUNTS_AS_ONE
)
LEFT_OUT = {
    "disturbed": "other work on the machine disturbed them or their reference; the same command repeats them",
    "failed": "they or their reference failed; the same command tries them again",
    "other engine": "either they or their reference fell back to the reference engine",
    "reference did not reach the target": "they are the reference's, and did not reach the target",
}


def figure(value: float, low: float = math.nan, high: float = math.nan) -> str:
    interval = "" if math.isnan(low) else f" ({low:.2f}–{high:.2f})"
    return "–" if math.isnan(value) else f"{value:.2f}{interval}"


def score_text(row: Any) -> str:
    if row.entry == REFERENCE:
        return figure(row.score)
    return "≥ " * bool(row.at_first_evaluation) + figure(row.score, row.score_low, row.score_high)


def title_of(board: Board, kind: str) -> str:
    return TITLES[kind] + f" (partial: {_share(board)})" * board.is_partial


def sections(board: Board, ranking: pd.DataFrame, labels: Labels) -> list[Section]:
    """`ranking` holds the rows of the board that are to be shown."""
    by_board = [(name, rows) for name, rows in ranking.groupby("board")]
    details = [speedups(board, ranking, labels), _papers_measures(ranking, labels)] if by_board else []
    return [
        Section(
            "leaderboard", [_scores(board, *each, labels) for each in by_board], ranking, [*remarks(board)]
        ),
        Section("workloads", details, pd.DataFrame()),
        Section("agreement", [agreement(board, labels)] if len(board.agreement) else [], board.agreement),
        Section("scored_runs", [], board.own),
    ]


def _scores(board: Board, kind: str, rows: pd.DataFrame, labels: Labels) -> Table:
    def applies(row: Any) -> str:
        names = row.applies_to.split()
        return "all" if names == board.workloads else ", ".join(map(labels, names)) or "none"

    def entry(row: Any) -> str:
        return labels(row.entry) + " †" * (row.entry == BEST_FIXED) + " ‡" * bool(row.slow_path)

    headings = ["place", "entry", "applies to", "score", "where it applies", "runs that reached the target"]
    cells = [
        [
            *(str(row.place), entry(row), applies(row), score_text(row)),
            *(figure(row.score_where_it_applies), f"{row.reached}/{row.runs}"),
        ]
        for row in rows.itertuples()
    ]
    notes = {
        SCORE: True,
        "† The batch size and the learning rate were tuned for each workload, which no other entry may do.": (
            rows.entry == BEST_FIXED
        ).any(),
        "‡ The entry cannot use one of the engine's fast paths, so its reference ran without that path too.": (
            rows.slow_path.any()
        ),
        "≥ Some runs were above the target at their first evaluation, and count with the time of that evaluation.": (
            rows.at_first_evaluation.any()
        ),
    }
    mixed = (rows.source == "published").any()
    own = [(at, 1) for at, entry in enumerate(rows.entry) if mixed and entry in board.entries]
    needed = [note for note, holds in notes.items() if holds]
    return Table(title_of(board, kind), headings, cells, needed, 3, kind, own)


def _share(board: Board) -> str:
    return f"{len(board.workloads)} of {len(board.scoring.benchmark.workloads)} workloads"


def speedups(board: Board, rows: pd.DataFrame, labels: Labels) -> Table:
    cells = [
        [labels(row["entry"]), *(figure(row[f"speedup.{name}"]) for name in board.workloads)]
        for _, row in rows.iterrows()
    ]
    return Table(
        "Speedup on each workload", ["entry", *map(labels, board.workloads)], cells, [], key="speedups"
    )


def _papers_measures(rows: pd.DataFrame, labels: Labels) -> Table:
    headings = [
        "entry",
        "epoch speedup",
        "relative loss",
        "step ratio",
        "event ratio",
        "diverged",
        "accuracy lasted",
    ]
    cells = [
        [
            labels(row.entry),
            *map(figure, (row.epoch_speedup, row.relative_loss, row.step_ratio, row.event_ratio)),
            *(f"{row.diverged}/{row.runs}", f"{row.lasted}/{row.trained_in_full}"),
        ]
        for row in rows.itertuples()
    ]
    notes = [
        "Relative loss is the entry's validation loss over the reference's, after the same number of epochs.",
        "The step ratio is the reference's steps to the target over the entry's, among runs that reached the target. "
        "The event ratio is the same for events.",
        "On the first seed, training goes on past the target. The accuracy lasted if the last whole epoch ended "
        "no more than 0.005 under the target.",
    ]
    return Table("Other measures, where each entry applies", headings, cells, notes, key="measures")


def agreement(board: Board, labels: Labels) -> Table:
    answers = {True: "yes", False: "no", None: "unknown"}
    cells = [
        [
            *(labels(row.entry), row.measure, figure(row.result, row.result_low, row.result_high)),
            *(figure(row.published, row.published_low, row.published_high), answers[row.agree]),
        ]
        for row in board.agreement.itertuples()
    ]
    seeds = board.own.seed.nunique()
    title = f"Your results and the published ones ({_share(board)}, {seeds} seed{'s' * (seeds > 1)})"
    notes = [
        "A score above 1 is faster to the target accuracy than fixed batches of 900 events. "
        f"{COUNTS_AS_ONE} Two results agree if their 95% intervals overlap."
    ]
    notes += ["With one seed, your interval uses the spread of the published seeds."] * (seeds == 1)
    return Table(title, ["entry", "measure", "your result", "published", "agree"], cells, notes, 2)


def remarks(board: Board) -> Iterator[str]:
    if not board.workloads:
        yield "There is no score yet, since no workload has a run that counts for every entry."
    elif board.is_partial:
        yield f"The score is partial. Every entry, published or not, is scored on {', '.join(board.workloads)} alone."
    for outcome, reason in LEFT_OUT.items():
        if count := (board.own.outcome == outcome).sum():
            yield f"Left out: {count} of the runs, since {reason}."
    if board.device == "cuda" and not (board.ranking.source == "published").any():
        yield "A score on a GPU is not ranked against scores on a CPU."
    hardware = machines([run for _, run in board.runs])
    yield f"Benchmark version {board.scoring.benchmark.version}, measured on {hardware}."


def places(board: Board, labels: Labels) -> Iterator[str]:
    """Yield a sentence with the score and the place of each of the folder's entries."""
    for row in board.ranking[board.ranking.entry.isin(board.entries)].itertuples():
        count = (board.ranking.board == row.board).sum()
        partial = f", a partial score on {_share(board)}" * board.is_partial
        kind = "open leaderboard" if row.board == "open" else "leaderboard"
        yield f"{labels(row.entry)} scores {score_text(row)}{partial}: place {row.place} of {count} on the {kind}."
