"""How a pair of runs differs from the experiment behind a claim."""

from collections.abc import Iterator

from harness.analysis.claims.findings import FEATURES, HARDWARE, Difference, machine_of
from harness.analysis.claims.measures import MEASURES, stopped_early
from harness.analysis.claims.pairs import model_of, paper_dataset, parts_of
from harness.analysis.claims.papers import RunClaim, Selector, published
from harness.analysis.pairing import Paired
from harness.options import spelt
from harness.store.record import Record

STAND_IN = "stand-in data"


def differences(claim: RunClaim, strategy: Selector, pair: Paired) -> tuple[Difference, ...]:
    facts, first = published(), pair.first
    found = []
    if first.data.get("synthetic"):
        found.append(Difference(STAND_IN, f"{first.dataset} is synthetic"))
    elif claim.datasets and first.dataset not in claim.datasets:
        if first.dataset in facts.same_events and paper_dataset(pair) in claim.datasets:
            found.append(Difference(FEATURES, f"other features ({first.dataset})"))
        else:
            found.append(Difference("data", f"other data ({first.dataset})"))
    if claim.models and model_of(pair) not in claim.models:
        found.append(Difference("model", f"another model ({model_of(pair)})"))
    gpu = claim.setup.gpu
    if gpu and MEASURES[claim.measure].timed and gpu not in machine_of(first):
        found.append(Difference(HARDWARE, f"not on an {gpu}"))
    sides = [(run, strategy) for run in pair.runs]
    if claim.against:
        sides += [(run, claim.against) for run in pair.baseline]
    for run, selector in sides:
        found += [
            Difference(FEATURES if condition == "random_edge_features" else "settings", detail)
            for condition, detail in _unmet(claim, selector, run)
            if condition not in claim.ignores
        ]
    return tuple(dict.fromkeys(found))


def _unmet(claim: RunClaim, selector: Selector, run: Record) -> Iterator[tuple[str, str]]:
    """Each condition's name, and what the run has in its place."""
    setup, model = claim.setup, run.options.model
    compared = [
        (
            run.options.settings.model_dump(mode="json"),
            setup.settings | setup.by_dataset.get(run.dataset, {}),
        ),
        (model.values, setup.model | setup.by_model.get(model.name, {})),
        *((parts_of(run)[name], values) for name, values in selector.expected.items()),
    ]
    for ours, theirs in compared:
        for key, value in theirs.items():
            if ours.get(key, value) != value:
                yield key, f"{key}={spelt(ours[key])} for {spelt(value)}"
    if setup.until_early_stop and not stopped_early(run):
        yield "early stop", "not trained to early stop"
    if run.stopped_at_target:
        yield "whole runs", "stopped at the target"
    if run.curve[-1].epoch < claim.least_epochs:
        yield "least epochs", f"fewer than {claim.least_epochs} epochs"
