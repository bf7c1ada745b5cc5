"""The tables of docs/sprint.md."""

from statistics import fmean

from harness.analysis.score import difference_in_test, score
from harness.report.cells import amount
from harness.report.leaderboard import figure
from harness.store.benchmark import BEST_FIXED
from tools.manual.accuracy import NAMES
from tools.manual.benchmark import board_of
from tools.manual.published import comparisons_of, table

HELD_OUT = ("email-tgn", "askubuntu-jodie", "email-dysat")
"""The workloads whose datasets had no part in choosing sprint's optimiser and settings."""
ABLATIONS = (
    "with `stride=2`",
    "the best fixed batches, for comparison",
    "Adam, at settings tuned for Adam, in place of the preconditioner",
    "the memory at the full learning rate",
    "the loss on every event, **which is the default**",
    "no averaged weights",
)
"""A label for each entry of tools/design/sprint.yaml, in that file's order."""
DEFAULT = "sprint:stride=1"


def sprint_by_workload() -> str:
    board = board_of("sprint-ablation")
    groups = {name + (" (held out)" if name in HELD_OUT else ""): [name] for name in board.workloads}
    groups |= {"**the three held out**": [*HELD_OUT], "**all eight**": board.workloads}
    cells = []
    for label, names in groups.items():
        own, best = (
            [row for row in board.own[entry] if row.workload in names] for entry in (DEFAULT, BEST_FIXED)
        )
        speedups = [amount(score(rows), "{:.2f}") for rows in (own, best)]
        ratio = score(own).value / score(best).value
        cells.append([label, *speedups, f"{ratio:.1f}", f"{difference_in_test(own).value:+z.3f}"])
    headings = [
        "workload",
        "sprint",
        "best fixed",
        "sprint over best fixed",
        "sprint's test AP less the reference's",
    ]
    return table(headings, "lrrrr", cells)


def sprint_ablation() -> str:
    board = board_of("sprint-ablation")
    rows, labels = (
        {row["entry"]: row for row in board.ranking},
        dict(zip(board.entries, ABLATIONS, strict=True)),
    )
    cells = []
    for entry in sorted(labels, key=lambda entry: entry == BEST_FIXED):
        row = rows[entry]
        beside = [amount(row[column], "{:.2f}") for column in ("score_in_steps", "last_target_speedup")]
        test = f"{row['test_difference'].value:+z.3f}"
        cells.append([labels[entry], figure(row["score"]), *beside, test, f"{row['reached']}/{row['runs']}"])
    return table(["entry", "score", "in steps", "last target", "test AP", "reached"], "lrrrrr", cells)


def sprint_in_long_runs() -> str:
    cells = []
    for each in comparisons_of("sprint-safety"):
        model = each.model.partition(":")[0]
        row = [f"{NAMES.get(model, model.upper())}, {NAMES.get(each.dataset, each.dataset)}"]
        both = (each.runs["fixed"], each.runs["sprint"])
        late = [fmean(point.val["ap"] or 0 for run in runs for point in run.curve[-5:]) for runs in both]
        tested = [fmean(run.test["ap"] or 0 for run in runs if run.test) for runs in both]
        cells.append([*row, *(f"{value:.3f}" for value in late + tested)])
    headings = ["late validation AP: fixed", "sprint", "test AP: fixed", "sprint"]
    return table(["model and data", *headings], "lrrrr", cells)


TABLES = (sprint_by_workload, sprint_ablation, sprint_in_long_runs)
