"""One series against another: how much faster, why, and how sure."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from harness.analysis.answers import Answer, answer, seeds_to_decide
from harness.analysis.comparison import Comparison
from harness.analysis.crossing import Goal, Unit
from harness.analysis.estimator import NEVER, Costs, Estimate, exact, scatter, speedup, typical, widened


@dataclass(frozen=True)
class Contrast:
    """A ratio above 1 favours `series`."""

    comparison: Comparison
    series: str
    rival: str

    @property
    def _sides(self) -> tuple[str, str]:
        return self.rival, self.series

    @cached_property
    def machine_busy(self) -> bool:
        return self.comparison.paired(self.series, self.rival).machine_busy

    @property
    def is_tuned(self) -> bool:
        return all(map(self.comparison.is_tuned, self._sides))

    @cached_property
    def _tuning_luck(self) -> np.ndarray:
        """Draws of how far the log speedup would move, had both sides been given their best candidates."""
        comparison, rng = self.comparison, np.random.default_rng(0)
        sides = [(comparison.tuning_of(name), comparison.first(name), name) for name in self._sides]
        first, second = (tuning.fingerprint(run) for tuning, run, _ in sides)
        if first == second or not comparison.has_target:
            return np.zeros(1)
        theirs, own = (
            tuning.regret(run, scatter(comparison.costs(name, "events")), comparison.goal, rng)
            for tuning, run, name in sides
        )
        return own - theirs

    def _ratio(self, theirs: Costs, own: Costs, by_clock: bool = True) -> Estimate:
        if self.series == self.rival and own:
            return Estimate(1, 1, 1, len(own))
        return Estimate(math.nan) if by_clock and self.machine_busy else speedup(theirs, own)

    def _cost(self, theirs: Costs, own: Costs) -> Estimate:
        """The rival's over their ratio, so that a row's figures agree whatever seeds failed or missed."""
        alone, paired = typical(own), typical(theirs).point / self._ratio(theirs, own, by_clock=False).point
        if alone.bound or not paired > 0:
            return alone
        shift = paired / alone.value
        return alone._replace(value=paired, low=alone.low * shift, high=alone.high * shift)

    def _to_target(self, unit: Unit, goal: Goal | None = None) -> tuple[Costs, Costs]:
        return self.comparison.costs(self.rival, unit, goal), self.comparison.costs(self.series, unit, goal)

    def _epoch(self) -> tuple[Costs, Costs]:
        theirs, own = (exact(self.comparison.epoch_seconds(name)) for name in self._sides)
        return theirs, own

    def _as_run(self, unit: Unit, goal: Goal | None = None) -> Estimate:
        """The ratio at the learning rates that ran. Its interval allows for the seeds alone."""
        return self._ratio(*self._to_target(unit, goal), by_clock=unit == "train_seconds")

    def ratio(self, unit: Unit, goal: Goal | None = None) -> Estimate:
        """What the rival needs to reach the target, or another goal, over what the series needs.

        The interval allows for the seeds, and for either side's tuning having chosen a worse candidate.
        """
        return widened(self._as_run(unit, goal), self._tuning_luck)

    def needs(self, unit: Unit, goal: Goal | None = None) -> Estimate:
        return self._cost(*self._to_target(unit, goal))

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
        return self._breakdown or answer(self.to_target)

    @property
    def _breakdown(self) -> Answer | None:
        """The answer for a series that was skipped, or of which half the runs or more diverged, or all crashed."""
        comparison, tried = self.comparison, len(self.comparison.tried(self.series))
        if not tried:
            return "skipped"
        if 2 * comparison.diverged(self.series) >= tried:
            return "diverged"
        return None if comparison.finished(self.series) else "failed"

    @property
    def verdict(self) -> str:
        """The answer as a table gives it, where the rival has a row too."""
        return "baseline" if self.series == self.rival else self.answer

    @property
    def brief_finding(self) -> str:
        """The verdict for a table with a row for the rival too: with its rate if untuned, and its own diverged runs."""
        is_baseline = self.series == self.rival and self.comparison.finished(self.series)
        word = "baseline" if is_baseline else self.answer + self._at_rate
        return _qualified(word, self._count(self.series, word))

    @property
    def _at_rate(self) -> str:
        """The words that confine an untuned answer to the learning rates that ran."""
        rates = dict.fromkeys(f"{self.comparison.first(name).lr:g}" for name in (self.series, self.rival))
        needless = self.is_tuned or not self.comparison.finished(self.series)
        return "" if needless else f" at lr {' against '.join(rates)}"

    def _count(self, name: str, word: str = "") -> str:
        """Say how many of a side's runs diverged, to follow `word`."""
        if not (diverged := self.comparison.diverged(name)):
            return ""
        count = f"{diverged} of {len(self.comparison.tried(name))} runs"
        if name != self.series:
            return f"{count} of the {'baseline' if name == self.comparison.baseline else 'control'} diverged"
        return count if word.startswith("diverged") else f"{count} diverged"

    @cached_property
    def seeds_needed(self) -> int | None:
        """The seeds that would settle an open answer; None if more seeds would not."""
        if self.answer != "undecided" or any(map(self._never_reached, self._sides)):
            return None
        return seeds_to_decide(self._as_run("train_seconds"), self._tuning_luck)

    @property
    def _limited_by_tuning(self) -> bool:
        """Whether seeds would settle the answer, or have settled it, but for the doubt about the tuning."""
        as_run = self._as_run("train_seconds")
        return not self.seeds_needed and (answer(as_run) != "undecided" or bool(seeds_to_decide(as_run)))

    def _never_reached(self, name: str) -> bool:
        return NEVER in self.comparison.costs(name, "events").values()

    @property
    def finding(self) -> str:
        """The answer with all that limits it: the rate if it is untuned, diverged runs, and what would settle it."""
        word = self.answer + self._at_rate
        counts = [self._count(name, word) for name in dict.fromkeys((self.series, self.rival))]
        obstacle = self._obstacle if self.answer == "undecided" else ""
        return _qualified(word, *counts, "untuned" * bool(self._at_rate), obstacle)

    @property
    def _obstacle(self) -> str:
        comparison = self.comparison
        if self.machine_busy:
            return "machine busy"
        if not comparison.tried(self.rival):
            return f"{self.rival} was skipped"
        if not all(map(comparison.finished, self._sides)):
            return "runs failed"
        if any(map(self._never_reached, self._sides)):
            return ""  # the count of diverged runs says it
        if self.seeds_needed:
            return f"needs {self.seeds_needed} seeds"
        if self._limited_by_tuning:
            return "needs more tuning seeds"
        if not self.to_target.seeds:
            return "no seed in common" if comparison.has_target else "no target"
        costs = [cost for name in self._sides for cost in comparison.costs(name).values()]
        if any(cost.most == 0 for cost in costs):
            return "met untrained"
        early, missed = sum(cost.least == 0 for cost in costs), sum(cost.missed for cost in costs)
        return "needs more evaluations" if early > missed else "needs longer runs"


def _qualified(word: str, *remarks: str) -> str:
    return f"{word} ({said})" if (said := "; ".join(filter(None, remarks))) else word
