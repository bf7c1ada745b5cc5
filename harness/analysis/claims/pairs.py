"""Find the series that a claim is about, by their resolved options, each beside its baseline."""

from collections.abc import Iterator
from itertools import product

from harness.analysis.claims.papers import Selector, Values, published
from harness.analysis.comparison import Comparison
from harness.analysis.pairing import Paired
from harness.store.record import Record


def paper_dataset(pair: Paired) -> str:
    """The paper's dataset that the runs' dataset is, or is related to."""
    return published().related.get(pair.first.dataset, pair.first.dataset)


def model_of(pair: Paired) -> str:
    return pair.first.options.model.name


def parts_of(run: Record) -> dict[str, Values]:
    return {part.name: part.values for part in run.options.strategy}


def find_pairs(
    comparisons: list[Comparison], strategy: Selector, against: Selector | None
) -> Iterator[Paired]:
    for comparison in (part for whole in comparisons for part in whole.by_machine()):
        trained = [
            name for name in comparison.runs if any(run.curve[-1].steps for run in comparison.finished(name))
        ]
        chosen = [name for name in trained if _selects(strategy, name, comparison)]
        if against is None:
            yield from (Paired(comparison.finished(name), []) for name in chosen)
            continue
        for name, baseline in product(
            chosen, [name for name in trained if _selects(against, name, comparison)]
        ):
            pair = comparison.paired(name, baseline)
            if pair.runs and _alike(pair.first, pair.baseline[0], strategy, against):
                yield pair


def _selects(selector: Selector, series: str, comparison: Comparison) -> bool:
    run = comparison.first(series)
    parts = parts_of(run)
    if parts.keys() != selector.parts.keys() or any(
        parts[name].get(key) != value
        for name, values in selector.parts.items()
        for key, value in values.items()
    ):
        return False
    if selector.matched_to is None:
        return run.control is None
    source = comparison.controlled(series) if run.control and run.control.kind == "matched" else None
    return source is not None and _selects(selector.matched_to, source, comparison)


def _alike(run: Record, baseline: Record, strategy: Selector, against: Selector) -> bool:
    """A part that both have may differ only in what the claim is about, so a cache meets batches of its own size."""
    ours, theirs = parts_of(run), parts_of(baseline)
    return all(
        value == theirs[name].get(key)
        for name in ours.keys() & theirs.keys()
        for key, value in ours[name].items()
        if key != "lr_scale" and key not in strategy.parts[name] and key not in against.parts[name]
    )
