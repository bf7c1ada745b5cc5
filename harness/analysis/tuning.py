"""The tuning trials of one model: which candidate wins, what to try next, and how far the choice may be wrong.

A candidate is a strategy with one learning rate, and one value from each of its lists. Its trials differ by seed.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist, fmean

from harness.analysis.crossing import Goal, levels, median
from harness.analysis.outcomes import undisturbed
from harness.store.design import Crossing
from harness.store.record import Record
from harness.store.settings import HIGHEST_RATE

TUNING_SEED = 1000
"""Results use the seeds from 0, and at most 1000 of them. Target-setting runs use those that follow this one."""
REPEAT_SEEDS = 2001
"""The first of the seeds on which the finalists are repeated."""
FINALISTS = 2
PENALTY = 2
"""A trial that does not reach the target counts as this many times as long as its strategy's longest trial."""


def score(trial: Record, crossing: Crossing = "first") -> float | None:
    """The trial's highest sustained accuracy; None if the trial failed."""
    return float(levels(trial, crossing).max()) if trial.status == "ok" else None


def _candidate(run: Record) -> tuple[str, str | None, float]:
    return run.strategy, run.chosen, run.lr


@dataclass
class Tuning:
    """The candidate that is soonest at the goal wins; if none reaches it, the candidate with the best accuracy.

    A candidate is named by its first trial.
    """

    trials: Sequence[Record]
    crossing: Crossing
    given_target: float | None
    for_accuracy: bool
    results: Sequence[Record] = ()
    """Runs that were made with the tuning's choices. What they ran with is the choice, whatever rule made it."""

    @cached_property
    def _repeats(self) -> dict[tuple[str, str | None, float], list[Record]]:
        found: dict[tuple[str, str | None, float], list[Record]] = {}
        for trial in (trial for trial in self.trials if trial.status != "skipped"):
            found.setdefault(_candidate(trial), []).append(trial)
        return found

    def repeats(self, candidate: Record) -> list[Record]:
        """The candidate's trials, one for each seed."""
        return self._repeats.get(_candidate(candidate), [])

    @cached_property
    def by_strategy(self) -> dict[str, list[Record]]:
        """The candidates of each strategy."""
        found: dict[str, list[Record]] = {}
        for first, *_ in self._repeats.values():
            found.setdefault(first.strategy, []).append(first)
        return found

    @property
    def of_fixed(self) -> list[Record]:
        return [first for first, *_ in self._repeats.values() if first.fixed_size]

    def _finalists(self, candidates: Iterable[Record]) -> list[Record]:
        """The candidates that ran on most seeds. One lucky trial must not beat a mean of several."""
        finished = [each for each in candidates if self.score(each) is not None]
        most = max((len(self.repeats(each)) for each in finished), default=0)
        return [each for each in finished if len(self.repeats(each)) == most]

    @cached_property
    def goal(self) -> Goal:
        """The target that the baseline's most accurate finalist sets."""
        if self.for_accuracy:
            return Goal(math.nan, "first")
        baseline = self._finalists(next(iter(self.by_strategy.values()), []))
        best = max(
            (Goal.set_by(self.repeats(each), self.crossing).target for each in baseline), default=math.nan
        )
        return Goal(self.given_target or best, self.crossing)

    @property
    def has_target(self) -> bool:
        return not math.isnan(self.goal.target)

    def score(self, candidate: Record) -> float | None:
        """The median of its trials' highest sustained accuracy; None if all its trials failed."""
        crossing: Crossing = "first" if self.for_accuracy else self.crossing
        found = median(score(trial, crossing) for trial in self.repeats(candidate))
        return None if math.isnan(found) else found

    def _events(self, candidate: Record, goal: Goal) -> list[float]:
        """The events that each of its trials needed to reach the goal; infinite where it did not."""
        return [
            goal.cost(t, "events").most if t.status == "ok" else math.inf for t in self.repeats(candidate)
        ]

    def _log_seconds(self, candidate: Record, goal: Goal) -> float:
        """The mean over its trials. All rates share one speed, so the clock's noise cannot choose between them."""
        own = [t for t in self.trials if t.status == "ok" and _candidate(t)[:2] == _candidate(candidate)[:2]]
        speed = median(t.curve[-1].train_seconds / t.curve[-1].events for t in undisturbed(own) or own)
        most = PENALTY * max(trial.curve[-1].events for trial in own)
        return fmean(math.log(speed * min(max(events, 1), most)) for events in self._events(candidate, goal))

    def seconds(self, candidate: Record) -> float:
        """The time that the candidate is expected to need; infinite if none of its trials reached the goal."""
        reached = min(self._events(candidate, self.goal)) < math.inf
        return math.exp(self._log_seconds(candidate, self.goal)) if reached else math.inf

    def ranked(self, strategy: str) -> list[Record]:
        """The strategy's finalists, best first. Until some are repeated, all its candidates are finalists."""
        return sorted(self._finalists(self.by_strategy.get(strategy, [])), key=self._place)

    def _place(self, candidate: Record) -> tuple[float, float]:
        return self.seconds(candidate), -(self.score(candidate) or 0)

    def _as_run(self, runs: Iterable[Record]) -> Record | None:
        return next((trials[0] for run in runs if (trials := self.repeats(run))), None)

    def choice(self, strategy: str) -> Record | None:
        tuned = (
            run for run in self.results if run.strategy == strategy and not (run.control and run.control.of)
        )
        return self._as_run(tuned) or next(iter(self.ranked(strategy)), None)

    @property
    def best_fixed(self) -> Record | None:
        choices = filter(
            None, (self.choice(spec) for spec in dict.fromkeys(t.strategy for t in self.of_fixed))
        )
        controls = (run for run in self.results if run.control and run.control.kind == "best")
        return self._as_run(controls) or min(choices, key=self._place, default=None)

    def next_rate(self, strategy: str) -> float | None:
        best = self.choice(strategy)
        rate = best and _beyond(best.lr, {trial.lr for trial in self.by_strategy[strategy]})
        return float(f"{rate:.3g}") if rate and rate <= HIGHEST_RATE else None

    def next_size(self) -> int | None:
        """No size is tried beyond one that already takes a whole epoch in a step."""
        best, tried = self.best_fixed, {trial.fixed_size or 0 for trial in self.of_fixed}
        if not (best and (own := best.fixed_size) and (size := _beyond(own, tried))):
            return None
        whole = size > own >= best.data.get("training_events", math.inf)
        return None if whole or max(round(size), 1) in tried else max(round(size), 1)

    def edges(self, chosen: Record | None, among_sizes: bool = False) -> list[str]:
        """What `chosen` has at an end of the values tried, so that a better one may lie beyond."""
        if chosen is None:
            return []
        rates = {trial.lr for trial in self.by_strategy[chosen.strategy] if trial.chosen == chosen.chosen}
        tried: dict[str, tuple[float, set[float]]] = {"learning rate": (chosen.lr, rates)}
        if among_sizes:
            tried["batch size"] = (chosen.fixed_size or 0, {trial.fixed_size or 0 for trial in self.of_fixed})
        return [
            name for name, (own, grid) in tried.items() if len(grid) > 1 and own in (min(grid), max(grid))
        ]

    def edges_of(self, run: Record) -> list[str]:
        """What tuning chose for a result at an end of the values tried. Other controls only borrow a rate."""
        if run.control and run.control.of:
            return []
        return self.edges(
            self.search_for(run)[0], among_sizes=bool(run.control and run.control.kind == "best")
        )

    def search_for(self, run: Record) -> tuple[Record | None, list[Record]]:
        """Return the candidate from which a result has its learning rate, and all those that it was chosen from."""
        if run.control and run.control.kind == "best":
            return self.best_fixed, self.of_fixed
        strategy = (run.control and run.control.of) or run.strategy
        return self.choice(strategy), self.by_strategy.get(strategy, [])

    def doubt(self, chosen: Record, candidates: Sequence[Record], spread: float, goal: Goal) -> float:
        """Return the variance that a wrong choice among `candidates` adds to the logarithm of the chosen one's time.

        The logarithm of a trial's time scatters by `spread`. The result is the variance of the measured distance to
        the closest rival, times the chance that this rival is in fact the faster.
        """
        goal = self.goal if self.has_target else goal
        if self.score(chosen) is None or math.isnan(goal.target) or not spread:
            return 0.0
        doubts = [0.0]
        for other in candidates:
            if other is not chosen and self.score(other) is not None:
                variance = spread**2 * (1 / len(self.repeats(chosen)) + 1 / len(self.repeats(other)))
                behind = self._log_seconds(other, goal) - self._log_seconds(chosen, goal)
                doubts.append(variance * NormalDist(behind, math.sqrt(variance)).cdf(0))
        return max(doubts)


def _beyond(best: float, tried: Iterable[float]) -> float | None:
    """The next value outward, if `best` is at an end. It goes on as the grid does: 1, 3, 10 is followed by 30."""
    grid = sorted(filter(None, tried))
    if len(grid) < 2 or best not in (grid[0], grid[-1]):
        return None
    inward = grid if best == grid[0] else grid[::-1]
    return best * best / inward[1] if len(grid) == 2 else best * inward[1] / inward[2]
