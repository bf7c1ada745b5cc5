"""The leaderboard's tables: the scores, and their agreement with the published scores."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from harness.analysis.board import Board, Unranked
from harness.analysis.outcomes import REACHED
from harness.analysis.runs import Row
from harness.analysis.score import Estimate
from harness.analysis.summary import Result, tidy
from harness.report import notes
from harness.report.cells import SIGNS, amount, megabytes, number, plural, with_interval
from harness.report.labels import Labels
from harness.report.tables import Section
from harness.store.benchmark import BEST_FIXED, REFERENCE
from harness.table import Table

TITLES = {"closed": "Leaderboard", "open": "Open leaderboard, for entries that change the model"}
SCORE = (
    "A score is the geometric mean of the speedups to all workloads' targets, with its 95% interval. "
    "Places go by seconds; the score in steps counts optimiser steps instead."
)
BESIDE = "The last target is each workload's highest. The test column is the difference from the reference."
COUNTS_AS_ONE = "A workload that an entry does not apply to counts as 1."
TUNED = "† The batch size and the learning rate were tuned for each workload, which no other entry may do."
SLOW_PATH = (
    "‡ The entry cannot use one of the engine's fast paths, so its reference ran without that path too."
)
LOST = "whose job or machine was lost. The same command tries them again"
NO_REFERENCE = "of the reference that did not reach the target, and so had no entry beside them"
DISTURBED = "that other work on the machine disturbed. The same command repeats them"
OTHER_ENGINE = "in which either the entry or the reference fell back to the reference engine"
NO_PLACE: dict[Unranked, str] = {
    "applies to none": "it applies to none of these workloads",
    "refused": "it changed the model's weights before its first step",
    "incomplete": "it lacks a result on some of these workloads",
    "disturbed": "the machine was busy and its seconds are missing; the same command repeats those runs",
    "unwatched": "the machine was not watched for other work (CASCADE_BENCH_IGNORE_LOAD)",
    "unknown": "neither its time nor the reference's time is known",
}


def figure(found: Estimate) -> str:
    return with_interval(found, unit="")


def partial(board: Board) -> str:
    """Say on how many workloads the scores rest, if some are missing."""
    if not board.is_partial:
        return ""
    return f"partial: {len(board.workloads)} of {len(board.benchmark.workloads)} workloads"


def sections(board: Board, ranking: Sequence[Result], labels: Labels) -> list[Section]:
    """Return the leaderboard and the agreement. `ranking` holds the rows of the board that are to be shown."""
    kinds = dict.fromkeys(row["board"] for row in ranking)
    tables = [
        _scores(board, kind, [row for row in ranking if row["board"] == kind], labels) for kind in kinds
    ]
    shown = {row["entry"] for row in ranking}
    compared = [row for row in board.agreement if row["entry"] in shown]
    return [
        Section("leaderboard", tables, board.table(ranking), [*remarks(board, labels)]),
        Section("agreement", [_agreement(board, compared, labels)] if compared else [], tidy(compared)),
    ]


def _scores(board: Board, kind: str, rows: Sequence[Result], labels: Labels) -> Table:
    def entry(row: Result) -> str:
        name = labels(row["entry"])
        if row["entry"] == BEST_FIXED:
            name += " †"
        if row["slow_path"]:
            name += " ‡"
        return name

    def applies(row: Result) -> str:
        return (
            f"{len(row['applies_to'].split())} of {len(board.workloads)}" if _is_narrow(row, board) else "all"
        )

    columns = {
        "place": lambda row: str(row["place"] or "–"),
        "entry": entry,
        "applies to": applies,
        "score": lambda row: figure(row["score"]),
        "where it applies": where_it_applies,
        "in steps": lambda row: figure(row["score_in_steps"]),
        "in events": lambda row: figure(row["events_ratio"]),
        "last target": lambda row: amount(row["last_target_speedup"], "{:.2f}"),
        f"test {board.comparisons[0].metric.upper()}": lambda row: amount(row["test_difference"], "{:+z.4f}"),
        "reached": "{reached}/{runs}".format_map,
        "peak memory": lambda row: megabytes(row["peak_memory"]),
    }
    if not any(row["unranked"] == "disturbed" for row in rows):
        del columns["in events"]
    names = 3
    if not any(_is_narrow(row, board) for row in rows):
        del columns["applies to"], columns["where it applies"]
        names = 2
    cells = [[cell(row) for cell in columns.values()] for row in rows]
    is_mixed = any(row["source"] == "published" for row in rows)
    own = [(at, 1) for at, row in enumerate(rows) if is_mixed and row["entry"] in board.entries]
    remarks = [*_on_scores(board, rows, labels)]
    return Table(TITLES[kind], [*columns], cells, remarks, names, kind, own, status=partial(board))


def _is_narrow(row: Result, board: Board) -> bool:
    """Return whether the entry does not apply to some of the workloads."""
    return row["applies_to"].split() != board.workloads


def where_it_applies(row: Result) -> str:
    return SIGNS.get(row["bound"], "") + number(row["score_where_it_applies"], "{:.2f}")


def no_place(row: Result, labels: Labels) -> str:
    return f"{labels(row['entry'])} has no place, since {NO_PLACE[row['unranked']]}."


def _on_scores(board: Board, rows: Sequence[Result], labels: Labels) -> Iterator[str]:
    yield SCORE
    yield BESIDE
    if any(_is_narrow(row, board) for row in rows):
        yield COUNTS_AS_ONE
    if any(row["capped"] for row in rows):
        yield notes.CAPPED
    if any(row["bound"] in ("under", "over") for row in rows):
        yield notes.LIMITS
    if any(row["entry"] == BEST_FIXED for row in rows):
        yield TUNED
    if any(row["slow_path"] for row in rows):
        yield SLOW_PATH
    for row in rows:
        if row["unranked"]:
            yield no_place(row, labels)


def _agreement(board: Board, rows: Sequence[Result], labels: Labels) -> Table:
    answers = {True: "yes", False: "no", None: "unknown"}
    cells = []
    for row in rows:
        names = [labels(row["entry"]), row["measure"].replace("_", " ")]
        cells.append([*names, figure(row["result"]), figure(row["published"]), answers[row["agree"]]])
    remarks = [
        "A score above 1 is faster to the target accuracy than the reference. "
        f"{COUNTS_AS_ONE} Two results agree if their 95% intervals overlap. "
        "A result from one seed agrees if it lies where 95% of the published entry's seeds are expected."
    ]
    title = f"Your results on {plural(board.seeds, 'seed')}, and the published results"
    return Table(
        title,
        ["entry", "measure", "your result", "published", "agree"],
        cells,
        remarks,
        2,
        status=partial(board),
    )


def problems(board: Board, labels: Labels) -> Iterator[str]:
    """Say which of the folder's runs crashed or were left out of the scores."""
    if not board.workloads:
        yield "There is no score yet, since no entry has a result beside the reference's."
    for entry in board.own:
        failed = [
            run for each in board.comparisons for run in each.runs.get(entry, []) if run.status == "failed"
        ]
        if failed:
            yield f"{labels(entry)} failed in {plural(len(failed), 'run')}: {failed[0].reason}"
    paired = {row.baseline.run for entry in board.entries for row in board.own[entry]}
    reasons = {}
    for rows in board.own.values():
        for row in rows:
            if reason := _why_left_out(row, paired):
                reasons[row.own.run] = reason
    for reason, count in Counter(reasons.values()).items():
        yield f"Left out: {plural(count, 'run')} {reason}."


