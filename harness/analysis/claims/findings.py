"""What was measured for a claim, and the mark and direction that follow."""

import math
from itertools import permutations
from statistics import fmean
from typing import Literal, NamedTuple

from harness.analysis.claims.papers import Claim, published
from harness.store.profile import Profile
from harness.store.record import Record

Mark = Literal["reproduced", "not reproduced", "not comparable", "not tested"]
Answer = Literal["agrees", "disagrees", "open"]
Direction = Literal["holds", "fails"]
ROUNDING = 1e-9
FEATURES, HARDWARE = "features", "hardware"
"""The kinds of difference across which an answer and a direction are still given."""


class Difference(NamedTuple):
    """One way in which a measurement is not the paper's. Tables show the kind, and their data the detail."""

    kind: str
    detail: str


class Case(NamedTuple):
    """A figure from one dataset and model, on one machine."""

    value: float
    dataset: str
    model: str
    engine: str
    machine: str
    seeds: int | None
    """None for a profile."""
    ids: tuple[str, ...]
    differences: tuple[Difference, ...]
    ceiling: float = math.nan
    """For a gain in time: the most that the counts of steps allow on any device."""


class Finding(NamedTuple):
    claim: Claim
    cases: list[list[Case]]
    """For each published figure, those that ours is the mean of."""
    gaps: tuple[Difference, ...] = ()
    """The parts of the claim that no case covers."""

    @property
    def ours(self) -> list[float]:
        return [fmean(case.value for case in cases) if cases else math.nan for cases in self.cases]

    @property
    def ceilings(self) -> list[float]:
        return [fmean(case.ceiling for case in cases) if cases else math.nan for cases in self.cases]

    @property
    def all_cases(self) -> list[Case]:
        return [case for cases in self.cases for case in cases]

    @property
    def differences(self) -> list[Difference]:
        if not self.all_cases:
            return []
        obstacle = [Difference(self.claim.obstacle, self.claim.obstacle)] if self.claim.obstacle else []
        own = dict.fromkeys(difference for case in self.all_cases for difference in case.differences)
        return [*own, *self.gaps, *obstacle]

    @property
    def mark(self) -> Mark:
        if not self.all_cases:
            return "not tested"
        if self.differences:
            return "not comparable"
        return "reproduced" if self.answer == "agrees" else "not reproduced"

    @property
    def answer(self) -> Answer:
        """Judge the claim where at most the features or the hardware differ from the paper's.

        A time from another device settles a claim only if the counts of steps put it out of reach on any device.
        """
        kinds = {difference.kind for difference in self.differences}
        if not self.all_cases or not kinds <= {FEATURES, HARDWARE}:
            return "open"
        if HARDWARE in kinds:
            bounds = zip(self.claim.published, self.ceilings, strict=True)
            beyond = any(most < accepted(self.claim, figure)[0] - ROUNDING for figure, most in bounds)
            return "disagrees" if beyond else "open"
        figures = zip(self.claim.published, self.ours, strict=True)
        return "agrees" if all(_agrees(self.claim, *pair) for pair in figures) else "disagrees"

    @property
    def direction(self) -> Direction | None:
        """Whether each figure lies on the paper's side of no effect, and several are in the paper's order."""
        if not self.all_cases or self.claim.measure not in published().no_effect:
            return None
        if any(difference.kind not in (FEATURES, HARDWARE) for difference in self.differences):
            return None
        figures = list(zip(self.claim.published, self.ours, strict=True))
        in_order = all(ours < other for (low, ours), (high, other) in permutations(figures, 2) if low < high)
        return "holds" if in_order and all(_same_side(self.claim, *pair) for pair in figures) else "fails"


def accepted(claim: Claim, figure: float) -> tuple[float, float]:
    """The lowest and highest measurement that reproduce a published figure."""
    quantity = published().quantities[claim.quantity]
    slack = quantity.tolerance * (figure if quantity.relative else 1)
    return figure - slack, math.inf if claim.bound == "at least" else (claim.up_to or figure) + slack


def _agrees(claim: Claim, figure: float, ours: float) -> bool:
    low, high = accepted(claim, figure)
    return low - ROUNDING <= ours <= high + ROUNDING


def _same_side(claim: Claim, figure: float, ours: float) -> bool:
    neutral = published().no_effect[claim.measure]
    slack = published().quantities[claim.quantity].tolerance + ROUNDING
    if neutral.worse and abs(figure - neutral.value) <= slack:
        harm = ours - neutral.value if neutral.worse == "above" else neutral.value - ours
        return harm <= slack
    return (ours - neutral.value) * (figure - neutral.value) > 0


def coverage(found: int, wanted: int, unit: str) -> tuple[Difference, ...]:
    text = f"{found} of {wanted} {unit}"
    return (Difference(text, text),) if found < wanted else ()


def machine_of(result: Record | Profile) -> str:
    if result.device == "cuda":
        return str(result.hardware.get("gpu"))
    return f"{result.hardware.get('cpu') or 'CPU'}, {result.threads} thread{'s' * (result.threads > 1)}"
