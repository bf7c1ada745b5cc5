"""An adaptive strategy against a fixed batch of its mean size: what its choice of cuts is worth."""

import pandas as pd

from harness.report.contrast import Contrast
from harness.report.groups import Group
from harness.report.tables import estimate_columns, ratio, with_interval
from harness.table import Table


def matched(group: Group) -> list[Contrast]:
    return [
        Contrast(group, adaptive, series)
        for series in group.runs
        if (control := group.first(series).control) and control.kind == "matched"
        if (adaptive := group.controlled(series))
    ]


def controls_data(groups: list[Group]) -> pd.DataFrame:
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
        for pair in matched(group)
    )


def controls_table(group: Group) -> Table:
    rows = [
        [pair.series, pair.rival, ratio(pair.per_epoch.value), with_interval(pair.to_target), pair.finding]
        for pair in matched(group)
    ]
    headings = ["strategy", "control", "epoch speedup", "speedup", "finding"]
    notes = ["The control has the strategy's mean batch size and learning rate, so only the cuts differ."]
    return Table(
        f"Against the matched control: {group.title}", headings, rows, notes, labels=2, key=group.key
    )
