"""The choices of `cascade-bench report`: what it shows, under which names, in which style, and where."""

import re

import pandas as pd
import pytest
from matplotlib.colors import to_hex

from harness.errors import InputError
from harness.report import figures
from harness.report.labels import Labels
from tests.records import control, record, saved, timed
from tests.reports import comparisons_of, contents_of, data_of, table_of


@pytest.fixture
def canvases(monkeypatch, drawn):
    found = []
    monkeypatch.setattr(figures, "draw", lambda contents, canvas: found.append(canvas))
    return found


def runs(**more):
    return [
        run
        for seed in range(2)
        for run in (
            record("fixed", seed, [0.8, 0.9, 0.9], 10, **more),
            record("cascade", seed, [0.8, 0.92, 0.92], 2 + seed / 100, **more),
            control("matched", "cascade", "fixed:size=2000", seed, [0.8, 0.9, 0.9], 4, **more),
            control("fresh", "cascade", "fixed:size=2000,refresh=900", seed, [0.8, 0.91, 0.91], 5, **more),
        )
    ]


SQUARE = [
    run for dataset in ("x", "in/y.csv") for model in ("a", "b") for run in runs(dataset=dataset, model=model)
]


def test_a_chosen_baseline_comes_first_and_sets_the_target():
    summary = data_of("speedups", contents_of(runs(), baseline="matched to cascade", series=["fixed"]))
    assert summary.series.tolist() == ["fixed:size=2000 (matched to cascade)", "fixed"]
    assert summary.speedup.tolist() == pytest.approx([1, 0.4])
    assert contents_of(runs(), baseline="cascade").comparisons[0].target == pytest.approx(0.915)


def test_labels_follow_a_strategy_into_its_controls():
    found = contents_of(runs(), labels=["cascade=Ours", "fixed=B=900", "fresh, for cascade=Fresh"])
    names = [row[0] for row in table_of("speedups", found).rows]
    assert names == ["B=900", "Ours", "fixed:size=2000 (matched to Ours)", "Fresh"]
    assert table_of("grid", found).headings[2:] == ["B=900", "Ours", "matched to Ours", "Fresh"]
    assert table_of("controls", found).rows[0][:2] == ["Ours", "fixed:size=2000 (matched to Ours)"]


def test_lists_select_and_order_the_rows_and_columns():
    chosen = {"datasets": ["y.csv", "x"], "models": ["b"], "series": ["matched to cascade", "cascade"]}
    table = table_of("grid", contents_of(SQUARE, **chosen, labels=["y.csv=Why", "b=Bee"]))
    assert table.headings[2:] == ["fixed", "matched to cascade", "cascade"]
    assert [row[:2] for row in table.rows] == [["Why", "Bee"], ["x", "Bee"], ["geometric mean", ""]]


def test_no_name_that_has_a_label_and_no_path_reaches_a_page(tmp_path, cli):
    own = {"dataset": "/home/ann/log.csv", "model": "netty", "warnings": ["Careful."]}
    folders = saved(tmp_path, timed("slowly", [9, 8], **own) + timed("quickly", [1, None], **own))
    status, out, _ = cli(f"report {folders.results} --label netty=N --label slowly=S --label quickly=Q")
    pages = [
        path.read_text() for path in folders.results.rglob("*") if path.suffix in (".md", ".tex", ".html")
    ]
    pages = [re.sub(r"\\label\{.*?\}", "", page) for page in pages]  # a reference outlasts a new label
    assert status == 0 and len(pages) > 8 and "N on log.csv" in out
    assert [word for word in ("ann/", "netty", "slowly", "quickly") if word in "".join([out, *pages])] == []
    row = pd.read_csv(folders.results / "speedups.csv").iloc[1]
    assert [row.dataset, row.model, row.series, row.baseline] == ["/home/ann/log.csv", "N", "Q", "S"]


def test_files_of_one_name_are_told_apart():
    paths = ["WIKI/edges.csv", "a/REDDIT/edges.csv", "b/REDDIT/edges.csv", "a/log.csv:time_format=%d/%m"]
    labels = Labels(comparisons_of([record("fixed", 0, [0.9], 1, dataset=path) for path in paths]))
    assert [*map(labels, paths)] == [
        "edges.csv (WIKI)",
        "edges.csv (2)",
        "edges.csv (3)",
        "log.csv:time_format=%d/%m",
    ]


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"baseline": "cascad"}, "Did you mean 'cascade'"),
        ({"series": ["orca"]}, "Unknown series 'orca'"),
        ({"datasets": ["y.cs"]}, "Did you mean 'y.csv'"),
        ({"models": ["c"]}, "Unknown model 'c'"),
        ({"labels": ["fixed:size=7=Seven"]}, "Unknown .* 'fixed:size=7'"),
        ({"labels": ["y.csv=x"]}, "two datasets would both be called 'x'"),
        ({"labels": ["cascade"]}, "must be NAME=LABEL"),
        ({"labels": ["cascade= "]}, "must be NAME=LABEL"),
        ({"labels": ["cascade=fixed"]}, "would both be called 'fixed'"),
    ],
)
def test_a_wrong_name_is_explained(choices, message):
    with pytest.raises(InputError, match=message):
        contents_of(SQUARE, **choices)


