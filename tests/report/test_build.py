"""The files that a report writes, and the options of `cascade-bench report`."""

import re
import shutil
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import pandas as pd
import pytest

import harness
from harness.report import figures
from harness.report.build import build_report, contents_of
from harness.report.formats import Writer, bullet
from harness.report.labels import Labels
from harness.report.latex import PREAMBLE, escape_latex, floats
from harness.store.folders import Folders
from harness.store.written import Written
from harness.table import Table
from tests.records import control, record, saved, trial
from tests.reports import DEFAULT_RUN, comparisons_of

PUBLISHED = Path(__file__).parents[2] / "results/published"
ODD = r"""=a|b_$\x$<i>*[red]{{7*7}}&%#~^"'é数"""
STEMS = ("grid", "speedups", "controls", "staleness", "tuning", "accuracy")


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


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    hardware = {"cpu": ODD}
    folders = saved(tmp_path_factory.mktemp("odd"), comparison(ODD, dataset=ODD, hardware=hardware))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(figures, "FIGURES", [figures.grids])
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
    tables = {f"{stem}.{suffix}" for stem in STEMS for suffix in ("md", "csv", "tex")}
    assert {name for name in names if name.endswith((".md", ".tex"))} <= tables <= names
    assert pd.read_csv(odd.results / "runs.csv").role.value_counts().to_dict() == {
        "result": 4,
        "control": 4,
        "tuning": 2,
    }


def test_rebuilding_gives_the_same_bytes(tmp_path, monkeypatch, drawn):
    monkeypatch.setattr(figures, "FIGURES", [figures.accuracy_against_time])
    folders, built = saved(tmp_path, comparison(ODD, dataset=ODD)), []
    for _ in range(2):
        build_report(folders)
        built.append({path: path.read_bytes() for path in tmp_path.rglob("*.*") if path.is_file()})
    assert built[0] == built[1] and folders.figures / "accuracy_vs_time.pdf" in built[0]


def test_the_page_needs_no_other_file(odd):
    page = Page(odd.results / "report.html")
    assert "img" in page.tags and not {"script", "link"} & set(page.tags)
    assert all(link.startswith(("#", "data:image/png;base64,iVBOR")) for link in page.links)


def test_users_names_stay_text(odd):
    page = Page(odd.results / "report.html")
    assert ODD in page.texts and "red]49" not in "".join(page.texts)
    assert "<i>*" not in (odd.results / "report.html").read_text(encoding="utf-8")
    assert r"| =a\|b\_\$\\x\$\<i\>\*\[red\]" in (odd.results / "speedups.md").read_text(encoding="utf-8")
    assert pd.read_csv(odd.results / "speedups.csv").series[1] == f"'{ODD}"
    assert [bullet(text) for text in ("- a", "1. a", "1.5 a")] == [r"- \- a", r"- 1\. a", "- 1.5 a"]


def test_latex_escapes():
    plain = Labels([])
    assert escape_latex(r"[\input{x} 5% a_b --y", plain) == r"{[}\textbackslash{}input\{x\} 5\% a\_b -{}-y"
    assert escape_latex("2× ±1–é数", plain) == r"2$\times$ $\pm$1\textendash{}é(U+6570)"


@pytest.fixture(scope="module")
def published_latex(tmp_path_factory):
    """The LaTeX files of the published suites that have the widest tables."""
    folder = tmp_path_factory.mktemp("latex")
    for suite in ("benchmark", "cascade-models", "kernel-study", "papers-cpu"):
        contents = contents_of(Folders.around(PUBLISHED / suite))
        with Written(folder / suite) as files:
            for section in contents.sections.values():
                Writer(files, contents.labels).section(section)
    return sorted(folder.glob("*/*.tex"))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex, which .ci/run installs")
@pytest.mark.parametrize("columns", ["onecolumn", "twocolumn"])
def test_the_latex_compiles_and_fits_the_page(odd, published_latex, tmp_path, columns):
    labels = Labels(comparisons_of(comparison()), [r"fixed=$\beta_1$"], math=True)
    paths = [*odd.results.glob("*.tex"), *published_latex]
    body = "\\clearpage\n".join(path.read_text(encoding="utf-8") for path in paths)
    body += floats(Table("Tall", ["name", "value"], [["(a) word " * 15, "1"]] * 60, []), labels, "tall")
    body += "".join(rf"\sbox0{{\input{{{path}}}}}" for path in odd.results.glob("tabular/*"))
    body += escape_latex(r"$\beta_1$ $_$ " + " ".join(map(chr, range(1, 0x2100))), labels)
    packages = PREAMBLE.removeprefix("% Needs ")
    assert packages.strip() in (PUBLISHED.parents[1] / "docs/paper.md").read_text(encoding="utf-8")
    (tmp_path / "all.tex").write_text(
        rf"\documentclass[{columns}]{{article}}{packages}\raggedright\begin{{document}}{body}\end{{document}}",
        "utf-8",
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "all.tex"]
    done = subprocess.run(
        command, cwd=tmp_path, capture_output=True, text=True, errors="replace", check=False
    )
    assert done.returncode == 0, re.findall(r"(?m)^!.*", done.stdout)
    assert re.findall(r"Overfull.*|Float too large.*", done.stdout) == []


