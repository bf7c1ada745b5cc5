"""The files that a report writes, and the options of `cascade-bench report`."""

import re
import shutil
import subprocess
from html.parser import HTMLParser
from pathlib import Path

import pandas as pd
import pytest

from harness.analysis.comparison import read_comparisons
from harness.analysis.summary import summarise
from harness.errors import InputError
from harness.report import figures, maths
from harness.report.build import build_report
from harness.report.latex import escape_latex, latex
from harness.report.tables import bullet
from harness.report.view import View
from harness.table import Table
from tests.records import control, record, saved, trial

PUBLISHED = Path(__file__).parents[2] / "results/published"
ODD = r"""=a|b_$\x$<i>*[red]{{7*7}}&%#~^"'é数"""
STEMS = (
    "answers",
    "devices",
    "verdicts",
    "speedups",
    "controls",
    "factors",
    "staleness",
    "tuning",
    "accuracy",
    "hardware",
)


def comparison(adaptive="cascade", **more):
    """Something for every table."""
    runs = [trial(adaptive, lr, [0.8 + lr], **more) for lr in (0.001, 0.003)]
    for seed in range(2):
        runs += [
            record("fixed", seed, [0.8, 0.9, 0.9], 10, **more),
            record(
                adaptive, seed, [0.8, 0.92, 0.92], 2 + seed / 100, warnings=[f"{adaptive} warns."], **more
            ),
            control("matched", adaptive, "fixed:size=2000", seed, [0.8, 0.9, 0.9], 4, **more),
            control("fresh", adaptive, "fixed:size=2000,refresh=900", seed, [0.8, 0.91, 0.91], 5, **more),
        ]
    return runs


