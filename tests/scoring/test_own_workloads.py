"""`run --make-workloads`: the rules that make a workload, and scoring on the file that they give."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

import harness
from harness.analysis import survey as rules
from harness.report.build import build_report
from harness.store import benchmark
from harness.store.benchmark import REFERENCE, read_benchmark
from tests.records import record, saved
from tests.reports import DEFAULT_RUN
from tests.scoring.test_command import recorded, unchecked  # noqa: F401
from tests.streams import SMALL
from tests.tiny_benchmark import STREAM

EPOCHS = np.arange(1, 41)
STEADY = np.minimum(0.7 + 0.01 * EPOCHS, 0.88)
"""It rises from 0.71 to 0.88, and so has made nine tenths of its rise in the 17th epoch."""


def surveyed(curves, model="m", **more):
    runs = [record("fixed", 0, [0.7, 0.8], 1, model=model, floor=0.75)]
    for seed, curve in enumerate(curves):
        runs.append(record("fixed", 1001 + seed, list(curve), 1, lr=0.003, role="pilot", model=model, **more))
    return runs


def folder_of(out, runs, pilots=5):
    return saved(out, runs, design={"make_workloads": True, "pilots": pilots, "controls": []})


def test_the_targets_are_the_median_best_results_at_a_quarter_a_half_and_all_of_the_budget(tmp_path):
    curves = [STEADY + shift for shift in (-0.004, -0.002, 0.00005, 0.002, 0.05)]
    folders = folder_of(tmp_path, surveyed(curves, settings={"eval_batch": 500}))
    build_report(folders)
    found = read_benchmark(folders.results / "workloads.yaml")
    [workload] = found.workloads
    assert (workload.name, workload.dataset, workload.model, found.reference) == ("d-m", "d", "m", "fixed")
    assert workload.targets == (0.7425, 0.785, 0.87)
    assert workload.settings.model_dump(exclude_unset=True) == {
        "lr": 0.003,
        "epochs": 3 * 17,
        "eval_batch": 500,
    }


@pytest.mark.parametrize(
    ("curves", "problem", "remedy"),
    [
        ([STEADY] * 4, "unfinished", "same command"),
        ([STEADY] * 4 + [np.where(EPOCHS > 30, 0.5, STEADY)], "unstable", "lower learning rates"),
        ([STEADY + 0.02 * (-1) ** EPOCHS] * 5, "noisy", "10 times its swing"),
        ([0.7 + 0.004 * EPOCHS] * 5, "still rising", "more --epochs"),
        ([np.minimum(0.7 + 0.05 * EPOCHS, 0.88)] * 5, "too quick", "fewer than 6"),
        (
            [np.where(EPOCHS < 20, 0.7, np.minimum(0.3 + 0.02 * EPOCHS, 0.8))] * 5,
            "equal targets",
            "not improve",
        ),
        ([STEADY] * 3 + [STEADY - 0.05] * 2, "unreliable", "too few runs"),
    ],
)
def test_a_candidate_that_breaks_a_rule_is_left_out_with_its_reason(tmp_path, cli, curves, problem, remedy):
    folders = folder_of(tmp_path, surveyed(curves) + surveyed([STEADY] * 5, model="m:x=1"))
    status, out, _ = cli(["report", str(folders.results)])
    assert status == 0 and remedy in out and "score ENTRY --benchmark" in out
    assert pd.read_csv(folders.results / "survey.csv").problem.fillna("").tolist() == [problem, ""]
    assert [each.name for each in read_benchmark(folders.results / "workloads.yaml").workloads] == ["d-m-2"]


def test_with_no_candidate_left_an_earlier_file_goes_but_an_edited_one_stays(tmp_path, cli):
    folders = folder_of(tmp_path, surveyed([STEADY] * 5))
    file = folders.results / "workloads.yaml"
    build_report(folders)
    edited = file.read_text().replace("d-m", "mine")
    folder_of(tmp_path, surveyed([STEADY] * 4))
    assert "No candidate qualifies" in cli(["report", str(folders.results)])[1] and not file.exists()
    file.write_text(edited)
    build_report(folder_of(tmp_path, surveyed([STEADY] * 5)))
    assert file.read_text() == edited and (folders.results / "workloads.new.yaml").exists()


@pytest.mark.usefixtures("tiny", "unchecked", "drawn")
def test_one_command_makes_workloads_that_score_takes(cli, monkeypatch):
    for rule in ("LEAST_RISE_IN_SWINGS", "FEWEST_EPOCHS", "LEAST_REACHED"):  # so small a stream breaks them
        monkeypatch.setattr(rules, rule, 0)
    monkeypatch.setattr(rules, "LATEST_BUDGET", 1)
    flags = f"--dataset {STREAM} --model tgn:{SMALL} --epochs 9 --pilots 3 --lr 0.01 --threads 1 --name lab"
    status, out, _ = cli(f"run --make-workloads {flags}")
    assert status == 0 and "--benchmark results/lab/workloads.yaml" in out
    assert "--make-workloads" in Path("results/lab/report.html").read_text(encoding="utf-8")
    assert Path("figures/lab/survey.png").is_file()
    assert {run.seed for _, run in recorded("lab") if run.role == "pilot"} == {1001, 1002, 1003}

    board = harness.score(
        "fixed:size=300", benchmark=Path("results/lab/workloads.yaml"), seeds=1, threads=1, name="a"
    )
    assert {*board.entry} == {"fixed:size=300", REFERENCE} and not board.partial.any()
    assert pd.read_csv("results/a/scored_runs.csv").groupby("series").target.nunique().eq(3).all()
    assert "The workloads of workloads.yaml" in Path("results/a/leaderboard.md").read_text(encoding="utf-8")


@pytest.mark.usefixtures("tiny", "unchecked")
def test_a_copy_of_the_standard_workloads_is_never_ranked_with_the_standard_board(cli):
    one = "--workload shallow --seeds 1 --threads 1"
    assert cli(f"score chunks {one}")[0] == 0
    shutil.copy("results/score-chunks/scored_runs.csv", "cpu.csv")
    shutil.copy(benchmark.DEFINITION, "copy.yaml")
    assert cli(f"score etc --benchmark copy.yaml {one}")[0] == 0
    assert {*pd.read_csv("results/score-etc/leaderboard.csv").entry} == {"etc", REFERENCE}
    status, _, error = cli("report results/score-chunks results/score-etc --out both")
    assert status == 2 and "cannot share a leaderboard" in error


WORKLOAD = {"name": "a", "dataset": "events.txt", "model": "jodie", "targets": [0.6], "settings": {}}


@pytest.mark.parametrize(
    ("workloads", "entry", "message"),
    [
        (None, "chunks", "lists no workloads"),
        ([], "chunks", "at least 1"),
        ([WORKLOAD, WORKLOAD], "chunks", "two workloads are named a"),
        ([WORKLOAD | {"name": "a b"}], "chunks", "workloads.0.name"),
        ([WORKLOAD | {"targets": [95]}], "chunks", "workloads.0.targets"),
        ([WORKLOAD | {"model": "jody"}], "chunks", "'jodie'"),
        ([WORKLOAD], "best fixed", "a has no `best_fixed`"),
    ],
)
@pytest.mark.usefixtures("workdir", "unchecked")
def test_a_bad_file_is_refused_before_any_run(cli, workloads, entry, message):
    content = {"version": 1, "seeds": 1, "reference": "fixed"}
    Path("own.yaml").write_text(
        yaml.safe_dump(content if workloads is None else content | {"workloads": workloads})
    )
    status, _, error = cli(["score", entry, "--benchmark", "own.yaml"])
    assert status == 2 and message in error and not [*Path().glob("results/*/runs")]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--strategy fixed --strategy cascade", "one strategy"),
        ("--epochs 3", "at least 9 epochs"),
        ("--pilots 1", "at least 3 pilots"),
        ("--evals-per-epoch 4", "one evaluation"),
        ("--patience 5", "no patience"),
        ("--target 0.9", "no target"),
    ],
)
def test_settings_that_the_rules_cannot_use_are_refused(workdir, cli, flags, message):
    status, _, error = cli(f"run --make-workloads {flags}")
    assert status == 2 and message in error


def test_a_workload_of_version_1_works_or_names_its_successor(workdir, cli):
    earlier = json.loads((DEFAULT_RUN / "manifest.json").read_bytes())["scoring"]["benchmark"]["workloads"]
    names = {each.name for each in benchmark.current().workloads}
    gone = {each["name"] for each in earlier} - names
    assert len(gone) == 5
    for name in gone:
        status, _, error = cli(f"score chunks --workload {name}")
        assert status == 2 and error.strip(".\n").partition("Its successor is ")[2] in names
