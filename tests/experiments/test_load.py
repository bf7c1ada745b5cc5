"""Other work on the machine: its measurement from made-up counters, and the repeats that follow."""

from itertools import accumulate, chain, cycle
from types import SimpleNamespace

import pytest

from harness.experiments.run import load
from harness.experiments.run.load import OtherLoad, held_up_share
from tests.streams import CPU, plugins
from tests.sweeps import sweep


@pytest.fixture
def measured(monkeypatch):
    monkeypatch.delenv(load.IGNORE)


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
def test_time_is_taken_only_where_the_run_waited_and_others_worked(measured, monkeypatch, passed, share):
    start = dict.fromkeys(["wall", "waited", "others", "stolen"], 0)
    readings = iter([start, start | {"wall": 10} | passed])
    monkeypatch.setattr(OtherLoad, "_counters", lambda self: next(readings))
    meter, clock = OtherLoad(CPU, 2), SimpleNamespace(seconds=0)
    with meter.watching(clock):
        clock.seconds = 5  # the rest was compilation
    assert meter.share() == share


@pytest.mark.parametrize("has_counts_of_waiting", [True, False])
def test_the_machines_own_counters_give_a_share(measured, monkeypatch, tmp_path, has_counts_of_waiting):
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


def test_a_disturbed_run_is_repeated_until_the_machine_is_found_to_stay_busy(workdir, monkeypatch):
    shares = [[0.5, 0.01], [0.5, 0.6, 0.7], [0.8], [0.02], [0.3, 0.0]]
    readings = chain(*shares, [0.03, 0.04])
    monkeypatch.setattr(OtherLoad, "share", lambda meter: next(readings))
    assert attempts(sweep(workdir, seeds=5, epochs=1)) == shares
    # The same command repeats only the runs that stayed disturbed.
    shares[1:3] = [[0.5, 0.6, 0.7, 0.03], [0.8, 0.04]]
    assert attempts(sweep(workdir, seeds=5, epochs=1)) == shares


@pytest.mark.usefixtures("processes")
def test_a_run_records_the_share(workdir, measured, monkeypatch):
    monkeypatch.setattr("harness.analysis.outcomes.DISTURBED", 1)
    monkeypatch.setenv(load.IGNORE, "")
    [record] = sweep(workdir, known=plugins(), epochs=1)
    assert 0 <= record.disturbed_share <= 1 and not record.discarded_attempts
