"""Give a job its ID, and find the finished run that the job can reuse.

A run's first ID hashes all that is known beforehand. What its plugins read is known only afterwards, and is in its
record. If that has changed, the record stays, and the new run gets the next of the ID's revisions.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from harness.experiments import provenance, reads
from harness.experiments.inputs import Readers
from harness.experiments.planning.job import DataKey, Job
from harness.store.folders import Folders
from harness.store.record import Machine, Record

EntriesBeside = Callable[[Record], Iterable[Job]]
"""Given a finished run of the benchmark's reference, returns the jobs of the entries that are timed against it."""


class Reuse:
    """`data` describes each dataset that was read. With `rerun`, nothing is reused."""

    def __init__(
        self,
        folders: Folders,
        machine: Machine,
        data: Mapping[DataKey, Mapping[str, Any]],
        read_in_planning: reads.Log,
        rerun: bool,
    ) -> None:
        self._folders, self._machine, self._data = folders, machine, data
        self._read_in_planning, self._rerun = read_in_planning, rerun
        self.changes: list[str] = []
        """The reasons why finished runs were not reused."""

    def knows_data_of(self, job: Job) -> bool:
        """Return False for a dataset that a dry run did not download."""
        return job.data_key in self._data

    def readers(self, job: Job) -> Readers:
        return Readers.of(job.plugin_classes, self._read_in_planning)

    def find(self, job: Job, paired: EntriesBeside | None = None) -> tuple[Record, Record | None]:
        """Return the job's blank record, and the finished run to reuse if there is one.

        The blank record has the ID of the finished run with today's inputs, or else an ID that no finished run has.
        """
        blank, found, change = self._blank(job), None, None
        for run_id in provenance.revisions(blank.id):
            blank.id, found = run_id, self._folders.finished(run_id)
            if found is None:
                break
            change = self.readers(job).change_in(found.inputs)
            if change is None and paired:
                change = self._change_in_any(paired(found))
            if change is None:
                break
        if change and change not in self.changes:
            self.changes.append(change)
        if found is None or self._rerun or self._folders.lacks_weights(found):
            return blank, None
        return blank, found

    def _blank(self, job: Job) -> Record:
        return job.record_on(self._machine, self._data[job.data_key])

    def _change_in_any(self, entries: Iterable[Job]) -> str | None:
        """Return why one of the entries must be repeated. That entry needs a new run of the reference beside it."""
        for job in entries:
            earlier = self._folders.finished(self._blank(job).id)
            if earlier and (change := self.readers(job).change_in(earlier.inputs)):
                return change
        return None
