import hashlib
import json

import filelock
import pandas as pd
import pytest

import harness
from harness import InputError
from harness.data import catalogue
from tests.profiling.study_data import write_triples
from tests.streams import SMALL

CELL = f"--dataset events.txt --model tgn:{SMALL} --threads 1 --device cpu"
PLUGIN = """
import os
from harness import Strategy
class Mine(Strategy):
    name = "mine"
    def next_end(self, start):
        return {}
"""


@pytest.fixture(autouse=True)
def _no_downloads(monkeypatch):
    monkeypatch.setattr("harness.data.catalogue.study.download", None)


@pytest.mark.usefixtures("drawn")
def test_strategies_and_engines_side_by_side_and_the_report_rebuilt(workdir, cli):
    (workdir / "mine.py").write_text(PLUGIN.format("start + 40"))
    line = f"profile {CELL} --plugin mine.py --strategy fixed:size=20 --strategy mine --strategy orca"
    status, out, _ = cli(line)
    results, figures = workdir / "results/profile", workdir / "figures/profile"
    assert status == 0 and "unattributed" in out and "measured" in out and "orca was skipped" in out
    assert "unattributed" in (results / "report.html").read_text(encoding="utf-8")
    [stored] = (json.loads(path.read_text()) for path in results.glob("profiles/*"))
    assert [(s["strategy"], s["engine"], s["breakdown"]["profiled"]["steps"]) for s in stored["sides"]] == [
        (strategy, engine, steps)
        for engine in ("reference", "tuned")
        for strategy, steps in (("fixed:size=20", 9), ("mine", 5))
    ]
    assert len(list(results.glob("traces/*.json"))) == 4
    shares = pd.read_csv(figures / "profile_phases.csv").groupby(["strategy", "engine"]).share.sum()
    assert shares.tolist() == pytest.approx([1] * 4, abs=1e-4)

    built = {
        path: path.read_bytes()
        for path in [results / "profiles.md", results / "savings.csv", *figures.iterdir()]
    }
    for path in [*built, workdir / "mine.py", workdir / "events.txt"]:
        path.unlink()
    assert cli("report")[0] == 0
    assert {path: path.read_bytes() for path in built} == built


@pytest.mark.usefixtures("drawn")
def test_a_run_from_python_profiles_a_local_class_once_and_only_when_asked(workdir, monkeypatch):
    class Halves(harness.Strategy):
        name = "halves"

        def next_end(self, start):
            return start + 50

    events = pd.read_csv("events.txt", sep=" ", names=["src", "dst", "time"])
    cell = {"datasets": events, "models": f"tgn:{SMALL}", "strategies": Halves, "epochs": 1, "threads": 1}
    page = workdir / "results/adhoc/profiles.md"
    harness.run(**cell, profile=True, quiet=True)
    first = page.read_text()
    assert "halves, tuned" in first
    monkeypatch.setattr("harness.profiling.sweep.measure_apart", None)
    harness.run(**cell, quiet=True)
    assert not page.exists() and not list(workdir.glob("figures/adhoc/profile_*"))
    harness.run(**cell, profile=True, quiet=True)
    assert page.read_text() == first


def test_a_study_suite_publishes_no_trace_and_no_path(workdir, cli, monkeypatch):
    path = write_triples(workdir)
    file = {"name": path.name, "sha256": hashlib.sha256(path.read_bytes()).hexdigest()}
    entry = catalogue.StudyEntry(kind="knowledge graph", size="", citation="", file=file)
    monkeypatch.setattr(catalogue, "study_entries", lambda: {"toy": entry})
    (workdir / "mine.yaml").write_text("workloads: transe:batch=64\ndatasets: toy\nprofile_steps: 2\n")
    status, out, _ = cli("run mine.yaml --data-dir . --threads 1 --device cpu --publish")
    assert status == 0 and "transe:batch=64 on toy" in out
    written = [path for path in (workdir / "results/published/mine").rglob("*") if path.is_file()]
    assert {path.parent.name for path in written} == {"mine", "profiles", "tabular", ".state"}
    assert not any(str(workdir) in path.read_text() for path in written)
    assert pd.read_csv(workdir / "results/published/mine/savings.csv").unit.tolist() == ["step"]


def test_profile_holds_the_folder_as_a_sweep_does(workdir, cli, monkeypatch):
    def profiles(planned, folders, *_, **__):
        with pytest.raises(filelock.Timeout):
            filelock.FileLock(folders.state / "sweep.lock").acquire(blocking=False)
        raise InputError("Held.")

    monkeypatch.setattr("harness.profiling.sweep.run", profiles)
    assert "Held." in cli("profile --dataset events.txt")[2]


@pytest.mark.parametrize(
    ("end", "message"), [("start", "must end after it starts"), ("os._exit(7)", "status 7")]
)
def test_a_failure_in_the_profiling_process_is_reported(workdir, cli, end, message):
    (workdir / "mine.py").write_text(PLUGIN.format(end))
    status, out, _ = cli(f"profile {CELL} --plugin mine.py --strategy mine")
    assert status == 1 and message in out


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--workload trasne", "Did you mean 'transe'"),
        ("--workload transe:wdth=3", "Did you mean 'width'"),
        ("--workload transe:name=toruse", "option 'name'"),
        ("--workload transe --dataset chickenpox", "Choices: fb13, fb15k-237, wn18rr"),
        ("--workload transe --strategy fixed", "kernel study option 'strategies'"),
        ("--workload transh --engine tuned", "no tuned version"),
        ("--workload transe --engine fast --engine tuned", "'tuned' or 'reference'"),
        ("quick --workload transe", "option 'workloads'"),
        ("--strategy casade", "Did you mean 'cascade'"),
        ("--model edgebank", "nothing to profile"),
        ("--steps 0", "greater than or equal to 1"),
        ("--dataset nowhere.txt", "nowhere.txt"),
    ],
)
def test_bad_usage_is_one_message_and_writes_nothing(workdir, cli, flags, message):
    status, out, error = cli(f"profile {flags}")
    assert (status, out) == (2, "") and message in error and error.count("\n") == 1
    assert not (workdir / "results").exists()
