"""Find a strategy's runs by their resolved options, each seed beside its baseline's."""

import json
from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from harness.report.claims.papers import Selector, Values, published
from harness.report.groups import Group
from harness.store.record import Record

BySeed = dict[int, Record]


class Pair(NamedTuple):
    """Runs of one group and machine, seed for seed. `baseline` is empty where a measure needs none."""

    runs: list[Record]
    baseline: list[Record]

    @property
    def first(self) -> Record:
        return self.runs[0]

    @property
    def model(self) -> str:
        return self.first.options["model"]["name"]

    @property
    def paper_dataset(self) -> str:
        """The paper's dataset that this one is, or is related to."""
        return published().related.get(self.first.dataset, self.first.dataset)


def parts_of(run: Record) -> dict[str, Values]:
    return {part["name"]: part for part in run.options.get("strategy", ())}


def find_pairs(groups: list[Group], strategy: Selector, against: Selector | None) -> Iterator[Pair]:
    for group in groups:
        for series in _series_by_machine(group):
            chosen = [runs for runs in series if _selects(strategy, _any(runs), group)]
            if against is None:
                yield from (Pair(list(runs.values()), []) for runs in chosen)
                continue
            baselines = [runs for runs in series if _selects(against, _any(runs), group)]
            for runs, baseline in product(chosen, baselines):
                seeds = sorted(runs.keys() & baseline.keys())
                if seeds and _alike(_any(runs), _any(baseline), strategy, against):
                    yield Pair([runs[seed] for seed in seeds], [baseline[seed] for seed in seeds])


def _series_by_machine(group: Group) -> list[list[BySeed]]:
    """A sweep on a cluster can spread one group over unlike nodes."""
    machines: dict[str, dict[str, BySeed]] = defaultdict(lambda: defaultdict(dict))
    for name in group.runs:
        for run in group.finished(name):
            if run.role != "tuning" and run.curve and run.curve[-1].steps:
                machine = json.dumps([run.hardware, run.device, run.threads], sort_keys=True)
                machines[machine][name][run.seed] = run
    return [list(series.values()) for series in machines.values()]


def _any(runs: BySeed) -> Record:
    return next(iter(runs.values()))


def _selects(selector: Selector, run: Record, group: Group) -> bool:
    parts = parts_of(run)
    if parts.keys() != selector.parts.keys() or any(
        parts[name].get(key) != value
        for name, values in selector.parts.items()
        for key, value in values.items()
    ):
        return False
    if selector.matched_to is None:
        return run.control is None
    return (
        run.control is not None
        and run.control.kind == "matched"
        and any(
            other.strategy == run.control.of
            and _selects(published().strategies[selector.matched_to], other, group)
            for runs in group.runs.values()
            for other in runs
        )
    )


def _alike(run: Record, baseline: Record, strategy: Selector, against: Selector) -> bool:
    """A part that both have may differ only in what the claim is about, so Orca meets batches of its own size."""
    ours, theirs = parts_of(run), parts_of(baseline)
    return all(
        value == theirs[name].get(key)
        for name in ours.keys() & theirs.keys()
        for key, value in ours[name].items()
        if key != "lr_scale" and key not in strategy.parts[name] and key not in against.parts[name]
    )
