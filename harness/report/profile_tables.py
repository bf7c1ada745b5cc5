"""Profiles as tables: the saving against its bound, and kernels that recur."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import median

import pandas as pd

from harness.profiling.tables import RANKINGS, TOPS, Sides
from harness.store.profile import Breakdown, Profile, Row
from harness.table import Table


def sides_of(profile: Profile) -> Sides:
    return {side.label: side.breakdown for side in profile.sides}


def savings(profiles: list[Profile]) -> pd.DataFrame:
    """A row for each strategy or workload that was measured under both engines."""
    rows = []
    for profile in profiles:
        found = {(side.strategy, side.engine): side.breakdown for side in profile.sides}
        for (strategy, engine), reference in found.items():
            if engine != "reference" or not (tuned := found.get((strategy, "tuned"))):
                continue
            by_lap = [
                1 - (after.seconds / after.work) / (before.seconds / before.work)
                for before, after in zip(reference.timed, tuned.timed, strict=True)
                if before.work and after.work
            ]
            rows.append(
                {
                    "case": ", ".join(filter(None, [profile.title, strategy])),
                    "unit": reference.unit,
                    "reference_ms": reference.unit_seconds * 1000,
                    "tuned_ms": tuned.unit_seconds * 1000,
                    **{f"bound_top_{top}": reference.bound(top) for top in TOPS},
                    "bound_top_3_functions": reference.bound(3, reference.functions),
                    "saving": tuned.saving_over(reference),
                    "worst_lap": min(by_lap),
                    "best_lap": max(by_lap),
                }
            )
    return pd.DataFrame(rows)


def savings_table(saved: pd.DataFrame) -> Table:
    rows = [
        [
            row["case"],
            f"{row['reference_ms']:.1f}",
            f"{row['tuned_ms']:.1f}",
            " / ".join(f"{row[f'bound_top_{top}']:.0%}" for top in TOPS),
            f"{row['bound_top_3_functions']:.0%}",
            f"{row['saving']:.0%} ({row['worst_lap']:.0%} to {row['best_lap']:.0%})",
        ]
        for row in saved.to_dict("records")
    ]
    headings = [
        "",
        "reference ms",
        "tuned ms",
        "bound, top 1 / 3 / 5",
        "bound, top 3 functions",
        "measured saving",
    ]
    notes = [
        f"Times are per {' or '.join(saved.unit.unique())}, with the profiler off; brackets span the laps.",
        "A bound covers only the reference's top kernels. A rewrite that also removes others can pass it.",
    ]
    return Table("The saving, predicted and measured", headings, rows, notes)


def study_tables(profiles: list[Profile]) -> Iterator[Table]:
    """For each family: the top three of each library model, and how often each name is among them."""
    families: dict[str, list[tuple[Profile, Breakdown]]] = defaultdict(list)
    for profile in profiles:
        for side in profile.sides:
            if profile.family and side.engine == "reference":
                families[profile.family].append((profile, side.breakdown))
    for family, cases in families.items():
        for kind, rows_of in RANKINGS.items():
            tops = [(profile, found, rows_of(found)[:3]) for profile, found in cases if rows_of(found)]
            if len(tops) > 1:
                yield _top_three(f"Top three {kind}: {family} models", tops)
                yield _recurring(f"Recurring among the top three {kind}: {family} models", tops)


Tops = list[tuple[Profile, Breakdown, list[Row]]]


def _top_three(title: str, tops: Tops) -> Table:
    rows = [
        [
            profile.title,
            ", ".join(f"{row.name} {found.share(row.seconds):.0%}" for row in top),
            f"{found.bound(3, top):.0%}",
            f"{found.unit_seconds * 1000:.0f}",
        ]
        for profile, found, top in tops
    ]
    return Table(title, ["", "top three", "together", "ms per step"], rows, [], labels=2)


def _recurring(title: str, tops: Tops) -> Table:
    seen: dict[str, list[tuple[str, float]]] = defaultdict(list)
    for profile, found, top in tops:
        for row in top:
            seen[row.name].append((profile.model, found.share(row.seconds)))
    rows = [
        [
            name,
            ", ".join(dict.fromkeys(model for model, _ in places)),
            f"{len(places)} of {len(tops)}",
            f"{median(share for _, share in places):.0%}",
        ]
        for name, places in sorted(seen.items(), key=lambda item: -len(item[1]))
    ]
    return Table(title, ["name", "models", "profiles", "median share"], rows, [], labels=2)
