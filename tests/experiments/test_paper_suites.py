"""The paper suites are too large to run here, so they are checked as written and run on a stand-in."""

import pandas as pd
import pytest

from harness.analysis.claims.table import judged_claims
from harness.analysis.comparison import Comparison, read_comparisons
from harness.analysis.grid import grid
from harness.analysis.plugin_reports import with_built_in
from harness.data import catalogue
from harness.experiments.planning.job import expand
from harness.experiments.planning.suite import load_suite
from harness.plugins import Plugins
from harness.store.folders import Folders
from harness.store.record import Point
from tests.streams import random_stream

GPUS = {"cascade-paper": "NVIDIA A100", "cascade-large": "NVIDIA A100", "orca-paper": "GeForce RTX 2080"}
PAPERS = {plugin.paper.name: plugin.paper for plugin in with_built_in([]) if plugin.paper}
STAND_IN = "--dataset synthetic:events=300,nodes=40 --epochs 1 --seeds 1 --threads 1 --device cpu"


def jobs_of(suite):
    return expand(load_suite(suite, {"seeds": 1, "device": "cpu"}), Plugins())


@pytest.mark.parametrize("suite", GPUS)
def test_every_dataset_and_spec_resolves_and_applies(suite):
    comparisons = jobs_of(suite)
    assert {job.dataset for comparison in comparisons for job in comparison} <= catalogue.entries().keys()
    assert [job.label for comparison in comparisons for job in comparison if job.reason_to_skip] == []


def as_if_run(suite):
    """The suite's comparisons as they would be after a run on the hardware that it is for, with arbitrary results."""
    stream = random_stream(0, events=20, nodes=5)
    results = {
        "device": "cuda" if suite in GPUS else "cpu",
        "hardware": {"gpu": GPUS.get(suite)},
        "data": {"synthetic": False},
        "curve": [
            Point(epoch=e, events=e, steps=e, train_seconds=e, train_loss=1, val={"ap": 1 / e, "loss": 1})
            for e in range(1, 22)
        ],
        "test": {"ap": 1},
        "phases": {"embed": 1},
        "batch_sizes": {"mean": 1},
        "strategy_metrics": {"hit_ratio": 1, "by_epoch": [{"stable_share_of_rewrites": 1}]},
    }
    for jobs in jobs_of(suite):
        runs = [job.blank_record(stream).model_copy(update=results) for job in jobs]
        cell = runs[0].dataset, runs[0].model, runs[0].protocol, runs[0].engine
        yield Comparison(*cell, runs={run.series: [run] for run in runs})


@pytest.mark.parametrize(("suite", "source"), [("cascade-paper", "Cascade"), ("orca-paper", "Orca")])
def test_a_suite_meets_the_conditions_of_its_papers_claims(suite, source):
    comparisons = list(as_if_run(suite))
    claims = judged_claims([*PAPERS.values()], comparisons, [])
    judged = set(claims[claims.mark.isin(["reproduced", "not reproduced"])].id)
    # The matched control exists only once a sweep has measured Cascade's batches.
    possible = {claim.id for claim in PAPERS[source].claims if not claim.obstacle}
    assert judged == {each for each in possible if not each.endswith("matched-loss")}
    if (
        source == "Cascade"
    ):  # five datasets by five models on both engines, for the printed and the released rule
        cells = grid(comparisons, "epoch_speedup").query("row > 0").method.value_counts()
        assert cells["cascade"] == cells[cells.index.str.contains("released")].sum() == 50


def test_the_cpu_suite_differs_from_the_papers_in_no_setting():
    claims = judged_claims([*PAPERS.values()], list(as_if_run("papers-cpu")), [])
    assert set(claims[claims.direction.notna()].id) == {
        *("cascade-tgn-speedup", "cascade-tgn-loss", "cascade-tgn-batch"),
        *(
            "cascade-jodie-loss",
            "cascade-jodie-batch",
            "cascade-6000-time",
            "cascade-6000-loss",
            "orca-wiki-accuracy",
        ),
    }
    # As above for the matched control. Hit ratios have a suite of their own.
    untested = claims[(claims.mark == "not tested") & (claims.source != "Kernel study")].id
    assert {each for each in untested if not each.endswith(("matched-loss", "stable"))} == {
        "cascade-lists",
        *(f"cascade-{model}-{figure}" for model in ("apan", "tgat", "dysat") for figure in ("loss", "batch")),
        *("orca-mrd-hits", "orca-lru-hits", "orca-mrd-optimal"),
    }
    assert not claims.differences.str.contains("=").any()


@pytest.mark.parametrize(
    ("suite", "flags", "rows"),
    [
        # The whole grid is large, so it is crossed once along its strategies and once along its models.
        (
            "cascade-paper",
            "--model tgn:time=learned --no-controls",
            2,
        ),
        (
            "cascade-paper",
            "--strategy fixed --strategy cascade --engine tuned --no-controls",
            5,
        ),
        ("cascade-large", "--model jodie:time=learned --controls", 1),
        ("orca-paper", "--model tgn:layers=2,dropout=0.4", 1),
    ],
)
def test_a_suite_runs_on_a_stand_in_and_reproduces_nothing(cli, workdir, suite, flags, rows):
    status, _, errors = cli(f"run {suite} {STAND_IN} {flags}")
    assert not status, errors
    folders = Folders.of_suite(workdir, suite)
    runs = [
        run
        for comparison in read_comparisons(folders)
        for series in comparison.runs.values()
        for run in series
    ]
    assert [
        run.reason for run in runs if not (run.status == "ok" or (run.status == "skipped" and run.reason))
    ] == []

    assert pd.read_csv(folders.results / "grid_epoch.csv").row.max() == rows
    claims = pd.read_csv(folders.results / "claims.csv")
    assert (folders.results / "claims.md").is_file() and set(claims.mark) <= {"not comparable", "not tested"}
    measured = claims[claims.ours.notna()]
    assert len(measured) and measured.differences.str.contains("synthetic").all()
