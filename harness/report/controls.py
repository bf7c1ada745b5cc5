"""Strategies against their controls: a fixed batch of the same mean size, and the best fixed batch."""

from collections.abc import Callable

import pandas as pd

from harness.report.contrast import Contrast
from harness.report.groups import Group
from harness.report.tables import estimate_columns, ratio, with_interval
from harness.table import Table


def matched(group: Group) -> list[Contrast]:
    return [
        Contrast(group, adaptive, series)
        for series in _controls(group, "matched")
        if (adaptive := group.controlled(series))
    ]


def against_best(group: Group) -> list[Contrast]:
    named = [series for series in group.rivals if not group.first(series).control]
    return [Contrast(group, series, best) for best in _controls(group, "best") for series in named]


def _controls(group: Group, kind: str) -> list[str]:
    return [series for series in group.runs if (own := group.first(series).control) and own.kind == kind]


def controls_data(groups: list[Group], pairs: Callable[[Group], list[Contrast]] = matched) -> pd.DataFrame:
    return pd.DataFrame(
        {
            **group.cell(),
            "series": pair.series,
            "control": pair.rival,
            **estimate_columns("epoch_speedup", pair.per_epoch),
            **estimate_columns("speedup", pair.to_target),
            "reached": group.reached(pair.series),
            "runs": len(group.tried(pair.series)),
            "control_reached": group.reached(pair.rival),
            "control_runs": len(group.tried(pair.rival)),
            "finding": pair.finding,
        }
        for group in groups
        for pair in pairs(group)
    )


def best_data(groups: list[Group]) -> pd.DataFrame:
    return controls_data(groups, against_best)


def controls_table(group: Group) -> Table:
    note = "The control has the strategy's mean batch size and learning rate, so only the cuts differ."
    return _table("the matched control", group, matched(group), note)


def best_table(group: Group) -> Table:
    note = (
        "The control has the batch size and learning rate that won the tuning, on a seed that no result uses."
    )
    return _table("the best fixed batch", group, against_best(group), note)


def _table(against: str, group: Group, pairs: list[Contrast], note: str) -> Table:
    rows = [
        [pair.series, pair.rival, ratio(pair.per_epoch.value), with_interval(pair.to_target), pair.finding]
        for pair in pairs
    ]
    headings = ["strategy", "control", "epoch speedup", "speedup", "finding"]
    return Table(f"Against {against}: {group.title}", headings, rows, [note], labels=2, key=group.key)
