"""Profiled steps as tables: time by phase, and rankings."""

from collections.abc import Callable, Iterator, Mapping

from rich.console import Console

from harness.analysis.profiles import RANKINGS, TOPS
from harness.store.profile import UNATTRIBUTED, Breakdown, PhaseTime
from harness.table import Table, show

PHASES = ("prepare", "schedule", "sample", "memory", "cache", "embed", "score", "optimiser", "feedback")
Sides = Mapping[str, Breakdown]


def _phase_order(sides: Sides) -> list[str]:
    """Those of a trainer's step in their order, then a user's own, and last the rest."""
    seen = dict.fromkeys(name for found in sides.values() for name in found.phases if name != UNATTRIBUTED)
    return [
        *(name for name in PHASES if name in seen),
        *(name for name in seen if name not in PHASES),
        UNATTRIBUTED,
    ]


def overview(title: str, sides: Sides, notes: list[str]) -> Table:
    def row(label: str, cell: Callable[[Breakdown], str]) -> list[str]:
        return [label, *map(cell, sides.values())]

    def phase_row(name: str) -> list[str]:
        return row(name, lambda found: _phase_cell(found, found.phases.get(name)))

    def bound_row(top: int) -> list[str]:
        return row(f"removing the top {top} saves at most", lambda found: f"{found.bound(top):.0%}")

    first = next(iter(sides.values()))
    rows = [
        row(f"ms per {first.unit}, profiler off", lambda found: f"{found.unit_seconds * 1000:.2f}"),
        row("steps profiled", lambda found: str(found.profiled.steps)),
        row("profiler's overhead", lambda found: f"{found.overhead:+.0%}"),
        *map(phase_row, _phase_order(sides)),
        row(
            "in no operator",
            lambda found: f"{found.share(sum(p.outside for p in found.phases.values())):.1%}",
        ),
        *map(bound_row, TOPS),
    ]
    if first.device:
        rows += [
            row(
                "launches per step",
                lambda f: f"{f.device.launches / f.profiled.steps:.0f}" if f.device else "–",
            ),
            row("device busy", lambda f: f"{f.share(f.device.busy_seconds):.0%}" if f.device else "–"),
        ]
    key = "Phases are shares of the profiled time, with their backward part in brackets."
    key += " After the slash is the time of their device kernels." if first.device else ""
    return Table(f"Profile of {title}", ["", *sides], rows, [key, *notes])


def _phase_cell(found: Breakdown, time: PhaseTime | None) -> str:
    if time is None:
        return "–"
    backward = f" ({found.share(time.backward):.1%})" if time.backward else ""
    device = f" / {found.share(time.device):.1%}" if found.device else ""
    return f"{found.share(time.seconds):.1%}{backward}{device}"


def rankings(title: str, sides: Sides, top: int) -> Iterator[Table]:
    for kind, rows_of in RANKINGS.items():
        rows = [
            [
                "" if place else label,
                row.name,
                row.phase or "–",
                f"{row.calls / found.profiled.steps:.1f}",
                f"{found.share(row.seconds):.1%}",
            ]
            for label, found in sides.items()
            for place, row in enumerate(rows_of(found)[:top])
        ]
        if rows:
            headings = ["", "name", "mostly in", "calls per step", "share"]
            yield Table(f"Top {kind}: {title}", headings, rows, [], labels=3)


class Printable(Breakdown):
    """A breakdown that prints as its tables."""

    def __str__(self) -> str:
        console, title, sides = Console(width=110, color_system=None), "a training step", {"step": self}
        with console.capture() as captured:
            for table in (overview(title, sides, []), *rankings(title, sides, max(TOPS))):
                show(table, console)
        return captured.get()
