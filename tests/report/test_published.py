"""The committed records: they must stay readable, and the README must say what they do."""

import json
import re
import shutil
from functools import cache
from pathlib import Path
from statistics import fmean

import pandas as pd
import pytest

from harness.analysis.comparison import read_comparisons
from harness.analysis.contrast import Contrast
from harness.report.cells import with_interval
from harness.report.figures.canvas import Canvas
from harness.report.formats import Writer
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
        [run for comparison in comparisons for run in comparison.all_runs],
        [trial for comparison in comparisons for trial in comparison.trials + comparison.pilots],
    )
    assert len(runs) + len(trials) == len(read(Manifest, manifest).runs)
    assert all(run.status == "ok" for run in runs)


@cache
def recorded(suite):
    return read_comparisons(Folders.of_suite(ROOT, suite, publish=True))


def published(suite):
    return [comparison for comparison in recorded(suite) if comparison.trained]


def row_of(comparison):
    def answer(series):
        pair = Contrast(comparison, series, comparison.baseline)
        return f"{pair.brief_finding}, {with_interval(pair.to_target)}"

    best = comparison.methods["best fixed"]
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


def test_the_timed_comparisons_were_measured_alike():
    """The pages set these suites side by side, so every run must name one engine, one processor and one torch."""
    suites = [*TUNED, "papers-cpu", "cascade-cost", "quick"]
    runs = [run for suite in suites for comparison in published(suite) for run in comparison.all_runs]
    [(_, processor, threads, torch)] = {
        (run.code["engine"], run.hardware["cpu"], run.threads, run.versions["torch"]) for run in runs
    }
    page = (ROOT / "docs/results.md").read_text(encoding="utf-8")
    assert threads == 2 and processor in page and f"torch {torch.partition('+')[0]}" in page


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


FIGURE = re.compile(r"[\d.]+× \(.*?\)|under [\d.]+×|0\.\d{4}")


def rows_by_comparison(suites):
    """The rows and notes of the suites' published tables, by suite and by the model and dataset in their title."""
    found = {}
    for path in (path for suite in suites for path in ROOT.glob(f"results/published/{suite}/*.md")):
        for title, rest in re.findall(
            r"(?ms)^\*\*(.*?)\*\*$(.*?)(?=^\*\*|\Z)", path.read_text(encoding="utf-8")
        ):
            about = re.search(r"(\S+(?: \(.*?\))? on [\w-]+)(?: \(.*\))?(?:;|$)", title)
            for row in rest.splitlines():
                # The rows of an accuracy table start with their model.
                own = re.match(r"Test accuracy( on [\w-]+).*?\| (\S+) ", title + row)
                name = own[2] + own[1] if own else about[1] if about else title
                found.setdefault((path.parent.name, name), []).append(row)
    return found


def misquoted(section, suites):
    """A table's row must quote one comparison of the section's suites, with each answer beside its own speedup."""
    comparisons = rows_by_comparison(suites).values()

    def quotes(line, rows):
        named = re.match(r"\| (?:\w+ \| )?`(.*?)` \|", line)
        rows = [row for row in rows if row.startswith(f"| {named[1]} |")] if named else rows
        answers = re.findall(rf"(faster|slower|tie|undecided), ({FIGURE.pattern})", line)
        return all(
            any(f"| {word}" in row and f"| {figure} |" in row for row in rows) for word, figure in answers
        ) and all(any(figure in FIGURE.findall(row) for row in rows) for figure in FIGURE.findall(line))

    everything = [row for rows in comparisons for row in rows]
    return [
        line
        for line in filter(FIGURE.search, section.splitlines())
        if not any(quotes(line, rows) for rows in (comparisons if line.startswith("|") else [everything]))
    ]


@pytest.mark.parametrize("name", ["results", "accuracy"])
def test_each_section_of_a_page_quotes_the_records_that_it_links_to(name):
    sections = re.split(r"(?m)^#+ ", (ROOT / f"docs/{name}.md").read_text(encoding="utf-8"))
    quoting = [
        text
        for text in sections
        if FIGURE.search(text) and not text.startswith(("The sensor's", "Three kinds"))
    ]  # the first has means, and the second a test of its own
    for section in quoting:
        linked = re.findall(r"results/published/([\w-]+)/", section) or ["cpu"]
        assert misquoted(section, linked) == []
        assert misquoted(section, ["scale"])
    assert quoting


