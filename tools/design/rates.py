"""Choose each built-in entry's rule for its learning rate: `python -m tools.design.rates [STRATEGY ...]`.

Every entry has the same candidates. The winner needs the fewest training events to reach the targets, on a stream that
the benchmark does not use. Events stand for seconds, since the learning rate hardly changes what an event costs.
"""

import json
import sys
from statistics import geometric_mean
from typing import Any

from harness.options import as_spec, parse_spec
from harness.store.benchmark import Entrant, Workload
from tools.design.trials import SEEDS, plugins, ratios, trial
from tools.manual.published import report_of

STREAM = "bitcoin-otc"
STRATEGIES = [
    "sprint",
    "cascade",
    "cascade:variant=released",
    "orca",
    "etc",
    "chunks",
    "prism",
    "mspipe",
    "taser",
    "fixed+ema",
]
ENTRIES = [Entrant(strategy=each) for each in STRATEGIES]
ENTRIES.append(Entrant(model="tally", strategy="fixed:size=200+soap+ema", lr=0.001))


def candidates(spec: str) -> list[str]:
    """Return the strategy as it is, at 0.3 and at 3 times its rate, and with a rate that follows the batch size."""
    found = [spec, f"{spec}+scaled:by=0.3", f"{spec}+scaled:by=3"]
    if (
        plugins().strategy(spec).needs_control()
    ):  # with batches of one size, this rule is only another constant
        name, options = parse_spec(spec)
        found.append(as_spec(name, options | {"lr_scale": "sqrt"}))
    return found


def score(entry: Entrant, spec: str, workloads: list[Workload]) -> float:
    """Return a candidate's score in events, over the workloads that it applies to."""
    found = []
    for workload in workloads:
        own = workload.model_copy(update={"model": entry.model or workload.model})
        if plugins().strategy(spec).why_not(plugins().model(own.model).facts()):
            continue
        for seed in SEEDS:
            reference = trial(workload, "fixed", seed, threads=1)
            run = trial(own, spec, seed, threads=1, lr=entry.lr or workload.settings.lr)
            found += ratios(workload, run, reference, "events")
    return geometric_mean(found)


def choose(entry: Entrant) -> dict[str, Any]:
    """Return the best candidate, with the scores of all. A tie goes to the strategy as it is."""
    surveys = report_of("benchmark-survey").surveys.items()
    workloads = [survey.workload(name) for name, survey in surveys if survey.comparison.dataset == STREAM]
    scores = {spec: score(entry, spec, workloads) for spec in candidates(entry.strategy)}
    return {"entry": entry.name, "chosen": max(scores, key=lambda spec: scores[spec]), "scores": scores}


if __name__ == "__main__":
    for entry in ENTRIES:
        if entry.strategy in sys.argv[1:] or not sys.argv[1:]:
            print(json.dumps(choose(entry)), flush=True)
