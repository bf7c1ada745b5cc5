"""The tables whose shape follows their data: the tuning, test accuracy and the hardware."""

import math
from collections.abc import Sequence

import pandas as pd

from harness.analysis import summary
from harness.analysis.comparison import Comparison
from harness.analysis.summary import Result, tidy
from harness.report.cells import plus_minus
from harness.report.labels import Labels
from harness.report.notes import notes_on
from harness.report.tables import Column, Section, cells_of, key_of
from harness.store.profile import Profile
from harness.store.record import Record
from harness.table import Table

ACCURACIES = {"mrr": "MRR", "ap": "AP", "auc": "AUC", "unseen_mrr": "unseen MRR", "unseen_ap": "unseen AP"}


def tuning(comparisons: Sequence[Comparison], labels: Labels) -> Section:
    found = {each: rows for each in comparisons if (rows := summary.candidates(each))}
    tables = [_tuning(each, rows, labels) for each, rows in found.items()]
    return Section("tuning", tables, tidy(row for rows in found.values() for row in rows))


def _trial(row: Result) -> str:
    if row["score"] is None:
        return "failed"
    seconds = row["seconds_to_target"] or math.inf
    found = f"{seconds:.2f} s" if math.isfinite(seconds) else f"{row['score']:.4f}"
    return f"{found} ({row['seeds']} seeds)" if row["seeds"] > 1 else found


def _tuning(comparison: Comparison, candidates: Sequence[Result], labels: Labels) -> Table:
    """A row for each strategy, or for each candidate of a strategy with lists, and a column for each rate."""
    rates, rows = sorted({row["lr"] for row in candidates}), []
    by_name: dict[str, list[Result]] = {}
    for row in candidates:
        by_name.setdefault(row["candidate"] or labels(row["strategy"]), []).append(row)
    for name, own in by_name.items():
        cells, chosen = {row["lr"]: _trial(row) for row in own}, ""
        for row in own:
            if row["chosen"]:
                chosen = f"{row['lr']:g} (edge)" if row["at_edge"] else f"{row['lr']:g}"
        rows.append([name, *(cells.get(lr, "") for lr in rates), chosen])
    tuned, level = comparison.tuning, f"validation {comparison.metric.upper()}"
    shown = f"Seconds to reach {level} {tuned.goal.target:.4f}, or else the best sustained accuracy"
    notes = [f"{shown if tuned.has_target else f'Best {level}'}, on seeds that no result uses."]
    if any(row["at_edge"] for row in candidates):
        notes.append("(edge): at an end of the grid, so a better rate may lie beyond it.")
    if (best := tuned.best_fixed) and len({trial.fixed_size for trial in tuned.of_fixed}) > 1:
        edges = " and ".join(tuned.edges(best, among_sizes=True))
        flag = f", at the edge of the grid in {edges}" if edges else ""
        notes.append(f"Best fixed batch: {labels(best.strategy)} at lr {best.lr:g}{flag}.")
    headings = ["strategy", *(f"lr {lr:g}" for lr in rates), "chosen"]
    return Table(f"Tuning: {labels.title(comparison)}", headings, rows, notes, key=key_of(comparison))


def accuracy(comparisons: Sequence[Comparison], labels: Labels) -> Section:
    """Test accuracy across models: a table for each dataset and protocol."""
    groups: dict[tuple[str, str], list[Comparison]] = {}
    for each in comparisons:
        groups.setdefault((each.dataset, each.protocol), []).append(each)
    tables, data = [], []
    for (dataset, protocol), group in groups.items():
        rows = [row for each in group for row in summary.accuracy(each)]
        if not rows:
            continue
        columns: dict[str, Column] = {
            "model": lambda row: labels.model(row, ["engine"]),
            "strategy": lambda row: labels(row["series"]) if row["trained"] else "untrained",
            "seeds": "seeds",
        }
        for key, heading in ACCURACIES.items():
            if any(math.isfinite(row.get(key, math.nan)) for row in rows):
                columns[heading] = _spread(key)
        title = f"Test accuracy on {labels(dataset)} ({protocol} protocol), mean ± s.d."
        cells = cells_of(rows, columns, labels)
        remarks = [*notes_on(group, labels, ["accuracy"])]
        tables.append(Table(title, [*columns], cells, remarks, 2, f"accuracy {dataset} {protocol}"))
        data += rows
    return Section("accuracy", tables, tidy(data))


def _spread(key: str) -> Column:
    return lambda row: plus_minus(row.get(key, math.nan), row.get(f"{key}_std", math.nan))


def hardware(measured: Sequence[Record | Profile]) -> Table:
    """A column for each different set-up."""
    facts = [each.hardware | {"threads": each.threads} | each.versions for each in measured]
    data = pd.DataFrame(facts, dtype=object).drop_duplicates().dropna(axis="columns", how="all")
    headings = ["", *(f"set-up {number}" for number in range(1, len(data) + 1))]
    rows = [
        [name.replace("_gib", ", GiB"), *("–" if pd.isna(x) else str(x) for x in data[name])] for name in data
    ]
    return Table("Hardware and versions", headings, rows, [], len(headings))
