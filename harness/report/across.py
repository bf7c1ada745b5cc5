"""One comparison over several models, which exists where a user gave them all the same target."""

import math
from dataclasses import replace

import pandas as pd

from harness.analysis.estimator import median, typical
from harness.report.contrast import Contrast
from harness.report.groups import Group
from harness.report.tables import amount, estimate_columns, number, ratio, with_interval
from harness.report.verdict import winner_of
from harness.table import Table


def spanning(groups: list[Group]) -> list[Group]:
    """Each has a series for every model and strategy. The first model's baseline is that of all."""
    alike: dict[tuple[object, ...], list[Group]] = {}
    for group in (group for group in groups if group.trained and group.given_target):
        key = (group.dataset, group.protocol, group.engine, group.given_target, group.crossing)
        alike.setdefault(key, []).append(group)
    return [
        replace(
            first,
            model="all models",
            runs={
                f"{each.model} · {name}": runs
                for each in (first, *others)
                for name, runs in each.runs.items()
            },
            chosen_baseline=f"{first.model} · {first.baseline}",
        )
        for first, *others in alike.values()
        if others
    ]


def _soonest_first(group: Group) -> list[Contrast]:
    def place(name: str) -> tuple[bool, float]:
        seconds = typical(group.costs(name)).point
        return 2 * group.reached(name) <= len(group.tried(name)), math.inf if math.isnan(seconds) else seconds

    return [
        Contrast(group, name, group.baseline) for name in sorted(filter(group.tried, group.runs), key=place)
    ]


def _test_result(group: Group, series: str) -> float:
    return median(run.test[run.metric] or 0 for run in group.finished(series))


def across_table(group: Group) -> Table:
    pairs = _soonest_first(group)
    rows = [
        [
            pair.series,
            pair.verdict,
            amount(pair.needs("train_seconds"), "{:.1f}"),
            ratio(1) if pair.series == pair.rival else with_interval(pair.to_target),
            f"{group.reached(pair.series)}/{len(group.tried(pair.series))}",
            number(_test_result(group, pair.series), "{:.4f}"),
        ]
        for pair in pairs
    ]
    if winner := winner_of(group):
        note = f"{winner} is faster than all others."
    elif any(group.reached(pair.series) for pair in pairs):
        note = "No series is shown to be faster than all others."
    else:
        note = "No run reached the target."
    headings = [
        "model and strategy",
        "verdict",
        "s to target",
        "speedup",
        "reached",
        f"test {group.metric.upper()}",
    ]
    return Table(f"The fastest way to {group.aim} on {group.dataset}", headings, rows, [note], 2, group.key)


def across_data(groups: list[Group]) -> pd.DataFrame:
    return pd.DataFrame(
        group.cell()
        | {"model": group.first(pair.series).model, "series": pair.series, "baseline": pair.rival}
        | {"target": group.target, "verdict": pair.verdict, "reached": group.reached(pair.series)}
        | estimate_columns("seconds", pair.needs("train_seconds"))
        | estimate_columns("speedup", pair.to_target)
        | {"test": _test_result(group, pair.series)}
        for group in groups
        for pair in _soonest_first(group)
    )