def _why_left_out(row: Row, paired: Collection[str]) -> str | None:
    """`paired` has the IDs of the reference's runs that have an entry's run beside them."""
    if row.own.outcome == "skipped":
        return None
    if row.own.outcome == "lost":
        return LOST
    if row.series == REFERENCE and row.own.outcome not in REACHED and row.own.run not in paired:
        return NO_REFERENCE
    if row.own.disturbed:
        return DISTURBED
    if row.baseline.run and row.own.engine != row.baseline.engine:
        return OTHER_ENGINE
    return None


def remarks(board: Board, labels: Labels) -> Iterator[str]:
    yield from problems(board, labels)
    if board.workloads and board.is_partial:
        yield f"Every entry, published or not, is scored on {', '.join(map(labels, board.workloads))} alone."
    if board.device == "cuda" and not board.published:
        yield "A score on a GPU is not ranked against scores on a CPU."
    hardware = notes.machines([run for each in board.comparisons for run in each.all_runs])
    own_file, version = board.benchmark.file, board.benchmark.version
    which = f"The workloads of {own_file}" if own_file else f"Benchmark version {version}"
    yield f"{which}, measured on {hardware}."


def places(board: Board, labels: Labels, rows: Sequence[Result] | None = None) -> Iterator[str]:
    """Yield the score and the place of each of the folder's entries, or of those among `rows` of the ranking."""
    for row in board.ranking if rows is None else rows:
        if row["entry"] not in board.entries:
            continue
        name = labels(row["entry"])
        if row["unranked"] == "disturbed":
            yield f"{name} scores {figure(row['score_in_steps'])} in steps and {figure(row['events_ratio'])} in events."
        if row["unranked"]:
            yield no_place(row, labels)
        else:
            count = sum(other["board"] == row["board"] and not other["unranked"] for other in board.ranking)
            kind = "open leaderboard" if row["board"] == "open" else "leaderboard"
            scope = f" ({partial(board)})" if board.is_partial else ""
            scores = f"{figure(row['score'])}, and {figure(row['score_in_steps'])} in steps"
            yield f"{name} scores {scores}: place {row['place']} of {count} on the {kind}{scope}."
