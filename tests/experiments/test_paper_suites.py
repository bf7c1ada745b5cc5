"""The papers' suites are too large to run here, so they are checked as written, and run on a tiny stream."""

from functools import cache
from itertools import product

import pandas as pd
import pytest

from harness.analysis.claims import PROFILE_COLUMNS, SuiteResults, findings
from harness.analysis.comparison import Comparison, read_comparisons
from harness.analysis.plugin_reports import papers_of, with_built_in
from harness.data import catalogue
from harness.experiments.planning.job import expand
from harness.experiments.planning.suite import load_suite
from harness.plugins import Plugins
from harness.store.folders import Folders
from harness.store.record import Control, Entry, Point
from tests.streams import random_stream

PAPERS = {paper.name: paper for paper in papers_of(with_built_in([]))}
TINY = "--dataset synthetic:events=300,nodes=40 --epochs 1 --seeds 1 --threads 1 --device cpu"
MATCHED = "matched to "

# The papers' settings. A model that lacks one of these options is not bound by it.
CASCADE_SETTINGS = {
    "protocol": "tgl",
    "lr": 0.0003,
    "patience": None,
    "equal_time": False,
    "eval_batch": None,
}
CASCADE_FEATURES = {"mooc": 128, "wiki-talk": 32, "stackoverflow": 32}
CASCADE_EPOCHS = {"wiki-talk": 50, "stackoverflow": 50}
CASCADE_MODEL = {
    "width": 100,
    "time_width": 100,
    "heads": 2,
    "neighbours": 10,
    "time": "learned",
    "lower": [],
}
CASCADE_MODELS = {
    "apan": {"dropout": 0.1, "mails": 10},
    "dysat": {"dropout": 0.1, "layers": 2, "windows": 3},
    "jodie": {},
    "tgat": {"dropout": 0.1, "layers": 2, "sampling": "uniform"},
    "tgn": {"dropout": 0.2, "layers": 1},
}
CASCADE_STRATEGY = {"variant": "paper", "size": 900, "threshold": 0.9, "sensor": True, "lr_scale": "none"}
ORCA_MODEL = {
    "neighbours": 10,
    "time": "frozen",
    "dropout": 0.4,
    "width": 100,
    "time_width": 100,
    "lower": [],
}


@cache
def jobs_of(suite):
    groups = expand(load_suite(suite, {"seeds": 1, "device": "cpu"}), Plugins())
    return [job for group in groups for job in group]


def versions_of(*papers):
    return [version for name in papers for claim in PAPERS[name].claims for version in claim.versions]


def planned(claim):
    """Return the job of each row that the claim names. A matched control has the job of its strategy."""
    jobs = {
        (job.dataset, job.model_spec, job.settings.engine, job.strategy_spec): job
        for job in jobs_of(claim.suite)
    }
    names = [name.removeprefix(MATCHED) for name in (claim.series, claim.against, claim.minus) if name]
    return [jobs[row] for row in product(claim.datasets, claim.models, [claim.engine], names)]


def assert_has(options, expected, claim):
    ours = options.model_dump(mode="json")
    assert {key: ours.get(key, value) for key, value in expected.items()} == expected, claim.id


@pytest.mark.parametrize("suite", ["cascade-paper", "cascade-large", "orca-paper"])
def test_every_dataset_and_spec_resolves_and_applies(suite):
    assert {job.dataset for job in jobs_of(suite)} <= catalogue.entries().keys()
    assert [job.label for job in jobs_of(suite) if job.reason_to_skip] == []


def test_every_claims_rows_are_in_its_suites_plan():
    for claim in versions_of(*PAPERS):
        if claim.column in PROFILE_COLUMNS:
            studies = load_suite(claim.suite, {}).studies
            rows = {row for study in studies for row in product(study.datasets, study.workloads)}
            assert {*product(claim.datasets, claim.models)} <= rows, claim.id
            continue
        jobs = planned(claim)
        assert jobs and all(job.trains and job.settings.epochs >= (claim.epoch or 1) for job in jobs), (
            claim.id
        )
        if claim.series.startswith(MATCHED):
            assert all("matched" in job.design.controls for job in jobs), claim.id


