"""The committed records stay readable, and the committed tables and figures are what those records give."""

import re
import shutil

import pandas as pd
import pytest

from harness.experiments.planning.suite import load_suite
from harness.report.figures.canvas import Canvas
from harness.report.formats import Writer
from harness.store.benchmark import BEST_FIXED, DEFINITION, current, read_benchmark
from harness.store.folders import Folders
from harness.table import as_csv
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


def committed(ending):
    """The generated files that .gitignore lets into the repository, relative to its root."""
    kept = re.findall(r"(?m)^!/(\w+/published/.+)$", (ROOT / ".gitignore").read_text(encoding="utf-8"))
    return {name for name in kept if name.endswith(ending)}


def test_the_committed_tables_and_figures_are_those_that_the_pages_link_to():
    pages = "".join(
        path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    )
    linked = {*re.findall(r"\((?:\.\./)?(\w+/published/[\w/-]+\.(?:md|png|csv|tex|pdf))\)", pages)}
    assert linked == committed(".md") | committed(".png")
    assert committed(".csv") == {name.replace(".png", ".csv") for name in committed(".png")}


def test_the_package_ships_the_published_board():
    board = board_of("benchmark")
    assert DEFINITION.with_name("cpu.csv").read_bytes() == as_csv(board.scored_runs()).encode()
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

    for name in [*committed(".md"), "results/published/benchmark-survey/workloads.yaml"]:
        assert (tmp_path / name).read_text(encoding="utf-8") == (ROOT / name).read_text(encoding="utf-8"), (
            name
        )
    for name in committed(".csv"):
        pd.testing.assert_frame_equal(pd.read_csv(tmp_path / name), pd.read_csv(ROOT / name))
    latex = [*copy.rglob("*.tex")]
    assert latex and [path for path in latex if "(U+" in path.read_text(encoding="utf-8")] == []
