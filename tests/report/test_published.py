"""The committed records: they must stay readable, and the manual must say what they do."""

import json
import re
import shutil
from functools import cache
from pathlib import Path
from statistics import fmean, stdev

import pandas as pd
import pytest

from harness.analysis.benchmark.board import Board
from harness.analysis.benchmark.pairs import NOT_APPLICABLE
from harness.analysis.benchmark.scores import score_of
from harness.analysis.comparison import read_comparisons
from harness.experiments.planning.suite import load_suite
from harness.report.figures.canvas import Canvas
from harness.report.formats import Writer
from harness.report.leaderboard import figure, score_text
from harness.store.benchmark import current, short_name
from harness.store.folders import Folders
from tests.design import inside_epoch

ROOT = Path(__file__).parents[2]
DATA = {"collegemsg": "CollegeMsg", "wikipedia-edges": "Wikipedia", "askubuntu-a2q": "AskUbuntu"}


@pytest.mark.parametrize(
    "manifest", sorted(ROOT.glob("results/published/*/manifest.json")), ids=lambda path: path.parent.name
)
def test_every_published_run_opens(manifest):
    listed, runs = Folders.around(manifest.parent).recorded()
    assert len(runs) == len(listed.runs)
    assert all(run.status != "failed" for _, run in runs if run.in_series)


def test_latex_can_set_every_sign_of_the_published_tables():
    tables = [*ROOT.glob("results/published/**/*.tex")]
    assert tables and [path for path in tables if "(U+" in path.read_text(encoding="utf-8")] == []


@cache
def recorded(suite):
    return read_comparisons(Folders.of_suite(ROOT, suite, publish=True))


def page(name):
    return (ROOT / name).read_text(encoding="utf-8")


@cache
def board_of(suite):
    return Board.of([Folders.of_suite(ROOT, suite, publish=True)])


def test_the_package_ships_the_published_board_of_the_current_benchmark():
    shipped = page("harness/analysis/benchmark/cpu.csv")
    assert shipped == page("results/published/benchmark/scored_runs.csv")
    board = board_of("benchmark")
    assert board.scoring.benchmark == current() and not board.is_partial
    assert board.entries == [each.name for each in load_suite("benchmark", {}).benchmark.entries]
    [(processor, threads)] = {(run.hardware["cpu"], run.threads) for _, run in board.runs}
    assert threads == 2 and f"two {processor} cores" in page("README.md")
    # Seeds 0-3 ran on one day and the others on the next. Each day's runs must all come from one engine.
    engines = {(run.seed < 4, run.code["engine"]) for _, run in board.runs}
    assert sorted(is_first_day for is_first_day, _ in engines) == [False, True]


@pytest.mark.parametrize("name", ["README.md", "docs/benchmark.md"])
def test_a_pages_leaderboard_is_the_records(name):
    rows = [line for line in page(name).splitlines() if line.startswith("|")]
    for entry in board_of("benchmark").ranking.itertuples():
        shown = score_text(entry)
        named = short_name(entry.entry)
        assert any(f"| {shown} |" in row and re.search(rf"\| `?{named}`?[ ,]", row) for row in rows), entry


def test_the_workloads_are_those_that_the_survey_chose():
    def survey(name):
        return map(json.loads, page(f"results/published/benchmark-design/{name}.jsonl").splitlines())

    found, best = (
        {(each["dataset"], each["model"]): each for each in survey("workloads")},
        survey("best_fixed"),
    )
    for workload, tuned in zip(current().workloads, best, strict=True):
        own = found[workload.dataset, workload.model]
        assert (workload.target, workload.settings.lr) == (own["target"], own["lr"])
        assert dict(workload.best_fixed) == {"strategy": f"fixed:size={tuned['size']}", "lr": tuned["lr"]}
        figures = (
            f"| {own['target']:.3f} | {own['heuristic']:.3f} | {own['lr']:g} | {own['median_epochs']:.1f} |"
        )
        assert re.search(rf"\| {workload.name} .*{re.escape(figures)}", page("docs/benchmark.md"))


def test_the_scores_of_the_two_days_agree_as_the_page_says():
    runs = board_of("benchmark").own.dropna(subset="speedup")
    first_day, second_day = runs[runs.seed < 4], runs[(runs.seed >= 4) | (runs.outcome == NOT_APPLICABLE)]
    days = {
        entry: [score_of(day[day.entry == entry]) for day in (first_day, second_day)]
        for entry in runs.entry.unique()
    }
    assert all(first.overlaps(second) for first, second in days.values())
    section = page("docs/benchmark.md").partition("Do the scores repeat?")[2]
    quoted = re.findall(r"(?m)^\| `(.+)` \| (.+) \| (.+) \|$", section)
    assert len(quoted) >= 3
    for entry, *shown in quoted:
        assert shown == [figure(*score) for score in days[entry]]


@pytest.mark.parametrize(("entry", "true_score"), [("copy", 1), ("half-speed", 0.5)])
def test_a_strategy_of_known_speed_got_its_true_score(entry, true_score):
    ranking = board_of("benchmark-controls").ranking
    [row] = ranking[ranking.entry == entry].itertuples()
    assert row.score_low <= true_score <= row.score_high
    assert score_text(row) in page("docs/benchmark.md")


