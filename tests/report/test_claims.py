"""Claims are looked up in made-up records with known answers, and in the published ones."""

import json
import math
import shutil
from pathlib import Path

import pandas as pd
import pytest
import yaml

from harness.analysis.claims import Paper, SuiteResults, findings
from harness.analysis.plugin_reports import read_report
from harness.errors import InputError
from harness.report.build import contents_of
from harness.store.folders import Folders
from harness.store.profile import Breakdown, Lap, OperationTime, Profile, Side
from tests.records import control, record, saved
from tests.reports import DEFAULT_RUN, comparisons_of

ROOT = Path(__file__).parents[2]
PUBLISHED = ROOT / "results/published"
A100 = {"device": "cuda", "hardware": {"cpu": "Xeon", "gpu": "NVIDIA A100-SXM4-40GB"}}
CPU = {"device": "cpu", "hardware": {"cpu": "Xeon", "gpu": None}}
SPEEDUP = {
    "id": "speedup",
    "text": "epoch speedup",
    "published": 2,
    "tolerance": 0.2,
    "relative": True,
    "suite": "paper",
    "datasets": ["d"],
    "models": ["m"],
    "series": "cascade",
    "against": "fixed",
    "column": "epoch_speedup",
}
LOSS = {"column": "relative_loss", "published": 1, "tolerance": 0.05, "relative": False}
EARLIER_CLAIM = {
    "id": "speedup",
    "text": "epoch speedup",
    "published": [1.5],
    "quantity": "speedup",
    "measure": "epoch_speedup",
    "strategies": [{"name": "cascade", "parts": {"cascade": {}}}],
}


def paper(*claims):
    return {"name": "Mine", "source": "A citation.", "hardware": "A100", "claims": [*claims]}


def pair(speedup=2, loss=1, size=3600, seed=0, series="cascade", machine=A100, **cell):
    """A run of fixed batches of 900, and a run of `series` with the given ratios to it."""
    return [
        record("fixed", seed, [0.8, 0.9], 1, loss=0.5, **machine, **cell),
        record(series, seed, [0.8, 0.9], 1 / speedup, loss=0.5 * loss, size=size, **machine, **cell),
    ]


def folder(records=(), suite="paper", flags=(), profiles=()):
    return SuiteResults(suite, flags, comparisons_of(records), profiles)


def finding(*folders, **changes):
    [found] = findings([Paper(**paper(SPEEDUP | changes))], folders)
    return found


@pytest.mark.parametrize(
    ("changes", "agreeing", "disagreeing"),
    [
        ({}, [1.6, 2, 2.4], [1.59, 2.41]),
        ({"relative": False}, [1.8, 2.2], [1.79, 2.21]),
        ({"bound": "at least"}, [1.6, 50], [1.59]),
        ({"bound": "at most"}, [0.1, 2.4], [2.41]),
        ({"up_to": 3, "relative": False}, [1.8, 3.2], [1.79, 3.21]),
    ],
)
def test_a_figure_under_the_papers_conditions_is_judged_by_the_tolerance(changes, agreeing, disagreeing):
    for answer, speedups in (("agrees", agreeing), ("disagrees", disagreeing)):
        for speedup in speedups:
            found = finding(folder(pair(speedup)), **changes)
            assert (found.ours, found.answer) == (pytest.approx(speedup), answer)


@pytest.mark.parametrize(
    ("flags", "answer"),
    [
        (["device", "threads", "seeds"], "agrees"),
        (["epochs"], "open"),
        (["datasets"], "open"),
        (["seeds", "random_edge_features"], "open"),
    ],
)
def test_a_suite_that_flags_have_changed_answers_no_claim(flags, answer):
    found = finding(folder(pair(), flags=flags))
    assert (found.ours, found.answer) == (pytest.approx(2), answer)


@pytest.mark.parametrize(("differs", "answer"), [(["features"], "agrees"), (["features", "events"], "open")])
def test_a_claim_is_answered_across_other_features_and_no_other_difference(differs, answer):
    stand_in = {"suite": "small", "datasets": ["bare"], "differs": differs}
    found = finding(folder(pair(dataset="bare"), suite="small"), stand_in=stand_in)
    assert (found.answer, found.differences) == (answer, differs)


@pytest.mark.parametrize(
    ("series", "size", "ceiling", "answer"),
    [
        ("cascade", 3600, 4, "open"),
        ("cascade", 1440, 1.6, "open"),
        ("cascade", 1350, 1.5, "disagrees"),
        ("cascade", 9, 1, "disagrees"),
        ("orca", 900, math.nan, "open"),
    ],
)
def test_a_time_from_another_device_is_answered_only_by_the_counts_of_steps(series, size, ceiling, answer):
    found = finding(folder(pair(size=size, series=series, machine=CPU)), series=series)
    assert (found.answer, found.differences) == (answer, ["hardware"])
    assert found.ceiling == pytest.approx(ceiling, nan_ok=True)


