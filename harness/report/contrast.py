"""One series against another: how much faster, why, and how sure."""

import math
from dataclasses import dataclass
from functools import cached_property

from harness.analysis.answers import Answer, answer, seeds_to_decide
from harness.analysis.crossing import Unit
from harness.analysis.estimator import Costs, Estimate, exact, speedup, typical
from harness.report.groups import Group


@dataclass(frozen=True)
class Contrast:
    """A ratio above 1 favours `series`."""

    group: Group
    series: str
    rival: str

    def _ratio(self, theirs: Costs, own: Costs) -> Estimate:
        return Estimate(1, 1, 1, len(own)) if self.series == self.rival and own else speedup(theirs, own)

    def _cost(self, theirs: Costs, own: Costs) -> Estimate:
        """The rival's over their ratio, so that a row's figures agree whatever seeds failed or missed."""
        alone, paired = typical(own), typical(theirs).point / self._ratio(theirs, own).point
        if alone.bound or not paired > 0:
            return alone
        shift = paired / alone.value
        return alone._replace(value=paired, low=alone.low * shift, high=alone.high * shift)

    def _to_target(self, unit: Unit) -> tuple[Costs, Costs]:
        return self.group.costs(self.rival, unit), self.group.costs(self.series, unit)

    def _epoch(self) -> tuple[Costs, Costs]:
        return exact(self.group.epoch_seconds(self.rival)), exact(self.group.epoch_seconds(self.series))

    def ratio(self, unit: Unit) -> Estimate:
        """What the rival needs to reach the target, over what the series needs."""
        return self._ratio(*self._to_target(unit))

    def needs(self, unit: Unit) -> Estimate:
        return self._cost(*self._to_target(unit))

    @cached_property
    def to_target(self) -> Estimate:
        return self.ratio("train_seconds")

    @property
    def per_epoch(self) -> Estimate:
        """Over whole runs, so it needs no target."""
        return self._ratio(*self._epoch())

    @property
    def epoch_seconds(self) -> float:
        return self._cost(*self._epoch()).value

    @property
    def per_epoch_to_target(self) -> float:
        """Over the epochs before the crossing. `per_epoch` spreads preparation over later ones too."""
        return self.to_target.point / self.ratio("epoch").point

    @property
    def answer(self) -> Answer:
        return answer(self.to_target)

    @property
    def verdict(self) -> str:
        """The answer as a table gives it, where the rival has a row too."""
        return "baseline" if self.series == self.rival else self.answer

    @property
    def seeds_needed(self) -> int | None:
        return seeds_to_decide(self.to_target) if self.answer == "undecided" else None

    @property
    def finding(self) -> str:
        """The answer and, where there is none, what it would take."""
        return f"undecided ({self._obstacle})" if self.answer == "undecided" else self.answer

    @property
    def _obstacle(self) -> str:
        group, both = self.group, (self.series, self.rival)
        if not all(map(group.finished, both)):
            return "runs failed"
        if self.seeds_needed:
            return f"needs {self.seeds_needed} seeds"
        if not self.to_target.seeds:
            return "no seed in common" if group.has_target else "no target"
        costs = [cost for name in both for cost in group.costs(name).values()]
        if any(cost.most == 0 for cost in costs):
            return "met untrained"
        early, missed = sum(cost.least == 0 for cost in costs), sum(cost.missed for cost in costs)
        return "needs more marks" if early > missed else "needs longer runs"

    @property
    def lead(self) -> tuple[bool, float]:
        """For ranking: evidence first, and then the estimate."""
        value = self.to_target.value
        return self.answer == "faster", -math.inf if math.isnan(value) else value
