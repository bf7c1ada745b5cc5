"""The committed records: they must stay readable, and the README must say what they do."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from harness.report.groups import read_groups
from harness.report.summary import all_runs
from harness.report.tables import markdown
from harness.report.verdict import answers_table, verdict
from harness.store.folders import Folders
from harness.store.record import Manifest, read

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    "manifest", sorted(ROOT.glob("results/published/*/manifest.json")), ids=lambda path: path.parent.name
)
def test_every_published_run_opens(manifest):
    groups = read_groups(Folders.around(manifest.parent))
    runs, trials = all_runs(groups), [trial for group in groups for trial in group.trials + group.pilots]
    assert len(runs) + len(trials) == len(read(Manifest, manifest).runs)
    assert all(run.status == "ok" for run in runs)


def published(suite):
    return [group for group in read_groups(Folders.of_suite(ROOT, suite, publish=True)) if group.trained]


@pytest.mark.parametrize(("suite", "page"), [("quick", "README.md"), ("cpu", "docs/results.md")])
def test_a_pages_table_of_answers_is_the_records(suite, page):
    table = markdown(answers_table([*map(verdict, published(suite))])).split("\n\n")[1]
    assert table.count("\n") > 2 and table in (ROOT / page).read_text(encoding="utf-8")


@pytest.mark.parametrize(("name", "suites"), [("sprint", ["sprint*"]), ("newer-models", ["newer", "zebra"])])
def test_a_page_quotes_its_records(name, suites):
    files = (each for suite in suites for each in ROOT.glob(f"results/published/{suite}/*.md"))
    tables = "".join(each.read_text(encoding="utf-8") for each in files)
    page = (ROOT / f"docs/{name}.md").read_text(encoding="utf-8")
    figures = re.findall(r"[\d.]+× \(.*?\)|under [\d.]+×|0\.\d{4}", page)
    assert figures and [figure for figure in figures if figure not in tables] == []


def test_records_of_format_1_keep_their_targets_under_the_first_crossing_and_lose_their_peaks_under_held():
    [group] = [each for each in published("cpu") if (each.dataset, each.model) == ("askubuntu-a2q", "jodie")]
    assert replace(group, chosen_crossing="first").target == pytest.approx(0.79, abs=1e-4)
    assert 0.66 < group.target < 0.72


def test_report_rebuilds_the_published_tables_from_the_records_alone(tmp_path, cli):
    published, copy = ROOT / "results/published", tmp_path / "results/published"
    shutil.copytree(published, copy, ignore=shutil.ignore_patterns("*.md", "*.csv", "*.tex", "*.html"))
    assert cli(["report", str(copy)])[0] == 0

    def tables(folder):
        return {path.relative_to(folder): path.read_text(encoding="utf-8") for path in folder.rglob("*.md")}

    assert tables(copy) == tables(published)
    for suite in (ROOT / "figures/published").iterdir():
        rebuilt = tmp_path / "figures/published" / suite.name
        assert {path.name for path in suite.iterdir()} <= {path.name for path in rebuilt.iterdir()}
