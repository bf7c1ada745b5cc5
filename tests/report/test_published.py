"""The committed records stay readable, and the committed tables and figures are what those records give."""

import shutil

import pandas as pd
import pytest

from harness.experiments.planning.suite import load_suite
from harness.report.figures.canvas import Canvas
from harness.report.formats import Writer
from harness.store.benchmark import DEFINITION, current
from harness.store.folders import Folders
from tools.manual.benchmark import FIRST_SEEDS, board_of
from tools.manual.published import PUBLISHED, ROOT, comparisons_of, json_lines_of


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


def test_the_package_ships_the_published_board_of_the_current_benchmark():
    shipped = DEFINITION.with_name("cpu.csv")
    assert shipped.read_bytes() == (PUBLISHED / "benchmark/scored_runs.csv").read_bytes()
    board = board_of("benchmark")
    assert board.benchmark == current() and not board.is_partial
    assert board.entries == [each.name for each in load_suite("benchmark", {}).benchmark.entries]
    runs = [run for each in board.comparisons for run in each.all_runs]
    assert len({(run.hardware["cpu"], run.threads) for run in runs}) == 1
    # The seeds ran on two days. Each day's runs must all come from one engine.
    engines = {(run.seed < FIRST_SEEDS, run.code["engine"]) for run in runs}
    assert sorted(is_first_day for is_first_day, _ in engines) == [False, True]


def test_the_workloads_are_those_that_the_survey_chose():
    found = {
        (each["dataset"], each["model"]): each for each in json_lines_of("benchmark-design/workloads.jsonl")
    }
    best = json_lines_of("benchmark-design/best_fixed.jsonl")
    for workload, tuned in zip(current().workloads, best, strict=True):
        own = found[workload.dataset, workload.model]
        assert (workload.targets, workload.settings.lr) == ((own["target"],), own["lr"])
        assert dict(workload.best_fixed) == {"strategy": f"fixed:size={tuned['size']}", "lr": tuned["lr"]}


def test_the_scores_of_the_two_days_agree():
    board = board_of("benchmark")
    for entry in board.entries:
        skipped = [row for row in board.own[entry] if row.own.outcome == "skipped"]
        first = board.overall([row for row in board.own[entry] if row.seed < FIRST_SEEDS])
        second = board.overall([row for row in board.own[entry] if row.seed >= FIRST_SEEDS] + skipped)
        assert first.overlaps(second), entry


@pytest.mark.parametrize(("entry", "true_score"), [("copy", 1), ("half-speed", 0.5)])
def test_a_strategy_of_known_speed_got_its_true_score(entry, true_score):
    [score] = (row["score"] for row in board_of("benchmark-controls").ranking if row["entry"] == entry)
    assert score.low <= true_score <= score.high


def test_no_long_run_of_sprint_diverged():
    assert not any(each.diverged("sprint") for each in comparisons_of("sprint-safety"))


def test_report_rebuilds_the_published_tables_and_figures_from_the_records_alone(
    tmp_path, cli, monkeypatch, drawn
):
    # Rendering takes most of a report's time, and has tests of its own. A figure's data stands for it here.
    def only_data(canvas, saved, figure, data):
        Writer(canvas.files, canvas.labels).csv(saved.name, data)

    monkeypatch.setattr(Canvas, "_figure", lambda *arguments: None)
    monkeypatch.setattr(Canvas, "save", only_data)
    copy = tmp_path / "results/published"
    shutil.copytree(PUBLISHED, copy, ignore=shutil.ignore_patterns("*.md", "*.csv", "*.tex", "*.html"))
    assert cli(["report", str(copy)])[0] == 0

    def tables(folder):
        kept = [*folder.rglob("*.md"), *folder.glob("*/scored_runs.csv")]
        return {path.relative_to(folder): path.read_text(encoding="utf-8") for path in kept}

    assert tables(copy) == tables(PUBLISHED)
    figures = list(ROOT.glob("figures/published/*/*.png"))
    assert figures
    for data in (png.with_suffix(".csv") for png in figures):
        pd.testing.assert_frame_equal(pd.read_csv(tmp_path / data.relative_to(ROOT)), pd.read_csv(data))
