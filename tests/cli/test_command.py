"""A manifest holds the command that repeats its sweep."""

import json
import shlex
from pathlib import Path

import pandas as pd
import pytest
import typer

import harness
from baselines.fixed import Fixed
from harness.cli import app
from harness.experiments.machine import this_machine
from harness.experiments.planning.suite import ComparisonSpec, load_suite
from harness.experiments.sweep import Sweep
from harness.plugins import Plugins
from harness.store.command import REPEATED, SWITCHES, VALUED, run_command
from harness.store.folders import Folders
from harness.store.record import Manifest, read

RELEASED = Path(__file__).parents[1] / "released"
OWN = """
from harness import Strategy

class Own(Strategy):
    name = "own"

    def next_end(self, start):
        return start + 150
"""


class Unnamed(harness.Strategy):
    name = "unnamed"

    def next_end(self, start):
        return start + 150


@pytest.fixture
def no_report(monkeypatch):
    monkeypatch.setattr("harness.report.build._write", lambda *_: None)


def stored(folder):
    return read(Manifest, Path(folder, "manifest.json")).command


def assert_plans_nothing(cli, folder, runs):
    status, out, _ = cli([*shlex.split(stored(folder))[1:], "--dry-run"])
    states = [line.split()[0] for line in out.splitlines() if line.endswith(" engine")]
    assert (status, states) == (0, ["done"] * runs)


def test_the_command_of_the_command_line_plans_no_new_run(workdir, cli, no_report):
    Path("own.py").write_text(OWN)
    Path("events.txt").rename("my events.txt")
    Path("mine.yaml").write_text("models: jodie\nstrategies: own\nepochs: 3")
    flags = "--epochs 1 --no-scale --set slice_events=100 --plugin own.py --name x --data-dir kept --out o"
    assert cli(["run", "mine.yaml", "--dataset", "my events.txt", *flags.split()])[0] == 0
    assert stored("o/results/x").startswith("cascade-bench run mine.yaml ")
    assert_plans_nothing(cli, "o/results/x", 2)


def test_the_command_of_a_call_from_python_plans_no_new_run(workdir, cli, no_report):
    harness.run(datasets=Path("events.txt"), models="jodie", strategies=Fixed(size=150), epochs=1.0, lr=1e-5)
    assert stored("results/adhoc") == (
        "cascade-bench run --epochs 1 --lr 1e-05 --dataset events.txt --model jodie --strategy fixed:size=150"
    )
    assert_plans_nothing(cli, "results/adhoc", 1)


def test_no_command_names_a_dataframe_or_a_scripts_own_class(workdir, no_report):
    frame = pd.read_csv("events.txt", sep=" ", names=["src", "dst", "time"])
    harness.run(datasets=frame, models="edgebank", name="frame")
    harness.run(datasets="events.txt", models="edgebank", strategies=Unnamed, name="class")
    assert stored("results/frame") is stored("results/class") is None


def test_a_published_command_names_no_path_of_the_machine(workdir):
    Path("own.py").write_text(OWN)
    suite = load_suite(None, {"datasets": [f"{workdir}/events.txt:edge_features={workdir}/edges.npy"]})
    folders = Folders.of_suite(workdir / "elsewhere", "adhoc", publish=True)
    sweep = Sweep(suite, Plugins([workdir / "own.py"]), folders, workdir / "data", {})
    sweep.plan(this_machine(), readable=lambda job: False)
    command = sweep.manifest().command
    assert command == "cascade-bench run --dataset events.txt:edge_features=edges.npy --plugin own.py"


def test_every_key_of_a_suite_comes_back_from_its_command(workdir, cli, monkeypatch):
    flags = ComparisonSpec(
        tune=True, controls="fresh", lr_grid=[1e-5, 0.01], feature_bytes="1MB", target=[0.5, 0.4], timeout=60
    ).model_dump(mode="json")
    command = run_command(dict(Manifest(suite="adhoc", flags=flags)))
    monkeypatch.setattr(
        "harness.cli.dry_run.describe_sweep", lambda sweep, _: asked.append(sweep.suite) or []
    )
    asked = []
    assert cli([*shlex.split(command)[1:], "--dry-run"])[0] == 0
    assert asked[0].comparisons == (ComparisonSpec(**flags),)


def test_a_key_that_has_a_flag_is_written_with_it():
    flags = {each.name for each in typer.main.get_command(app).commands["run"].params}
    assert flags & ComparisonSpec.model_fields.keys() == SWITCHES | VALUED
    assert {flag.lstrip("-") for flag in REPEATED.values()} <= flags


def test_manifests_of_earlier_releases_get_a_command_where_they_say_enough(tmp_path):
    assert stored(RELEASED / "0.1.0/results/suite") is None
    assert stored(RELEASED / "0.2.0/results/tuned") == "cascade-bench run tuned.yaml --plugin busiest.py"
    old = json.loads((RELEASED / "0.2.0/results/tuned/manifest.json").read_bytes()) | {"source": None}
    for dataset, command in (
        ("a.csv", "cascade-bench run --dataset a.csv --plugin busiest.py --name tuned"),
        ("data-1", None),
    ):
        (tmp_path / "manifest.json").write_text(json.dumps(old | {"flags": {"datasets": [dataset]}}))
        assert stored(tmp_path) == command
