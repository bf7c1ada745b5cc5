"""The speedup table of a comparison, and the table that splits each speedup in two."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from harness.analysis.comparison import Comparison
from harness.analysis.contrast import Contrast
from harness.analysis.summary import summarise
from harness.report.limits import limits
from harness.report.tables import amount, number, ratio, with_interval
from harness.table import Table

Row = dict[str, Any]
FACTORS = ["speedup", "epoch_speedup_to_target", "epochs_ratio"]


def speedup_table(comparison: Comparison) -> Table:
    rows = [
        row | {"brief": comparison.brief(row["series"])} for row in summarise([comparison]).to_dict("records")
    ]
    headings = ["strategy", "verdict", "s / epoch", "epoch speedup", "s to target", "speedup", "reached"]
    headings += [
        f"{comparison.metric.upper()} at {comparison.equal_time:.1f} s",
        "test AP",
        "val. loss",
        "mean batch",
    ]
    notes = [*_on_answers(comparison), *_on_runs(comparison, rows), *_on_margins(comparison)]
    title = comparison.title + (f"; target: {comparison.aim}" if comparison.has_target else "")
    return Table(
        title, headings, [_cells(comparison, row) for row in rows], notes, labels=2, key=comparison.key
    )


def _cells(comparison: Comparison, row: Row) -> list[str]:
    series = row["series"]
    pair = Contrast(comparison, series, comparison.baseline)
    if not comparison.finished(series):
        return [series, pair.with_count(pair.answer) if row["runs"] else "skipped", *[""] * 9]
    level, margin = comparison.at_equal_time(series)
    return [
        series,
        pair.brief_finding,
        number(row["epoch_seconds"], "{:.2f}"),
        ratio(row["epoch_speedup"]),
        amount(pair.needs("train_seconds"), "{:.2f}" if row["seconds_to_target"] < 1 else "{:.1f}"),
        ratio(1) if series == comparison.baseline else with_interval(pair.to_target),
        f"{row['reached']}/{row['runs']}" if comparison.has_target else "no target",
        number(level, "{:.4f}") + ("" if math.isnan(margin) else f" ± {margin:.4f}"),
        number(row["test_ap"], "{:.4f}"),
        number(row["relative_val_loss"], "{:.0%}"),
        number(row["mean_batch"], "{:.0f}"),
    ]


def _others(rows: list[Row]) -> list[Row]:
    return [row for row in rows if row["series"] != row["baseline"] and row["runs"]]


def _on_answers(comparison: Comparison) -> Iterator[str]:
    pairs = (
        Contrast(comparison, name, comparison.baseline)
        for name in filter(comparison.finished, comparison.others)
    )
    if open_ := [
        f"{comparison.brief(pair.series)}: {pair.finding}" for pair in pairs if pair.answer == "undecided"
    ]:
        yield f"{'; '.join(open_)}."
    if any(run.data.get("growing_negatives") for runs in comparison.runs.values() for run in runs):
        yield "Training drew its negatives from a pool that grows with the stream."
    yield from limits(comparison)


def _on_runs(comparison: Comparison, rows: list[Row]) -> Iterator[str]:
    for row in rows:
        if row["reason"]:
            what = f"failed in {row['failed']} of {row['runs']} runs" if row["failed"] else "was skipped"
            yield f"{row['brief']} {what}: {row['reason']}"
    warned = {name: [text for run in runs for text in run.warnings] for name, runs in comparison.runs.items()}
    for warning in dict.fromkeys(text for texts in warned.values() for text in texts):
        names = [comparison.brief(name) for name, texts in warned.items() if warning in texts]
        yield warning if 1 < len(names) == len(warned) else f"{'; '.join(names)}: {warning}"
    if len({row["lr"] for row in rows if row["runs"]}) > 1:
        rates = [f"{row['brief']} {row['lr']:g}" for row in rows if row["runs"]]
        yield f"Learning rates: {'; '.join(rates)}."
    for name in comparison.runs:
        counted = [run for run in comparison.finished(name) if run.scored_events is not None]
        scored, events = (
            sum(run.scored_events or 0 for run in counted),
            sum(run.curve[-1].events for run in counted),
        )
        if scored < events:
            yield f"{comparison.brief(name)} scored {scored / events:.0%} of its training events."
    if chosen := [run.chosen for run in map(comparison.first, comparison.runs) if run.chosen]:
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


def _on_margins(comparison: Comparison) -> Iterator[str]:
    compared = comparison.others and comparison.finished(comparison.baseline)
    for margin, goal in comparison.other_goals.items() if compared else ():
        pairs = (Contrast(comparison, name, comparison.baseline) for name in comparison.others)
        found = (
            f"{comparison.brief(pair.series)} {with_interval(pair.ratio('train_seconds', goal))}"
            for pair in pairs
        )
        yield f"Speedup to {comparison.metric.upper()} {goal.target:.4f} (margin {margin}): {'; '.join(found)}."


def factors_data(comparisons: list[Comparison]) -> pd.DataFrame:
    """The series that have a speedup to split."""
    return pd.DataFrame(
        comparison.cell() | {key: row[key] for key in ("series", "baseline", *FACTORS, "epochs_to_target")}
        for comparison in comparisons
        for row in _others(summarise([comparison]).to_dict("records"))
        if not math.isnan(row["speedup"])
    )


def factors_table(comparison: Comparison) -> Table:
    rows = [
        [row["series"], *(number(row[key], "{:.3f}") for key in FACTORS), f"{row['epochs_to_target']:.3g}"]
        for row in factors_data([comparison]).to_dict("records")
    ]
    headings = ["strategy", "speedup", "= per epoch", "× ratio of epochs", "epochs needed"]
    notes = [
        f"Both factors count only the epochs up to the target. A ratio below 1 means more epochs than "
        f"{comparison.baseline} needs."
    ]
    return Table(
        f"Where the speedup comes from: {comparison.title}", headings, rows, notes, key=comparison.key
    )
