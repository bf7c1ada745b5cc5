"""The figures of profiles, time by phase and the dominant kernels, and the tidy data behind them."""

from collections import defaultdict

import pandas as pd
from matplotlib.axes import Axes

from harness.profiling.tables import RANKINGS, TOPS, phase_order
from harness.report.figures.layout import Panel, publish
from harness.report.figures.looks import Look
from harness.report.figures.phases import phase_look, stack, three_digits
from harness.report.profile_tables import sides_of
from harness.report.style import Canvas
from harness.store.profile import UNATTRIBUTED, Profile, Side


def phases_data(profiles: list[Profile]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            **_labels(profile, side.strategy, side.engine),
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


def kernels_data(profiles: list[Profile]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            **_labels(profile, side.strategy, side.engine),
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


def _labels(profile: Profile, strategy: str | None, engine: str) -> dict[str, str | None]:
    return {"dataset": profile.dataset, "model": profile.model, "strategy": strategy, "engine": engine}


def phases(profiles: list[Profile], canvas: Canvas) -> None:
    caption = (
        "Time with the profiler off, divided in the shares that the profiler found for each phase, "
        "its backward pass included"
    )
    publish(canvas, "profile_phases", caption, (_phases(profile) for profile in profiles if profile.sides))


def kernels(profiles: list[Profile], canvas: Canvas) -> None:
    caption = "The operators or kernels that take most time, coloured by the phase in which most of it falls"
    panels = (_kernels(profile, side) for profile in profiles for side in profile.sides)
    publish(canvas, "profile_kernels", caption, panels)


def _look(phase: str | None) -> Look:
    if phase is None:
        return Look("device kernel", "#555555", block=True)
    return phase_look("other")._replace(label=phase) if phase == UNATTRIBUTED else phase_look(phase)


def _phases(profile: Profile) -> Panel:
    sides = sides_of(profile)
    order = phase_order(sides)
    bars = []
    for found in sides.values():
        bar: dict[Look, float] = defaultdict(float)
        for name in filter(found.phases.__contains__, order):
            bar[_look(name)] += found.share(found.phases[name].seconds) * found.unit_seconds * 1000
        bars.append(bar)
    return Panel(
        profile.title,
        profile.dataset,
        phases_data([profile]),
        lambda ax: stack(ax, bars),
        xlabel=f"ms per {profile.sides[0].breakdown.unit}",
        legend=[look for look in map(_look, order) if any(look in bar for bar in bars)],
        rows=list(sides),
        values=[three_digits(sum(bar.values())) for bar in bars],
    )


def _kernels(profile: Profile, side: Side) -> Panel | None:
    rows = side.breakdown.dominant[: max(TOPS)]
    if not rows:
        return None
    percents = [100 * side.breakdown.share(row.seconds) for row in rows]

    def paint(ax: Axes) -> None:
        stack(ax, [{_look(row.phase): percent} for row, percent in zip(rows, percents, strict=True)])

    return Panel(
        f"{profile.title} ({side.label})",
        profile.dataset,
        kernels_data([profile.model_copy(update={"sides": [side]})]),
        paint,
        xlabel="% of profiled time",
        legend=[_look(row.phase) for row in rows],
        rows=[_short(row.name) for row in rows],
        row_lines=1,
        values=[f"{percent:.0f}%" for percent in percents],
    )


def _short(name: str) -> str:
    """A CUDA kernel's name runs to hundreds of characters, of which the first say most."""
    return name.removeprefix("void ").removeprefix("aten::").replace("at::native::", "")[:48]
