"""The learning rates that tuning chose, and whether a better one may lie beyond the grid."""

import math

import pandas as pd

from harness.analysis.comparison import Comparison
from harness.store.record import Record
from harness.table import Table


def tuning_data(comparisons: list[Comparison]) -> pd.DataFrame:
    """A row per candidate. runs.csv has a row for each of its trials."""
    rows = []
    for comparison in comparisons:
        tuning = comparison.tuning
        for strategy, candidates in tuning.by_strategy.items():
            chosen, best_fixed = tuning.choice(strategy), tuning.best_fixed
            rows += [
                {
                    **comparison.cell(),
                    "strategy": strategy,
                    "lr": each.lr,
                    "status": each.status,
                    "time_limit": each.options.time_limit,
                    "score": tuning.score(each),
                    "target": tuning.goal.target,
                    "seconds_to_target": tuning.seconds(each) if tuning.has_target else None,
                    "chosen": each is chosen,
                    "at_edge": each is chosen and bool(tuning.edges(each)),
                    "best_fixed": each is best_fixed,
                    "candidate": each.chosen,
                    "seeds": len(tuning.repeats(each)),
                }
                for each in candidates
            ]
    return pd.DataFrame(rows)


def _outcome(comparison: Comparison, trial: Record) -> str:
    score, seconds = comparison.tuning.score(trial), comparison.tuning.seconds(trial)
    found = "failed" if score is None else f"{score:.4f}" if math.isinf(seconds) else f"{seconds:.2f} s"
    seeds = len(comparison.tuning.repeats(trial))
    return f"{found} ({seeds} seeds)" if seeds > 1 else found


def tuning_table(comparison: Comparison) -> Table:
    """A row per strategy, or per candidate of one with lists, and a column per rate."""
    tuning = comparison.tuning
    grid = sorted({trial.lr for trial in comparison.trials})
    labels = {comparison.first(name).series: name for name in comparison.runs}
    rows = []
    for strategy, trials in tuning.by_strategy.items():
        chosen = tuning.choice(strategy)
        choice = f"{chosen.lr:g}" + (" (edge)" if tuning.edges(chosen) else "") if chosen else "–"
        for candidate in dict.fromkeys(trial.chosen for trial in trials):
            cells = {trial.lr: _outcome(comparison, trial) for trial in trials if trial.chosen == candidate}
            won = choice if not chosen or chosen.chosen == candidate else ""
            rows.append(
                [candidate or labels.get(strategy, strategy), *(cells.get(lr, "") for lr in grid), won]
            )
    level = f"validation {comparison.metric.upper()}"
    shown = f"Best {level}"
    if comparison.tuning.has_target:
        shown = f"Seconds to reach {level} {comparison.tuning.goal.target:.4f}, or else the best sustained accuracy"
    notes = [f"{shown}, on seeds that no result uses."]
    if any(row[-1].endswith("(edge)") for row in rows):
        notes.append("(edge): at an end of the grid, so a better rate may lie beyond it.")
    best, edges = tuning.best_fixed, tuning.edges(tuning.best_fixed, among_sizes=True)
    if best and len({trial.fixed_size for trial in comparison.trials} - {None}) > 1:
        flag = f", at the edge of the grid in {' and '.join(edges)}" if edges else ""
        notes.append(f"Best fixed batch: {labels.get(best.strategy, best.strategy)} at lr {best.lr:g}{flag}.")
    headings = ["strategy", *(f"lr {lr:g}" for lr in grid), "chosen"]
    return Table(f"Tuning: {comparison.title}", headings, rows, notes, key=comparison.key)
