"""What a run's own process does: check its inputs, take up a checkpoint, train, and keep the record."""

import errno
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch

from harness.data import EventStream
from harness.errors import ChangedFirstWeights, Diverged, RunError, describe
from harness.experiments import provenance, reads
from harness.experiments.inputs import Readers
from harness.experiments.planning.job import Job, with_settings
from harness.experiments.run.execute import Run
from harness.kernels.engine import engine_for
from harness.kernels.gpu.replays import EngineFailed
from harness.store import checkpoint
from harness.store.files import set_aside
from harness.store.folders import Folders
from harness.store.locks import locked
from harness.store.record import Record
from harness.store.weights import save_weights

Send = Callable[[Any], None]
FAULTS_OF_MACHINE = (errno.ENOMEM, errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EIO, errno.ESTALE)


@dataclass(frozen=True)
class Task:
    job: Job
    record: Record
    """Blank."""
    read: Callable[[], EventStream]
    folders: Folders
    reuse: bool
    """Whether to take up what an earlier attempt left."""
    sources: dict[Path, str]
    """The digests of the plugins' files, as the record's ID has them."""
    readers: Readers

    def __call__(self, send: Send) -> Record:
        """Sends the share that is done, the curve so far, and what the plugins read.

        Raises EngineFailed, and keeps no record, where the run is to be tried again `on_reference`.
        """
        record, state = self.record, self.folders.checkpoint(self.record.id)
        # A killed sweep's cluster job may still be at this very run.
        with locked(state.with_suffix(".lock")):
            earlier = self._reusable()
            if earlier is None:
                for path in self.folders.damaged(record.id):
                    record.warnings.append(
                        f"Repeated, as a file was damaged: {set_aside(path, self.folders.state)}."
                    )
                log, stream = reads.ReportedLog(send), None
                try:
                    with reads.watching(log):
                        stream = self._checked_stream()
                        self._train(stream, send, state, log)
                except EngineFailed:
                    raise
                except Exception as error:
                    record.status, record.reason = "failed", describe(error)
                    record.not_finite = isinstance(error, Diverged)
                    record.refused = isinstance(error, ChangedFirstWeights)
                    record.crashed = stream is not None and not _is_fault_of_machine(error)
                self.folders.keep(record)
        # A run that lacked memory or disk may go on later. Windows refuses to remove a lock that is held.
        for leftover in state.parent.glob(f"*{record.id}*") if record.status == "ok" else ():
            with suppress(OSError):
                leftover.unlink()
        return earlier or record

    def fail(self, reason: str, **known: object) -> Record:
        """For a run whose process could not say so itself."""
        record = self.record.model_copy(update={"status": "failed", "reason": reason, **known})
        self.folders.keep(record)
        return record

    def would_resume(self) -> bool:
        state = self.folders.checkpoint(self.record.id)
        return self.reuse and checkpoint.can_take_up(state, self.record, self.readers.change_in)

    @property
    def can_fall_back(self) -> bool:
        return engine_for(self.job.settings.engine, self.job.settings.device).static

    def on_reference(self, problem: str) -> "Task":
        """The same run, for a new process, once a GPU's optimised engine has failed."""
        warnings = [
            *self.record.warnings,
            f"Fell back to the reference engine, as the optimised engine failed: {problem}",
        ]
        record = self.record.model_copy(update={"engine": "reference", "warnings": warnings})
        return replace(self, job=with_settings(self.job, engine="reference"), record=record)

    def _reusable(self) -> Record | None:
        found = self.folders.finished(self.record.id) if self.reuse else None
        if found is None or self.folders.lacks_weights(found) or self.readers.change_in(found.inputs):
            return None
        return found

    def _checked_stream(self) -> EventStream:
        stream = self.job.settings.with_features(self.read())
        self._require_unchanged(stream)
        self.job.require_runnable(stream)
        return stream

    def _train(self, stream: EventStream, send: Send, state: Path, log: reads.Log) -> None:
        job, record = self.job, self.record
        record.read = stream.reading
        run = Run(job, stream, record)
        if self.reuse and (saved := checkpoint.take_up(state, record, self.readers.change_in)):
            run.load_state(saved)
            send(record.curve)
        before_resuming = record.inputs

        def on_evaluation() -> None:
            if run.trainer.position == 0:
                record.inputs = self.readers.inputs(log, before_resuming)
                try:
                    checkpoint.save(run.save_state(), state, record)
                except RunError as error:
                    warning = f"An interrupted run would start again. {error}"
                    record.warnings = [*dict.fromkeys([*record.warnings, warning])]
            send(record.curve)

        run.train(job.seconds, send, on_evaluation)
        record.inputs = self.readers.inputs(log, before_resuming)
        if self.folders.saves_weights(record):
            save_weights(run.stored_best(), self.folders.weights(record.id))

    def _require_unchanged(self, stream: EventStream) -> None:
        changed = [path.name for path, digest in self.sources.items() if provenance.has_changed(path, digest)]
        if stream.digest != self.record.data["sha256"]:
            changed.append(self.job.dataset)
        engine = provenance.engine_digest(self.record.options.settings.engine, self.record.device)
        if engine != self.record.code["engine"]:
            changed.append("The engine's source")
        if changed:
            raise RunError(f"{changed[0]} has changed since the sweep began; start it again.")


def _is_fault_of_machine(error: Exception) -> bool:
    """Return whether a run failed for lack of memory, or because its disk is full or broken."""
    if isinstance(error, OSError):
        return error.errno in FAULTS_OF_MACHINE
    # On a CPU, torch raises a plain RuntimeError.
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or "DefaultCPUAllocator" in str(error)
