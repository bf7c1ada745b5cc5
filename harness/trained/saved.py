"""A finished run's best weights and node memory, with all that it takes to use them again."""

import copy
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from harness.data import EventStream, chronological_split, load
from harness.data.loading import DATA_DIR
from harness.data.tgb import is_tgb
from harness.errors import InputError
from harness.evaluation.evaluator import Evaluator
from harness.evaluation.snapshot import Snapshot
from harness.experiments.machine import placed
from harness.experiments.run.setup import evaluator_for, training_graph
from harness.plugins import Plugins
from harness.store.events import PRIVATE, SHARED, find_events
from harness.store.folders import Folders
from harness.store.record import Manifest, Metrics, Record, read
from harness.store.settings import Settings
from harness.store.weights import load_weights
from harness.strategy.additions import InBatchRule, assign, with_transform
from harness.strategy.contract import Strategy
from harness.trained.later import load_later
from harness.trained.plugin_code import rebuilt
from harness.training.trainer import Trainer


def no_weights(folders: Folders) -> InputError:
    cause = (
        "A sweep with --publish saves none."
        if folders.published
        else "The command that made it makes them again."
    )
    return InputError(f"{folders.results} lacks the weights of a finished run. {cause}")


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
        self.dataset = record.dataset
        """The name that the folder's last command gave the run's data, which may have moved since the training."""
        folders, self.data_dir = Folders.around(path.resolve().parents[1]), data_dir
        if not folders.weights(record.id).exists():
            raise no_weights(folders)
        here = {"device": "auto", "threads": None}
        asked = placed(Settings.checked(dict(record.options.settings) | here | changes, "evaluate"))
        self.protocol = asked.protocol
        """The protocol to evaluate under."""
        self.settings = asked.model_copy(update={"protocol": record.protocol})
        """The settings keep the run's own protocol, which decided the units that the weights learnt."""
        if (self.protocol == "dyglib") != (record.protocol == "dyglib"):
            raise InputError(
                "The dyglib protocol trains on fewer events, so weights cannot move to it or from it."
            )

        self.events = self._own_events(folders) if dataset is None else load(dataset, data_dir)
        """As they were read. The run may have changed their features."""
        self.stream = self.as_trained(self.events)
        if self.stream.digest != record.data["sha256"]:
            given = self.dataset if dataset is None else dataset
            name = given if isinstance(given, str) else self.events.origin.name
            raise InputError(
                f"{name} is not the data that {path.name} was trained on; give that with --dataset."
            )
        self.snapshot = self._validated = Snapshot(*load_weights(folders.weights(record.id), self.stream))
        self.boundaries = [chronological_split(self.stream).val_end]
        """Where a new batch starts after the training events: at the first test event, as in the run's own test."""
        if record.replayed_memory:
            # Such a run used saved memory only to validate under `tgl`, and replayed the events for all else.
            self.snapshot, self.boundaries = Snapshot(self.snapshot.weights), []
            if self.protocol != record.protocol:
                self._validated = self.snapshot
        self.model = rebuilt(record, plugins.model, record.options.model)
        for stored in (part for part in record.options.strategy if part.name == record.transformed_by):
            self.model = with_transform(self.model, rebuilt(record, plugins.part, stored))
        self.rule = self._rule(plugins)

    def _own_events(self, folders: Folders) -> EventStream:
        """Open the copy in the results folder or in a data folder, or else the dataset as it was last named."""
        record, places = self.record, [folders.home / SHARED, self.data_dir / PRIVATE]
        with suppress(InputError):  # a record can be used without its manifest
            manifest = read(Manifest, folders.manifest)
            places.append(folders.home.parent.parent / (manifest.data_dir or DATA_DIR) / PRIVATE)
            self.dataset = {run.id: run.dataset for run in manifest.runs}.get(record.id) or record.dataset
        dataset = self.dataset
        if copy := find_events(place / Path(record.data["content"]).name for place in places):
            return copy
        if is_tgb(dataset):
            raise InputError(
                f"TGB's files can run code when they are read. To allow that, give --dataset {dataset}."
            )
        try:
            return load(dataset, self.data_dir)
        except InputError as error:
            remedy = "Give the run's data with --dataset, or ask for a folder made with --share-data."
            raise InputError(f"{error} {remedy}") from None

    def as_trained(self, events: EventStream) -> EventStream:
        whole = events.with_placeholders() if self.record.data.get("keeps_zero_features") else events
        return self.settings.with_features(whole)

    def evaluator(self, later: Any = None) -> Evaluator:
        """Return an evaluator. If `later` is given, those events are its test events."""
        longer = None if later is None else self.as_trained(load_later(self.events, later, self.data_dir))
        evaluator = evaluator_for(
            self.stream, self.model, self.settings, longer, self.boundaries, self.protocol
        )
        evaluator.rule = self.rule
        return evaluator

    def evaluate(self, later: Any = None) -> dict[str, Any]:
        evaluator, record, protocol = self.evaluator(later), self.record, self.protocol
        if later is not None:
            return {"protocol": protocol, "later": evaluator.evaluate(self.snapshot, "test")}
        results: dict[str, Metrics] = {
            "val": evaluator.evaluate(self._validated, "val"),
            "test": evaluator.evaluate(self.snapshot, "test"),
        }
        ours, recorded = results["test"].get(record.metric) or 0, record.test[record.metric] or 0
        cause = "the model's code, or its evaluation, has changed."
        if record.earlier_tie_rule and (np.diff(self.stream.time) == 0).any():
            cause = "before 0.3.0, evaluation let the model see other events of the time being scored."
        if self.rule and self.rule.weights.keys() - self.snapshot.weights.keys():
            cause = f"the weights that {record.refined_by} learnt itself were not saved before 0.3.0. Train it again."
        warning = f"The record has a test {record.metric.upper()} of {recorded:.4f}: {cause}"
        differs = protocol == record.protocol and abs(ours - recorded) > 0.002
        return {"protocol": protocol, **results} | ({"warning": warning} if differs else {})

    def _rule(self, plugins: Plugins) -> InBatchRule | None:
        """The in-batch rule that the run trained under. Its part's plugin must be at hand."""
        record, settings = self.record, self.settings
        for stored in record.options.strategy if self.model.facts().trains else ():
            name = stored.name
            known = plugins.strategies.get(name, Strategy)
            if name == record.refined_by or known.memory_versions is not Strategy.memory_versions:
                part, graph = rebuilt(record, plugins.part, stored), training_graph(self.stream, settings)
                trainer = Trainer(
                    graph,
                    copy.deepcopy(self.model),
                    part,
                    record.seed,
                    record.lr,
                    planned_epochs=settings.epochs,
                )
                assign(trainer.own_weights, self.snapshot.weights)
                return trainer.rule
        return None
