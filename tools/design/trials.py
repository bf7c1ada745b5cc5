"""Training runs for designing the benchmark, on seeds that no result uses. A finished run is kept."""

from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import harness
from harness.analysis.crossing import Goal, Stop, Unit
from harness.analysis.outcomes import REACHED, outcome_of
from harness.errors import Diverged
from harness.experiments.machine import placed
from harness.experiments.planning.job import Job
from harness.experiments.run.execute import Run
from harness.plugins import Plugins
from harness.store.benchmark import TIME_LIMIT, Workload
from harness.store.record import Record, read

KEPT = Path("results/design")
SEEDS = (3010, 3011)
load, plugins = cache(harness.load), cache(Plugins)
Value = TypeVar("Value", bound=float)


def trial(
    workload: Workload, strategy: str, seed: int, limit: float | None = None, **settings: Any
) -> Record:
    """Train until the workload's last target, its epochs or `limit` seconds end the run, and return the record."""
    chosen = placed(workload.settings.model_copy(update={"device": "cpu", **settings}))
    built = plugins().model(workload.model), plugins().strategy(strategy)
    stop = Stop(Goal(workload.targets[-1]), 0, limit)
    job = Job(workload.dataset, workload.model, strategy, seed, *built, chosen, stop_at=stop)
    record = job.blank_record(load(workload.dataset))
    if (path := KEPT / f"{record.id}.json").exists():
        return read(Record, path)
    run = Run(job, load(workload.dataset), record)
    try:
        run.train(2 * limit if limit else 0, lambda share: None)
    except Diverged:
        record.status, record.not_finite = "failed", True
    record.save(path, compact=True)
    return record


def ratios(workload: Workload, run: Record, reference: Record, unit: Unit) -> list[float]:
    """Return what the reference needed over what the run needed, for each target. A miss counts as 1 / TIME_LIMIT."""
    found = []
    for goal in map(Goal, workload.targets):
        has_reached = outcome_of(run, goal) in REACHED
        ratio = goal.spent(reference, unit) / goal.spent(run, unit) if has_reached else 0
        found.append(max(ratio, 1 / TIME_LIMIT))
    return found


def climb(
    grid: list[Value], first: Iterable[Value], measure: Callable[[Value], float]
) -> tuple[Value, dict[Value, float]]:
    """Return the value of `grid` with the highest measure, and all measures. The neighbours of a winner are tried."""
    tried = {value: measure(value) for value in first}
    while True:
        best = max(tried, key=lambda value: tried[value])
        at = grid.index(best)
        if not (untried := {*grid[max(at - 1, 0) : at + 2]} - tried.keys()):
            return best, dict(sorted(tried.items()))
        tried |= {value: measure(value) for value in untried}