def test_a_loss_is_judged_on_any_device_as_a_geometric_mean_over_seeds():
    found = finding(folder(pair(loss=0.5, machine=CPU) + pair(loss=2, seed=1, machine=CPU)), **LOSS)
    assert (found.ours, found.answer, found.differences) == (pytest.approx(1), "agrees", [])


def test_a_failed_seed_keeps_a_claim_open():
    failed = [record("fixed", 1, [0.8, 0.9], 1, **A100), record("cascade", 1, [], 1, status="failed", **A100)]
    found = finding(folder(pair() + failed))
    assert (found.ours, found.answer) == (pytest.approx(2), "open")
    assert finding(folder(failed)).answer == "open"


@pytest.mark.parametrize(("own", "other"), [(2, 9), (9, 2)])
def test_the_order_of_the_suites_and_not_their_results_decides_which_is_read(own, other):
    stand_in, small = {"suite": "small"}, folder(pair(other), suite="small")
    assert finding(small, folder(pair(own)), stand_in=stand_in).ours == pytest.approx(own)
    assert finding(folder(pair(own), flags=["lr"]), small, stand_in=stand_in).ours == pytest.approx(other)


@pytest.mark.parametrize(
    "cell", [{"dataset": "e"}, {"model": "n"}, {"engine": "reference"}, {"series": "etc"}]
)
def test_no_other_row_stands_in_for_the_row_that_a_claim_names(cell):
    found = finding(folder(pair(**cell)))
    assert math.isnan(found.ours) and found.answer == "open"


def test_a_figure_over_several_rows_needs_them_all():
    first, second = pair(loss=0.5), pair(loss=1.5, model="n")
    claim = LOSS | {"models": ["m", "n"]}
    assert finding(folder(first + second), **claim).ours == pytest.approx(1)
    assert finding(folder(first + second), **claim, share_above=1).ours == 0.5
    assert math.isnan(finding(folder(first), folder(second), **claim).ours)


def test_a_control_is_named_by_its_purpose():
    matched = control("matched", "cascade", "fixed:size=3591", 0, [0.8, 0.9], 1, loss=0.6, **A100)
    found = finding(folder([*pair(), matched]), **LOSS, series="matched to cascade")
    assert found.ours == pytest.approx(1.2)


def test_a_metric_is_read_in_the_claims_epoch_and_another_series_can_be_subtracted():
    def run(series, seed, hits):
        metrics = {"hits": hits, "by_epoch": [{"stable": 0.1}, {"stable": hits / 2}]}
        return record(series, seed, [0.8, 0.9], 1, strategy_metrics=metrics)

    results = folder([run("fixed", 0, 0.2), run("cascade", 0, 0.6), run("cascade", 1, 0.8)])
    assert finding(results, column="metric.hits").ours == pytest.approx(0.7)
    assert finding(results, column="metric.hits", minus="fixed").ours == pytest.approx(0.5)
    assert finding(results, column="metric.stable", epoch=2).ours == pytest.approx(0.35)
    assert math.isnan(finding(results, column="metric.stable", epoch=3).ours)


@pytest.mark.parametrize(
    ("column", "expected"), [("top_three_share", 0.6), ("top_three_in_common", 0.5), ("saving", 0.75)]
)
def test_the_columns_of_a_profile_come_from_the_librarys_model(column, expected):
    def side(engine, seconds, shares):
        rows = [
            OperationTime(name=name, calls=1, seconds=share)
            for name, share in zip("abcd", shares, strict=True)
        ]
        laps = {"profiled": Lap(seconds=1, steps=1), "timed": [Lap(seconds=seconds, steps=1)]}
        return Side(engine=engine, breakdown=Breakdown(**laps, phases={}, operators=[], functions=rows))

    sides = [side("reference", 1, [0.3, 0.2, 0.1, 0.05]), side("tuned", 0.25, [0.9, 0, 0, 0])]
    profile = Profile(id="p", dataset="d", model="m", threads=1, options={}, versions={}, sides=sides, **CPU)
    found = finding(folder(profiles=[profile]), column=column, functions={"m": [["x", "c"], ["d"]]})
    assert found.ours == pytest.approx(expected)


# Reports


def saved_with_claim(out, claim=SPEEDUP, records=None, **manifest):
    return saved(out, records or pair(), plugin_reports=[{"paper": paper(claim)}], **manifest)


