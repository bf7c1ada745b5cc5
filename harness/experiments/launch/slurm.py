"""Runs as Slurm job arrays, through submitit. The nodes share this machine's files and Python environment."""

import subprocess
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from harness.errors import InputError, RunError
from harness.experiments.launch.launcher import Launcher, Local, OnProgress
from harness.experiments.launch.process import Parcel
from harness.experiments.machine import this_machine
from harness.experiments.run.task import Task
from harness.options import Options, as_spec
from harness.store.folders import Folders
from harness.store.record import Machine, Record

POLL_SECONDS = 1.0
QUEUE_SECONDS = 15.0
SQUEUE = ["squeue", "--me", "--all", "--array", "--noheader", "--format=%i"]
LONGEST_ARRAY = 1000
"""Slurm's default limit."""
RETRIES, RETRY_SECONDS = 3, 20.0
"""For a refused job, when none of the sweep's jobs is left to wait for."""
Word = Annotated[str, Field(pattern=r"^[\w.&|*()\[\]-]+$")]


class SlurmOptions(Options):
    partition: Word | None = None
    account: Word | None = None
    qos: Word | None = None
    constraint: Word | None = None
    gpus: Annotated[NonNegativeInt, Field(le=1)] = 0
    cpus: PositiveInt = 2
    memory_gb: PositiveInt | None = None
    minutes: PositiveInt = 240
    """For each run."""
    parallel: PositiveInt = 16
    """The most runs that are submitted at a time. Many sites limit a user's pending jobs too."""
    exclusive: bool = False
    """A whole node for each run, so that no other job disturbs its time."""
    cluster: Literal["slurm", "local"] = "slurm"
    """`local` is submitit's stand-in, which starts every job at once on this machine. Its times mean nothing."""

    def parameters(self) -> dict[str, Any]:
        own = self.model_dump(include={"partition", "account", "qos", "constraint", "exclusive"})
        named = {f"slurm_{key}": value for key, value in own.items()} | {
            "name": "cascade-bench",
            "gpus_per_node": self.gpus,
            "cpus_per_task": self.cpus,
            "mem_gb": self.memory_gb,
            "timeout_min": self.minutes,
            "slurm_array_parallelism": self.parallel,
            # From 22.05, srun does not take this from sbatch.
            "slurm_srun_args": [f"--cpus-per-task={self.cpus}"],
            "slurm_setup": ["export PYTHONSAFEPATH=1"],  # or the job would import from the current folder
        }
        return {key: value for key, value in named.items() if value}


class Slurm(Launcher):
    def __init__(self, options: SlurmOptions, folders: Folders) -> None:
        try:
            import submitit
        except ImportError:
            raise InputError('Slurm needs submitit: pip install ".[slurm]" in a clone.') from None
        self.spec = as_spec("slurm", options.model_dump(exclude_unset=True))
        self._logs, self._real = folders.state / "slurm", options.cluster == "slurm"
        try:
            self._executor = submitit.AutoExecutor(self._logs, cluster=options.cluster)
        except RuntimeError as error:
            raise InputError(f"Slurm cannot be used here: {error}") from None
        self._executor.update_parameters(**options.parameters())
        self._asked, self._most = time.monotonic(), min(options.parallel, LONGEST_ARRAY)
        self._absent: set[str] = set()
        self._machine: Machine | None = None
        self._running: list[tuple[Any, Any]] = []

    def machine(self) -> Machine:
        """A first small job describes a node, since a run's ID holds its hardware."""
        if self._machine is None:
            [job] = self._submit([this_machine])
            self._running.append((job, None))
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
                self._running += zip(self._submit(work), taken, strict=False)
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
        while self._running:
            self._running.pop()[0].cancel(check=False)

    def _ended(self) -> list[tuple[Any, Any]]:
        """Wait a moment, and take out the jobs that have a result or have left the queue without one."""
        time.sleep(POLL_SECONDS)
        gone: set[str] = set()
        # submitit would ask sacct, which knows nothing on a cluster that keeps no accounts.
        if self._real and time.monotonic() - self._asked >= QUEUE_SECONDS:
            self._asked = time.monotonic()
            asked = subprocess.run(SQUEUE, capture_output=True, text=True)
            absent = {job.job_id for job, _ in self._running if not asked.returncode} - set(
                asked.stdout.split()
            )
            # Absent twice, since a shared file system can be slow to show a result.
            gone, self._absent = absent & self._absent, absent

        def is_over(job: Any) -> bool:
            return job.paths.result_pickle.exists() or job.job_id in gone if self._real else job.done()

        ended = [entry for entry in self._running if is_over(entry[0])]
        self._running = [entry for entry in self._running if entry not in ended]
        return ended

    def _submit(self, work: Sequence[Any]) -> list[Any]:
        try:
            return self._executor.submit_array(work)
        except RuntimeError as error:
            raise InputError(f"Slurm refused the job: {' '.join(str(error).split())}") from None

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
