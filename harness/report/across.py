"""The ranking of several models, which exists where a user gave them all the same target."""

import pandas as pd

from harness.analysis.comparison import Comparison
from harness.analysis.ranking import fastest_of, soonest_first, winner_of
from harness.analysis.summary import median_test
from harness.report.limits import busy_note, limits
from harness.report.tables import amount, number, ratio, with_interval
from harness.table import Table


def across_table(comparison: Comparison) -> Table:
    pairs = soonest_first(comparison)
    rows = [
        [
            pair.series,
            pair.brief_finding,
            amount(pair.needs("train_seconds"), "{:.1f}"),
            ratio(1) if pair.series == pair.rival else with_interval(pair.to_target),
            f"{comparison.reached(pair.series)}/{len(comparison.tried(pair.series))}",
            number(median_test(comparison, pair.series), "{:.4f}"),
        ]
        for pair in pairs
    ]
    if winner := winner_of(comparison):
        note = f"{winner} is faster than all others."
    elif fastest := fastest_of(comparison):
        note = f"{fastest} is soonest at the learning rates that ran. Those were not tuned, so no winner is named."
    elif any(comparison.reached(pair.series) for pair in pairs):
        note = "No series is shown to be faster than all others."
    else:
        note = "No run reached the target."
    headings = [
        "model and strategy",
        "verdict",
        "s to target",
        "speedup",
        "reached",
        f"test {comparison.metric.upper()}",
    ]
    return Table(
        f"The fastest way to {comparison.aim} on {comparison.dataset}",
        headings,
        rows,
        [note, *limits(comparison), *filter(None, map(busy_note, pairs))],
        2,
        comparison.key,
    )


def across_data(comparisons: list[Comparison]) -> pd.DataFrame:
    return pd.DataFrame(
        comparison.cell()
        | {"model": comparison.first(pair.series).model, "series": pair.series, "baseline": pair.rival}
        | {"target": comparison.target, "verdict": pair.verdict, "reached": comparison.reached(pair.series)}
        | pair.needs("train_seconds").columns("seconds")
        | pair.to_target.columns("speedup")
        | {"test": median_test(comparison, pair.series)}
        | {"diverged": comparison.diverged(pair.series), "tuned": pair.is_tuned}
        for comparison in comparisons
        for pair in soonest_first(comparison)
    )
