"""Stacked bars of where time goes: in each strategy's training, and in a profile's phases and kernels."""

from collections.abc import Iterable, Sequence

import pandas as pd
from matplotlib.axes import Axes

from harness.analysis.curves import phase_seconds
from harness.analysis.profiles import TOPS, kernel_shares, phase_shares
from harness.report.contents import Contents
from harness.report.figures.axes import from_zero
from harness.report.figures.canvas import Canvas, Panel
from harness.report.figures.looks import Look
from harness.report.profiles import title_of
from harness.store.profile import UNATTRIBUTED

# Paul Tol's colours, in the order of a step, with neighbours far apart in lightness.
COLOURS = {
    "prepare": "#663333",
    "schedule": "#cc6677",
    "sample": "#117733",
    "replay": "#eeeebb",
    "memory": "#ddcc77",
    "cache": "#882255",
    "embed": "#88ccee",
    "score": "#999933",
    "backward": "#332288",
    "optimiser": "#44aa99",
    "feedback": "#aa4499",
    "other": "#bbbbbb",
    UNATTRIBUTED: "#bbbbbb",
    "device kernel": "#555555",
    "a plugin's phases": "#222222",
}
Bar = Iterable[tuple[str, float]]
"""The length of each phase."""


def stacks(
    title: str, data: pd.DataFrame, rows: Sequence[str], bars: Iterable[Bar], xlabel: str, unit: str = ""
) -> Panel:
    parts = [
        (place, phase if phase in COLOURS else [*COLOURS][-1], length)
        for place, bar in enumerate(bars)
        for phase, length in bar
    ]
    table = pd.DataFrame(parts).pivot_table(index=0, columns=1, values=2, aggfunc="sum", fill_value=0)
    looks = [Look(phase, colour, hatch="") for phase, colour in COLOURS.items() if phase in table]
    ends = table[[look.label for look in looks]].cumsum(axis="columns")

    def paint(ax: Axes) -> None:
        for look in looks:
            lengths = table[look.label]
            ax.barh(table.index, lengths, 0.7, ends[look.label] - lengths, color=look.colour, linewidth=0)
        from_zero(ax, whole=False)

    totals = [
        f"{total:.0f}{unit}" if unit or total >= 100 else f"{total:#.3g}"
        for total in table.sum(axis="columns")
    ]
    return Panel(title, data, paint, xlabel, legend=looks, rows=rows, values=totals)


def time_by_phase(contents: Contents, canvas: Canvas) -> None:
    panels = []
    for comparison in contents.trained:
        if len(data := phase_seconds(comparison)):
            bars = {
                name: own[["phase", "phase_seconds"]].to_numpy()
                for name, own in data.groupby("series", sort=False)
            }
            rows = [canvas.looks[name].label for name in bars]
            panels.append(
                stacks(canvas.labels.title(comparison), data, rows, bars.values(), "seconds per epoch")
            )
    caption = "Seconds of an epoch in each phase of training"
    canvas.publish("time_by_phase", caption, panels)


def profile_phases(contents: Contents, canvas: Canvas) -> None:
    panels = []
    for profile in (profile for profile in contents.profiles if profile.sides):
        sides = {side.label: side.breakdown for side in profile.sides}
        bars = (
            [
                (name, found.share(time.seconds) * found.unit_seconds * 1000)
                for name, time in found.phases.items()
            ]
            for found in sides.values()
        )
        xlabel = f"ms per {profile.sides[0].breakdown.unit}"
        panels.append(
            stacks(title_of(profile, canvas.labels), phase_shares([profile]), [*sides], [*bars], xlabel)
        )
    caption = "Time with the profiler off, in the shares that the profiler found for each phase and its backward pass"
    canvas.publish("profile_phases", caption, panels)


def profile_kernels(contents: Contents, canvas: Canvas) -> None:
    panels = []
    for profile, side in [(each, side) for each in contents.profiles for side in each.sides]:
        if top := side.breakdown.dominant[: max(TOPS)]:
            bars = [[(row.phase or "device kernel", 100 * side.breakdown.share(row.seconds))] for row in top]
            # A CUDA kernel's name runs to hundreds of characters, of which the first say most.
            rows = [
                row.name.removeprefix("void ").removeprefix("aten::").replace("at::native::", "")[:40]
                for row in top
            ]
            data = kernel_shares([profile.model_copy(update={"sides": [side]})])
            title = f"{title_of(profile, canvas.labels)} ({side.label})"
            panels.append(stacks(title, data, rows, bars, "% of profiled time", "%"))
    caption = (
        "The operators or kernels that take most time, coloured by the phase in which most of that time falls"
    )
    canvas.publish("profile_kernels", caption, panels)