def test_tables_of_an_earlier_sweep_are_removed(tmp_path):
    build_report(saved(tmp_path, comparison()))
    folders = saved(tmp_path, [record("fixed", 0, [0.9], 1)])
    build_report(folders)
    assert {path.stem for path in folders.results.glob("*.tex")} == {"speedups", "accuracy"}
    assert not list(folders.results.glob("tabular/tuning*"))


def test_each_float_has_a_label_and_a_bare_tabular_of_that_name(tmp_path):
    folders = saved(tmp_path, comparison() + comparison(dataset="D"))
    build_report(folders)
    floats = "".join(path.read_text() for path in folders.results.glob("*.tex"))
    labels = re.findall(r"\\label\{tab:known:(.*?)\}", floats)
    assert sorted(labels) == sorted(path.stem for path in folders.results.glob("tabular/*"))
    assert len(labels) == floats.count(r"\caption") and "speedups-d-m" in labels
    bare = (folders.results / "tabular/grid.tex").read_text()
    assert bare.startswith(r"\begin{tabular}") and bare.endswith("\\end{tabular}\n")


def test_a_label_is_mathematics_only_on_request(tmp_path, cli):
    folders = saved(tmp_path, comparison("$x$"))
    line = ["report", str(folders.results), "--label", r"fixed=$B = 900_\alpha$ 5%"]
    for flags, expected in (
        ([], r"\$B = 900\_\textbackslash{}alpha\$ 5\%"),
        (["--math"], r"$B = 900_\alpha$ 5\%"),
    ):
        assert cli(line + flags)[0] == 0
        assert rf"{expected} & \$x\$" in (folders.results / "tabular/grid.tex").read_text()
    for bad in (r"$\input{x}$", "$5%$"):
        status, _, error = cli([*line[:3], f"fixed={bad}", "--math"])
        assert status == 2 and bad in error


def test_a_report_of_failures_alone(tmp_path, cli):
    folders = saved(tmp_path, [record("a", 0, [], 1, status="failed", reason="Timed out.")])
    status, out, _ = cli(f"report {folders.results}")
    assert status == 0 and "Timed out." in out and "Timed out." in "".join(Page(folders.page).texts)


@pytest.mark.parametrize("suite", [DEFAULT_RUN, PUBLISHED / "cascade-causes"], ids=lambda path: path.name)
def test_reading_and_reporting_change_no_record(tmp_path, suite):
    folders = Folders.around(shutil.copytree(suite, tmp_path / suite.name))
    files = {path: path.read_bytes() for path in folders.results.rglob("*.json")}
    stored = {run.id: run.model_dump() for _, run in folders.recorded()[1]}
    harness.read_results(folders.results, table="speedups")
    contents = build_report(folders)
    reported = [run for each in [*contents.recorded, *contents.comparisons] for run in each.all_runs]
    assert reported and all(run.model_dump() == stored[run.id] for run in reported)
    assert {path: path.read_bytes() for path in folders.results.rglob("*.json")} == files


def test_a_tall_table_keeps_every_row_once():
    rows = [[f"row{number}", "1"] for number in range(100)]
    typeset = floats(Table("Tall", ["name", "value"], rows, ["A note."]), Labels([]), "tall")
    assert re.findall(r"row\d+", typeset) == [name for name, _ in rows]
    assert [typeset.count(text) for text in (r"\begin{table}", r"\label", "A note.")] == [3, 1, 1]


def test_claims_ignore_the_view_and_span_the_suites_of_a_folder(tmp_path, cli):
    for suite in ("orca-recount", "cascade-models"):
        shutil.copytree(PUBLISHED / suite, tmp_path / "all" / suite)
    assert cli(f"report {tmp_path / 'all'}")[0] == 0
    claims = {
        path: pd.read_csv(path).ours.count()
        for path in tmp_path.glob("all/**/claims.csv")
        if ".state" not in path.parts
    }
    together = claims.pop(tmp_path / "all/claims.csv")
    assert len(claims) == 2 and together > max(claims.values())
    before = {path: path.read_bytes() for path in tmp_path.rglob("claims.*")}
    assert cli(f"report {tmp_path / 'all'} --series cascade --label cascade=Ours")[0] == 0
    assert {path: path.read_bytes() for path in before} == before


def test_a_report_imports_no_engine(tmp_path):
    folders = saved(tmp_path, [record("fixed", 0, [0.9], 1)])
    script = (
        "import sys, run_all\ntry: run_all.main(sys.argv[1:])\nfinally: print(*sys.modules, file=sys.stderr)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, "report", folders.results], capture_output=True, text=True, check=True
    )
    assert (folders.figures / "accuracy_vs_time.png").is_file()
    assert {"matplotlib", "torch", "numba"} & {*done.stderr.split()} == {"matplotlib"}
