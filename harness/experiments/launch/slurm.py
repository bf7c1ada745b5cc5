"""Runs as Slurm job arrays, through submitit. The nodes share this machine's files and Python environment."""

import re
import sys
import time
from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

from harness.errors import InputError, RunError
from harness.experiments.launch import slurm_commands
from harness.experiments.launch.launcher import Launcher, Local, OnProgress
from harness.experiments.launch.process import Parcel
from harness.experiments.launch.slurm_options import SlurmOptions
from harness.experiments.machine import this_machine
from harness.experiments.run.task import Task
from harness.store.folders import Folders
from harness.store.record import Machine, Record

POLL_SECONDS = 1.0
QUEUE_SECONDS = 15.0
LONGEST_ARRAY = 1000
"""Slurm's default limit."""
RETRIES, RETRY_SECONDS = 3, 20.0
"""For a refused job, when none of the sweep's jobs is left to wait for."""


class Slurm(Launcher):
    def __init__(self, options: SlurmOptions, folders: Folders, quiet: bool = False) -> None:
        try:
            import submitit
        except ImportError:
            raise InputError('Slurm needs submitit: pip install ".[slurm]" in a clone.') from None
        self.spec, self._options, self._quiet = options.spec, options, quiet
        self._logs, self._real = folders.state / "slurm", options.cluster == "slurm"
        if special := re.search(r"[%\\\n]", str(self._logs.absolute())):
            raise InputError(
                f"Slurm cannot write its logs to {self._logs.absolute()}, since {special[0]!r} has a meaning "
                "in its file names. Give --out a folder without that character in its path."
            )
        try:
            self._executor = submitit.AutoExecutor(self._logs, cluster=options.cluster)
        except RuntimeError as error:
            raise InputError(f"Slurm cannot be used here: {error}") from None
        self._name = f"{options.sbatch.get('job-name', 'cascade-bench')}-{uuid4().hex[:8]}"
        """The name of this sweep's jobs, and of no others."""
        self._executor.update_parameters(**options.parameters(self._name))
        self._canceller: slurm_commands.Canceller | None = None
        self._in_doubt = False
        """Whether a submission has failed, which it may do after Slurm has taken the job."""
        self._awaited: str | None = None
        self._asked, self._most = time.monotonic(), min(options.parallel, LONGEST_ARRAY)
        self._absent: set[str] = set()
        self._machine: Machine | None = None
        self._running: list[tuple[Any, Any]] = []

    def machine(self) -> Machine:
        """A first small job describes a node, since a run's ID holds its hardware."""
        if self._machine is None:
            [job] = self._submit([this_machine], [None])
            self._say(f"Waiting for Slurm job {job.job_id}, which finds out what hardware the nodes have.")
            while not self._ended():
                pass
            self._machine = self._result(job)
        return self._machine

    def start(self, tasks: Sequence[Task], plugin_files: Sequence[Path]) -> int:
        """A refused array is halved. If even one job is refused, it waits for a running job to end."""
        taken, retries = tasks[: self._most - len(self._running)], RETRIES
        work = [partial(_on_node, Parcel.of(task, plugin_files)) for task in taken]
        while work:
            try:
                self._submit(work, taken)
                break
            except InputError:
                if len(work) > 1 or self._running:
                    work = work[: len(work) // 2]
                elif (retries := retries - 1) < 0:
                    raise
                else:
                    time.sleep(RETRY_SECONDS)
        return len(work)

    def collect(self, on_progress: OnProgress) -> list[Record]:
        records = []
        for job, task in self._ended():
            try:
                records.append(self._result(job))
            except RunError as error:
                records.append(task.fail(str(error)))
        return records

    def stop(self) -> None:
        jobs, self._running = [job for job, _ in self._running], []
        if not self._real:
            for job in jobs:
                job.cancel(check=False)
        elif self._canceller:
            canceller, self._canceller = self._canceller, None
            cancelled = slurm_commands.cancel([job.job_id for job in jobs])
            canceller.close(cancel=self._in_doubt or not cancelled)

    def _ended(self) -> list[tuple[Any, Any]]:
        """Wait a moment, and take out the jobs that have a result or have left the queue without one."""
        time.sleep(POLL_SECONDS)
        gone: set[str] = set()
        # submitit would ask sacct, which knows nothing on a cluster that keeps no accounts.
        if self._real and time.monotonic() - self._asked >= QUEUE_SECONDS:
            self._asked = time.monotonic()
            queue, own = slurm_commands.queue(), [job.job_id for job, _ in self._running]
            absent = set() if queue is None else {*own} - queue.keys()
            self._name_awaited([job_id for job_id in own if job_id not in absent], queue or {})
            # Absent twice, since a shared file system can be slow to show a result.
            gone, self._absent = absent & self._absent, absent

        def is_over(job: Any) -> bool:
            return job.paths.result_pickle.exists() or job.job_id in gone if self._real else job.done()

        ended = [entry for entry in self._running if is_over(entry[0])]
        self._running = [entry for entry in self._running if entry not in ended]
        return ended

    def _name_awaited(self, job_ids: list[str], queue: dict[str, str]) -> None:
        """Name the first job, with Slurm's word on its state, unless the last such line said the same."""
        if not job_ids:
            return
        state = f" ({queue[job_ids[0]]})" if queue.get(job_ids[0]) else ""
        awaited = f"Waiting for Slurm job {job_ids[0]}{state}"
        if awaited != self._awaited:
            self._awaited = awaited
            self._say(f"{awaited} and {len(job_ids) - 1} more." if job_ids[1:] else f"{awaited}.")

    def _say(self, line: str) -> None:
        if not self._quiet:
            print(line, file=sys.stderr)

    def _submit(self, work: Sequence[Any], tasks: Sequence[Task | None]) -> list[Any]:
        """Submit a job for each function of `work`, and note the jobs as running the first of `tasks`."""
        if self._real and self._canceller is None:
            self._canceller = slurm_commands.Canceller(self._name)
        was_in_doubt, self._in_doubt = self._in_doubt, True
        try:
            with slurm_commands.for_submission(self._options.sbatch_names) if self._real else nullcontext():
                jobs = self._executor.submit_array(work)
        except RuntimeError as error:
            raise InputError(f"Slurm refused the job: {' '.join(str(error).split())}") from None
        self._running += zip(jobs, tasks, strict=False)
        self._in_doubt = was_in_doubt
        return jobs

    def _result(self, job: Any) -> Any:
        cause = "it was cancelled, or ran out of time or memory"
        # With no result file, submitit would wait for sacct to say that the job is over.
        if job.paths.result_pickle.exists():
            try:
                return job.result()
            except RuntimeError as error:
                said = (line for line in str(error).splitlines() if "Error: " in line or "timed-out" in line)
                cause = next(said, cause)
        raise RunError(f"Slurm job {job.job_id} gave no result: {cause}. See {self._logs}.")


def _on_node(parcel: Parcel) -> Record:
    task, local = parcel.open(), Local()
    node, record = local.machine(), task.record
    if (node.hardware.get(record.device), node.versions) != (record.hardware, record.versions):
        return task.fail("This node differs from the sweep's first; give a constraint that makes them alike.")
    try:
        local.start([task], parcel.plugin_files)
        while not (ended := local.collect(lambda run_id, share: None)):
            pass
    finally:
        local.stop()
    return ended[0]
