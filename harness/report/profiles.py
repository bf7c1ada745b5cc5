"""Build a suite's profile tables and figures from its stored profiles."""

import pandas as pd
from rich.console import Console

from harness.profiling.tables import overview, rankings
from harness.report import profile_figures
from harness.report.formats import write_tables
from harness.report.hardware import machines
from harness.report.profile_tables import savings, savings_table, sides_of, study_tables
from harness.report.style import Canvas
from harness.store.folders import Folders
from harness.store.profile import Profile
from harness.store.record import Manifest, read
from harness.store.written import Written
from harness.table import Table, show

ROWS_IN_FILES = 10
ROWS_ON_SCREEN = 5


def read_profiles(folders: Folders) -> list[Profile]:
    """Only the manifest's, so that those of other code or machines are never mixed in."""
    entries = read(Manifest, folders.profiles).runs if folders.profiles.exists() else []
    paths = (folders.profile(entry.id) for entry in entries)
    return [read(Profile, path) for path in paths if path.exists()]


def measured(stored: list[Profile]) -> list[Profile]:
    return [profile for profile in stored if profile.sides]


def tables_across(profiles: list[Profile]) -> list[Table]:
    saved = savings(profiles)
    return [*study_tables(profiles), *([savings_table(saved)] if len(saved) else [])]


def tables_of(profile: Profile, rows: int) -> list[Table]:
    sides = sides_of(profile)
    return [overview(profile.title, sides, profile.notes), *rankings(profile.title, sides, rows)]


def remarks_on(stored: list[Profile]) -> list[str]:
    remarks = [
        f"No profile of {profile.title}: {profile.failure or ' '.join(profile.notes)}"
        for profile in stored
        if not profile.sides
    ]
    return remarks + ([f"Profiled on {machines(measured(stored))}."] if measured(stored) else [])


def write_profiles(stored: list[Profile], files: Written, canvas: Canvas) -> None:
    profiles = measured(stored)
    each = [table for profile in profiles for table in tables_of(profile, ROWS_IN_FILES)]
    write_tables(files, "profiles", tables_across(profiles) + each, _data(profiles), remarks_on(stored))
    saved = savings(profiles)
    write_tables(files, "savings", [savings_table(saved)] if len(saved) else [], saved)
    profile_figures.phases(profiles, canvas)
    profile_figures.kernels(profiles, canvas)


def _data(profiles: list[Profile]) -> pd.DataFrame:
    """Phases and kernels in one table, told apart by `ranking`."""
    phases = profile_figures.phases_data(profiles).assign(ranking="phases")
    return pd.concat([profile_figures.kernels_data(profiles), phases], ignore_index=True)


def show_profiles(stored: list[Profile], folders: Folders, console: Console, brief: bool = False) -> None:
    """`brief` is for profiles that come with a run's answers, which their tables would push off the screen."""
    profiles = measured(stored)
    in_study = sum(profile.family is not None for profile in profiles) > 2
    each = [] if in_study else [table for profile in profiles for table in tables_of(profile, ROWS_ON_SCREEN)]
    for table in [] if brief else [*each, *tables_across(profiles)]:
        show(table, console)
    page = folders.results / "profiles.md"
    console.print("", *remarks_on(stored), f"Profiles: {page.resolve()}", sep="\n", soft_wrap=True)
    if profiles and not folders.published:
        console.print(f"Chrome traces: {folders.trace('', 0).parent.resolve()}", soft_wrap=True)
    if profiles and not brief:
        console.print(f"Figures: {folders.figures.resolve()}", soft_wrap=True)
