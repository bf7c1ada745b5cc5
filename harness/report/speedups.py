"""The speedup table of a comparison, and the table that splits each speedup in two."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from harness.analysis.estimator import speedup
from harness.report.contrast import Contrast
from harness.report.groups import OTHER_MARGINS, Group
from harness.report.summary import summarise
from harness.report.tables import amount, number, ratio, with_interval
from harness.table import Table

Row = dict[str, Any]
FACTORS = ["speedup", "epoch_speedup_to_target", "epochs_ratio"]


def speedup_table(group: Group) -> Table:
    rows = [row | {"brief": group.brief(row["series"])} for row in summarise([group]).to_dict("records")]
    headings = ["strategy", "verdict", "s / epoch", "epoch speedup", "s to target", "speedup", "reached"]
    headings += [f"{group.metric.upper()} at {group.equal_time:.1f} s", "test AP", "val. loss", "mean batch"]
    notes = [*_on_answers(group), *_on_runs(group, rows), *_on_margins(group)]
    title = group.title + (f"; target: {group.aim}" if group.has_target else "")
    return Table(title, headings, [_cells(group, row) for row in rows], notes, labels=2, key=group.key)


def _cells(group: Group, row: Row) -> list[str]:
    series = row["series"]
    if not group.finished(series):
        return [series, "failed" if row["runs"] else "skipped", *[""] * 9]
    pair, (level, margin) = Contrast(group, series, group.baseline), group.at_equal_time(series)
    return [
        series,
        row["verdict"],
        number(row["epoch_seconds"], "{:.2f}"),
        ratio(row["epoch_speedup"]),
        amount(pair.needs("train_seconds"), "{:.2f}" if row["seconds_to_target"] < 1 else "{:.1f}"),
        ratio(1) if series == group.baseline else with_interval(pair.to_target),
        f"{row['reached']}/{row['runs']}" if group.has_target else "no target",
        f"{level:.4f}" + ("" if math.isnan(margin) else f" ± {margin:.4f}"),
        number(row["test_ap"], "{:.4f}"),
        number(row["relative_val_loss"], "{:.0%}"),
        number(row["mean_batch"], "{:.0f}"),
    ]


def _others(rows: list[Row]) -> list[Row]:
    return [row for row in rows if row["series"] != row["baseline"] and row["runs"]]


def _on_answers(group: Group) -> Iterator[str]:
    pairs = (Contrast(group, name, group.baseline) for name in filter(group.finished, group.rivals))
    if open_ := [
        f"{group.brief(pair.series)}: {pair.finding}" for pair in pairs if pair.answer == "undecided"
    ]:
        yield f"{'; '.join(open_)}."
    if any(run.data.get("growing_negatives") for runs in group.runs.values() for run in runs):
        yield "Training drew its negatives from a pool that grows with the stream."
    if any(run.stopped_at_target for runs in group.runs.values() for run in runs):
        yield "Runs stopped once they had held the target, so test AP and loss are not those of finished training."


def _on_runs(group: Group, rows: list[Row]) -> Iterator[str]:
    for row in rows:
        if row["reason"]:
            what = f"failed in {row['failed']} of {row['runs']} runs" if row["failed"] else "was skipped"
            yield f"{row['brief']} {what}: {row['reason']}"
    warned = {name: [text for run in runs for text in run.warnings] for name, runs in group.runs.items()}
    for warning in dict.fromkeys(text for texts in warned.values() for text in texts):
        names = [group.brief(name) for name, texts in warned.items() if warning in texts]
        yield warning if 1 < len(names) == len(warned) else f"{'; '.join(names)}: {warning}"
    if len({row["lr"] for row in rows if row["runs"]}) > 1:
        rates = [f"{row['brief']} {row['lr']:g}" for row in rows if row["runs"]]
        yield f"Learning rates: {'; '.join(rates)}."
    for name in group.runs:
        counted = [run for run in group.finished(name) if run.scored_events is not None]
        scored, events = (
            sum(run.scored_events or 0 for run in counted),
            sum(run.curve[-1].events for run in counted),
        )
        if scored < events:
            yield f"{group.brief(name)} scored {scored / events:.0%} of its training events."
    if chosen := [run.chosen for run in map(group.first, group.runs) if run.chosen]:
        yield f"Tuning chose {'; '.join(dict.fromkeys(chosen))}."
    if edges := [f"{row['brief']} ({row['grid_edge']})" for row in rows if row["grid_edge"]]:
        yield f"Tuned to the edge of the grid: {'; '.join(edges)}."
    if shares := [
        f"{row['brief']} {row['strategy_share']:.1%}" for row in rows if row["strategy_share"] >= 0.001
    ]:
        yield f"Share of training time in the strategy's own work: {'; '.join(shares)}."
    if rising := [
        f"{row['brief']} ({row['best_is_last']} of {row['runs']})" for row in rows if row["best_is_last"]
    ]:
        yield f"Best at the last evaluation, so perhaps still improving: {'; '.join(rising)}."


def _on_margins(group: Group) -> Iterator[str]:
    for margin in OTHER_MARGINS if group.rivals and group.finished(group.baseline) else ():
        goal = group.goal_at(margin)
        baseline = goal.costs(group.runs[group.baseline])
        found = (
            f"{group.brief(name)} {with_interval(speedup(baseline, goal.costs(group.runs[name])))}"
            for name in group.rivals
        )
        yield f"Speedup to {group.metric.upper()} {goal.target:.4f} (margin {margin}): {'; '.join(found)}."


def factors_data(groups: list[Group]) -> pd.DataFrame:
    """The series that have a speedup to split."""
    return pd.DataFrame(
        group.cell() | {key: row[key] for key in ("series", "baseline", *FACTORS, "epochs_to_target")}
        for group in groups
        for row in _others(summarise([group]).to_dict("records"))
        if not math.isnan(row["speedup"])
    )


def factors_table(group: Group) -> Table:
    rows = [
        [row["series"], *(number(row[key], "{:.3f}") for key in FACTORS), f"{row['epochs_to_target']:.3g}"]
        for row in factors_data([group]).to_dict("records")
    ]
    headings = ["strategy", "speedup", "= per epoch", "× ratio of epochs", "epochs needed"]
    notes = [
        f"Both factors count only the epochs up to the target. A ratio below 1 means more epochs than "
        f"{group.baseline} needs."
    ]
    return Table(f"Where the speedup comes from: {group.title}", headings, rows, notes, key=group.key)
