"""From records to plain numbers: one row for each run and target, with the baseline's run of the same seed beside it.

Every speedup, score and claim is computed from these rows. A report writes them to scored_runs.csv.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from harness.analysis.comparison import Comparison
from harness.analysis.crossing import MARGIN, Goal, Unit
from harness.analysis.outcomes import Outcome, outcome_of, was_disturbed
from harness.store.record import Record

UNITS: dict[str, Unit] = {"seconds": "train_seconds", "steps": "steps", "events": "events", "epochs": "epoch"}
"""What a run spends on its way to the target, with the name that each unit has in a record's curve."""
USUAL_SPREAD = 0.3
"""The assumed standard deviation of the logarithm of a run's time, where fewer than three seeds measure it."""


class Measured(NamedTuple):
    """What one run did toward one target. A number that the run does not have is NaN."""

    run: str
    """The record's ID."""
    outcome: Outcome
    seconds: float = math.nan
    steps: float = math.nan
    events: float = math.nan
    epochs: float = math.nan
    """These four are what the run spent until it reached the target, or else until its last result under the target."""
    epoch_seconds: float = math.nan
    """The mean over the whole run."""
    test: float = math.nan
    """The test result of the weights that were best on validation."""
    peak_memory: float = math.nan
    """In bytes: on the GPU if the run had one, and otherwise in main memory."""
    lasted: float = math.nan
    """1 if the run went on past the target and its last whole epoch still had that accuracy, and 0 if that was lost."""
    engine: str = ""
    slow_path: bool = False
    """Whether one of the engine's fast paths was turned off for the run."""
    disturbed: bool = False
    unwatched: bool = False


class Row(NamedTuple):
    """One run and one target, beside the baseline's run on the same workload and seed."""

    workload: str
    series: str
    seed: int
    target: float
    own: Measured
    baseline: Measured
    val_loss: float
    baseline_val_loss: float
    """Each is the loss at the run's best evaluation, among the epochs that both runs trained."""
    tuning_doubt: float
    """The variance that luck in both sides' tuning adds to the logarithm of their ratio. Untuned, it is 0."""

    @property
    def is_timed(self) -> bool:
        """Whether the seconds of the two runs compare: no other work slowed either run, and they had one engine."""
        is_quiet = not (self.own.disturbed or self.baseline.disturbed)
        return is_quiet and self.own.engine == self.baseline.engine

    def flat(self) -> dict[str, Any]:
        """Return the row as a table's columns. The columns of the baseline's run start with `baseline_`."""
        columns: dict[str, Any] = {}
        for name, value in self._asdict().items():
            if name == "own":
                columns |= value._asdict()
            elif name == "baseline":
                columns |= {f"baseline_{key}": part for key, part in value._asdict().items()}
            else:
                columns[name] = value
        return columns

    @classmethod
    def from_flat(cls, columns: Mapping[str, Any]) -> "Row":
        own = Measured(*(columns[name] for name in Measured._fields))
        baseline = Measured(*(columns[f"baseline_{name}"] for name in Measured._fields))
        values = {**columns, "own": own, "baseline": baseline}
        return cls(*(values[name] for name in cls._fields))


NO_RUN = Measured("", "lost")
"""Stands in for a run of the baseline that has no record."""
_measured: WeakKeyDictionary[Comparison, dict[tuple[int, Goal], Measured]] = WeakKeyDictionary()


def rows_of(comparison: Comparison, series: str, baseline: str | None = None) -> list[Row]:
    """Return the rows of one series, against the comparison's baseline or against another series."""
    baseline = baseline or comparison.baseline
    doubt = _tuning_doubt(comparison, series, baseline)
    rows = []
    for run in comparison.runs[series]:
        partner = comparison.partner(run, baseline)
        losses = _val_losses(run, partner)
        for goal in comparison.goals:
            own, other = measured(comparison, run, goal), measured(comparison, partner, goal)
            rows.append(Row(comparison.name, series, run.seed, goal.target, own, other, *losses, doubt))
    return rows


def measured(comparison: Comparison, run: Record | None, goal: Goal) -> Measured:
    """Return the numbers of one of the comparison's runs. They are worked out once, since many tables ask for them."""
    if run is None:
        return NO_RUN
    known = _measured.setdefault(comparison, {})
    if (id(run), goal) not in known:
        known[id(run), goal] = _measure(run, goal)
    return known[id(run), goal]


def _measure(run: Record, goal: Goal) -> Measured:
    outcome = outcome_of(run, goal)
    spent = {name: goal.spent(run, unit) if run.curve else math.nan for name, unit in UNITS.items()}
    limit = run.options.stop_at and run.options.stop_at.limit
    if outcome == "not reached" and limit:
        spent["seconds"] = max(spent["seconds"], limit)
    has_trained = run.status == "ok" and run.curve[-1].epoch > 0
    test = run.test.get(run.metric)
    return Measured(
        run=run.id,
        outcome=outcome,
        **spent,
        epoch_seconds=run.curve[-1].train_seconds / run.curve[-1].epoch if has_trained else math.nan,
        test=math.nan if test is None else test,
        peak_memory=run.peak_memory.get("device") or run.peak_memory.get("host", math.nan),
        lasted=_lasted(run, goal) if outcome in ("reached", "reached at once") else math.nan,
        engine=run.engine,
        slow_path=run.options.lacks_fast_path,
        disturbed=was_disturbed(run),
        unwatched=run.unwatched,
    )


def _lasted(run: Record, goal: Goal) -> float:
    """Return `Measured.lasted`, which is NaN for a run that was told to stop at the target."""
    if run.options.stop_at and run.options.stop_at.seconds == 0:
        return math.nan
    epoch_ends = [point for point in run.curve if point.epoch % 1 == 0] or run.curve
    return float((epoch_ends[-1].val[run.metric] or 0) >= goal.target - MARGIN)


def _val_losses(run: Record, partner: Record | None) -> tuple[float, float]:
    if partner is None or run.status != "ok" or partner.status != "ok":
        return math.nan, math.nan
    epochs = min(run.curve[-1].epoch, partner.curve[-1].epoch)
    return _val_loss(run, epochs), _val_loss(partner, epochs)


def _val_loss(run: Record, epochs: float) -> float:
    """Return the validation loss at the run's best evaluation within so many epochs."""
    points = [point for point in run.curve if point.epoch <= epochs]
    if not points:
        return math.nan
    best = max(points, key=lambda point: point.val[run.metric] or 0)
    return best.val.get("loss") or math.nan


def _tuning_doubt(comparison: Comparison, series: str, baseline: str) -> float:
    """Return a row's `tuning_doubt`. It is 0 between a strategy and a control that borrows its learning rate."""
    if comparison.workload:
        return 0.0
    total, choices = 0.0, []
    for name in (series, baseline):
        tuning = comparison.tuning_of(name)
        chosen, candidates = tuning.search_for(comparison.first(name))
        choices.append(chosen)
        if chosen:
            total += tuning.doubt(chosen, candidates, _spread(comparison, name), comparison.goal)
    return 0.0 if choices[0] is choices[1] else total


def _spread(comparison: Comparison, series: str) -> float:
    """Return the standard deviation over seeds of the logarithm of the events that the series needed."""
    runs = (measured(comparison, run, comparison.goal) for run in comparison.runs[series])
    events = [run.events for run in runs if run.outcome == "reached"]
    return float(np.log(events).std(ddof=1)) if len(events) >= 3 else USUAL_SPREAD
