"""The learning rates that tuning chose, and whether a better one may lie beyond the grid."""

import math

import pandas as pd

from harness.analysis import tuning
from harness.report.groups import Group
from harness.store.record import Record
from harness.table import Table


def _by_strategy(group: Group) -> dict[str, list[Record]]:
    trials: dict[str, list[Record]] = {}
    for trial in group.trials:
        if trial.status != "skipped":
            trials.setdefault(trial.strategy, []).append(trial)
    return trials


def _best_fixed(group: Group) -> tuple[Record | None, list[str]]:
    """The winner among plain fixed batches, and its edges."""
    trials = [trial for trial in group.trials if tuning.fixed_size(trial)]
    best = group.judge.winner(trials)
    return best, tuning.edges(best, trials) if best else []


def grid_edges(group: Group, series: str) -> list[str]:
    """What tuning chose for a series at an end of the values tried. Other controls only borrow a rate."""
    run = group.first(series)
    if run.control and run.control.kind != "frontier":
        return _best_fixed(group)[1] if run.control.kind == "best" else []
    trials = _by_strategy(group).get(run.strategy, [])
    chosen = group.judge.winner(trials)
    return tuning.edges(chosen, trials) if chosen else []


def tuning_data(groups: list[Group]) -> pd.DataFrame:
    """A row per trial."""
    rows = []
    for group in groups:
        best, _ = _best_fixed(group)
        for strategy, trials in _by_strategy(group).items():
            chosen = group.judge.winner(trials)
            rows += [
                {
                    **group.cell(),
                    "strategy": strategy,
                    "lr": trial.lr,
                    "status": trial.status,
                    "time_limit": trial.options.get("time_limit"),
                    "score": group.judge.score(trial),
                    "target": group.judge.goal.target,
                    "seconds_to_target": group.judge.seconds(trial) if group.judge.has_target else None,
                    "chosen": trial is chosen,
                    "at_edge": trial is chosen and bool(tuning.edges(trial, trials)),
                    "best_fixed": trial is best,
                    "candidate": trial.chosen,
                }
                for trial in trials
            ]
    return pd.DataFrame(rows)


def _outcome(group: Group, trial: Record) -> str:
    score, seconds = group.judge.score(trial), group.judge.seconds(trial)
    return "failed" if score is None else f"{score:.4f}" if math.isinf(seconds) else f"{seconds:.2f} s"


def tuning_table(group: Group) -> Table:
    """A row per strategy, or per candidate of one with lists, and a column per rate."""
    grid = sorted({trial.lr for trial in group.trials})
    labels = {group.first(name).series: name for name in group.runs}
    rows = []
    for strategy, trials in _by_strategy(group).items():
        chosen = group.judge.winner(trials)
        choice = f"{chosen.lr:g}" + (" (edge)" if tuning.edges(chosen, trials) else "") if chosen else "–"
        for candidate in dict.fromkeys(trial.chosen for trial in trials):
            cells = {trial.lr: _outcome(group, trial) for trial in trials if trial.chosen == candidate}
            won = choice if not chosen or chosen.chosen == candidate else ""
            rows.append(
                [candidate or labels.get(strategy, strategy), *(cells.get(lr, "") for lr in grid), won]
            )
    level = f"validation {group.metric.upper()}"
    shown = f"Best {level} at equal time"
    if group.judge.has_target:
        shown = f"Seconds to hold {level} {group.judge.goal.target:.4f}, or else the level held at equal time"
    notes = [f"{shown}, on a seed that no result uses."]
    if any(row[-1].endswith("(edge)") for row in rows):
        notes.append("(edge): at an end of the grid, so a better rate may lie beyond it.")
    best, edges = _best_fixed(group)
    if best and len({tuning.fixed_size(trial) for trial in group.trials} - {None}) > 1:
        flag = f", at the edge of the grid in {' and '.join(edges)}" if edges else ""
        notes.append(f"Best fixed batch: {labels.get(best.strategy, best.strategy)} at lr {best.lr:g}{flag}.")
    headings = ["strategy", *(f"lr {lr:g}" for lr in grid), "chosen"]
    return Table(f"Tuning: {group.title}", headings, rows, notes, key=group.key)
