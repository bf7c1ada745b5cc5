"""Other work on the machine: its measurement from made-up counters, and the repeats that follow."""

import subprocess
import sys
from itertools import accumulate, cycle
from types import SimpleNamespace

import pytest

from harness.experiments.run import load
from harness.experiments.run.load import OtherLoad, held_up_share
from harness.store.folders import Folders
from tests.streams import CPU
from tests.sweeps import sweep


@pytest.mark.parametrize(
    ("passed", "share"),
    [
        ({"waited": 4, "others": 5}, 0.4),
        ({"waited": 9, "others": 0}, 0),  # it competes with processes of its own
        ({"waited": 0, "others": 9}, 0),  # others use the cores that it leaves idle
        ({"stolen": 2}, 0.2),
        ({"waited": 30, "others": 30}, 1),
    ],
)
def test_time_is_taken_only_where_the_run_waited_and_others_worked(real_load, monkeypatch, passed, share):
    start = dict.fromkeys(["wall", "waited", "others", "stolen"], 0)
    readings = iter([start, start | {"wall": 10} | passed])
    monkeypatch.setattr(OtherLoad, "_counters", lambda self: next(readings))
    meter, clock = OtherLoad(CPU, 2), SimpleNamespace(seconds=0)
    with meter.watching(clock):
        clock.seconds = 5  # the rest was compilation
    assert meter.share() == share


@pytest.mark.parametrize("has_counts_of_waiting", [True, False])
def test_the_machines_own_counters_give_a_share(real_load, monkeypatch, tmp_path, has_counts_of_waiting):
    if not has_counts_of_waiting:
        monkeypatch.setattr(load, "THREADS", tmp_path)
    meter, clock = OtherLoad(CPU, 1), SimpleNamespace(seconds=0)
    assert meter.share() is None
    with meter.watching(clock):
        clock.seconds = 0.001
    assert 0 <= meter.share() <= 1 and meter.totals["wall"] == pytest.approx(0.001)


@pytest.mark.parametrize(("round_trips", "share"), [([2e-5], 0), ([2e-3], 1), ([2e-5] * 150 + [2e-3], 0.4)])
def test_a_gpu_is_shared_for_as_long_as_tiny_kernels_are_held_up(round_trips, share):
    times = accumulate(cycle(round_trips), initial=0)
    assert held_up_share(lambda: None, lambda: next(times)) == pytest.approx(share, abs=0.01)


def attempts(records):
    return [[*record.discarded_attempts, record.disturbed_share] for record in records]


def busy(monkeypatch, *shares):
    """Let the next runs lose these shares of their time. A further run would fail."""
    readings = iter(shares)
    monkeypatch.setattr(OtherLoad, "share", lambda meter: next(readings))


def test_a_disturbed_run_is_kept_and_the_same_command_repeats_it_once(workdir, monkeypatch):
    busy(monkeypatch, 0.5, 0.01, 0.6)
    assert attempts(sweep(workdir, seeds=3, epochs=1)) == [[0.5], [0.01], [0.6]]
    busy(monkeypatch, 0.02, 0.7)
    assert attempts(sweep(workdir, seeds=3, epochs=1)) == [[0.5, 0.02], [0.01], [0.6, 0.7]]
    assert not Folders.of_suite(workdir, "adhoc").earlier


@pytest.mark.parametrize("second_attempt", [0.02, 0.7])
def test_a_brief_disturbance_is_repeated_once_at_the_sweeps_end(workdir, monkeypatch, second_attempt):
    busy(monkeypatch, 0.01, 0.5, 0.01, 0.01, second_attempt)
    assert attempts(sweep(workdir, seeds=4, epochs=1)) == [[0.01], [0.5, second_attempt], [0.01], [0.01]]


def test_an_unfinished_sweep_is_finished_before_anything_is_repeated(workdir, monkeypatch):
    busy(monkeypatch, 0.5, 0.6)
    sweep(workdir, epochs=1)
    assert attempts(sweep(workdir, seeds=2, epochs=1)) == [[0.5], [0.6]]


def test_an_unwatched_run_says_so_and_only_a_watched_command_repeats_it(workdir, monkeypatch):
    monkeypatch.setenv(load.IGNORE, "1")
    [first] = sweep(workdir, epochs=1)
    assert (first.unwatched, first.disturbed_share) == (True, None) and sweep(workdir, epochs=1) == [first]
    monkeypatch.delenv(load.IGNORE)
    [second] = sweep(workdir, epochs=1)
    assert (second.id, second.unwatched, second.disturbed_share) == (first.id, False, 0)
    assert sweep(workdir, epochs=1) == [second]


@pytest.mark.usefixtures("processes", "real_load")
def test_a_run_records_the_share(workdir):
    [record] = sweep(workdir, epochs=1)
    assert 0 <= record.disturbed_share <= 1 and not record.unwatched


def test_the_processes_that_a_test_starts_see_a_quiet_machine():
    script = (
        "import torch; from harness.experiments.run.load import OtherLoad, is_watched\n"
        "meter = OtherLoad(torch.device('cpu'), 1)\n"
        "meter.totals = dict.fromkeys(['wall', 'waited', 'others', 'stolen'], 1)\n"
        "print(is_watched(), meter.share())"
    )
    assert subprocess.check_output([sys.executable, "-c", script]).split() == [b"True", b"0.0"]