def test_report_rebuilds_the_published_tables_and_figures_from_the_records_alone(
    tmp_path, cli, monkeypatch, drawn
):
    # Rendering takes most of a report's time, and has tests of its own. A figure's data stands for it here.
    def only_data(canvas, saved, figure, data):
        Writer(canvas.files, canvas.labels).csv(saved.name, data)

    monkeypatch.setattr(Canvas, "_figure", lambda *arguments: None)
    monkeypatch.setattr(Canvas, "save", only_data)
    published, copy = ROOT / "results/published", tmp_path / "results/published"
    shutil.copytree(published, copy, ignore=shutil.ignore_patterns("*.md", "*.csv", "*.tex", "*.html"))
    assert cli(["report", str(copy)])[0] == 0
    view = ["--view", str(ROOT / "docs/examples/paper.yaml"), "--out", str(copy / "paper")]
    assert cli(["report", str(copy), *view])[0] == 0

    def tables(folder):
        kept = (path for path in folder.rglob("*.md") if path.parent.name != "paper" or "grid" in path.name)
        return {path.relative_to(folder): path.read_text(encoding="utf-8") for path in kept}

    assert tables(copy) == tables(published)
    figures = list(ROOT.glob("figures/published/*/*.png"))
    assert figures
    for data in (figure.with_suffix(".csv") for figure in figures):
        pd.testing.assert_frame_equal(pd.read_csv(tmp_path / data.relative_to(ROOT)), pd.read_csv(data))


LISTS = {
    "retail": "Online Retail",
    "wikipedia": "Wikipedia",
    "collegemsg": "CollegeMsg",
}


def list_rows(stem):
    """The page's rows for one of the published outputs of `evaluate`: without, and then with --new-only."""
    for suffix, kind in (("", "all"), (".new-only", "new only")):
        path = ROOT / f"results/published/lists/{stem}{suffix}.json"
        yield kind, json.loads(path.read_text(encoding="utf-8"))


def test_the_recommendations_page_quotes_the_published_measurements():
    page = (ROOT / "docs/recommendations.md").read_text(encoding="utf-8")
    for stem, name in LISTS.items():
        for kind, found in list_rows(stem):
            model, *rules = found["lists"].values()
            lead = min((rule["model_ahead_by"]["recall"] for rule in rules), key=lambda lead: lead["mean"])
            recalls = " | ".join(f"{each['recall']['mean']:.3f}" for each in (model, *rules))
            ahead = "{mean:.3f} ({low:.3f}–{high:.3f})".format(**lead)
            assert f"| {name} | {kind} | {found['sources']['measured']:,} | {recalls} | {ahead} |" in page
    for stem in ("retail", "retail-next-event", "retail-tgn"):
        (_, usual), (_, new) = ((kind, found["lists"]["model"]) for kind, found in list_rows(stem))
        figures = usual["recall"]["mean"], usual["ndcg"]["mean"], usual["coverage"], new["recall"]["mean"]
        assert "| {:.3f} | {:.3f} | {:.1%} | {:.3f} |".format(*figures) in page


def test_tallys_tables_of_accuracy_are_the_records():
    def mean_ap(suite, *cell):
        for each in recorded(suite):
            if (each.dataset, each.protocol, each.model) == cell:
                return f"{fmean(run.test['ap'] for run in each.finished(each.baseline)):.4f}"
        return "the same"

    names = DATA | {"collegemsg": "UCI", "bitcoin-otc": "bitcoin-otc", "enron": "Enron"}
    accuracy, tally = (
        (ROOT / f"docs/{page}.md").read_text(encoding="utf-8") for page in ("accuracy", "tally")
    )
    for dataset, name in names.items():
        for protocol in ("default", "historical", "inductive"):
            columns = ("tally", "tally"), ("tally-random", "tally"), ("tally", "recency")
            cells = [mean_ap(suite, dataset, protocol, model) for suite, model in columns]
            assert f"| {name} | {protocol.replace('default', 'random')} | {' | '.join(cells)} |" in accuracy
        cells = [
            mean_ap("tally-tgn", dataset, "default", model) for model in ("tgn", "tally", "tgn:tally=true")
        ]
        assert dataset == "enron" or f"| {name} | {' | '.join(cells)} |" in tally