@pytest.fixture
def undrawn(monkeypatch):
    """Figures take most of a report's time, and have tests of their own."""
    canvases = []
    monkeypatch.setattr(figures, "draw", lambda comparisons, canvas: canvases.append(canvas))
    return canvases


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    hardware = {"cpu": ODD}
    folders = saved(tmp_path_factory.mktemp("odd"), comparison(ODD, dataset=ODD, hardware=hardware))
    build_report(folders)
    return folders


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.texts = [], [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


def test_every_table_comes_in_three_formats(odd):
    names = {path.name for path in odd.results.iterdir()}
    assert names >= {f"{stem}.{suffix}" for stem in STEMS for suffix in ("md", "csv", "tex")}
    assert pd.read_csv(odd.results / "runs.csv").role.value_counts().to_dict() == {
        "result": 4,
        "control": 4,
        "tuning": 2,
    }


def test_rebuilding_gives_the_same_bytes(odd):
    built = {path: path.read_bytes() for path in odd.results.glob("*.*")}
    build_report(odd)
    assert {path: path.read_bytes() for path in odd.results.glob("*.*")} == built


def test_the_page_needs_no_other_file(odd):
    page = Page(odd.results / "report.html")
    assert "img" in page.tags and not {"script", "link"} & set(page.tags)
    assert all(link.startswith(("#", "data:image/png;base64,iVBOR")) for link in page.links)


def test_users_names_stay_text(odd):
    page = Page(odd.results / "report.html")
    assert ODD in page.texts and "red]49" not in "".join(page.texts)
    assert "<i>*" not in (odd.results / "report.html").read_text(encoding="utf-8")
    assert r"| =a\|b\_\$\\x\$\<i\>\*\[red\]" in (odd.results / "speedups.md").read_text(encoding="utf-8")
    assert pd.read_csv(odd.results / "answers.csv").series[0] == f"'{ODD}"
    assert [bullet(text) for text in ("- a", "1. a", "1.5 a")] == [r"- \- a", r"- 1\. a", "- 1.5 a"]


def test_latex_escapes():
    assert escape_latex(r"[\input{x} 5% a_b --y") == r"{[}\textbackslash{}input\{x\} 5\% a\_b -{}-y"
    assert escape_latex("2× ±1–é数") == r"2$\times$ $\pm$1\textendash{}\'{e}\allowbreak{}(U+6570)"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles_and_fits_the_page(odd, tmp_path):
    body = "\n".join(path.read_text(encoding="ascii") for path in sorted(odd.results.glob("*.tex")))
    body += latex(Table("Tall", ["name", "value"], [["(a) word " * 12, "1"]] * 60, []), "tall")
    body += "".join(rf"\sbox0{{\input{{{path}}}}}" for path in odd.results.glob("tabular/*"))
    with maths.setting([r"$\beta_1$"]):
        body += escape_latex(r"$\beta_1$ $_$")
    (tmp_path / "all.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs,array,longtable}}\begin{{document}}{body}\end{{document}}"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "all.tex"]
    done = subprocess.run(
        command, cwd=tmp_path, capture_output=True, text=True, errors="replace", check=False
    )
    assert done.returncode == 0 and "too large" not in done.stdout, done.stdout
    assert all(float(excess) < 10 for excess in re.findall(r"Overfull \\hbox \(([\d.]+)pt", done.stdout))


def test_tables_of_an_earlier_sweep_are_removed(tmp_path, undrawn):
    build_report(saved(tmp_path, comparison()))
    folders = saved(tmp_path, [record("fixed", 0, [0.9], 1)])
    build_report(folders)
    assert {path.stem for path in folders.results.glob("*.tex")} == {
        "answers",
        "verdicts",
        "speedups",
        "accuracy",
        "hardware",
    }
    assert not list(folders.results.glob("tabular/tuning*"))


def test_each_float_has_a_label_and_a_bare_tabular_of_that_name(tmp_path, undrawn):
    folders = saved(tmp_path, comparison() + comparison(dataset="D"))
    build_report(folders)
    floats = "".join(path.read_text() for path in folders.results.glob("*.tex"))
    labels = re.findall(r"\\label\{tab:known:(.*?)\}", floats)
    assert sorted(labels) == sorted(path.stem for path in folders.results.glob("tabular/*"))
    assert len(labels) == floats.count(r"\caption") and "speedups-d-m" in labels
    bare = (folders.results / "tabular/answers.tex").read_text()
    assert bare.startswith(r"\begin{tabular}") and bare.endswith("\\end{tabular}\n")


def test_a_label_is_mathematics_only_on_request(tmp_path, cli):
    folders = saved(tmp_path, comparison("$x$"))
    line = ["report", str(folders.results), "--label", r"fixed=$B = 900_\alpha$ 5%"]
    for flags, expected in (
        ([], r"\$B = 900\_\textbackslash{}alpha\$ 5\%"),
        (["--math"], r"$B = 900_\alpha$ 5\%"),
    ):
        assert cli(line + flags)[0] == 0
        assert rf"\$x\$ vs {expected}" in (folders.results / "tabular/answers.tex").read_text()
    for bad in (r"$\input{x}$", "$5%$"):
        status, _, error = cli([*line[:3], f"fixed={bad}", "--math"])
        assert status == 2 and bad in error


def test_the_page_opens_with_one_table_and_folds_the_prose_away(odd):
    tags = Page(odd.results / "report.html").tags
    assert tags.index("table") < tags.index("details") < tags.index("article") < tags.index("img")
    assert "<details open" not in (odd.results / "report.html").read_text(encoding="utf-8")


def test_a_report_of_failures_alone(tmp_path, cli):
    folders = saved(tmp_path, [record("a", 0, [], 1, status="failed", reason="Timed out.")])
    status, out, _ = cli(f"report {folders.results}")
    assert status == 0 and "every run failed (the first: Timed out).\n" in out
    assert "every run failed (the first: Timed out)." in Page(folders.results / "report.html").texts


def viewed(tmp_path, **options):
    return View(**options).apply(read_comparisons(saved(tmp_path, comparison())))


def test_a_chosen_baseline_comes_first_and_sets_the_target(tmp_path):
    summary = summarise(viewed(tmp_path, baseline="matched to cascade", series=["fixed"]))
    assert summary.series.tolist() == ["fixed:size=2000 (matched to cascade)", "fixed"]
    assert summary.speedup.tolist() == pytest.approx([1, 0.4])
    assert viewed(tmp_path, baseline="cascade")[0].target == pytest.approx(0.915)


def test_labels_follow_a_strategy_into_its_controls(tmp_path):
    (comparison,) = viewed(tmp_path, labels=["cascade=Ours", "fixed=B=900", "fresh, for cascade=Fresh"])
    assert list(comparison.runs) == ["B=900", "Ours", "fixed:size=2000 (matched to Ours)", "Fresh"]
    assert comparison.baseline == "B=900" and comparison.controlled("Fresh") == "Ours"
    assert comparison.first("fixed:size=2000 (matched to Ours)").series in comparison.runs


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"baseline": "cascad"}, "Did you mean 'cascade'"),
        ({"series": ["orca"]}, "Unknown series 'orca'"),
        ({"labels": ["fixed:size=7=Seven"]}, "Unknown series 'fixed:size=7'"),
        ({"labels": ["cascade"]}, "must be NAME=LABEL"),
        ({"labels": ["cascade= "]}, "must be NAME=LABEL"),
        ({"labels": ["cascade=fixed"]}, "would both be called 'fixed'"),
    ],
)
def test_a_wrong_name_is_explained(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        viewed(tmp_path, **options)


def test_the_commands_options(tmp_path, cli, undrawn):
    folders = saved(tmp_path, comparison())
    status, out, _ = cli(f"report {folders.results} --series cascade --label cascade=Ours --width 3.3")
    assert status == 0 and "Ours vs fixed" in out and "--strategy cascade" in out
    assert pd.read_csv(folders.results / "speedups.csv").series.tolist() == ["fixed", "Ours"]
    assert undrawn[0].width == 3.3
    assert [
        cli(f"report {folders.results} {bad}")[0]
        for bad in ("--width 0", "--baseline nobody", "--crossing x")
    ] == [2] * 3
    assert cli(f"report {folders.results} --crossing first")[0] == 0
    assert pd.read_csv(folders.results / "speedups.csv").seconds_to_target[0] == 20


def test_claims_ignore_the_view_and_span_the_suites_of_a_folder(tmp_path, cli, undrawn):
    for suite in ("orca-depth", "cascade-cost"):
        shutil.copytree(PUBLISHED / suite, tmp_path / "all" / suite)
    assert cli(f"report {tmp_path / 'all'}")[0] == 0
    claims = {path: pd.read_csv(path).ours.count() for path in tmp_path.rglob("claims.csv")}
    together = claims.pop(tmp_path / "all/claims.csv")
    assert len(claims) == 2 and together > max(claims.values())
    before = {path: path.read_bytes() for path in tmp_path.rglob("claims.*")}
    assert cli(f"report {tmp_path / 'all'} --series cascade --label cascade=Ours")[0] == 0
    assert {path: path.read_bytes() for path in before} == before
