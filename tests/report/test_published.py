"""The committed records: they must stay readable, and the README must say what they do."""

import re
import shutil
from functools import cache
from pathlib import Path

import pandas as pd
import pytest

from harness.analysis.comparison import read_comparisons
from harness.analysis.contrast import Contrast
from harness.analysis.summary import all_runs
from harness.report import style
from harness.report.controls import against_best
from harness.report.tables import with_interval
from harness.store.folders import Folders
from harness.store.record import Manifest, read

ROOT = Path(__file__).parents[2]
DATA = {"collegemsg": "CollegeMsg", "wikipedia-edges": "Wikipedia", "askubuntu-a2q": "AskUbuntu"}
TUNED = ["cpu", "cpu-models", "cpu-rivals", "cascade-parts", "orca-depth", "zebra", "sprint"]


@pytest.mark.parametrize(
    "manifest", sorted(ROOT.glob("results/published/*/manifest.json")), ids=lambda path: path.parent.name
)
def test_every_published_run_opens(manifest):
    comparisons = read_comparisons(Folders.around(manifest.parent))
    runs, trials = (
        all_runs(comparisons),
        [trial for comparison in comparisons for trial in comparison.trials + comparison.pilots],
    )
    assert len(runs) + len(trials) == len(read(Manifest, manifest).runs)
    assert all(run.status == "ok" for run in runs)


@cache
def published(suite):
    return [
        comparison
        for comparison in read_comparisons(Folders.of_suite(ROOT, suite, publish=True))
        if comparison.trained
    ]


def row_of(comparison):
    def answer(series):
        pair = Contrast(comparison, series, comparison.baseline)
        return f"{pair.brief_finding}, {with_interval(pair.to_target)}"

    best = next((pair.rival for pair in against_best(comparison)), comparison.baseline)
    size = comparison.first(best).fixed_size
    own = "the baseline" if best == comparison.baseline else answer(best)
    cells = (
        DATA[comparison.dataset],
        comparison.model.upper(),
        answer("cascade"),
        answer("sprint"),
        f"{size}: {own}",
    )
    return f"| {' | '.join(cells)} |"


@pytest.mark.parametrize("page", ["README.md", "docs/results.md"])
def test_a_pages_table_of_answers_is_the_records(page):
    rows = [*map(row_of, published("cpu"))]
    assert len(rows) > 2 and "\n".join(rows) in (ROOT / page).read_text(encoding="utf-8")


@pytest.mark.parametrize("suite", TUNED)
def test_no_tuned_value_lies_at_an_edge(suite):
    comparisons = published(suite)
    assert comparisons and all(comparison.trials for comparison in comparisons)
    assert [
        series
        for comparison in comparisons
        for series in comparison.runs
        if comparison.tuning.edges_of(comparison.first(series))
    ] == []


def test_the_timed_comparisons_share_an_engine():
    suites = [*TUNED, "papers-cpu", "cascade-cost", "quick"]
    assert len({run.code["engine"] for suite in suites for run in all_runs(published(suite))}) == 1


def test_the_results_page_counts_the_decided_answers():
    strategies, controls = [], []
    for comparison in (comparison for suite in TUNED for comparison in published(suite)):
        for series in set(comparison.runs) - {comparison.baseline}:
            decided = Contrast(comparison, series, comparison.baseline).answer != "undecided"
            (controls if comparison.first(series).control else strategies).append(decided)
    models = pd.read_csv(ROOT / "results/published/zebra/models.csv").verdict
    strategies += [verdict != "undecided" for verdict in models if verdict != "baseline"]
    page = (ROOT / "docs/results.md").read_text(encoding="utf-8")
    assert (
        f"time {len(strategies)} strategies and models against their baselines, and {sum(strategies)} of"
        in page
    )
    assert f"So are {sum(controls)} of the {len(controls)} " in page


@pytest.mark.parametrize(
    ("name", "suites"), [("results", [*TUNED, "papers-cpu", "sprint-confirm"]), ("accuracy", ["newer"])]
)
def test_a_page_quotes_its_records(name, suites):
    files = (each for suite in suites for each in ROOT.glob(f"results/published/{suite}/*.md"))
    tables = "".join(each.read_text(encoding="utf-8") for each in files)
    page = (ROOT / f"docs/{name}.md").read_text(encoding="utf-8")
    page = re.sub(r"(?s)### The sensor's open choices\n.*?(?=## )", "", page)  # its means are in no table
    figures = re.findall(r"[\d.]+× \(.*?\)|under [\d.]+×|0\.\d{4}", page)
    assert figures and [figure for figure in figures if figure not in tables] == []


def test_report_rebuilds_the_published_tables_and_figures_from_the_records_alone(tmp_path, cli, monkeypatch):
    # Rendering takes most of a report's time, and has tests of its own. A figure's data stands for it here.
    monkeypatch.setattr(style, "_palette_png", lambda figure: b"")
    monkeypatch.setattr(style.Figure, "savefig", lambda *arguments, **options: None)
    published, copy = ROOT / "results/published", tmp_path / "results/published"
    shutil.copytree(published, copy, ignore=shutil.ignore_patterns("*.md", "*.csv", "*.tex", "*.html"))
    assert cli(["report", str(copy)])[0] == 0

    def tables(folder):
        return {path.relative_to(folder): path.read_text(encoding="utf-8") for path in folder.rglob("*.md")}

    assert tables(copy) == tables(published)
    figures = list(ROOT.glob("figures/published/*/*.png"))
    assert figures
    for data in (figure.with_suffix(".csv") for figure in figures):
        pd.testing.assert_frame_equal(pd.read_csv(tmp_path / data.relative_to(ROOT)), pd.read_csv(data))
