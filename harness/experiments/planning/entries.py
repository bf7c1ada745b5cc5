"""A suite that scores entries on the standard benchmark, or on a user's own workloads."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from harness.errors import InputError, unknown
from harness.options import Options
from harness.plugins import Plugins
from harness.store.benchmark import BEST_FIXED, Benchmark, Entrant, Scoring, Workload, current, read_benchmark
from harness.store.upgrade import SUCCESSORS
from harness.strategy.contract import changes_evaluation


class BenchmarkSpec(Options):
    """None of these keys changes what a workload measures."""

    entries: Annotated[tuple[Entrant, ...], Field(min_length=1, max_length=100)]
    benchmark: str | None = None
    """The path of a file of workloads; by default the standard benchmark."""
    only: tuple[str, ...] = ()
    """The names of the workloads to run, in order; by default all."""
    offline: bool = False
    """Leave out the workloads whose data would have to be downloaded."""
    seeds: Annotated[int, Field(ge=1, le=1000)] | None = None
    """By default the benchmark's own number."""
    first_seed: Annotated[int, Field(ge=0, le=1000)] = 0
    train_on: bool = True
    """Whether the first seed goes on past the target, to show if the accuracy lasts."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    threads: Annotated[int, Field(ge=1)] | None = None
    timeout: Annotated[float, Field(gt=0)] | None = None
    profile: bool = False
    """Also profile the strategies on the first workload."""

    @cached_property
    def definition(self) -> Benchmark:
        return current() if self.benchmark is None else read_benchmark(Path(self.benchmark))

    def workloads(self) -> list[Workload]:
        known = {each.name: each for each in self.definition.workloads}
        if missing := [name for name in self.only if name not in known]:
            name = missing[0]
            if SUCCESSORS.get(name) in known:
                raise InputError(
                    f"{name} is a workload of the benchmark's version 1. Its successor is {SUCCESSORS[name]}."
                )
            raise unknown("workload", name, known)
        return [known[name] for name in dict.fromkeys(self.only or known)]

    def all_seeds(self) -> range:
        return range(self.first_seed, self.first_seed + (self.seeds or self.definition.seeds))

    def scoring(self, plugins: Plugins) -> Scoring:
        entries = tuple(dict.fromkeys(self.entries))
        strategies = [each for each in entries if each.strategy != BEST_FIXED]
        changing = (each.name for each in strategies if changes_evaluation(plugins.strategy(each.strategy)))
        return Scoring(benchmark=self.definition, entries=entries, changing_evaluation=tuple(changing))

    def as_comparisons(self) -> Iterator[dict[str, Any]]:
        """Yield the keys of an ordinary comparison for each workload, in which the baseline sets the target."""
        closed = [each.strategy for each in self.entries if not each.model and each.strategy != BEST_FIXED]
        for place, workload in enumerate(self.workloads()):
            yield workload.settings.model_dump(exclude_unset=True) | {
                "datasets": [workload.dataset],
                "models": [workload.model],
                "strategies": [*dict.fromkeys([self.definition.reference, *closed])],
                "seeds": len(self.all_seeds()),
                "controls": ["matched"],
                "profile": self.profile and not place,
                **self.model_dump(include={"device", "threads", "timeout"}),
            }
