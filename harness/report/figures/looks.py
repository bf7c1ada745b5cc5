"""One label, colour, line style and marker for each series, in every figure."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any, NamedTuple

from harness.analysis.comparison import Comparison
from harness.store.record import Record

# Okabe and Ito's colours without their yellow, which is faint on white, and then three of Paul Tol's.
COLOURS = (
    *("#000000", "#d55e00", "#0072b2"),
    *("#e69f00", "#009e73", "#8c8c8c"),
    *("#56b4e9", "#cc79a7", "#332288", "#999933", "#882255"),
)
DASHES: tuple[Any, ...] = (
    "-",
    (0, (5, 1.2)),
    (0, (5, 1, 1, 1)),
    (0, (1, 1)),
    (0, (2.5, 1.5)),
    (0, (4, 1, 1, 1, 1, 1)),
    (0, (9, 1.5)),
)
MARKERS = "osD^v<>PXph*"
RESERVED = ("fixed", "cascade", "orca", "matched", "fresh", "best")
"""The strategies and kinds of control that own the first looks, whatever the suite."""


class Look(NamedTuple):
    label: str
    colour: str
    dash: Any = "-"
    marker: str = ""
    hollow: bool = False
    block: bool = False
    """Shown in a legend as a block of colour, as for a bar."""

    @property
    def line(self) -> dict[str, Any]:
        return {
            "color": self.colour,
            "linestyle": self.dash,
            "marker": self.marker,
            "markerfacecolor": "white" if self.hollow else self.colour,
        }


def numbered(label: str, number: int) -> Look:
    """The cycles' lengths share no factor, so no two of the first 924 looks are alike."""
    colour, marker = COLOURS[number % len(COLOURS)], MARKERS[number % len(MARKERS)]
    return Look(label, colour, DASHES[number % len(DASHES)], marker)


def looks_of(comparisons: list[Comparison], order: Sequence[str] = ()) -> dict[str, Look]:
    """By series. Controls with one purpose share a look and a label, though their sizes differ."""
    runs = {name: found[0] for comparison in comparisons for name, found in comparison.runs.items()}
    names = [name for name in dict.fromkeys([*order, *runs]) if name in runs]
    purposes = {name: _purpose(runs[name]) for name in names}
    numbers: dict[str, int] = {}
    # A family's look goes to its bare name, `orca` before `orca:budget=500`, or else to its first member.
    for name in sorted(names, key=lambda name: ":" in runs[name].strategy.split("+")[-1]):
        family = _family(runs[name])
        if family in RESERVED and RESERVED.index(family) not in numbers.values():
            numbers.setdefault(purposes[name], RESERVED.index(family))
    spare = _spare_numbers(set(numbers.values()))
    for purpose in purposes.values():
        if purpose not in numbers:
            numbers[purpose] = next(spare)
    return {name: numbered(_label(name, runs[name]), numbers[purposes[name]]) for name in names}


def on_frontier(run: Record) -> bool:
    return run.control is not None and run.control.kind == "frontier"


def _purpose(run: Record) -> str:
    return run.strategy if on_frontier(run) else str(run.control or run.strategy)


def _family(run: Record) -> str:
    """`fixed:size=200+orca` is Orca."""
    if run.control:
        return run.control.kind
    parts = [part.partition(":")[0] for part in run.strategy.split("+")]
    return "+".join(part for part in parts if part != "fixed") or "fixed"


def _spare_numbers(taken: set[int]) -> Iterator[int]:
    """Every colour is used before one repeats, but no stranger looks just like a named strategy."""
    yield from range(len(RESERVED), len(COLOURS))
    yield from (number for number in range(RESERVED.index("matched"), len(RESERVED)) if number not in taken)
    yield from count(len(COLOURS))


def _label(name: str, run: Record) -> str:
    if not run.control or name != run.series:
        return name
    if on_frontier(run):
        return run.strategy
    return str(run.control) if run.control.kind == "best" else f"fixed ({run.control})"
