"""Records with known answers, for tests of the report."""

from itertools import count

from harness.analysis.tuning import TUNING_SEED
from harness.store.folders import Folders
from harness.store.record import Control, Entry, Manifest, Point, Record
from harness.store.settings import Settings

_NUMBERS = count()
"""Every record gets an ID of its own, since a run that is paired with its own ID has a ratio of exactly 1."""


def parts(strategy):
    """Resolved options, read off the spec so that any name will do."""
    found = []
    for part in strategy.split("+"):
        name, _, given = part.partition(":")
        options = dict(pair.partition("=")[::2] for pair in given.split(",") if pair)
        defaults = {"refresh": None, "lr_scale": "none"} | ({"size": 900} if name == "fixed" else {})
        found.append(
            {"name": name} | defaults | {k: int(v) if v.isdigit() else v for k, v in options.items()}
        )
    return found


def record(strategy, seed, aps, epoch_seconds, loss=0.5, size=900, lr=1e-3, settings=None, **more):
    """A run with one evaluation in each epoch, whose validation results are `aps`."""
    curve = [
        Point(
            epoch=e,
            events=e * 9000,
            steps=e * 10,
            train_seconds=e * epoch_seconds,
            train_loss=1,
            val={"ap": ap, "loss": loss},
        )
        for e, ap in enumerate(aps, 1)
    ]
    cell = {
        "dataset": "d",
        "model": "m",
        "protocol": "default",
        "engine": "tuned",
        "device": "cpu",
        "threads": 2,
    }
    resolved = Settings(lr=lr, device="cpu", threads=2, **settings or {}).model_dump(mode="json")
    results = {
        "curve": curve,
        "best": aps.index(max(aps)) if aps else None,
        "test": {"ap": max(aps) - 0.01} if aps else {},
        "batch_sizes": {"mean": size},
        "options": {"settings": resolved, "model": {"name": "m"}, "strategy": parts(strategy)},
        "only_cuts": all(p["name"] in ("fixed", "cascade") and not p["refresh"] for p in parts(strategy)),
    }
    return Record(id=f"run{next(_NUMBERS)}", strategy=strategy, seed=seed, **cell | results | more)


def control(kind, of, *run, **more):
    return record(*run, role="control", control=Control(kind=kind, of=of), **more)


def trial(strategy, lr, aps, epoch_seconds=1, seed=TUNING_SEED, **more):
    return record(strategy, seed, aps, epoch_seconds, lr=lr, role="tuning", **more)


def tuned(records):
    """The records, after trials that leave no doubt that their learning rate is the best."""
    curves = {0.0001: [0.5] * 3, 0.001: [0.89, 0.9, 0.9], 0.01: [0.5] * 3}
    cells = dict.fromkeys(
        (run.model, run.strategy) for run in records if not (run.control and run.control.of)
    )
    return [
        trial(spec, lr, aps, model=model) for model, spec in cells for lr, aps in curves.items()
    ] + records


def timed(name, seconds, make=record, budget=50, **more):
    """A run per seed that holds 0.9 and passes 0.895 after so many seconds; or, for None, misses within `budget`."""
    return [
        make(name, seed, [0.89, 0.9, 0.9] if time else [0.5] * 3, time / 1.5 if time else budget / 3, **more)
        for seed, time in enumerate(seconds)
    ]


def failed(name, seeds=2, **more):
    """Runs with no evaluation. Without `crashed=True` or `not_finite=True`, their jobs were lost."""
    return [
        record(name, seed, [], 1, status="failed", reason="Out of memory.", **more) for seed in range(seeds)
    ]


def entries_of(records, target=None, design=None):
    """The manifest's entries for the records. `target` is one accuracy, or a list of several."""
    design = design or {"tune": any(run.role == "tuning" for run in records), "controls": []}
    targets = [target] if isinstance(target, float) else target or []
    for_accuracy = design.get("crossing") == "first"
    return [
        Entry(id=run.id, targets=targets, design=design, tuned_for_accuracy=for_accuracy) for run in records
    ]


def saved(out, records, target=None, suite="known", design=None, **manifest):
    """Write the records and their manifest as a suite's folder under `out`."""
    folders = Folders.of_suite(out, suite)
    for run in records:
        run.save(folders.record(run.id))
    Manifest(suite=suite, runs=entries_of(records, target, design), **manifest).save(folders.manifest)
    return folders
