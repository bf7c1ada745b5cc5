"""Untimed training runs for designing the benchmark, on seeds that no result uses. A finished run is kept."""

from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import harness
from harness.analysis.crossing import Stop
from harness.errors import Diverged
from harness.experiments.planning.job import Job
from harness.experiments.run.execute import Run
from harness.plugins import Plugins
from harness.store.record import Record, read
from harness.store.settings import Settings

KEPT = Path("results/design")
load, plugins = cache(harness.load), cache(Plugins)
Value = TypeVar("Value", bound=float)


def trial(
    dataset: str, model: str, strategy: str, seed: int, stop: Stop | None = None, **settings: Any
) -> Record:
    """Train in this process, on one thread, and return the record."""
    chosen = Settings(device="cpu", threads=1, eval_batch=900, **settings)
    built = plugins().model(model), plugins().strategy(strategy)
    job = Job(dataset, model, strategy, seed, *built, chosen, stop_at=stop)
    record = job.blank_record(load(dataset))
    if (path := KEPT / f"{record.id}.json").exists():
        return read(Record, path)
    run = Run(job, load(dataset), record)
    try:
        run.train(2 * stop.limit if stop and stop.limit else 0, lambda share: None)
    except Diverged:
        record.status, record.not_finite = "failed", True
    record.floor = run.evaluator.heuristic_baseline()
    record.save(path, compact=True)
    return record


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