def last_epochs(run, metric):
    return fmean(point.val[metric] for point in run.curve[-5:])


def test_the_table_of_sprints_safety_is_the_records():
    for each in recorded("sprint-safety"):
        cells = [
            f"{fmean(last_epochs(run, 'ap') for run in each.runs[name]):.3f} ({len(each.runs[name])})"
            for name in ("fixed", "sprint")
        ]
        assert f"| {' | '.join(cells)} |" in page("docs/strategies.md")
        assert not any(map(each.diverged, each.others))


def test_the_table_of_cascades_causes_is_the_records():
    [comparison] = recorded("cascade-causes")
    for runs in (runs for name, runs in comparison.runs.items() if "scheduler" not in name):
        size, losses = (
            fmean(run.batch_sizes["mean"] for run in runs),
            [last_epochs(run, "loss") for run in runs],
        )
        row = f"| {size:,.0f} | {fmean(losses):.3f} | {min(losses):.3f}–{max(losses):.3f} |"
        assert len(runs) == 3 and row in page("docs/papers.md")


@pytest.mark.parametrize("name", ["accuracy", "protocols"])
def test_each_accuracy_of_a_page_is_in_the_records_that_its_section_links_to(name):
    sections = re.split(r"(?m)^#+ ", page(f"docs/{name}.md"))
    quoted = {text: re.findall(r"\| (0\.\d{4}(?: ± 0\.\d{4})?)", text) for text in sections}
    for text, figures in quoted.items():
        tables = "".join(page(path) for path in re.findall(r"results/published/[\w-]+/accuracy.md", text))
        assert [each for each in figures if each not in tables] == []
    assert any(quoted.values())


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

    def tables(folder):
        kept = [*folder.rglob("*.md"), *folder.glob("*/scored_runs.csv")]
        return {path.relative_to(folder): path.read_text(encoding="utf-8") for path in kept}

    assert tables(copy) == tables(published)
    figures = list(ROOT.glob("figures/published/*/*.png"))
    assert figures
    for data in (png.with_suffix(".csv") for png in figures):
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
    text = page("docs/accuracy.md")
    for stem, name in LISTS.items():
        for kind, found in list_rows(stem):
            model, *rules = found["lists"].values()
            lead = min((rule["model_ahead_by"]["recall"] for rule in rules), key=lambda lead: lead["mean"])
            recalls = " | ".join(f"{each['recall']['mean']:.3f}" for each in (model, *rules))
            ahead = "{mean:.3f} ({low:.3f}–{high:.3f})".format(**lead)
            assert f"| {name} | {kind} | {found['sources']['measured']:,} | {recalls} | {ahead} |" in text
    (_, tgn), _ = list_rows("retail-tgn")
    assert f"a recall of only {tgn['lists']['model']['recall']['mean']:.3f}" in text


def test_tallys_tables_of_accuracy_are_the_records():
    def mean_ap(suite, *cell):
        for each in recorded(suite):
            if (each.dataset, each.protocol, each.model) == cell:
                return f"{fmean(run.test['ap'] for run in each.finished(each.baseline)):.4f}"
        raise LookupError(cell)

    names = DATA | {"collegemsg": "UCI", "enron": "Enron"}
    for dataset, name in names.items():
        columns = ("tally", "tally"), ("tally-random", "tally"), ("tally", "recency")
        cells = [mean_ap(suite, dataset, "historical", model) for suite, model in columns]
        assert f"| {name} | {' | '.join(cells)} |" in page("docs/accuracy.md")
    gains = [
        float(mean_ap("tally-tgn", dataset, "default", "tgn:tally=true"))
        - float(mean_ap("tally-tgn", dataset, "default", "tally"))
        for dataset in [*DATA, "bitcoin-otc"]
    ]
    assert f"gains at most {max(gains):.4f} of AP" in page("docs/accuracy.md")


def test_the_table_of_evaluations_inside_an_epoch_is_the_published_curves():
    lines = page("results/published/benchmark-design/inside_epoch.jsonl").splitlines()
    assert len(lines) == len(inside_epoch.CELLS)
    for found in map(json.loads, lines):
        ways = ("epochs' ends", "carried", "last epoch's", "replayed")
        summaries = [inside_epoch.summary(found["curves"][way]) for way in ways]
        cells = [f"{each['ap']:.3f} ({each['swing']:.3f})" for each in summaries]
        assert f"| {' | '.join(cells)} |" in page("docs/measurement.md")


def test_the_accuracy_of_tgn_and_jodie_beside_the_published_figures_is_the_records():
    checked = [
        each
        for each in recorded("accuracy")
        if each.protocol == "dyglib" and each.model.startswith(("tgn", "jodie"))
    ]
    assert {each.dataset for each in checked} == {"collegemsg", "wikipedia-edges", "enron"}
    for each in checked:
        runs = each.finished(each.baseline)
        results = [100 * run.test["ap"] for run in runs]
        row = f"| {runs[0].options.settings.epochs} | {len(runs)} | {fmean(results):.2f} ± {stdev(results):.2f} |"
        assert row in page("docs/accuracy.md") and not any(run.replayed_memory for run in runs)
