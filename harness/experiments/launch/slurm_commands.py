"""Calls of squeue and scancel, and the environment that sbatch is called in."""

import os
import subprocess
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

SQUEUE = ["squeue", "--me", "--all", "--array", "--noheader", "--format=%i %T %r"]
OF_AN_ALLOCATION = ("SLURM_", "SLURMD_", "SRUN_", "SBATCH_CPU_BIND", "SBATCH_MEM_BIND", "PMI_", "PMIX_")
"""How the variables begin that describe an enclosing job. In a new job, srun would take them for its options."""
OF_THE_SITE = {"SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_CLUSTERS", "SLURM_JWT"}
"""These say how to reach Slurm, and are kept."""
GPU_LISTS = {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK"}
"""Inside an allocation these name its GPUs. Outside one, they are the user's own."""
IRREGULAR = {"time": "SBATCH_TIMELIMIT", "mem": "SBATCH_MEM_PER_NODE", "array": "SBATCH_ARRAY_INX"}
"""The variables that are not named after their option of sbatch."""


@contextmanager
def for_submission(options: Collection[str]) -> Iterator[None]:
    """Hide an enclosing allocation's variables, and those by which sbatch would override the script's `options`."""
    names = {name for name in os.environ if name.startswith(OF_AN_ALLOCATION)} - OF_THE_SITE
    names |= {IRREGULAR.get(option, f"SBATCH_{option.upper().replace('-', '_')}") for option in options}
    if "SLURM_JOB_ID" in os.environ:
        names |= GPU_LISTS
    hidden = {name: os.environ.pop(name) for name in names if name in os.environ}
    try:
        yield
    finally:
        os.environ.update(hidden)


def queue() -> dict[str, str] | None:
    """Return the state of each of the user's jobs, such as `pending: Priority`, or None if Slurm does not answer."""
    asked = subprocess.run(SQUEUE, capture_output=True, text=True, env=_without_filters())
    if asked.returncode:
        return None
    states = {}
    for line in asked.stdout.splitlines():
        job_id, _, rest = line.strip().partition(" ")
        state, _, reason = rest.partition(" ")
        states[job_id] = state.lower() if reason in ("", "None") else f"{state.lower()}: {reason}"
    return states


def cancel(job_ids: Sequence[str]) -> bool:
    """Cancel the jobs, and return whether Slurm agreed."""
    return not job_ids or subprocess.run(["scancel", *job_ids], env=_without_filters()).returncode == 0


class Canceller:
    """A small process that cancels all jobs of one name when this process ends, even by SIGKILL."""

    def __init__(self, job_name: str) -> None:
        self._shell = subprocess.Popen(
            ["/bin/sh", "-c", 'read -r dismissed || exec scancel --name="$0"', job_name],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            env=_without_filters(),
            start_new_session=True,
        )

    def close(self, cancel: bool) -> None:
        """End the process now. With `cancel`, it cancels the jobs first."""
        self._shell.communicate(b"" if cancel else b"\n")


def _without_filters() -> dict[str, str]:
    """Return the environment without variables such as SQUEUE_PARTITION, which would hide some of the jobs."""
    return {name: value for name, value in os.environ.items() if not name.startswith(("SQUEUE_", "SCANCEL_"))}
