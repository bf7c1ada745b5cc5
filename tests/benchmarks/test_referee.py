"""Verdicts on real runs whose answer is known. `pytest tests/benchmarks/test_referee.py --benchmark-only -s`."""

import os
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean
from subprocess import PIPE

import pytest
from scipy import stats

import harness
from harness.analysis.comparison import read_comparisons
from harness.analysis.outcomes import was_disturbed
from harness.analysis.summary import result
from harness.report.cells import with_interval
from harness.report.notes import lacks_seconds, machines
from harness.store.folders import Folders

SEEDS, EVALUATIONS = 5, 2
SETTINGS = {"pilots": 3, "lr": 0.003, "epochs": 8, "evals_per_epoch": EVALUATIONS, "eval_batch": 900}
BURNER = """
import os, sys, time
while True:
    if not os.path.exists(f"/proc/{open(sys.argv[1]).read() or 0}"):
        time.sleep(0.05)
"""
"""Keeps a core busy for as long as the process that a file names is alive."""


class Twin(harness.Strategy):
    """`fixed` under another name."""

    name = "twin"

    def next_end(self, start):
        return start + harness.BASE_SIZE


class Sleepy(Twin):
    """Before each evaluation it sleeps as long as its steps took. A sleep after every step would slow the next too."""

    name = "sleepy"

    def prepare(self, context):
        self._owed, self._events = 0.0, len(context.events)

    def next_end(self, start):
        self._began = time.perf_counter()
        return super().next_end(start)

    def observe(self, batch):
        self._owed += time.perf_counter() - self._began
        if batch.start * EVALUATIONS // self._events < batch.end * EVALUATIONS // self._events:
            time.sleep(self._owed)
            self._owed = 0.0


class Crowded(Twin):
    """Calls the burners to its own runs."""

    name = "crowded"

    def prepare(self, context):
        Path(os.environ["CALL_BURNERS"]).write_text(str(os.getpid()))


@pytest.fixture(autouse=True)
def _as_a_user_has_it(real_load):
    """These runs are timed, so other work on the machine must show."""


@pytest.fixture
def burners(tmp_path, monkeypatch):
    """Two processes that are no children of any run."""
    (call := tmp_path / "call").touch()
    monkeypatch.setenv("CALL_BURNERS", str(call))
    started = [subprocess.Popen([sys.executable, "-c", BURNER, call]) for _ in range(2)]
    yield
    for process in started:
        process.kill()
        process.wait()


def swept(out, models="jodie", **settings):
    harness.run(out=out, models=models, **settings)
    [comparison] = read_comparisons(Folders.of_suite(out, "adhoc"))
    return comparison


def judged(comparisons, copy, truth):
    """Print the counts, and fail if the intervals miss the truth more often than chance allows."""
    speedups = [result(comparison, copy.name)["speedup"] for comparison in comparisons]
    words = [
        sum(found.answer == word for found in speedups) for word in ("faster", "slower", "tie", "undecided")
    ]
    given = [found for found in speedups if found.low <= found.high]
    covered = sum(found.low <= truth <= found.high for found in given)
    runs = [run for comparison in comparisons for run in comparison.all_runs]
    print(
        "\n" + machines(runs),
        *(f"{with_interval(found)}, {found.answer}" for found in speedups),
        sep="\n",
    )
    print(f"| {truth:.2f} | {covered} of {len(given)} | {' / '.join(map(str, words))} ", end="")
    print(f"| {sum(map(was_disturbed, runs))} of {len(runs)} |")
    print(f"Repeated: {sum(bool(run.discarded_attempts) for run in runs)} runs")
    assert not given or stats.binomtest(len(given) - covered, len(given), 0.05, "greater").pvalue > 0.01
    return speedups


def in_fives(benchmark, out, copy, count):
    """So many comparisons, each with five seeds of its own."""
    settings = SETTINGS | {"strategies": ["fixed", copy], "seeds": count * SEEDS, "quiet": True}
    whole = benchmark.pedantic(swept, (out,), settings, rounds=1)
    print("\nAll seeds together:", with_interval(result(whole, copy.name)["speedup"]))
    return [
        replace(whole, runs={name: runs[first : first + SEEDS] for name, runs in whole.runs.items()})
        for first in range(0, count * SEEDS, SEEDS)
    ]


def test_a_copy_on_a_quiet_machine(benchmark, tmp_path):
    comparisons = in_fives(benchmark, tmp_path, Twin, 12)
    judged(comparisons, Twin, 1)
    assert not any(map(lacks_seconds, comparisons))


