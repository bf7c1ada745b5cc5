"""Carry out one run: train, evaluate at set counts of events, and test the weights that were best on validation."""

import copy
import math
import sys
import time
from array import array
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
import psutil
import torch
from pydantic_core import to_jsonable_python

from harness.data import EventStream
from harness.errors import ChangedFirstWeights, Diverged, describe
from harness.evaluation.snapshot import Snapshot
from harness.experiments.planning.job import Job
from harness.experiments.run.load import OtherLoad
from harness.experiments.run.setup import set_up
from harness.store.record import Point, Record
from harness.store.sealing import key_of
from harness.store.weights import snapshot_fields, stored_form
from harness.strategy.contract import Batch, Step

PROGRESS_SECONDS = 0.5
SO_FAR = ("curve", "best", "off_clock", "peak_memory", "resumed_at", "scored_events")


class Run:
    """Trains one model with one strategy and seed. It fills in `record` as it goes, so a failed run keeps its curve."""

    def __init__(self, job: Job, stream: EventStream, record: Record) -> None:
        began = time.perf_counter()
        self.settings, self.record, self.stop_at = job.settings, record, job.stop_at
        self._is_closed = job.is_closed
        self.epochs = (job.trial_epochs or job.settings.epochs) if job.model.facts().trains else 0
        self.trainer, self.evaluator = set_up(job, stream, record)
        record.off_clock = {
            "setup": time.perf_counter() - began - self.trainer.clock.seconds,
            "evaluation": 0.0,
        }
        self.steps = array("q")
        """The first event and the exclusive end of each batch, in one flat list."""
        self.best = Snapshot({})
        self._key = cache(partial(key_of, stream))
        self._stored_best: dict[str, Any] = {}
        self._before_ties = Snapshot({})
        """This epoch's last memory that held no event with the time of the first validation event."""
        self._load = OtherLoad(self.trainer.graph.device, job.settings.threads or 1)
        # A sum, since small tensors that outlive their steps fragment the heap.
        self._loss, self._scored = self.trainer.graph.time.new_zeros(()), 0

    def train(
        self,
        seconds: float,
        on_progress: Callable[[float], None],
        on_evaluation: Callable[[], None] = lambda: None,
    ) -> None:
        """Train until the epochs or the patience run out, and at least `seconds` of training have passed.

        The job's `stop_at` can end the run sooner, once the run has reached its target or its time limit. If there is
        such a limit, `seconds` is also a hard maximum. The seconds of a disturbed run mean nothing, so with a
        `stop_at` that run ends at its target or with its epochs, whatever its time.
        """
        trainer, settings = self.trainer, self.settings
        per_epoch = len(trainer.graph.stream)
        planned = self.epochs * per_epoch
        told = -math.inf

        def on_step(batch: Batch) -> None:
            nonlocal told
            scored = batch.end - batch.start if batch.scored is None else batch.scored
            self._loss.add_(batch.loss_on_device, alpha=scored)
            self._scored += scored
            self.steps.extend((batch.start, batch.end))
            if time.monotonic() - told >= PROGRESS_SECONDS:
                told = time.monotonic()
                on_progress(min(trainer.events / planned, trainer.clock.seconds / seconds if seconds else 1))

        if (settings.untrained or not planned) and not self.record.curve:
            self._evaluate()
        while planned:
            stop, least = self.stop_at, seconds
            if stop and self._load.has_disturbed():
                stop, least = stop._replace(seconds=0, limit=None), 0
            cutoff = seconds if stop and stop.limit else math.inf
            has_epochs = trainer.events < planned and self._patient()
            if trainer.clock.seconds >= (cutoff if has_epochs else least):
                break
            if stop and (stop.has_arrived(self.record) or stop.is_out_of_time(self.record)):
                self.record.stopped_at_target = stop.has_arrived(self.record)
                break
            with self._load.watching(trainer.clock):
                trainer.train_until(
                    settings.next_evaluation(trainer.events, per_epoch),
                    on_step,
                    cutoff,
                    self._before_step,
                )
            self._evaluate()
            on_evaluation()
        self._finish()

    def save_state(self) -> dict[str, Any]:
        """Return a checkpoint, between epochs. The record is saved as plain data, so that its class may change."""
        so_far = self.record.model_dump(include=set(SO_FAR))
        return {
            "trainer": self.trainer.save_state(),
            "steps": self.steps,
            "best": self.stored_best(),
            "load": self._load.totals,
            "record": so_far,
        }

    def load_state(self, state: dict[str, Any]) -> None:
        self.trainer.load_state(state["trainer"])
        self.steps, self._load.totals = state["steps"], state["load"]
        self.best = Snapshot(*snapshot_fields(state["best"], self._key))
        for name, value in state["record"].items():
            setattr(self.record, name, [Point(**point) for point in value] if name == "curve" else value)
        self.record.unwatched |= not state["load"]
        self.record.resumed_at.append(self.trainer.epochs)

    def stored_best(self) -> dict[str, Any]:
        """Return the best snapshot as a file holds it, with its memory encrypted."""
        if not self._stored_best:
            self._stored_best = stored_form(self.best, self._key)
        return self._stored_best

    def _before_step(self, step: Step) -> None:
        if self._is_closed and step.number == 0:
            self._require_first_weights()
        self._keep_untied_memory(step)

    def _require_first_weights(self) -> None:
        with self.trainer.clock.paused("audit"):
            changed = self.trainer.changed_weights()
        if changed:
            raise ChangedFirstWeights(
                f"The strategy changed {changed[0]} before its first step. The closed leaderboard starts every entry "
                "from the seed's own weights. Enter another initialisation as a model, on the open leaderboard."
            )

    def _keep_untied_memory(self, step: Step) -> None:
        """A dataset's own split may fall among events of one time, which validation must not find in memory."""
        trainer = self.trainer
        if trainer.remembered <= self.evaluator.untied_events < step.end:
            with trainer.clock.paused("audit"):
                self._before_ties = self.evaluator.snapshot(trainer.network, trainer.remembered)

    def _patient(self) -> bool:
        curve, best, patience = self.record.curve, self.record.best, self.settings.patience
        if best is None or patience is None:
            return True
        return curve[-1].events - curve[best].events < patience * len(self.trainer.graph.stream)

    def _evaluate(self) -> None:
        """Add a point to the curve: the validation result, and the mean training loss since the previous point."""
        trainer, record = self.trainer, self.record
        weights, began = trainer.evaluated_weights(), time.perf_counter()
        self._note_memory()
        epoch, loss = trainer.events / len(trainer.graph.stream), self._take_loss()
        if loss is not None and not math.isfinite(loss):
            raise Diverged(f"The training loss is {loss} at epoch {epoch:.3g}; try a lower learning rate.")
        snapshot = self._snapshot(weights)
        val = self.evaluator.evaluate(snapshot, "val")
        best = None if record.best is None else record.curve[record.best].val
        if best is None or (val[record.metric] or 0) > (best[record.metric] or 0):
            record.best, self.best = len(record.curve), snapshot
            self._stored_best = {}
        point = Point(
            epoch=epoch,
            events=trainer.events,
            steps=trainer.steps,
            train_seconds=trainer.clock.seconds,
            train_loss=loss,
            val=val,
        )
        record.curve.append(point)
        record.off_clock["evaluation"] += time.perf_counter() - began

    def _take_loss(self) -> float | None:
        """Return the mean loss of the events that were scored since the last call, if any were."""
        total, scored = self._loss.item(), self._scored
        self.record.scored_events = (self.record.scored_events or 0) + scored
        self._loss, self._scored = self._loss.zero_(), 0
        return total / scored if scored else None

    def _snapshot(self, weights: dict[str, Any]) -> Snapshot:
        trainer = self.trainer
        if trainer.remembered <= self.evaluator.untied_events:
            return self.evaluator.snapshot(trainer.network, trainer.remembered, weights)
        return self._before_ties._replace(weights=copy.deepcopy(weights))

    def _note_memory(self) -> None:
        peaks, device = self.record.peak_memory, self.trainer.graph.device
        peaks["host"] = max(peaks.get("host", 0), _peak_resident_bytes())
        if device.type == "cuda":
            peaks["device"] = torch.cuda.max_memory_allocated(device)
            peaks["device_reserved"] = torch.cuda.max_memory_reserved(device)

    def _finish(self) -> None:
        record, trainer = self.record, self.trainer
        self._load.probe_gpu()
        record.disturbed_share = self._load.share()
        record.test = self.evaluator.evaluate(self.best, "test")
        if record.seed == 0:
            record.floor = self.evaluator.heuristic_baseline()
        self._note_memory()
        record.warnings += trainer.idle_parts()
        record.phases = dict(trainer.clock.phases)
        record.off_clock |= trainer.clock.off_clock
        try:
            record.strategy_metrics = to_jsonable_python(
                trainer.metrics(),
                fallback=lambda value: value.tolist() if hasattr(value, "tolist") else str(value),
            )
        except (Exception, SystemExit) as error:  # the training is done, and must not be lost
            record.warnings.append(f"The strategy's metrics are missing: {describe(error)}")
        if self.steps:
            starts, ends = np.array(self.steps).reshape(-1, 2).T
            sizes, times = ends - starts, trainer.graph.stream.time
            record.batch_sizes = {f.__name__: float(f(sizes)) for f in (np.min, np.median, np.mean, np.max)}
            cuts = starts[starts > 0]
            record.tied_cuts = int((times[cuts - 1] == times[cuts]).sum())


def _peak_resident_bytes() -> int:
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
