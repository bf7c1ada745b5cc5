import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import pytest

from harness.experiments.launch.launcher import Local
from harness.experiments.launch.process import Parcel
from harness.experiments.launch.slurm import Slurm, _on_node
from harness.experiments.launch.slurm_options import SlurmOptions
from harness.experiments.machine import placed, this_machine
from harness.plugins import Plugins
from harness.store.folders import Folders
from harness.store.settings import Settings
from tests.records import record
from tests.sweeps import outcomes, sweep, sweep_of

TWO_GPUS = {"gpus": ["3", "5"], "threads": 8, "most_threads": 8}


@pytest.mark.usefixtures("processes")
def test_one_run_per_gpu_and_a_cpu_run_alone(monkeypatch):
    @dataclass
    class Where:
        record: SimpleNamespace
        job = SimpleNamespace(timeout=None, stop_at=None)

        def __call__(self, send):
            return record(os.environ.get("CUDA_VISIBLE_DEVICES", "all"), 0, [], 1)

    def drained(count):
        ended = []
        while len(ended) < count:
            ended += local.collect(None)
        return sorted(run.strategy for run in ended)

    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    local, (gpu, cpu) = Local(), (Where(SimpleNamespace(device=device)) for device in ("cuda", "cpu"))
    monkeypatch.setattr(local, "machine", lambda: this_machine().model_copy(update=TWO_GPUS))
    assert (local.start([gpu] * 3, []), local.start([cpu], []), drained(2)) == (2, 0, ["3", "5"])
    assert (local.start([cpu, gpu], []), local.start([cpu], []), drained(1)) == (1, 0, ["all"])


def test_runs_on_gpus_share_the_cores():
    machine = this_machine().model_copy(update=TWO_GPUS)
    assert [placed(Settings(device=device), machine).threads for device in ("auto", "cpu")] == [4, 8]


def test_job_arrays_give_the_records_of_this_machine(workdir):
    Path("dies.py").write_text(
        "import os\nfrom harness import Strategy\nclass Dies(Strategy):\n name = 'dies'\n"
        " def next_end(self, start): os._exit(4)\n"
    )
    flags = {"strategies": ["fixed:size=100", "dies"], "known": Plugins([Path("dies.py")])}
    cluster = Slurm(SlurmOptions(cluster="local"), Folders.of_suite(workdir, "adhoc"))
    sound, dead = sweep(workdir, launcher=cluster, **flags)
    assert dead.crashed and "4" in dead.reason
    [here] = sweep(workdir, rerun=True)
    assert here.id == sound.id and outcomes([here]) == pytest.approx(outcomes([sound]), abs=1e-5)


def test_a_job_that_leaves_the_queue_with_no_result_is_recorded(workdir, monkeypatch):
    for name, answer in {
        "sbatch": "Submitted batch job 7",
        "squeue": "3_1",
        "srun": "",
        "scancel": "",
    }.items():
        Path(name).write_text(f"#!/bin/sh\necho {answer}\n")
        Path(name).chmod(0o755)
    monkeypatch.setenv("PATH", str(workdir), prepend=os.pathsep)
    monkeypatch.setattr("harness.experiments.launch.slurm.QUEUE_SECONDS", 0)
    monkeypatch.setattr("harness.experiments.launch.slurm.POLL_SECONDS", 0)
    cluster = Slurm(SlurmOptions(), Folders.of_suite(workdir, "adhoc"))
    monkeypatch.setattr(cluster, "machine", this_machine)
    [record] = sweep(workdir, launcher=cluster)
    assert (record.status, record.crashed) == ("failed", False) and "job 7" in record.reason


def test_a_node_unlike_the_first_does_not_run(workdir):
    planned = sweep_of(workdir)
    machine = this_machine().model_copy(update={"hardware": {"cpu": {"cpu": "another"}}})
    [run] = planned.plan(machine)
    record = _on_node(Parcel.of(planned.task(run), []))
    assert (record.status, record.crashed, record.curve) == (
        "failed",
        False,
        [],
    ) and "constraint" in record.reason


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--launcher slrum", "Did you mean 'slurm'"),
        ("--launcher slurm:partiton=a", "Did you mean 'partition'"),
        ("--launcher slurm:partition=a;b", "partition='a;b'"),
        ("--launcher slurm:mem_per_cpu=2G", "as in slurm:--mem-per-cpu=2G"),
        ("--launcher slurm:--gres=gpu:1,minuts=5", "Did you mean 'minutes'"),
        ("--launcher slurm:partition=a,exclusive", "'exclusive' is not of the form key=value"),
        ("--launcher slurm:--time=5", "write minutes=N"),
        ("--launcher slurm:--array=1-3", "cannot be passed to sbatch"),
        ("--launcher slurm:-p=a", "as --name=value"),
        ("--launcher slurm:memory_gb=4,--mem=8G", "set the same thing"),
        ("--launcher slurm:--nice=1,--nice=2", "set twice"),
        ("--launcher local:cpus=2", "option 'cpus'"),
        ("--launcher slurm", "Slurm cannot be used here"),
        ("--timeout 0", "greater than 0"),
    ],
)
def test_bad_usage_is_one_message_and_writes_nothing(workdir, cli, monkeypatch, flags, message):
    monkeypatch.setenv("PATH", "")
    status, out, error = cli(f"run smoke {flags}")
    assert (status, out) == (2, "") and message in error and error.count("\n") == 1
    assert not (workdir / "results").exists()


def test_the_threads_respect_a_containers_quota():
    """joblib reads the quota, and this variable stands in for one."""
    script = "from harness.experiments.machine import DEFAULT_THREADS; print(DEFAULT_THREADS)"
    environment = os.environ | {"LOKY_MAX_CPU_COUNT": "1"}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment).strip() == b"1"


def test_a_refused_array_is_halved_and_cancels_nothing(workdir, monkeypatch):
    """The site takes three jobs at a time, and refuses the very first submission outright."""
    cluster, sizes = Slurm(SlurmOptions(cluster="local", parallel=8), Folders.of_suite(workdir, "adhoc")), []

    def submit(work):
        sizes.append(len(work))
        if len(work) + len(cluster._running) > 3 or len(sizes) <= 4:
            raise RuntimeError("QOSMaxSubmitJobPerUserLimit")
        return [SimpleNamespace() for _ in work]

    monkeypatch.setattr(cluster._executor, "submit_array", submit)
    monkeypatch.setattr("harness.experiments.launch.slurm.RETRY_SECONDS", 0)
    assert [cluster.start([print] * 100, []) for _ in range(4)] == [1, 1, 1, 0] and max(sizes) == 8
    assert SlurmOptions(cpus=6).parameters("name")["slurm_srun_args"] == ["--cpus-per-task=6"]


PREEMPTED = """
import os, signal
from harness.experiments.launch.process import Parcel, Process

def work(send):
    os.kill(os.getpid(), signal.SIGTERM)
    return "alive"

{}
[ended] = Process(Parcel.of(work, [])).messages(wait=True)
print(ended.value or type(ended.error).__name__)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="Slurm runs on Linux")
@pytest.mark.parametrize(
    ("handler", "end"), [("signal.signal(signal.SIGTERM, print)", b"alive"), ("", b"Terminated")]
)
def test_a_run_outlives_sigterm_where_its_job_does_and_is_otherwise_no_crash(handler, end):
    assert subprocess.check_output([sys.executable, "-c", PREEMPTED.format(handler)]).strip() == end