@pytest.mark.parametrize(
    ("manifest", "answers"),
    [
        ({"source": "suites/mine.yaml", "suite": "renamed"}, ["agrees"]),
        ({"source": "mine.yaml", "flags": {"epochs": 2}}, ["open"]),
        ({"source": "other.yaml", "suite": "mine.yaml"}, []),
        ({"source": "copies/cascade-paper.yaml", "suite": "cascade-paper"}, []),
        ({"suite": "cascade-paper"}, []),
    ],
)
def test_claims_go_by_the_suite_that_was_run_and_not_by_the_folders_name(tmp_path, manifest, answers):
    folders = saved_with_claim(tmp_path, SPEEDUP | {"suite": "mine.yaml"}, **manifest)
    assert [found.answer for found in contents_of(folders).claims] == answers


def test_a_claim_whose_suite_lacks_its_row_is_open_and_named_in_a_warning(tmp_path, cli):
    folders = saved_with_claim(tmp_path, SPEEDUP | {"id": "mistyped", "series": "cascad"}, source="paper")
    status, _, error = cli(["report", str(folders.results)])
    [claim] = pd.read_csv(folders.results / "claims.csv").itertuples()
    assert (status, claim.answer) == (0, "open") and "mistyped" in error


def test_the_example_of_the_manual_is_answered_by_its_suite(tmp_path):
    example = read_report(ROOT / "docs/examples/watched.report.yaml").model_dump(
        mode="json", exclude_unset=True
    )
    records = pair(1.5, series="watched:size=2000", dataset="wikipedia", model="tgn")
    [found] = contents_of(saved(tmp_path, records, source="watched.yaml", plugin_reports=[example])).claims
    assert found.answer == "agrees"


@pytest.mark.parametrize(
    ("claim", "words"),
    [
        (EARLIER_CLAIM, ["0.3.0", "`suite`", "`column`", "`tolerance`"]),
        (SPEEDUP | {"column": "epoch_speedp"}, ["epoch_speedup"]),
        (SPEEDUP | {"series": None}, ["`series`"]),
    ],
)
def test_a_report_file_with_a_faulty_claim_is_told_what_to_write(tmp_path, claim, words):
    path = tmp_path / "mine.report.yaml"
    path.write_text(yaml.safe_dump({"paper": paper(claim)}))
    with pytest.raises(InputError) as error:
        read_report(path)
    assert [word for word in [path.name, *words] if word not in str(error.value)] == []


def test_a_manifest_with_claims_of_release_0_3_0_opens_without_them(tmp_path):
    report = {"paper": paper(EARLIER_CLAIM), "undrawn": ["size"]}
    folders = saved(tmp_path, pair(), source="paper", plugin_reports=[report])
    contents = contents_of(folders)
    assert (contents.plugins[-1].undrawn, contents.claims) == (("size",), [])
    assert json.loads(folders.manifest.read_bytes())["plugin_reports"] == [report]


def test_the_joint_table_spans_the_suites_and_says_if_one_is_unfinished(tmp_path, cli):
    for suite in ("orca-recount", "cascade-models"):
        shutil.copytree(PUBLISHED / suite, tmp_path / suite, ignore=shutil.ignore_patterns("claims.*"))
    assert cli(["report", str(tmp_path)])[0] == 0
    joint = pd.read_csv(tmp_path / "claims.csv")
    own = pd.concat(map(pd.read_csv, tmp_path.glob("*/claims.csv")))
    assert dict(joint.set_index("id").ours.dropna()) == dict(own.set_index("id").ours.dropna())
    assert {*joint.source} == {"Cascade", "Orca"} and "unfinished" not in joint

    next((tmp_path / "orca-recount/runs").iterdir()).unlink()
    assert cli(["report", str(tmp_path)])[0] == 0
    assert all("unfinished" in (tmp_path / f"claims.{ending}").read_text() for ending in ("md", "csv", "tex"))


def test_a_published_claim_has_the_figure_of_its_suites_own_table():
    contents = contents_of(Folders.around(PUBLISHED / "papers-cpu"))
    table = contents.sections["speedups"].data.set_index(["model", "series"])
    checked = [
        each
        for each in contents.claims
        if each.readings and each.claim.column in table and not each.claim.minus
    ]
    assert len(checked) > 10
    for found in checked:
        [comparison] = (each for each in contents.recorded if each.model in found.looked_up.models)
        row = table.loc[comparison.model, comparison.methods[found.claim.series]]
        assert found.ours == pytest.approx(row[found.claim.column]), found.claim.id


def test_the_default_run_has_no_claims():
    assert contents_of(Folders.around(DEFAULT_RUN)).claims == []
