"""One run, fully specified; and the runs that a suite expands to."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from harness.analysis.crossing import Stop
from harness.data import EventStream, chronological_split
from harness.errors import InputError
from harness.evaluation.protocols import PROTOCOLS
from harness.experiments import provenance
from harness.experiments.machine import placed, this_machine
from harness.experiments.planning.footprint import estimate
from harness.experiments.planning.suite import Suite
from harness.kernels.engine import engine_for
from harness.models.parts.base import Model, Needs
from harness.options import expand_lists
from harness.plugins import PluginClass, Plugins
from harness.store.design import Design
from harness.store.events import content_key
from harness.store.record import Control, Entry, Machine, Record, Role
from harness.store.settings import Settings, plain_size
from harness.strategy.combined import parts_of
from harness.strategy.contract import Strategy, changes_work, unfuses
from harness.strategy.hooks import near_misses

DataKey = tuple[str, int | None]
"""A dataset's name, and the number of random edge features that replace its own."""


@dataclass(frozen=True)
class Job:
    """One run. Two jobs are equal if they describe the same run, whichever objects were built from their specs."""

    dataset: str
    model_spec: str
    strategy_spec: str
    seed: int
    model: Model = field(compare=False)
    strategy: Strategy = field(compare=False)
    settings: Settings
    targets: tuple[float, ...] = ()
    """The given accuracies that the run is timed to, in rising order. With none, the baseline's runs set a target."""
    role: Role = "result"
    is_first: bool = True
    """Whether its strategy is the comparison's first."""
    same_time_as: str | None = None
    """The ID of the run whose training time this one may use up."""
    seconds: float = field(default=0.0, compare=False)
    """That run's training time."""
    trial_epochs: int | None = None
    """For a tuning trial: the epochs after which it ends. Its schedule is still planned for `settings.epochs`."""
    stop_at: Stop | None = None
    beside: str | None = None
    """For the benchmark's reference: a hash of the entries that take turns with it, so that no others reuse it."""
    workload: str | None = None
    entrant: str | None = None
    """With `workload`: the run's place in the standard benchmark."""
    is_closed: bool = False
    """Whether the run is of an entry on the closed leaderboard, and so must start from the seed's own weights."""
    added: bool = False
    """Whether its seed is one of those added for precision."""
    control: Control | None = None
    design: Design = field(default_factory=Design)
    timeout: float | None = None
    chosen: str | None = None
    """Where `strategy_spec` has lists for tuning to choose from: the spec that `strategy` was built from."""
    rivals_need: Needs = Needs.NOTHING
    """The parts of a step that some strategy of the comparison cannot capture in a CUDA graph."""
    unfused: bool = False
    """Whether some strategy of its comparison cannot use the CPU's fused network."""

    @property
    def label(self) -> str:
        purpose = f" ({self.control})" if self.control else ""
        roles = {"tuning": f"trial of lr {self.settings.lr:g}, ", "pilot": "target-setting run, "}
        which = f"{roles.get(self.role, '')}seed {self.seed}"
        return f"{self.dataset} · {self.model_spec} · {self.chosen or self.strategy_spec}{purpose} · {which}"

    @property
    def data_key(self) -> DataKey:
        return self.dataset, self.settings.random_edge_features

    @property
    def plugin_classes(self) -> list[PluginClass]:
        return [type(self.model), *(type(part) for part in parts_of(self.strategy))]

    @property
    def parts(self) -> list[dict[str, Any]]:
        return [{"name": part.name, **part.model_dump(mode="json")} for part in parts_of(self.strategy)]

    @property
    def fixed_size(self) -> int | None:
        return None if self.chosen else plain_size(self.parts)

    @property
    def trains(self) -> bool:
        return self.model.facts().trains and self.settings.epochs > 0 and not self.reason_to_skip

    @cached_property
    def reason_to_skip(self) -> str | None:
        if not self.model.facts().trains:
            return (
                None if self.is_first else f"{self.model.name} has nothing to train; see the first strategy."
            )
        return self.strategy.why_not(self.model.facts())

    def require_runnable(self, stream: EventStream) -> None:
        """Refuse a stream that cannot be split, and a run that cannot fit in memory."""
        require_usable(stream)
        PROTOCOLS[self.settings.protocol].require_fit(stream)
        # The model sees all events here, off the clock, so nothing that it keeps may reach training.
        self.model.model_copy(deep=True).require_fit(stream.read_only())
        if not self.reason_to_skip:
            estimate(stream, self.model, self.strategy, self.settings).require_fit(self.label)

    def entry(self, run_id: str) -> Entry:
        by_accuracy = self.design.crossing == "first"
        return Entry(
            id=run_id,
            dataset=self.dataset,
            targets=self.targets,
            added=self.added,
            design=self.design,
            tuned_for_accuracy=by_accuracy,
            workload=self.workload,
            entrant=self.entrant,
        )

    def blank_record(self, stream: EventStream) -> Record:
        return self.record_on(this_machine(), data_facts(stream))

    def record_on(self, machine: Machine, data: Mapping[str, Any]) -> Record:
        """A blank record. Its ID hashes all that is known beforehand: options, data, source and machine."""
        settings, parts = self.settings, parts_of(self.strategy)
        stop = self.stop_at and self.stop_at._asdict()
        facts: dict[str, Any] = {
            "role": self.role,
            "control": self.control and self.control.model_dump(),
            "dataset": self.dataset,
            "model": self.model_spec,
            "strategy": self.strategy_spec,
            "seed": self.seed,
            **settings.model_dump(include={"protocol", "engine", "device", "threads"}),
            "metric": PROTOCOLS[settings.protocol].metric,
            "options": {
                "settings": settings.model_dump(mode="json"),
                "model": {"name": self.model.name, **self.model.model_dump(mode="json")},
                "strategy": self.parts,
                "same_time_as": self.same_time_as,
                "rivals_need": [need.name for need in self.rivals_need],
                "unfused": self.unfused,
                "trial_epochs": self.trial_epochs,
                "stop_at": stop and asdict(stop.pop("goal")) | stop,
                "beside": self.beside,
            },
            "data": dict(data),
            "code": {
                "engine": provenance.engine_digest(settings.engine, settings.device),
                "plugins": provenance.plugin_digest(self.plugin_classes),
            },
            "hardware": machine.hardware[settings.device],
            "versions": machine.versions,
        }
        warnings = [self.strategy.caveat(), data["synthetic"] and "The data is synthetic."]
        warnings += [warning for part in parts for warning in near_misses(type(part))]
        own = {plugin.name: plugin for plugin in self.plugin_classes if provenance.own_files(plugin)}
        return Record(
            id=provenance.identity(facts),
            own_code={name: provenance.own_digest(plugin) for name, plugin in own.items()},
            own_logic={name: provenance.logic_digest(plugin) for name, plugin in own.items()},
            chosen=self.chosen,
            only_cuts=not (self.strategy.refresh or self.strategy.lag or changes_work(self.strategy)),
            warnings=[warning for warning in warnings if isinstance(warning, str)],
            **facts,
        )


