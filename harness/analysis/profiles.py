"""Stored profiles as DataFrames: time by phase, the dominant kernels, and a rewrite's saving."""

from collections.abc import Callable, Iterable

import pandas as pd

from harness.store.folders import Folders
from harness.store.profile import Breakdown, OperationTime, Profile, Side
from harness.store.record import Manifest, read

TOPS = (1, 3, 5)
RANKINGS: dict[str, Callable[[Breakdown], list[OperationTime]]] = {
    "operators by self time": lambda found: found.operators,
    "functions by inclusive time": lambda found: found.functions,
    "device kernels": lambda found: found.device.kernels if found.device else [],
}


def read_profiles(folders: Folders) -> list[Profile]:
    """Only the manifest's profiles are read, so those of other code or machines are never mixed in."""
    entries = read(Manifest, folders.profiles).runs if folders.profiles.exists() else []
    paths = (folders.profile(entry.id) for entry in entries)
    return [read(Profile, path) for path in paths if path.exists()]


def _names(profile: Profile, side: Side) -> dict[str, str | None]:
    return {
        "dataset": profile.dataset,
        "model": profile.model,
        "strategy": side.strategy,
        "engine": side.engine,
    }


def phase_shares(profiles: Iterable[Profile]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            **_names(profile, side),
            "phase": name,
            **{f"{part}_share": side.breakdown.share(seconds) for part, seconds in time},
            "share": side.breakdown.share(time.seconds),
            "unit": side.breakdown.unit,
            "unprofiled_ms": side.breakdown.unit_seconds * 1000,
        }
        for profile in profiles
        for side in profile.sides
        for name, time in side.breakdown.phases.items()
    )


def kernel_shares(profiles: Iterable[Profile]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            **_names(profile, side),
            "ranking": kind,
            "rank": rank,
            "name": row.name,
            "phase": row.phase,
            "calls_per_step": row.calls / side.breakdown.profiled.steps,
            "share": side.breakdown.share(row.seconds),
        }
        for profile in profiles
        for side in profile.sides
        for kind, rows_of in RANKINGS.items()
        for rank, row in enumerate(rows_of(side.breakdown)[: max(TOPS)], 1)
    )


def savings(profiles: Iterable[Profile], title: Callable[[Profile], str]) -> pd.DataFrame:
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
                    "case": ", ".join(filter(None, [title(profile), strategy])),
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
