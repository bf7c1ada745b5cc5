"""The tables whose shape follows their data: the answers, the tuning, test accuracy and the hardware."""

import math
from collections.abc import Sequence

import pandas as pd

from harness.analysis import summary
from harness.analysis.comparison import Comparison
from harness.analysis.summary import CELL, Row, tidy
from harness.report.cells import plus_minus, with_interval
from harness.report.labels import Labels
from harness.report.notes import limits_by_row
from harness.report.tables import Column, Section, cells_of, key_of
from harness.store.profile import Profile
from harness.store.record import Record
from harness.table import Table

ANSWERS = [
    "baseline",
    "target",
    "floor",
    "series",
    "verdict",
    "seeds_needed",
    "speedup",
    "diverged",
    "tuned",
    "machine_busy",
]
ACCURACIES = {"mrr": "MRR", "ap": "AP", "auc": "AUC", "unseen_mrr": "unseen MRR", "unseen_ap": "unseen AP"}


def answers(comparisons: Sequence[Comparison], labels: Labels) -> Section:
    """For each dataset and model, the best-placed strategy against the baseline."""
    frames = [summary.answer(each) for each in comparisons]
    columns: dict[str, Column] = {
        "dataset": "dataset",
        "model": labels.model,
        "comparison": lambda row: f"{labels(row['series'])} vs {labels(row['baseline'])}",
        "answer": "finding",
        "speedup to target": lambda row: with_interval(row["speedup"]),
    }
    notes = ["A speedup above 1 favours the first strategy named. Brackets hold its 95% interval."]
    rows = [row for frame in frames for row in cells_of(frame.dropna(subset="series"), columns, labels)]
    table = Table(
        "Which is sooner at the target?", [*columns], rows, [*notes, *limits_by_row(comparisons, labels)], 5
    )
    return Section("answers", [table] * bool(rows), tidy(frame[CELL + ANSWERS] for frame in frames))


def tuning(comparisons: Sequence[Comparison], labels: Labels) -> Section:
    frames = {each: frame for each in comparisons if len(frame := summary.candidates(each))}
    return Section("tuning", [_tuning(*each, labels) for each in frames.items()], tidy(frames.values()))


def _tuning(comparison: Comparison, frame: pd.DataFrame, labels: Labels) -> Table:
    """A row for each strategy, or for each candidate of a strategy with lists, and a column for each rate."""

    def outcome(row: Row) -> str:
        if pd.isna(row["score"]):
            return "failed"
        seconds = row["seconds_to_target"] or math.inf
        found = f"{seconds:.2f} s" if math.isfinite(seconds) else f"{row['score']:.4f}"
        return found + f" ({row['seeds']} seeds)" * (row["seeds"] > 1)

    rates, rows = sorted(set(frame.lr)), []
    for name, own in frame.groupby(frame.candidate.fillna(frame.strategy.map(labels)), sort=False):
        cells = {row["lr"]: outcome(row) for row in own.to_dict("records")}
        chosen = "".join(f"{row.lr:g}" + " (edge)" * row.at_edge for row in own[own.chosen].itertuples())
        rows.append([name, *(cells.get(lr, "") for lr in rates), chosen])
    tuned, level = comparison.tuning, f"validation {comparison.metric.upper()}"
    shown = f"Seconds to reach {level} {tuned.goal.target:.4f}, or else the best sustained accuracy"
    notes = [f"{shown if tuned.has_target else f'Best {level}'}, on seeds that no result uses."]
    notes += ["(edge): at an end of the grid, so a better rate may lie beyond it."] * bool(
        frame.at_edge.any()
    )
    if (best := tuned.best_fixed) and len({trial.fixed_size for trial in tuned.of_fixed}) > 1:
        edges = " and ".join(tuned.edges(best, among_sizes=True))
        flag = f", at the edge of the grid in {edges}" * bool(edges)
        notes.append(f"Best fixed batch: {labels(best.strategy)} at lr {best.lr:g}{flag}.")
    headings = ["strategy", *(f"lr {lr:g}" for lr in rates), "chosen"]
    return Table(f"Tuning: {labels.title(comparison)}", headings, rows, notes, key=key_of(comparison))


def accuracy(comparisons: Sequence[Comparison], labels: Labels) -> Section:
    """Test accuracy across models: a table for each dataset and protocol."""
    data, tables = tidy(map(summary.accuracy, comparisons)), []
    for (dataset, protocol), frame in data.groupby(["dataset", "protocol"], sort=False) if len(data) else ():
        columns: dict[str, Column] = {
            "model": lambda row: labels.model(row, ["engine"]),
            "strategy": lambda row: labels(row["series"]) if row["trained"] else "untrained",
            "seeds": "seeds",
        }
        columns |= {
            heading: _spread(key)
            for key, heading in ACCURACIES.items()
            if key in frame and frame[key].count()
        }
        title = f"Test accuracy on {labels(dataset)} ({protocol} protocol), mean ± s.d."
        tables.append(
            Table(
                title, [*columns], cells_of(frame, columns, labels), [], 2, f"accuracy {dataset} {protocol}"
            )
        )
    return Section("accuracy", tables, data)


def _spread(key: str) -> Column:
    return lambda row: plus_minus(row[key], row[f"{key}_std"])


def hardware(measured: Sequence[Record | Profile]) -> Section:
    """A column for each different set-up."""
    facts = [each.hardware | {"threads": each.threads} | each.versions for each in measured]
    data = pd.DataFrame(facts, dtype=object).drop_duplicates().dropna(axis="columns", how="all")
    headings = ["", *(f"set-up {number}" for number in range(1, len(data) + 1))]
    rows = [
        [name.replace("_gib", ", GiB"), *("–" if pd.isna(x) else str(x) for x in data[name])] for name in data
    ]
    return Section(
        "hardware", [Table("Hardware and versions", headings, rows, [], len(headings))] * bool(rows), data
    )