def test_flags_rewrite_the_suites_own_report(tmp_path, cli, canvases):
    folders = saved(tmp_path, runs(), command="cascade-bench run known")
    status, out, _ = cli(f"report {folders.results} --series cascade --label cascade=Ours --width 3.3")
    assert status == 0 and "Ours" in out and canvases[0].width == 3.3
    assert "cascade-bench run known" in folders.page.read_text()
    assert pd.read_csv(folders.results / "speedups.csv").series.tolist() == ["fixed", "Ours"]
    assert cli(f"report {folders.results} --crossing first")[0] == 0
    assert pd.read_csv(folders.results / "speedups.csv").seconds_to_target[0] == 20


@pytest.mark.parametrize(
    "bad",
    [
        "--width 0",
        "--baseline nobody",
        "--crossing x",
        "--style nothing",
        "--suite other",
        "--view none.yaml",
        "--out results/known",
    ],
)
def test_a_wrong_choice_is_refused_and_changes_nothing(workdir, cli, bad):
    saved(workdir, runs())
    before = sorted(workdir.rglob("*"))
    status, _, error = cli(f"report results/known {bad}")
    assert status == 2 and bad.split()[1] in error and sorted(workdir.rglob("*")) == before


def test_a_file_of_choices_writes_to_a_folder_of_its_own_and_flags_override_it(workdir, cli, canvases):
    folders = saved(workdir, SQUARE)
    (workdir / "paper.yaml").write_text("models: b\nseries: [cascade]\nwidth: 4\nlabels: {x: 2019, b: Bee}\n")
    assert cli("report results --view paper.yaml --width 5 --label b=B")[0] == 0
    grid = pd.read_csv("results/paper/grid.csv").query("row > 0")
    assert grid[["dataset", "model"]].drop_duplicates().to_numpy().tolist() == [
        ["2019", "B"],
        ["in/y.csv", "B"],
    ]
    assert canvases[0].width == 5 and not folders.page.exists()


def test_a_files_labels_stay_as_they_were_written(workdir, cli):
    saved(workdir, runs())
    (workdir / "paper.yaml").write_text("labels: {fixed: no, cascade: 1.10}\nseries: [cascade]\nmath: true\n")
    assert cli("report results --view paper.yaml")[0] == 0
    assert pd.read_csv("results/paper/speedups.csv", dtype=str).series.tolist() == ["no", "1.10"]


def test_a_users_own_files_in_the_output_folder_stay(workdir, cli):
    saved(workdir, runs())
    own = {
        "grid.md": "mine",
        "speedups.tex": "% Needs \\usepackage{booktabs,array,longtable}",
        "old.tex": "% Needs \\usepackage{booktabs,array,longtable}",
    }
    (workdir / "paper").mkdir()
    for name, text in own.items():
        (workdir / "paper" / name).write_text(text)
    assert cli("report results/known --out paper")[0] == 0
    assert {name: (workdir / "paper" / name).read_text() for name in own} == own


def test_a_matplotlibrc_and_then_the_styles_override_our_look(workdir, cli, canvases):
    saved(workdir, runs())
    (workdir / "matplotlibrc").write_text("font.size: 9\nfont.family: serif\ntext.usetex: True\n")
    (workdir / "mine.mplstyle").write_text(
        "font.size: 10\naxes.prop_cycle: cycler(color=['ff0000', '00ff00'])\n"
    )
    assert [cli(f"report results/known {flags}")[0] for flags in ("", "--style mine.mplstyle")] == [0, 0]
    keys = ("font.size", "font.family", "text.usetex")
    assert [[canvas.settings[key] for key in keys] for canvas in canvases] == [
        [9, ["serif"], False],
        [10, ["serif"], False],
    ]
    assert [to_hex(canvas.looks["cascade"].colour) for canvas in canvases] == ["#d55e00", "#00ff00"]


def test_a_file_answers_to_the_name_under_which_it_is_shown():
    comparisons = comparisons_of([record("fixed", 0, [0.9], 1, dataset=f"{name}/e.csv") for name in "ab"])
    assert [*map(Labels(comparisons, ["e.csv (a)=A"]), ["a/e.csv", "b/e.csv"])] == ["A", "e.csv (b)"]
