"""Whatever happens to a run or to the sweep, no work is lost or done twice."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from harness.experiments.machine import this_machine
from harness.plugins import Plugins
from harness.store import checkpoint
from harness.store.folders import Folders
from harness.store.record import Manifest, Record, read
from tests.streams import EXAMPLES, SMALL
from tests.sweeps import sweep, sweep_of, without_seconds
from tests.waiting import eventually, is_gone

pytestmark = pytest.mark.usefixtures("processes")
PLUGIN = """
import ctypes, os, signal, threading, time
from pathlib import Path
from harness import Strategy

class Logged(Strategy):
    '''Logs each epoch. At epoch `at` it does what the file `trouble` says, if there is one.'''

    name = "logged"
    at: int = 2

    def begin_epoch(self, epoch):
        with open("epochs.log", "a") as log:
            print(self.at, epoch.number, os.getpid(), file=log)
        if epoch.number == self.at and Path("trouble").exists():
            exec(Path("trouble").read_text())
"""
HANG = "Path('hanging').touch(); time.sleep(600)"


@pytest.fixture
def known(workdir):
    Path("logged.py").write_text(PLUGIN)
    return Plugins([Path("logged.py"), *EXAMPLES])


def logged():
    return [tuple(map(int, line.split())) for line in Path("epochs.log").read_text().splitlines()]


def whole(record):
    metrics = {key: value for key, value in record.strategy_metrics.items() if "seconds" not in key}
    return without_seconds(record), record.best, record.batch_sizes, record.tied_cuts, metrics


@pytest.mark.parametrize(
    ("trouble", "word", "crashed"),
    [
        ("1 // 0", "ZeroDivisionError", True),
        ("ctypes.string_at(0)", "Segmentation", True),
        ("raise SystemExit(3)", "3", True),
        (HANG, "Timed", True),
        ("os.kill(os.getpid(), signal.SIGKILL)", "memory", False),
        ("bytearray(2**60)", "MemoryError", False),
        ("import torch; torch.empty(2**60, dtype=torch.uint8)", "allocate", False),
        ("raise OSError(28, 'full')", "full", False),
    ],
)
def test_a_run_that_dies_is_recorded_and_goes_on_next_time(workdir, known, trouble, word, crashed):
    Path("trouble").write_text(trouble)
    flags = {"known": known, "strategies": ["fixed:size=100+logged", "fixed:size=100"], "epochs": 4}
    dead, sound = sweep(workdir, timeout=5 if trouble == HANG else None, **flags)
    assert (dead.status, sound.status, len(dead.curve)) == ("failed", "ok", 2) and word in dead.reason
    assert (dead.crashed, sound.crashed) == (crashed, False)
    assert read(Record, Folders.of_suite(workdir, "adhoc").record(dead.id)) == dead
    Path("trouble").unlink()
    resumed, kept = sweep(workdir, **flags)
    assert kept == sound and resumed.resumed_at == [2] and resumed.curve[:2] == dead.curve
    assert whole(resumed) == whole(sound)
    assert [epoch for _, epoch, _ in logged()] == [0, 1, 2, 2, 3]


@pytest.mark.parametrize(
    "flags",
    [
        {"strategies": ["cascade:size=20+logged"], "evals_per_epoch": 3, "untrained": True},
        {"strategies": ["chunks:size=64+logged"], "protocol": "tgl", "models": ["jodie:width=8"]},
        {"strategies": ["fixed:size=50+orca:budget=5+logged"], "models": [f"tgn:{SMALL},layers=2"]},
        {"strategies": ["logged"], "models": [f"apan:{SMALL}"], "engine": "reference", "patience": 2},
        {"strategies": ["fixed:size=50+cosine+half+rmsprop+averaged+prism+logged"]},
        {"strategies": ["fixed:size=50+logged"], "models": ["familiar"], "protocol": "tgl"},
        {"strategies": ["fixed:size=30+logged"], "evals_per_epoch": None},
    ],
)
def test_a_resumed_run_equals_an_unbroken_one(workdir, known, flags):
    Path("trouble").write_text("os._exit(1)")
    assert sweep(workdir, known=known, epochs=4, **flags)[0].status == "failed"
    Path("trouble").unlink()
    [resumed], [unbroken] = (sweep(workdir, rerun, known=known, epochs=4, **flags) for rerun in (False, True))
    assert (resumed.resumed_at, unbroken.resumed_at) == ([2], []) and whole(resumed) == whole(unbroken)
    assert sum(resumed.phases.values()) == pytest.approx(resumed.curve[-1].train_seconds)


@pytest.mark.parametrize("kind", ["torn", "released", "other engine"])
def test_a_checkpoint_that_is_not_the_runs_own_is_set_aside_whole(workdir, known, kind):
    Path("trouble").write_text("os._exit(1)")
    [dead] = sweep(workdir, known=known, strategies=["logged"], epochs=3)
    path = Folders.of_suite(workdir, "adhoc").checkpoint(dead.id)
    if kind == "other engine":
        state = checkpoint.take_up(path, dead, lambda inputs: None)
        checkpoint.save(state, path, dead.model_copy(update={"code": dead.code | {"engine": "other"}}))
    else:
        [released] = Path(__file__).parents[1].glob("released/0.1.0/results/adhoc/.state/*.pt")
        path.write_bytes(path.read_bytes()[:1000] if kind == "torn" else released.read_bytes())
    content, planned = path.read_bytes(), sweep_of(workdir, known=known, strategies=["logged"], epochs=3)
    assert not planned.task(*planned.plan(this_machine())).would_resume()
    Path("trouble").unlink()
    [again] = sweep(workdir, known=known, strategies=["logged"], epochs=3)
    assert (again.status, again.resumed_at, len(again.curve), path.exists()) == ("ok", [], 3, False)
    [kept] = path.parent.glob("set-aside/*")
    assert kept.read_bytes() == content and kept.name in again.warnings[0]


def test_a_run_that_began_unwatched_stays_unwatched_when_it_is_resumed(workdir, known, monkeypatch):
    Path("trouble").write_text("os._exit(1)")
    monkeypatch.setenv("CASCADE_BENCH_IGNORE_LOAD", "1")
    assert sweep(workdir, known=known, strategies=["logged"], epochs=3)[0].unwatched
    Path("trouble").unlink()
    monkeypatch.delenv("CASCADE_BENCH_IGNORE_LOAD")
    [resumed] = sweep(workdir, known=known, strategies=["logged"], epochs=3)
    assert (resumed.resumed_at, resumed.unwatched) == ([2], True)


def test_state_that_cannot_be_saved_costs_only_the_checkpoint(workdir, known):
    Path("trouble").write_text("self._lock = threading.Lock()")
    [record] = sweep(workdir, known=known, strategies=["logged:at=0"])
    assert record.status == "ok" and len(record.warnings) == 1


def test_a_loss_that_is_not_a_number_is_recorded(workdir):
    Path("nan.py").write_text(
        "from harness import Strategy\nclass Nan(Strategy):\n name = 'nan'\n"
        " def extra_loss(self, events, logits): return logits.sum() * float('nan')\n"
    )
    broken, sound = sweep(
        workdir, known=Plugins([Path("nan.py")]), strategies=["fixed:size=100+nan", "fixed"]
    )
    assert broken.not_finite and (broken.status, sound.status) == ("failed", "ok")


@pytest.mark.parametrize("name", ["logged.py", "events.txt"])
def test_a_file_edited_during_a_sweep_fails_later_runs_and_makes_new_ones_after(workdir, known, name):
    addition = "# edited\n" if name == "logged.py" else "1 2 999999\n"
    Path("trouble").write_text(f"open({name!r}, 'a').write({addition!r})")
    first, second = sweep(workdir, known=known, strategies=["logged:at=1"], seeds=2)
    assert first.status == "ok" and name in second.reason and not second.crashed
    Path("trouble").unlink()
    [new] = sweep(workdir, known=Plugins([Path("logged.py")]), strategies=["logged:at=1"])
    assert new.status == "ok" and new.id != first.id


def command():
    cell = f"--dataset events.txt --model tgn:{SMALL} --epochs 4 --evals-per-epoch 1 --threads 1 --plugin logged.py"
    strategies = "--strategy logged:at=9 --strategy logged:at=2 --strategy logged:at=8"
    return subprocess.Popen(
        [sys.executable, Path(__file__).parents[2] / "run_all.py", *f"{cell} {strategies}".split()],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )


def test_a_sweep_outlasts_ctrl_c_and_kill_9_and_a_rival_in_its_folder(workdir, known):
    Path("trouble").write_text(HANG)
    first = command()
    eventually(Path("hanging").exists)
    os.killpg(first.pid, signal.SIGINT)
    said = first.communicate()[1]
    assert first.returncode == 130 and "Interrupted" in said and "Traceback" not in said

    Path("hanging").unlink()
    second = command()
    eventually(Path("hanging").exists)
    Path("trouble").unlink()
    third = command()
    assert "waiting" in third.stderr.readline()
    hanging = logged()[-1][2]
    second.kill()
    second.communicate()
    eventually(lambda: is_gone(hanging))
    assert "resumed" in third.communicate()[1] and third.returncode == 0

    epochs = {at: [epoch for own, epoch, _ in logged() if own == at] for at in (9, 2, 8)}
    assert epochs == {9: [0, 1, 2, 3], 2: [0, 1, 2, 2, 2, 3], 8: [0, 1, 2, 3]}
    assert len({pid for *_, pid in logged()}) == 5
    folders = Folders.of_suite(workdir, "adhoc")
    records = [read(Record, folders.record(entry.id)) for entry in read(Manifest, folders.manifest).runs]
    assert [whole(record) for record in records] == [whole(records[0])] * 3
    assert not list(folders.state.glob("*.pt"))
