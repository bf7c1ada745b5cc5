"""Evaluating a finished run's best weights again."""

from pathlib import Path
from typing import Any

from harness.data import EventStream, load
from harness.errors import InputError
from harness.evaluation.evaluator import Snapshot
from harness.experiments.planning.settings import Settings
from harness.experiments.run.setup import evaluator_for, training_graph
from harness.models.parts.base import Model
from harness.models.parts.versions import VersionRule
from harness.plugins import Plugins
from harness.store.folders import Folders
from harness.store.record import Metrics, Record, read
from harness.store.weights import load_weights
from harness.strategy.contract import Strategy
from harness.training.trainer import Trainer


def evaluate_again(
    path: Path, plugins: Plugins, data_dir: Path, dataset: Any = None, **changes: Any
) -> dict[str, Any]:
    """Evaluate the best weights of the run whose record is at `path`. `changes` override its settings."""
    record = read(Record, path)
    if record.status != "ok":
        raise InputError(
            f"{path} is of a run that {'failed' if record.status == 'failed' else 'was skipped'}."
        )
    snapshot = load_weights(Folders.around(path.resolve().parents[1]).weights(record.id))
    saved = record.options["settings"] | {
        "device": "auto",
        "threads": None,
        "scale": bool(record.data.get("scale")),
    }
    settings = Settings.checked(saved | changes, "evaluate").on_this_machine()
    if (settings.protocol == "dyglib") != (record.protocol == "dyglib"):
        raise InputError(
            "The dyglib protocol trains on fewer events, so weights cannot move to it or from it."
        )
    if settings.protocol != record.protocol:
        if settings.protocol == "tgl":
            raise InputError("The tgl protocol needs the training run's memory, which only a tgl run saves.")
        snapshot = Snapshot(snapshot.weights)
    given = record.dataset if dataset is None else dataset
    loaded = load(given, data_dir)
    # Release 0.1.0 kept feature files that hold only zeros.
    streams = map(settings.with_features, (loaded, loaded.with_placeholders()))
    if not (stream := next((each for each in streams if each.digest == record.data["sha256"]), None)):
        name = given if isinstance(given, str) else loaded.origin.name
        raise InputError(f"{name} is not the data that {path.name} was trained on; give that with --dataset.")
    options = dict(record.options["model"])
    model = plugins.model(options.pop("name"), options)
    evaluator = evaluator_for(stream, model, settings)
    evaluator.rule = _rule(record, plugins, stream, model, settings)
    results: dict[str, Metrics] = {part: evaluator.evaluate(snapshot, part) for part in ("val", "test")}
    ours, recorded = results["test"].get(record.metric) or 0, record.test[record.metric] or 0
    warning = (
        f"The record has a test {record.metric.upper()} of {recorded:.4f}: "
        "the model's code, or its evaluation, has changed."
    )
    differs = settings.protocol == record.protocol and abs(ours - recorded) > 0.002
    return {"protocol": settings.protocol, **results} | ({"warning": warning} if differs else {})


def _rule(
    record: Record, plugins: Plugins, stream: EventStream, model: Model, settings: Settings
) -> VersionRule | None:
    """The in-batch rule that the run trained under. A record of release 0.1.0 does not say if it had one."""
    for options in map(dict, record.options["strategy"] if model.facts().trains else ()):
        name = options.pop("name")
        known = plugins.strategies.get(name, Strategy)
        if name == record.refined_by or known.memory_versions is not Strategy.memory_versions:
            part, graph = plugins.part(name, options), training_graph(stream, settings)
            return Trainer(graph, model, part, record.seed, record.lr, planned_epochs=settings.epochs).rule
    return None
