"""A run, a checkpoint or a profile is reused only if nothing that its plugins read has changed."""

import json
import sys
from pathlib import Path
from types import ModuleType

import pytest

import harness
from harness.experiments import checking, provenance
from harness.experiments.machine import this_machine
from harness.plugins import Plugins
from harness.store.benchmark import REFERENCE
from harness.store.folders import Folders
from tests.streams import SMALL
from tests.sweeps import sweep, sweep_of

PLUGIN = """
import subprocess, sys
from pathlib import Path
from harness import Strategy

def size():
    return int(Path(__file__).with_name("size.txt").read_text())

{}

class Mine(Strategy):
    name = "mine"

    def next_end(self, start):
        return start + self._size

    {}
"""
AT_IMPORT = PLUGIN.format("SIZE = size()", "def prepare(self, context): self._size = SIZE")
IN_CONSTRUCTOR = PLUGIN.format("", "def model_post_init(self, context): self._size = size()")
IN_HOOK = PLUGIN.format("", "def prepare(self, context): self._size = size()")
ADHOC = Folders.of_suite(Path(), "adhoc")


def with_size(size, source=IN_HOOK):
    Path("size.txt").write_text(str(size))
    Path("mine.py").write_text(source)
    return Plugins([Path("mine.py")])


@pytest.mark.parametrize(
    "source", [AT_IMPORT, IN_CONSTRUCTOR, IN_HOOK], ids=["import", "constructor", "hook"]
)
def test_a_changed_input_makes_a_new_run_and_the_earlier_one_stays(workdir, processes, source):
    flags = {"strategies": ["fixed:size=100", "mine"], "epochs": 1}
    first, changed, again, back = (
        sweep(workdir, known=with_size(size, source), **flags) for size in (90, 150, 150, 90)
    )
    assert [records[1].batch_sizes["max"] for records in (first, changed)] == [90, 150]
    assert first[0] == changed[0] and again == changed and back == first
    assert len(ADHOC.earlier) == 2


def test_a_module_that_the_user_imported_is_watched_in_the_runs_process(workdir, processes, monkeypatch):
    Path("size.txt").write_text("90")
    Path("imported_by_hand.py").write_text(AT_IMPORT)
    monkeypatch.syspath_prepend(workdir)
    known = Plugins()
    known.spec_of(__import__("imported_by_hand").Mine)
    [record] = sweep(workdir, known=known, strategies=["mine"], epochs=1)
    assert [each.name for each in record.inputs["mine"]] == ["size.txt"]


def test_built_in_plugins_have_no_inputs(workdir, processes):
    strategies = ["cascade:size=50+orca:budget=5+prism", "sprint"]
    records = sweep(workdir, models=[f"tgn:{SMALL},layers=2"], strategies=strategies, epochs=1)
    assert [(record.status, record.inputs) for record in records] == [("ok", {})] * 2


def test_trials_and_runs_that_took_their_time_from_a_repeated_run_are_repeated(workdir):
    flags = {"strategies": ["mine", "fixed"], "epochs": 1, "equal_time": True}
    flags |= {"tune": True, "lr_grid": [0.001], "tune_trials": 1, "tune_seeds": 1}
    first, changed = (sweep(workdir, known=with_size(size), **flags) for size in (90, 150))
    assert {record.role for record in first} >= {"tuning", "result"}
    assert not {record.id for record in first} & {record.id for record in changed}


def test_a_run_that_starts_a_program_is_repeated_and_the_command_says_why(workdir, cli):
    with_size(90, IN_HOOK.replace("= size()", "= size(); subprocess.run([sys.executable, '-S', '-c', ''])"))
    line = f"run --dataset events.txt --model tgn:{SMALL} --epochs 1 --threads 1 --plugin mine.py --strategy mine"
    assert ["process" in cli(line)[2] for _ in range(2)] == [True, True]
    assert len(list(Path("results/adhoc/runs").iterdir())) == 2


@pytest.mark.parametrize(("size", "resumed_at"), [(90, [1]), (150, [])])
def test_a_checkpoint_is_continued_only_with_the_same_inputs(workdir, monkeypatch, size, resumed_at):
    source = PLUGIN.format(
        "",
        "def begin_epoch(self, epoch):\n"
        "        self._size = self._size if epoch.number else size()\n"
        "        assert not (epoch.number and hasattr(sys, 'interrupt'))",
    )
    with monkeypatch.context() as patch:
        patch.setattr(sys, "interrupt", True, raising=False)
        assert sweep(workdir, known=with_size(90, source), strategies=["mine"])[0].status == "failed"
    planned = sweep_of(workdir, known=with_size(size, source), strategies=["mine"])
    assert planned.task(*planned.plan(this_machine())).would_resume() == bool(resumed_at)
    [record] = sweep(workdir, known=with_size(size, source), strategies=["mine"])
    assert (record.resumed_at, record.batch_sizes["max"]) == (resumed_at, size)
    assert [each.name for each in record.inputs["mine"]] == ["size.txt"]
    assert any("size.txt" in warning for warning in record.warnings) == (not resumed_at)


def test_an_entry_with_a_changed_input_gets_a_new_run_of_the_reference(tiny, monkeypatch):
    monkeypatch.setattr(checking, "all_pass_apart", lambda *_: True)

    def scored(size):
        with_size(size)
        harness.score("mine.py", workloads=["shallow"], seeds=1, threads=1, quiet=True)
        return {entry.entrant: run for entry, run in Folders.of_suite(Path(), "score-mine").recorded()[1]}

    first, changed, again, back = map(scored, (900, 700, 700, 900))
    assert changed["mine"].batch_sizes["max"] == 700 and changed[REFERENCE].id != first[REFERENCE].id
    assert again == changed and back == first


def test_a_profile_is_taken_again_when_an_input_changes(workdir, cli):
    cell = f"--dataset events.txt --model tgn:{SMALL} --threads 1 --device cpu --engine reference"
    reused = []
    for size in (40, 20, 40):
        with_size(size, IN_CONSTRUCTOR)
        reused.append("already" in cli(f"profile {cell} --plugin mine.py --strategy mine")[2])
    stored = (json.loads(path.read_text()) for path in Path("results/profile/profiles").iterdir())
    assert reused == [False, False, True]
    assert sorted(each["sides"][0]["breakdown"]["profiled"]["steps"] for each in stored) == [5, 9]


@pytest.mark.parametrize(
    "use",
    [
        "def next_end(self, start): return start + SIZE",
        "def next_end(self, start): return start + helper()",
        "def next_end(self, start): return start + Table().size",
        "def next_end(self, start): return start + int(WEIGHTS[0])",
        "_size: int = SIZE",
    ],
)
def test_the_id_of_a_scripts_class_covers_the_values_that_it_takes_from_the_script(workdir, monkeypatch, use):
    (script := workdir / "script.py").write_text(
        "import functools, time, torch, harness\n"
        "SIZE, BEGAN = int(open('size.txt').read()), time.time()\n"
        "WEIGHTS = torch.tensor([SIZE])\n"
        "@functools.cache\ndef helper(): return SIZE\n"
        "class Table:\n    size = SIZE\n"
        f"class Mine(harness.Strategy):\n    name = 'mine'\n    {use}\n"
    )

    def digest(size):
        Path("size.txt").write_text(str(size))
        monkeypatch.setitem(sys.modules, "__main__", main := ModuleType("__main__"))
        main.__file__ = str(script)
        exec(compile(script.read_text(), script, "exec"), vars(main))
        return provenance.plugin_digest([main.Mine])

    assert digest(90) == digest(90) != digest(150)