def with_settings(job: Job, **settings: Any) -> Job:
    return replace(job, settings=job.settings.model_copy(update=settings))


def require_usable(stream: EventStream) -> None:
    if len(np.unique(stream.dst[: chronological_split(stream).train_end])) < 2:
        raise InputError(
            f"{stream.origin.name}: every training event has the same destination, so no negative can be drawn."
        )


def data_facts(stream: EventStream) -> dict[str, Any]:
    counts = {"nodes": stream.num_nodes, "events": len(stream)}
    return {
        "sha256": stream.digest,
        "content": content_key(stream),
        **counts,
        "synthetic": stream.origin.synthetic,
    }


def expand(
    suite: Suite, plugins: Plugins, machine: Machine | None = None, names: Mapping[DataKey, str] = {}
) -> list[list[Job]]:
    """Return a group of jobs for each dataset, model, protocol and engine. `names` renames datasets.

    Strategies alternate within a seed, since a machine's speed drifts.
    """
    groups: dict[tuple[str, ...], dict[tuple[int, str], Job]] = {}
    for comparison in suite.comparisons:
        settings = placed(comparison.settings(), machine)
        for typed, model in comparison.cells():
            dataset = names.get((typed, settings.random_edge_features), typed)
            group = groups.setdefault((dataset, model, settings.protocol, settings.engine), {})
            for spec in (series := comparison.series()):
                candidates = expand_lists(spec)
                strategy, *_ = map(plugins.strategy, candidates)  # so that a bad one is refused now
                job = Job(
                    dataset,
                    model,
                    spec,
                    0,
                    plugins.model(model),
                    strategy,
                    settings,
                    comparison.target or (),
                    design=comparison.design(),
                    timeout=comparison.timeout,
                    chosen=None if candidates == [spec] else candidates[0],
                )
                for seed in range(comparison.first_seeds if job.model.facts().trains else 1):
                    _add(group, replace(job, seed=seed, is_first=spec == series[0]))
    return [
        on_equal_terms(sorted(group.values(), key=lambda job: job.seed), plugins) for group in groups.values()
    ]


def on_equal_terms(jobs: list[Job], plugins: Plugins) -> list[Job]:
    """Turn off for all strategies any fast path that one cannot use, or that one would lose by the engine alone."""
    needs, unfused = Needs.NOTHING, False
    for job in (job for job in jobs if job.seed == 0 and job.trains):
        for strategy in map(plugins.strategy, expand_lists(job.strategy_spec)):
            if engine_for(job.settings.engine, job.settings.device).static:
                needs |= strategy.step_needs()
            elif job.settings.engine != "reference":
                unfused |= unfuses(strategy)
    return [
        replace(job, rivals_need=needs, unfused=unfused) if job.settings.equal_replay else job for job in jobs
    ]


def _add(group: dict[tuple[int, str], Job], job: Job) -> None:
    first = group.setdefault((job.seed, job.strategy_spec), job)
    a, b = (
        dict(each.settings) | each.design.model_dump(exclude={"controls", "frontier"})
        for each in (first, job)
    )
    if differing := [key for key in a if a[key] != b[key]]:
        raise InputError(f"{job.label} is listed twice, with different {', '.join(differing)}; keep one.")
