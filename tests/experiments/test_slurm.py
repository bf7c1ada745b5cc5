"""What the launcher asks of Slurm, whose commands are shell scripts here. No job ever starts."""

import os
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from harness import InputError
from harness.api import launcher_for
from harness.experiments.launch import slurm
from harness.store.folders import Folders
from tests.sweeps import sweep
from tests.waiting import eventually

COMMANDS = {
    "sbatch": 'cp "$1" script; env > variables; echo "${ANSWER:-Submitted batch job 41}"',
    "squeue": '[ -n "$SQUEUE_STATES" ] || echo "41 PENDING Priority"',
    "scancel": 'echo "$@" >> cancelled',
    "srun": "",
}
KILLED = """
import os, signal
from harness.experiments.launch.slurm_commands import Canceller

canceller = Canceller("mine")
os.killpg(0, signal.SIGKILL)
"""


@pytest.fixture(autouse=True)
def _commands(workdir, monkeypatch):
    Path("bin").mkdir()
    for name, body in COMMANDS.items():
        Path("bin", name).write_text(f"#!/bin/sh\n{body}\n")
        Path("bin", name).chmod(0o755)
    monkeypatch.setenv("PATH", str(workdir / "bin"), prepend=os.pathsep)
    monkeypatch.setattr(slurm, "POLL_SECONDS", 0)
    monkeypatch.setattr(slurm, "QUEUE_SECONDS", 0)


def cluster_for(spec="slurm", out=Path(), quiet=False):
    return launcher_for(spec, Folders.of_suite(out, "adhoc"), quiet)


def submit(spec):
    cluster = cluster_for(spec)
    assert cluster.start([print], []) == 1
    cluster.stop()
    return cluster


def directives():
    lines = Path("script").read_text().splitlines()
    return [line.removeprefix("#SBATCH ") for line in lines if line.startswith("#SBATCH")]


def by_name():
    [name] = [each.partition("=")[2] for each in directives() if each.startswith("--job-name=")]
    return f"--name={name}\n"


def test_any_option_of_sbatch_reaches_the_script_beside_the_launchers_own():
    passed = ["--gres=gpu:a100:1", "--mail-type=END,FAIL", "--export=ALL,SEED=1", "--requeue", "--wckey=lab"]
    spec = (
        f"slurm:partition=short,gpu,memory_gb=4,{','.join(passed)},minutes=30,--job-name=mine,exclusive=true"
    )
    cluster = submit(spec)
    own = ["--partition=short,gpu", "--mem=4GB", "--time=30", "--cpus-per-task=2", "--exclusive"]
    assert {*passed, *own} <= {*directives()} and "--wckey=submitit" not in directives()
    assert by_name().startswith("--name=mine-")
    assert cluster_for(cluster.spec)._options == cluster._options


def test_a_job_gets_the_sites_variables_and_not_an_enclosing_allocations(monkeypatch):
    kept = {"SLURM_CONF", "SBATCH_ACCOUNT"}
    inherited = {"SLURM_JOB_ID", "SLURM_MEM_PER_GPU", "SRUN_CPUS_PER_TASK", "CUDA_VISIBLE_DEVICES"}
    overriding = {"SBATCH_PARTITION", "SBATCH_RESERVATION", "SBATCH_TIMELIMIT", "SBATCH_JOB_NAME"}
    for name in (given := kept | inherited | overriding):
        monkeypatch.setenv(name, "1")
    submit("slurm:partition=a,--reservation=b")
    seen = {line.partition("=")[0] for line in Path("variables").read_text().splitlines()}
    assert seen & given == kept and given <= os.environ.keys()


@pytest.mark.parametrize("quiet", [False, True])
def test_a_waiting_job_is_named_once_and_is_cancelled_on_ctrl_c(workdir, monkeypatch, capsys, quiet):
    polls = []

    def sleep(seconds):
        polls.append(seconds)
        if len(polls) == 5:
            raise KeyboardInterrupt

    monkeypatch.setenv("SQUEUE_STATES", "running")
    monkeypatch.setattr(slurm, "time", SimpleNamespace(sleep=sleep, monotonic=time.monotonic))
    with pytest.raises(KeyboardInterrupt):
        sweep(workdir, launcher=cluster_for(quiet=quiet))
    said = capsys.readouterr().err
    assert said.count("job 41") == (0 if quiet else 2)
    assert ("(pending: Priority)" in said) != quiet
    assert Path("cancelled").read_text() == "41\n"


def test_a_job_whose_id_never_arrived_is_cancelled_by_name(workdir, monkeypatch):
    monkeypatch.setenv("ANSWER", "Socket timed out")
    with pytest.raises(InputError, match="Socket timed out"):
        sweep(workdir, launcher=cluster_for())
    assert Path("cancelled").read_text() == by_name()


def test_the_jobs_of_a_killed_sweep_are_cancelled():
    subprocess.run([sys.executable, "-c", KILLED], start_new_session=True)
    eventually(lambda: Path("cancelled").exists() and Path("cancelled").read_text() == "--name=mine\n")


@pytest.mark.parametrize("folder", ["5%also", "half%x", "back\\slash"])
def test_a_folder_that_slurm_would_misread_is_refused_before_any_job(cli, folder):
    status, _, error = cli(["run", "smoke", "--launcher", "slurm", "--out", folder])
    assert status == 2 and "--out" in error and not Path("script").exists()