def test_a_copy_that_takes_twice_as_long_is_slower(benchmark, tmp_path):
    speedups = judged(in_fives(benchmark, tmp_path, Sleepy, 6), Sleepy, 0.5)
    assert {found.answer for found in speedups} == {"slower"}


@pytest.mark.skipif(sys.platform != "linux" or os.cpu_count() > 2, reason="two burners crowd only two cores")
def test_a_copy_beside_two_busy_processes(benchmark, tmp_path, burners):
    comparisons = in_fives(benchmark, tmp_path, Crowded, 3)
    assert {found.answer for found in judged(comparisons, Crowded, 1)} == {"undecided"}
    assert all(map(lacks_seconds, comparisons))
    assert {result(each, Crowded.name)["steps_ratio"].answer for each in comparisons} <= {"tie", "undecided"}


def test_a_copy_under_tuning(benchmark, tmp_path):
    """Each repeat has a stream of its own, so that its trials differ too. Nearly every run reaches the target."""
    settings = {"strategies": ["fixed", Twin], "seeds": SEEDS, "epochs": 6, "evals_per_epoch": EVALUATIONS}
    settings |= {"tune": True, "lr_grid": [0.001, 0.003, 0.01], "tune_trials": 3, "controls": False}
    settings |= {"models": "jodie:width=32,time_width=16", "eval_batch": 900, "quiet": True, "target": 0.55}
    streams = [f"synthetic:events=12000,nodes=300,seed={seed}" for seed in range(20)]

    def repeats():
        return [swept(tmp_path / str(n), datasets=stream, **settings) for n, stream in enumerate(streams)]

    judged(benchmark.pedantic(repeats, rounds=1), Twin, 1)


EPOCHS_ON_REQUEST = """
import sys
from harness import load
from harness.experiments.run.setup import training_graph
from harness.kernels.engine import use_threads
from harness.plugins import Plugins
from harness.store.settings import Settings
from harness.training.trainer import Trainer
use_threads(2)
graph, known = training_graph(load("collegemsg-minutes"), Settings(device="cpu")), Plugins()
trainer = Trainer(graph, known.model("tgn"), known.strategy("fixed"), 0, 0.001)
for _ in sys.stdin:
    before = trainer.clock.seconds
    trainer.train_until(trainer.events + len(graph.stream))
    print(trainer.clock.seconds - before, flush=True)
"""


def test_threads_that_sleep_against_threads_that_spin(benchmark, tmp_path, burners):
    """Two processes take turns at an epoch of TGN."""
    usual = {name: value for name, value in os.environ.items() if name != "OMP_WAIT_POLICY"}
    sleeping, spinning = (
        subprocess.Popen(
            [sys.executable, "-c", EPOCHS_ON_REQUEST], env=env, stdin=PIPE, stdout=PIPE, text=True
        )
        for env in (usual | {"OMP_WAIT_POLICY": "passive"}, usual)
    )

    def seconds(process):
        print(file=process.stdin, flush=True)
        return float(process.stdout.readline())

    def ratio(epochs):
        return geometric_mean(seconds(sleeping) / seconds(spinning) for _ in range(epochs))

    ratio(1)
    quiet = benchmark.pedantic(ratio, (20,), rounds=1)
    (tmp_path / "call").write_text(str(os.getpid()))
    busy = ratio(4)
    for process in (sleeping, spinning):
        process.communicate()
    print(f"\nSleeping takes {quiet:.2f} of the time on a quiet machine, and {busy:.2f} on a busy one.")
    assert busy < 1


def test_the_answer_on_askubuntu_does_not_depend_on_how_often_it_is_evaluated(benchmark, tmp_path):
    def at_each():
        settings = {
            "datasets": "askubuntu-a2q",
            "strategies": ["fixed", "fixed:size=2400"],
            "seeds": 5,
            "epochs": 5,
        }
        return {n: swept(tmp_path / str(n), evals_per_epoch=n, quiet=True, **settings) for n in (1, 2, 4)}

    comparisons = benchmark.pedantic(at_each, rounds=1)
    rows = {n: result(comparison, "fixed:size=2400") for n, comparison in comparisons.items()}
    for n, row in rows.items():
        print(f"| {n} | {row['target']:.4f} | {with_interval(row['speedup'])} | {row['verdict']} |")
    print(machines(comparisons[1].all_runs), f"Floor: {comparisons[1].floor:.4f}")
    assert [comparison.target for comparison in comparisons.values()] == pytest.approx(
        [comparisons[1].target] * 3, abs=0.005
    )
    assert {row["verdict"] for row in rows.values()} in ({"slower"}, {"faster"})
