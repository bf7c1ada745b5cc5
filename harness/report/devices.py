"""What steps and events to the target say of a speedup on any other device.

A larger step takes no less time, and no more time per event. So where two series differ only in their cuts, the
speedup lies between the ratio of their steps and the ratio of their events, a strategy's own overhead aside.
"""

import pandas as pd

from harness.analysis.answers import answer
from harness.report.contrast import Contrast
from harness.report.groups import Group
from harness.report.tables import amount, estimate_columns, with_interval
from harness.store.record import Record
from harness.table import Table

KNOWN_TO_CUT = ("fixed", "cascade")
"""For records that do not say what their strategy changes."""


def only_cuts(run: Record) -> bool:
    if run.only_cuts is not None:
        return run.only_cuts
    parts = run.options.get("strategy")
    return bool(parts) and all(
        part["name"] in KNOWN_TO_CUT and not part.get("refresh") for part in parts or ()
    )


def on_any_device(pair: Contrast) -> str | None:
    """None where more than the cuts may differ."""
    if not all(only_cuts(pair.group.first(name)) for name in (pair.series, pair.rival)):
        return None
    steps, events = answer(pair.ratio("steps")), answer(pair.ratio("events"))
    if steps == events:
        return {"tie": "a tie on any device", "undecided": "undecided on any device"}.get(
            steps, f"{steps} on any device"
        )
    depends = "" if "undecided" in (steps, events) else "depends on the device: "
    return f"{depends}{steps} where steps set the time, {events} where events do"


def _pairs(group: Group) -> list[Contrast]:
    return [Contrast(group, name, group.baseline) for name in group.rivals if group.costs(name)]


def devices_data(groups: list[Group]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            **group.cell(),
            "series": pair.series,
            "baseline": pair.rival,
            **estimate_columns("steps_ratio", pair.ratio("steps")),
            **estimate_columns("events_ratio", pair.ratio("events")),
            "finding": on_any_device(pair),
        }
        for group in groups
        for pair in _pairs(group)
    )


def devices_table(group: Group) -> Table:
    def row(pair: Contrast, finding: str) -> list[str]:
        own = pair.series == pair.rival
        return [
            pair.series,
            finding,
            *(amount(pair.needs(unit), "{:,.0f}") for unit in ("steps", "events")),
            *("1.00×" if own else with_interval(pair.ratio(unit)) for unit in ("steps", "events")),
        ]

    rows = [row(pair, on_any_device(pair) or "no bound: more than cuts may differ") for pair in _pairs(group)]
    rows[:0] = [row(Contrast(group, group.baseline, group.baseline), "baseline")] if rows else []
    headings = ["strategy", "finding", "steps to target", "events to target", "steps ratio", "events ratio"]
    notes = [
        "A ratio is the baseline's count over this one's. Steps set the time where launching one costs more than its "
        "arithmetic, as on a large GPU; events set it on a CPU. A strategy's own overhead comes on top."
    ]
    return Table(f"On any device: {group.title}", headings, rows, notes, labels=2, key=group.key)
