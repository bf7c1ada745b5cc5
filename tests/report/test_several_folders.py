"""Several results folders as one report, and as one DataFrame."""

import pandas as pd
import pytest

import harness
from harness.errors import InputError
from tests.records import record, saved, timed

DATA = {"data": {"sha256": "a" * 64}, "hardware": {"cpu": "Xeon"}, "code": {"engine": "e1"}}


def two_folders(workdir, target=None, **change):
    saved(workdir, timed("a", [8, 8], **DATA) + timed("b", [4, 4], **DATA), suite="one")
    later = DATA | change
    saved(workdir, timed("a", [9, 9, 8], **later) + timed("c", [2, 2, 2], **later), target, suite="two")


def test_folders_join_by_the_content_of_their_data(workdir, cli):
    two_folders(workdir, dataset="elsewhere/copy.csv")
    assert cli("report results/one results/two")[0] == 0
    rows = pd.read_csv("results/joined/speedups.csv")
    assert rows[["dataset", "series", "runs"]].to_numpy().tolist() == [
        ["d", "a", 3],
        ["d", "b", 2],
        ["d", "c", 3],
    ]
    assert rows.speedup.tolist() == pytest.approx([1, 2, 4])
    assert not (workdir / "results/one/report.html").exists()


def test_other_rows_stand_side_by_side_even_from_another_machine(workdir, cli):
    two_folders(workdir, model="other", hardware={"cpu": "EPYC"})
    assert cli("report results --out both")[0] == 0
    assert pd.read_csv("both/grid.csv").model.dropna().unique().tolist() == ["m", "other"]
    assert all(name in (workdir / "both/grid.md").read_text() for name in ("Xeon", "EPYC"))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"hardware": {"cpu": "EPYC"}}, "the hardware (Xeon against EPYC)"),
        ({"data": {"sha256": "b" * 64}}, "the events"),
        ({"data": {"sha256": "b" * 64}, "model": "other"}, "the events"),
        ({"code": {"engine": "e2"}}, "training code"),
        ({"code": {"engine": "e1", "plugins": "edited"}}, "the plugin's code"),
        ({"settings": {"epochs": 20}}, "epochs (10 against 20)"),
        ({"lr": 0.01}, "lr (0.001 against 0.01)"),
        ({"earlier_tie_rule": True}, "equal times"),
        ({"replayed_memory": True}, "the node memory in evaluation"),
        ({"target": 0.7}, "the target"),
    ],
)
def test_runs_that_are_not_comparable_are_refused_by_their_cause(workdir, cli, change, cause):
    two_folders(workdir, **change)
    status, _, error = cli("report results/one results/two")
    assert status == 2 and cause in error and "one" in error and not (workdir / "results/joined").exists()


def test_read_results_gives_options_and_metrics(workdir):
    metrics = {"hits": 0.5, "sizes": {"least": 3}, "gain_by_epoch": [7, 8], "note": "text"}
    saved(
        workdir,
        [record("fixed:size=200+mine:depth=3", 0, [0.8, 0.9], 1, strategy_metrics=metrics)],
        suite="one",
    )
    saved(workdir, timed("fixed", [4, 4], settings={"epochs": 7}), suite="two")
    runs = harness.read_results("results/one", "results/two")
    assert runs.equals(harness.read_results("results")) and runs.suite.str[-3:].tolist() == [
        "one",
        "two",
        "two",
    ]
    assert runs["fixed.size"].tolist() == [200, 900, 900] and runs["settings.epochs"].tolist() == [10, 7, 7]
    assert runs.iloc[0][["mine.depth", "metric.hits", "metric.sizes.least"]].tolist() == [3, 0.5, 3]
    by_epoch = harness.read_results("results", table="metrics").query("by == 'epoch'")
    assert by_epoch[["metric", "at", "value"]].to_numpy().tolist() == [["gain", 1, 7], ["gain", 2, 8]]
    assert len(harness.read_results("results", table="speedups")) == 2
    with pytest.raises(InputError, match="Did you mean 'curves'"):
        harness.read_results("results", table="curve")


def test_choosing_a_dataset_keeps_the_runs_that_had_another_name_for_it(workdir, cli):
    two_folders(workdir, dataset="copy.csv")
    assert cli("report results/one results/two --dataset d")[0] == 0
    assert pd.read_csv("results/joined/speedups.csv").series.tolist() == ["a", "b", "c"]
    assert [
        cli(f"report results --out both {flag}")[0] for flag in ("--dataset copy.csv", "--label copy.csv=C")
    ] == [2, 2]


def test_runs_whose_plugin_read_different_inputs_are_not_pooled(workdir, cli):
    for suite, digest in (("one", "1"), ("same", "1"), ("other", "2")):
        inputs = {"a": [{"kind": "file", "name": "sizes.json", "base": "plugin", "digest": digest}]}
        saved(workdir, timed("a", [8, 8], **DATA, inputs=inputs), suite=suite)
    assert cli("report results/one results/same")[0] == 0
    assert "a's input sizes.json" in cli("report results/one results/other")[2]