def test_claims_have_distinct_ids_and_each_column_has_one_tolerance():
    claims = [claim for paper in PAPERS.values() for claim in paper.claims]
    assert len({claim.id for claim in claims}) == len(claims)
    tolerances = {(claim.column, claim.tolerance, claim.relative) for claim in claims if claim.tolerance}
    assert len(tolerances) == len({column for column, _, _ in tolerances})


def test_cascades_rows_have_the_papers_settings():
    for claim in versions_of("Cascade"):
        for job in planned(claim):
            features = {"random_edge_features": CASCADE_FEATURES.get(job.dataset)}
            assert_has(job.settings, CASCADE_SETTINGS | features, claim)
            assert_has(job.model, CASCADE_MODEL | CASCADE_MODELS[job.model.name], claim)
            if job.strategy_spec in ("fixed", "cascade"):
                assert_has(job.strategy, CASCADE_STRATEGY, claim)
            if claim.can_be_answered and not claim.epoch:
                assert job.settings.epochs == CASCADE_EPOCHS.get(job.dataset, 100), claim.id


def test_orcas_rows_have_the_papers_settings():
    for claim in versions_of("Orca"):
        for job in planned(claim):
            batches, *cache = job.parts
            assert batches["size"] == 200 and not any(part["causal"] for part in cache), claim.id
            if claim.column == "metric.hit_ratio":  # which rows are read does not depend on the weights
                assert_has(job.model, {"layers": 2, "neighbours": 10}, claim)
            else:
                assert_has(job.model, ORCA_MODEL, claim)
                assert job.settings.patience and job.settings.random_edge_features is None, claim.id


def as_if_run(suite, gpu):
    """Return the suite's results as they would be after a run on the GPU, with arbitrary numbers."""
    stream = random_stream(0, events=20, nodes=5)
    curve = [
        Point(epoch=e, events=e, steps=e, train_seconds=e, train_loss=1, val={"ap": 0.9, "loss": 1})
        for e in range(1, 22)
    ]
    results = {
        "device": "cuda",
        "hardware": {"gpu": gpu},
        "curve": curve,
        "test": {"ap": 1},
        "batch_sizes": {"mean": 1},
        "strategy_metrics": {"hit_ratio": 1, "by_epoch": [{"stable_share_of_rewrites": 1}] * len(curve)},
    }
    runs = []
    for job in jobs_of(suite):
        runs.append(job.blank_record(stream).model_copy(update=results))
        if job.strategy_spec == "cascade" and "matched" in job.design.controls:
            matched = {
                "role": "control",
                "control": Control(kind="matched", of="cascade"),
                "strategy": "fixed:size=1",
            }
            runs.append(runs[-1].model_copy(update=matched | {"id": f"matched-{runs[-1].id}"}))
    return SuiteResults(suite, [], Comparison.all_of((Entry(id=run.id), run) for run in runs), [])


@pytest.mark.parametrize(
    ("suite", "paper", "gpu"),
    [("cascade-paper", "Cascade", "NVIDIA A100"), ("orca-paper", "Orca", "GeForce RTX 2080")],
)
def test_a_papers_suite_on_the_papers_gpu_answers_its_claims(suite, paper, gpu):
    found = [each for each in findings([PAPERS[paper]], [as_if_run(suite, gpu)]) if each.claim.suite == suite]
    assert found and [each.claim.id for each in found if not each.readings] == []
    assert [each.answer != "open" for each in found] == [each.claim.can_be_answered for each in found]


@pytest.mark.parametrize(
    ("suite", "flags"),
    [
        # The whole grid is large, so it is crossed once along its strategies and once along its models.
        ("cascade-paper", "--model tgn:time=learned --no-controls"),
        ("cascade-paper", "--strategy fixed --strategy cascade --engine tuned --no-controls"),
        ("cascade-large", "--model jodie:time=learned --controls"),
        ("orca-paper", "--model tgn:layers=2,dropout=0.4"),
    ],
)
def test_a_suite_runs_on_a_tiny_stream_and_answers_nothing(cli, workdir, suite, flags):
    status, _, errors = cli(f"run {suite} {TINY} {flags}")
    assert not status, errors
    folders = Folders.of_suite(workdir, suite)
    runs = [run for comparison in read_comparisons(folders) for run in comparison.all_runs]
    assert [run.reason for run in runs if run.status == "failed"] == []
    claims = folders.results / "claims.csv"
    if suite == "cascade-large":
        assert not claims.exists()
    else:
        assert {*pd.read_csv(claims).answer} == {"open"}
