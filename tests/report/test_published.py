"""The committed records stay readable, and the committed tables and figures are what those records give."""

import shutil

import pandas as pd
import pytest

from harness.experiments.planning.suite import load_suite
from harness.report.figures.canvas import Canvas
from harness.report.formats import Writer
from harness.store.benchmark import BEST_FIXED, DEFINITION, current, read_benchmark
from harness.store.folders import Folders
from tests.streams import plugins
from tools.manual.benchmark import board_of
from tools.manual.published import PUBLISHED, ROOT, comparisons_of, json_lines_of
from tools.manual.sprint import DEFAULT


@pytest.mark.parametrize(
    "manifest", sorted(PUBLISHED.glob("*/manifest.json")), ids=lambda path: path.parent.name
)
def test_every_published_run_opens(manifest):
    listed, runs = Folders.around(manifest.parent).recorded()
    assert len(runs) == len(listed.runs)
    assert all(run.status != "failed" for _, run in runs if run.in_series)


def test_latex_can_set_every_sign_of_the_published_tables():
    tables = [*PUBLISHED.rglob("*.tex")]
    assert tables and [path for path in tables if "(U+" in path.read_text(encoding="utf-8")] == []


def test_the_package_ships_the_published_board():
    shipped = DEFINITION.with_name("cpu.csv")
    assert shipped.read_bytes() == (PUBLISHED / "benchmark/scored_runs.csv").read_bytes()
    board = board_of("benchmark")
    runs = [run for each in board.comparisons for run in each.all_runs]
    assert not board.is_partial and len({(run.hardware["cpu"], run.threads) for run in runs}) == 1


def test_the_workloads_are_those_that_the_survey_chose():
    surveyed = read_benchmark(PUBLISHED / "benchmark-survey/workloads.yaml").workloads
    unnamed = {"name": "", "best_fixed": None}
    for workload in current().workloads:
        assert workload.model_copy(update=unnamed) in [each.model_copy(update=unnamed) for each in surveyed]
    asked = load_suite(ROOT / "tools/design/survey.yaml", {"threads": 1}).comparisons
    for spec, comparison in zip(asked, comparisons_of("benchmark-survey"), strict=True):
        assert (spec.design(), spec.epochs) == (comparison.design, len(comparison.pilots[0].curve))


def test_the_entries_have_the_rates_and_sizes_that_their_searches_chose():
    chosen = {each["chosen"] for each in json_lines_of("benchmark-design/rates.jsonl")}
    assert {each.strategy for each in load_suite("benchmark", {}).benchmark.entries} == chosen | {BEST_FIXED}
    for suite in ("quick", "benchmark-gpu"):
        assert {each.strategy for each in load_suite(suite, {}).benchmark.entries} <= chosen
    best = json_lines_of("benchmark-design/best_fixed.jsonl")
    for workload, tuned in zip(current().workloads, best, strict=True):
        assert dict(workload.best_fixed) == {"strategy": f"fixed:size={tuned['size']}", "lr": tuned["lr"]}


@pytest.mark.parametrize(("entry", "true_score"), [("copy", 1), ("half-speed", 0.5)])
def test_a_strategy_of_known_speed_got_its_true_score(entry, true_score):
    board = board_of("benchmark-controls")
    [row] = (row for row in board.ranking if row["entry"] == entry)
    assert row["score"].low <= true_score <= row["score"].high and row["score_in_steps"].value == 1
    assert board.benchmark.version == current().version


@pytest.mark.parametrize(("suite", "entry"), [("sprint-safety", "sprint"), ("sprint-ablation", DEFAULT)])
def test_the_studies_of_sprint_ran_its_defaults_and_no_run_diverged(suite, entry):
    defaults = plugins().strategy("sprint").model_dump()
    for each in comparisons_of(suite):
        assert each.runs[entry] and not each.diverged(entry)
        assert all(run.options.strategy[0].values == defaults for run in each.runs[entry])


def test_report_rebuilds_the_published_tables_and_figures_from_the_records_alone(
    tmp_path, cli, monkeypatch, drawn
):
    # Rendering takes most of a report's time, and has tests of its own. A figure's data stands for it here.
    def only_data(canvas, saved, figure, data):
        Writer(canvas.files, canvas.labels).csv(saved.name, data)

    monkeypatch.setattr(Canvas, "_figure", lambda *arguments: None)
    monkeypatch.setattr(Canvas, "save", only_data)
    copy = tmp_path / "results/published"
    shutil.copytree(
        PUBLISHED, copy, ignore=shutil.ignore_patterns("*.md", "*.csv", "*.tex", "*.html", "*.yaml")
    )
    assert cli(["report", str(copy)])[0] == 0

    def tables(folder):
        kept = [*folder.rglob("*.md"), *folder.glob("*/scored_runs.csv"), *folder.glob("*/workloads.yaml")]
        return {path.relative_to(folder): path.read_text(encoding="utf-8") for path in kept}

    assert tables(copy) == tables(PUBLISHED)
    figures = list(ROOT.glob("figures/published/*/*.png"))
    assert figures
    for data in (png.with_suffix(".csv") for png in figures):
        pd.testing.assert_frame_equal(pd.read_csv(tmp_path / data.relative_to(ROOT)), pd.read_csv(data))
