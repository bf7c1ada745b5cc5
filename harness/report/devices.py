"""The table of steps and events to the target, which say what a speedup would be on any other device."""

import pandas as pd

from harness.analysis.comparison import Comparison
from harness.analysis.contrast import Contrast
from harness.report.tables import amount, with_interval
from harness.table import Table


def _pairs(comparison: Comparison) -> list[Contrast]:
    return [
        Contrast(comparison, name, comparison.baseline)
        for name in comparison.others
        if comparison.costs(name, "events")
    ]


def devices_data(comparisons: list[Comparison]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            **comparison.cell(),
            "series": pair.series,
            "baseline": pair.rival,
            **pair.ratio("steps").columns("steps_ratio"),
            **pair.ratio("events").columns("events_ratio"),
            "finding": pair.on_any_device,
        }
        for comparison in comparisons
        for pair in _pairs(comparison)
    )


def devices_table(comparison: Comparison) -> Table:
    def row(pair: Contrast, finding: str) -> list[str]:
        own = pair.series == pair.rival
        return [
            pair.series,
            finding,
            *(amount(pair.needs(unit), "{:,.0f}") for unit in ("steps", "events")),
            *("1.00×" if own else with_interval(pair.ratio(unit)) for unit in ("steps", "events")),
        ]

    rows = [
        row(pair, pair.on_any_device or "no bound: more than cuts may differ") for pair in _pairs(comparison)
    ]
    rows[:0] = (
        [row(Contrast(comparison, comparison.baseline, comparison.baseline), "baseline")] if rows else []
    )
    headings = ["strategy", "finding", "steps to target", "events to target", "steps ratio", "events ratio"]
    notes = [
        "A ratio is the baseline's count over this one's. Steps set the time where launching one costs more than its "
        "arithmetic, as on a large GPU; events set it on a CPU. A strategy's own overhead comes on top."
    ]
    return Table(f"On any device: {comparison.title}", headings, rows, notes, labels=2, key=comparison.key)
