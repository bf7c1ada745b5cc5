"""An entry that never returns is ended from outside, and an entry that is only slow off the clock is not."""

import math
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

from harness.experiments import checking
from harness.experiments.launch import limits
from harness.experiments.launch.limits import Compiling, Watchdog
from harness.experiments.planning.job import Job
from harness.experiments.run.setup import set_up
from harness.store.folders import Folders
from harness.store.settings import Settings
from harness.training import clock
from harness.training.clock import Reading
from tests.streams import SMALL, plugins, random_stream

ENTRY = """
import ctypes
from pathlib import Path
from harness import Strategy

def stick():
    with open("stuck", "a") as log:
        print("once", file=log)
    ctypes.PyDLL(None).sleep(300)  # holds the GIL

class Stuck(Strategy):
    name = "stuck"

    {}
"""
SCORE = "score stuck.py --offline --workload shallow --seeds 1 --threads 1"
IN_EVALUATION = """def memory_transform(self, graph, width):
        from harness import MemoryTransform

        class Sticky(MemoryTransform):
            def forward(self, nodes, new, stored):
                return new if self.training else stick()

        return Sticky(graph)
"""


@pytest.fixture
def hurried(tiny, processes, monkeypatch):
    """The watchdog's time stands still until the entry is stuck, and then passes quickly."""
    now = 0

    def monotonic():
        nonlocal now
        if Path("stuck").exists():
            now += 100
        return now

    monkeypatch.setattr(limits, "time", SimpleNamespace(monotonic=monotonic))
    monkeypatch.setattr(limits, "LONGEST_GAP", math.inf)


@pytest.mark.parametrize(
    ("hook", "reason"),
    [
        ("def prepare(self, context): stick()", "limit"),
        ("def begin_epoch(self, epoch): epoch.number and stick()", "limit"),
        ("def memory_transform(self, graph, width): stick()", "limit"),
        (IN_EVALUATION, "progress"),
    ],
    ids=["prepare", "second epoch", "building", "evaluation"],
)
def test_a_stuck_entry_does_not_reach_the_target_and_is_not_run_again(
    cli, hurried, monkeypatch, hook, reason
):
    monkeypatch.setattr(checking, "all_pass_apart", lambda *_: True)
    Path("stuck.py").write_text(ENTRY.format(hook))
    status, _, said = cli(SCORE)
    assert status == 0 and reason in said
    scored = pd.read_csv("results/score-stuck/leaderboard.csv").set_index("entry").loc["stuck"]
    assert scored.place >= 1 and scored.score == pytest.approx(1 / 3)
    assert not [*Folders.of_suite(Path(), "score-stuck").state.glob("*.pt")]
    assert cli(SCORE)[0] == 0 and Path("stuck").read_text() == "once\n"


def test_a_stuck_entry_is_run_again_once_a_file_that_it_read_has_changed(cli, hurried, monkeypatch):
    monkeypatch.setattr(checking, "all_pass_apart", lambda *_: True)
    Path("stuck.py").write_text(
        ENTRY.format("def prepare(self, context): Path('hang').read_text() and stick()")
    )
    outcomes = []
    for content in ("yes", ""):
        Path("hang").write_text(content)
        Path("stuck").unlink(missing_ok=True)
        assert cli(SCORE)[0] == 0
        _, runs = Folders.of_suite(Path(), "score-stuck").recorded()
        outcomes += [run.out_of_time for _, run in runs if run.strategy == "stuck"]
    assert outcomes == [True, False]


@pytest.mark.parametrize(
    ("body", "reason"), [("stick()", "progress"), ("ctypes.string_at(0)", "Segmentation")]
)
def test_an_entry_that_does_not_get_through_the_check_gets_no_score(cli, hurried, body, reason):
    Path("stuck.py").write_text(ENTRY.format(f"def prepare(self, context): {body}"))
    status, _, error = cli(SCORE)
    assert status == 1 and reason in error and not Path("results").exists()


def test_only_the_runs_own_clock_counts_and_not_the_warm_ups():
    stream, told = random_stream(0, events=200), []
    built = plugins().model(f"tgn:{SMALL}"), plugins().strategy("fixed")
    job = Job("d", "m", "s", 1, *built, Settings(device="cpu", threads=1, engine="reference"))
    with clock.watched(told.append):
        trainer, _ = set_up(job, stream, job.blank_record(stream))
    counted = [after.seconds - before.seconds for before, after in pairwise(told) if before.counts]
    assert sum(counted) == pytest.approx(trainer.clock.seconds)


def watched(monkeypatch, *history, **limited):
    """Return a watchdog after a history of messages, and of seconds that pass between them."""
    watch = SimpleNamespace(now=0)
    monkeypatch.setattr(limits, "time", SimpleNamespace(monotonic=lambda: watch.now))
    watchdog = Watchdog(**limited)
    for event in history:
        if not isinstance(event, int):
            watchdog.hear(event)
            continue
        for _ in range(event):
            watch.now += 1
            watchdog.look()
            if watchdog.overrun():
                return watchdog
    return watchdog


@pytest.mark.parametrize(
    ("history", "reason"),
    [
        ([5000], None),
        ([Reading(0, True), Compiling.began, 5000, Compiling.ended, 29], None),
        ([Reading(0, True), 20, Compiling.began, Compiling.ended, 11], "limit"),
        ([Reading(1, False), 299, Reading(1, True), 1] * 9, None),
        ([Reading(1, False), 301], "progress"),
        ([Reading(50, True), 29], None),
        ([Reading(50, True), 31], "limit"),
    ],
)
def test_only_training_counts_toward_the_training_limit(monkeypatch, history, reason):
    found = watched(monkeypatch, *history, training=20, stall=300).overrun()
    assert found is None if reason is None else reason in found


def test_the_time_for_which_the_command_was_suspended_does_not_count(monkeypatch):
    watchdog = watched(monkeypatch, Reading(0, False), 1, timeout=60, stall=300)
    monkeypatch.setattr(limits.time, "monotonic", lambda: 3600)
    watchdog.look()
    assert not watchdog.overrun() and not watchdog.timed_out
