"""Profiles as tables: each profile's own, the saving against its bound, and the kernels that recur in a study."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from harness.analysis.profiles import kernel_shares, phase_shares, savings
from harness.profiling.tables import overview, rankings
from harness.report.labels import Labels
from harness.report.notes import machines
from harness.report.tables import Column, Section, cells_of
from harness.store.profile import Profile
from harness.table import Table

ROWS_IN_FILES, ROWS_ON_SCREEN = 10, 5
SAVINGS: dict[str, Column] = {
    "": "case",
    "reference ms": "{reference_ms:.1f}".format_map,
    "tuned ms": "{tuned_ms:.1f}".format_map,
    "bound, top 1 / 3 / 5": "{bound_top_1:.0%} / {bound_top_3:.0%} / {bound_top_5:.0%}".format_map,
    "bound, top 3 functions": "{bound_top_3_functions:.0%}".format_map,
    "measured saving": "{saving:.0%} ({worst_lap:.0%} to {best_lap:.0%})".format_map,
}


def title_of(profile: Profile, labels: Labels) -> str:
    return f"{labels(profile.model)} on {labels(profile.dataset)}"


def tables_of(profile: Profile, labels: Labels, rows: int = ROWS_ON_SCREEN) -> list[Table]:
    title, sides = title_of(profile, labels), {side.label: side.breakdown for side in profile.sides}
    return [overview(title, sides, profile.notes), *rankings(title, sides, rows)] if sides else []


def savings_section(profiles: list[Profile], labels: Labels) -> Section:
    saved = savings(profiles, partial(title_of, labels=labels))
    if saved.empty:
        return Section("savings", [], saved)
    notes = [
        f"Times are per {' or '.join(saved.unit.unique())}, with the profiler off; brackets span the laps.",
        "A bound covers only the reference's top kernels. A rewrite that also removes others can pass it.",
    ]
    cells = cells_of(saved.to_dict("records"), SAVINGS, labels)
    table = Table("The saving, predicted and measured", [*SAVINGS], cells, notes)
    return Section("savings", [table], saved)


def tables_across(profiles: list[Profile], labels: Labels) -> list[Table]:
    return [*_study_tables(profiles, labels), *savings_section(profiles, labels).tables]


def profiles_section(profiles: list[Profile], labels: Labels) -> Section:
    """The CSV holds both kernels and phases, which its column `ranking` tells apart."""
    tables = tables_across(profiles, labels) + [
        table for p in profiles for table in tables_of(p, labels, ROWS_IN_FILES)
    ]
    data = pd.concat(
        [kernel_shares(profiles), phase_shares(profiles).assign(ranking="phases")], ignore_index=True
    )
    remarks = failures(profiles, labels)
    if measured := [profile for profile in profiles if profile.sides]:
        remarks.append(f"Profiled on {machines(measured)}.")
    return Section("profiles", tables, data, remarks)


def failures(profiles: list[Profile], labels: Labels) -> list[str]:
    """Return a sentence for each profile that could not be taken."""
    return [
        f"No profile of {title_of(profile, labels)}: {profile.failure or ' '.join(profile.notes)}"
        for profile in profiles
        if not profile.sides
    ]


def _study_tables(profiles: list[Profile], labels: Labels) -> Iterator[Table]:
    """For each family of library models: the top three kernels of each model, and how often each name is among them."""
    for family in dict.fromkeys(profile.family for profile in profiles if profile.family and profile.sides):
        own = [profile for profile in profiles if profile.family == family]
        milliseconds = (
            phase_shares(own)
            .query("engine == 'reference'")
            .groupby(["model", "dataset"])
            .unprofiled_ms.first()
        )
        for kind, tops in (
            kernel_shares(own).query("engine == 'reference' and rank <= 3").groupby("ranking", sort=False)
        ):
            if len(cases := tops.groupby(["model", "dataset"], sort=False)) < 2:
                continue
            rows = [
                [
                    " on ".join(map(labels, case)),
                    ", ".join(f"{row.name} {row.share:.0%}" for row in top.itertuples()),
                    f"{top.share.sum():.0%}",
                    f"{milliseconds[case]:.0f}",
                ]
                for case, top in cases
            ]
            yield Table(
                f"Top three {kind}: {family} models",
                ["", "top three", "together", "ms per step"],
                rows,
                [],
                2,
            )
            rows = [
                [
                    name,
                    ", ".join(top.model.unique()),
                    f"{len(top)} of {len(cases)}",
                    f"{top.share.median():.0%}",
                ]
                for name, top in sorted(tops.groupby("name", sort=False), key=lambda item: -len(item[1]))
            ]
            headings = ["name", "models", "profiles", "median share"]
            yield Table(f"Recurring among the top three {kind}: {family} models", headings, rows, [], 2)
