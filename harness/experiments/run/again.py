"""A finished run's best weights, with all that it takes to use them again."""

from pathlib import Path
from typing import Any

import numpy as np

from harness.data import EventStream, load
from harness.data.later import load_later
from harness.errors import InputError
from harness.evaluation.evaluator import Evaluator, Snapshot
from harness.experiments.machine import placed
from harness.experiments.run.setup import evaluator_for, training_graph
from harness.models.parts.versions import VersionRule
from harness.plugins import Plugins
from harness.store.events import load_events
from harness.store.folders import Folders
from harness.store.record import Metrics, Record, read
from harness.store.settings import Settings
from harness.store.weights import load_weights
from harness.strategy.contract import Strategy
from harness.training.trainer import Trainer


class Saved:
    """The run whose record is at `path`. `changes` override its settings."""

    def __init__(
        self, path: Path, plugins: Plugins, data_dir: Path, dataset: Any = None, **changes: Any
    ) -> None:
        self.record = record = read(Record, path)
        if record.status != "ok":
            raise InputError(
                f"{path} is of a run that {'failed' if record.status == 'failed' else 'was skipped'}."
            )
        folders, self.data_dir = Folders.around(path.resolve().parents[1]), data_dir
        self.snapshot = load_weights(folders.weights(record.id))
        here = {"device": "auto", "threads": None}
        self.settings = placed(Settings.checked(dict(record.options.settings) | here | changes, "evaluate"))
        if (self.settings.protocol == "dyglib") != (record.protocol == "dyglib"):
            raise InputError(
                "The dyglib protocol trains on fewer events, so weights cannot move to it or from it."
            )
        if self.settings.protocol != record.protocol:
            if self.settings.protocol == "tgl":
                raise InputError(
                    "The tgl protocol needs the training run's memory, which only a tgl run saves."
                )
            self.snapshot = Snapshot(self.snapshot.weights)

        given, kept = (
            record.dataset if dataset is None else dataset,
            folders.events(record.dataset, record.data),
        )
        self.events = load_events(kept) if dataset is None and kept.exists() else load(given, data_dir)
        """As they were read. The run may have changed their features."""
        self.stream = self.as_trained(self.events)
        if self.stream.digest != record.data["sha256"]:
            name = given if isinstance(given, str) else self.events.origin.name
            raise InputError(
                f"{name} is not the data that {path.name} was trained on; give that with --dataset."
            )
        self.model = plugins.model(record.options.model.name, record.options.model.values)
        self.rule = self._rule(plugins)

    def as_trained(self, events: EventStream) -> EventStream:
        whole = events.with_placeholders() if self.record.data.get("keeps_zero_features") else events
        return self.settings.with_features(whole)

    def evaluator(self, later: Any = None) -> Evaluator:
        """With a `later` log, that is its test part."""
        longer = None if later is None else self.as_trained(load_later(self.events, later, self.data_dir))
        evaluator = evaluator_for(self.stream, self.model, self.settings, longer)
        evaluator.rule = self.rule
        return evaluator

    def evaluate(self, later: Any = None) -> dict[str, Any]:
        evaluator, record, protocol = self.evaluator(later), self.record, self.settings.protocol
        if later is not None:
            return {"protocol": protocol, "later": evaluator.evaluate(self.snapshot, "test")}
        results: dict[str, Metrics] = {
            part: evaluator.evaluate(self.snapshot, part) for part in ("val", "test")
        }
        ours, recorded = results["test"].get(record.metric) or 0, record.test[record.metric] or 0
        cause = "the model's code, or its evaluation, has changed."
        if record.earlier_tie_rule and (np.diff(self.stream.time) == 0).any():
            cause = "before 0.3.0, evaluation let the model see other events of the time being scored."
        warning = f"The record has a test {record.metric.upper()} of {recorded:.4f}: {cause}"
        differs = protocol == record.protocol and abs(ours - recorded) > 0.002
        return {"protocol": protocol, **results} | ({"warning": warning} if differs else {})

    def _rule(self, plugins: Plugins) -> VersionRule | None:
        """The in-batch rule that the run trained under. Its part's plugin must be at hand."""
        record, settings = self.record, self.settings
        for stored in record.options.strategy if self.model.facts().trains else ():
            name, options = stored.name, stored.values
            known = plugins.strategies.get(name, Strategy)
            if name == record.refined_by or known.memory_versions is not Strategy.memory_versions:
                part, graph = plugins.part(name, options), training_graph(self.stream, settings)
                return Trainer(
                    graph, self.model, part, record.seed, record.lr, planned_epochs=settings.epochs
                ).rule
        return None
