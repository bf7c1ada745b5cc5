"""Find the finished run that a planned run can reuse.

A run's first ID hashes all that is known beforehand. What its plugins read is known only afterwards, and is in its
record. If that has changed, the record stays, and the new run gets the next of the ID's revisions.
"""

from collections.abc import Callable, Sequence

from harness.experiments import provenance, reads
from harness.experiments.inputs import Readers
from harness.experiments.planning.job import Job
from harness.experiments.planning.step import Step
from harness.store.folders import Folders
from harness.store.record import Record

Settle = Callable[[Step], tuple[Job, Record] | None]
"""Returns a step's job and blank record, or None if the step has nothing to run."""


class Reuse:
    def __init__(self, folders: Folders) -> None:
        self._folders = folders
        self.read_in_planning: reads.Log = {}
        """What the plugins have read in the command's own process, such as in their constructors."""
        self.changes: dict[str, None] = {}
        """The reasons why finished runs were not reused."""

    def readers(self, job: Job) -> Readers:
        return Readers.of(job.plugin_classes, self.read_in_planning)

    def find(self, step: Step, steps: Sequence[Step], settle: Settle) -> Record | None:
        """Return the step's finished run with today's inputs, if there is one.

        The step's blank record gets that run's ID, or else an ID that no finished run has.
        """
        assert step.record
        change = None
        for run_id in provenance.revisions(step.record.id):
            step.record.id = run_id
            if (found := self._folders.finished(run_id)) is None:
                break
            change = self.readers(step.job).change_in(found.inputs)
            if change is None and step.job.beside:
                change = self._change_in_entries(step, found, steps, settle)
            if change is None:
                return found
        if change:
            self.changes[change] = None
        return None

    def changes_since(self, steps: Sequence[Step]) -> list[str]:
        """Return the new reasons why the runs of a sweep that has just ended could not be reused."""
        found = (self.readers(step.job).change_in(step.record.inputs) for step in steps if step.record)
        return [change for change in dict.fromkeys(found) if change and change not in self.changes]

    def _change_in_entries(
        self, reference: Step, found: Record, steps: Sequence[Step], settle: Settle
    ) -> str | None:
        """Return why an entry of the benchmark must be repeated, and with it the paired run of the reference."""
        blank, reference.record = reference.record, found  # an entry's time limit comes from this record
        entries = [settle(step) for step in steps if reference in step.needs]
        reference.record = blank
        for job, record in filter(None, entries):
            earlier = self._folders.finished(record.id)
            if earlier and (change := self.readers(job).change_in(earlier.inputs)):
                return change
        return None
