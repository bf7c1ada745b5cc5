"""One series against another: how much faster, why, and how sure."""

import math
from dataclasses import dataclass
from functools import cached_property

from harness.analysis.answers import Answer, answer, seeds_to_decide
from harness.analysis.comparison import Comparison
from harness.analysis.crossing import Unit
from harness.analysis.estimator import Costs, Estimate, exact, speedup, typical


@dataclass(frozen=True)
class Contrast:
    """A ratio above 1 favours `series`."""

    comparison: Comparison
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
        return self.comparison.costs(self.rival, unit), self.comparison.costs(self.series, unit)

    def _epoch(self) -> tuple[Costs, Costs]:
        return exact(self.comparison.epoch_seconds(self.rival)), exact(
            self.comparison.epoch_seconds(self.series)
        )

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

    def at_margin(self, margin: float) -> tuple[Estimate, Estimate]:
        """The series' seconds and its speedup, to the target that another margin would have given."""
        goal, runs = self.comparison.goal_at(margin), self.comparison.runs
        own = goal.costs(runs[self.series])
        return typical(own), speedup(goal.costs(runs[self.rival]), own)

    @property
    def relative_loss(self) -> float:
        return self.comparison.paired(self.series, self.rival).relative_loss()

    @property
    def on_any_device(self) -> str | None:
        """What steps and events say of the speedup on any device; None where more than batch boundaries differ.

        A larger step takes no less time, and no more time per event. So the speedup lies between the ratio of the
        steps and the ratio of the events, a strategy's own overhead aside.
        """
        if not all(self.comparison.first(name).only_cuts for name in (self.series, self.rival)):
            return None
        steps, events = answer(self.ratio("steps")), answer(self.ratio("events"))
        if steps == events:
            return f"{'a tie' if steps == 'tie' else steps} on any device"
        depends = "" if "undecided" in (steps, events) else "depends on the device: "
        return f"{depends}{steps} where steps set the time, {events} where events do"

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
        comparison, both = self.comparison, (self.series, self.rival)
        if not all(map(comparison.finished, both)):
            return "runs failed"
        if self.seeds_needed:
            return f"needs {self.seeds_needed} seeds"
        if not self.to_target.seeds:
            return "no seed in common" if comparison.has_target else "no target"
        costs = [cost for name in both for cost in comparison.costs(name).values()]
        if any(cost.most == 0 for cost in costs):
            return "met untrained"
        early, missed = sum(cost.least == 0 for cost in costs), sum(cost.missed for cost in costs)
        return "needs more marks" if early > missed else "needs longer runs"

    @property
    def lead(self) -> tuple[bool, float]:
        """For ranking: evidence first, and then the estimate."""
        value = self.to_target.value
        return self.answer == "faster", -math.inf if math.isnan(value) else value


def winner_of(comparison: Comparison) -> str | None:
    """The series that is shown to be faster than every other series, if there is one."""
    names = list(filter(comparison.finished, comparison.runs))

    def beats_all(name: str) -> bool:
        return all(Contrast(comparison, name, other).answer == "faster" for other in names if other != name)

    return next(filter(beats_all, names), None) if len(names) > 1 else None


def soonest_first(comparison: Comparison) -> list[Contrast]:
    """Every series against the baseline, in the order in which they reach the target."""

    def place(name: str) -> tuple[bool, float]:
        seconds = typical(comparison.costs(name)).point
        return 2 * comparison.reached(name) <= len(comparison.tried(name)), math.inf if math.isnan(
            seconds
        ) else seconds

    names = sorted(filter(comparison.tried, comparison.runs), key=place)
    return [Contrast(comparison, name, comparison.baseline) for name in names]
