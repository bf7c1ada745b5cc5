"""The tables of the leaderboard, in the README and in docs/benchmark.md."""

from harness.analysis.board import Board
from harness.analysis.summary import Result
from harness.report.cells import amount, plural
from harness.report.leaderboard import figure
from harness.store.benchmark import BEST_FIXED, REFERENCE, current, short_name
from tools.manual.published import json_lines_of, report_of, table

METHODS = {
    "sprint": "[ours](docs/sprint.md): a preconditioned optimiser, and averaged weights",
    BEST_FIXED: "fixed batches, with size and learning rate tuned for each workload",
    "fixed+ema": "the reference, with averaged weights",
    "orca": "Orca: a cache of embeddings",
    "taser": "TASER's choice of events",
    "fixed": "batches of 900 events",
    "etc": "ETC: batches of bounded information loss",
    "chunks": "TGL's random chunks",
    "cascade:variant=released": "Cascade, with the batches of its authors' code",
    "cascade": "Cascade, with the batches of its paper",
    "mspipe": "MSPipe's stale memory, without its pipeline",
    "prism": "PRISM: memory refined inside each batch; ranked apart, since it changes the model",
    "tally": "a model of ours, and so ranked apart: a small network over counts of earlier events",
}


def board_of(suite: str) -> Board:
    board = report_of(suite).board
    assert board
    return board


def _name(row: Result) -> str:
    return row["entry"] if row["entry"] in (REFERENCE, BEST_FIXED) else f"`{short_name(row['entry'])}`"


def headline_scores() -> str:
    cells = []
    for row in board_of("benchmark").ranking:
        method = METHODS[short_name(row["entry"])]
        cells.append([_name(row), method, figure(row["score"]), amount(row["score_in_steps"], "{:.2f}")])
    return table(["entry", "method", "score", "in steps"], "llrr", cells)


def leaderboard() -> str:
    board, cells = board_of("benchmark"), []
    for row in board.ranking:
        cells.append(
            [
                _name(row) + (", open" if row["board"] == "open" else ""),
                figure(row["score"]),
                figure(row["score_in_steps"]),
                amount(row["last_target_speedup"], "{:.2f}"),
                amount(row["test_difference"], "{:+z.3f}"),
                len(row["applies_to"].split()),
                f"{row['reached']}/{row['runs']}",
            ]
        )
    headings = ["entry", "score", "in steps", "last target", "test AP", "workloads that it applies to"]
    scores = table([*headings, "runs that reached the last target"], "lrrrrrr", cells)
    return f"{scores}\n\nThese scores are from {plural(board.seeds, 'seed')}, on two AMD EPYC cores with AVX-512."


def workloads() -> str:
    surveys = report_of("benchmark-survey").surveys.values()
    by_cell = {(each.comparison.dataset, each.comparison.model): each for each in surveys}
    cells = []
    for each in current().workloads:
        survey = by_cell[each.dataset, each.model]
        targets = ", ".join(f"{target:.4f}" for target in each.targets)
        accuracies = [targets, f"{survey.plateau:.3f}", f"{survey.comparison.floor:.3f}"]
        cells.append([each.name, f"`{each.dataset}`", *accuracies, f"{each.settings.lr:g}", survey.budget])
    headings = ["workload", "dataset", "targets", "plateau", "heuristic", "learning rate"]
    return table([*headings, "the reference's epochs to the last target"], "llrrrrr", cells)


def rates() -> str:
    cells = []
    for entry in json_lines_of("benchmark-design/rates.jsonl"):
        scores = [
            f"**{score:.2f}**" if spec == entry["chosen"] else f"{score:.2f}"
            for spec, score in entry["scores"].items()
        ]
        cells.append([f"`{short_name(entry['entry'])}`", *[*scores, "–"][:4]])
    return table(["entry", "as it is", "rate × 0.3", "rate × 3", "rate × √(batch / 900)"], "lrrrr", cells)


def known_scores() -> str:
    rows = {row["entry"]: row for row in board_of("benchmark-controls").ranking}
    controls = {
        "copy": ("a renamed copy of the reference", "1"),
        "half-speed": ("a copy at half speed", "0.5"),
    }
    cells = [
        [*described, figure(rows[name]["score"]), figure(rows[name]["score_in_steps"])]
        for name, described in controls.items()
    ]
    return table(["strategy", "true score", "measured score", "measured in steps"], "lrrr", cells)


TABLES = (headline_scores, leaderboard, workloads, rates, known_scores)
