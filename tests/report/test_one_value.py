"""No quantity has two values anywhere in the folder of the default run."""

import re
import shutil
from collections import defaultdict
from statistics import geometric_mean

import pandas as pd
import pytest

from harness.report.build import build_report, contents_of
from harness.report.figures.canvas import Canvas
from harness.report.formats import Writer
from harness.store.benchmark import REFERENCE
from harness.store.folders import Folders
from harness.store.record import Manifest, read
from tests.reports import DEFAULT_RUN

NUMBER = r"\d+\.\d+"
ALL = "all workloads"
RATIOS = ("speedup", "epoch_speedup", "relative_loss", "steps_ratio", "events_ratio")
GRIDS = {
    "grid": "speedup",
    "grid_epoch": "epoch_speedup",
    "grid_loss": "relative_loss",
    "grid_accuracy": "test",
}
HEADINGS = {"speedup": "speedup", "epoch speedup": "epoch_speedup", "relative loss": "relative_loss"}
HEADINGS |= {"in steps": "steps_ratio", "in events": "events_ratio", "test AP": "test"}
MODELS = {
    workload.name: workload.model
    for workload in read(Manifest, DEFAULT_RUN / "manifest.json").scoring.benchmark.workloads
}
"""The default run has one dataset, so a model names a workload."""


def publish_a_twin(folder):
    """Write a published leaderboard beside the folder: the same results, as if from other runs."""
    scored = contents_of(Folders.around(folder)).scored_runs
    scored.assign(run="published").to_csv(folder.parent / "cpu.csv", index=False)


@pytest.fixture(scope="module")
def rebuilt(tmp_path_factory):
    """The figures' data is written, and the figures are not rendered."""
    folder = tmp_path_factory.mktemp("default") / "quick"
    shutil.copytree(DEFAULT_RUN, folder, ignore=shutil.ignore_patterns("*.csv", "*.md", "*.tex", "profiles*"))
    publish_a_twin(folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("harness.analysis.board.PUBLISHED", folder.parent)
        patch.setattr(Canvas, "_figure", lambda *_: None)
        patch.setattr(
            Canvas, "save", lambda self, saved, _, data: Writer(self.files, self.labels).csv(saved.name, data)
        )
        build_report(Folders.around(folder))
    return folder


def markdown_tables(path):
    """Return each table's title, and its rows by heading."""
    tables = []
    for title, body in re.findall(r"(?m)^\*\*(.*)\*\*\n\n((?:\|.*\n)+)", path.read_text(encoding="utf-8")):
        headings, _, *rows = (
            [cell.strip(" *") for cell in line.split("|")[1:-1]] for line in body.splitlines()
        )
        tables.append((title, [dict(zip(headings, row, strict=True)) for row in rows]))
    return tables


class Readings:
    """Every place in which a folder gives a quantity, by the quantity, the series and the workloads that it is over."""

    def __init__(self, folder):
        self.folder, self.found = folder, defaultdict(list)
        board = self.csv("leaderboard.csv").query("source == 'this run'")
        self.scopes = {row.entry: MODELS.get(row.applies_to, ALL) for row in board.itertuples()}
        """An entry of the default run applies to one workload or to all."""
        self.read_comparisons()
        self.read_grids()
        self.read_leaderboard()
        self.read_single_runs()

    def csv(self, name):
        self.source = name
        return pd.read_csv(self.folder / name)

    def markdown(self, name):
        self.source = name
        return markdown_tables(self.folder / name)

    def add(self, quantity, series, scope, value, rounding=2e-5):
        if series in self.scopes and pd.notna(value):
            if quantity.startswith("score") and self.scopes[series] == ALL:
                quantity = quantity.replace("score", "speedup")
            self.found[quantity, series, scope].append((value - rounding, value + rounding, self.source))

    def add_columns(self, quantity, series, scope, row, column):
        for end in ("", "_low", "_high"):
            self.add(quantity + end, series, scope, row.get(column + end))

    def add_text(self, quantity, series, scope, cell):
        ends = ("", "_std") if quantity == "test" else ("", "_low", "_high")
        for end, number in zip(ends, re.findall(NUMBER, cell), strict=False):
            self.add(quantity + end, series, scope, float(number), 0.5 / 10 ** len(number.partition(".")[2]))

    def read_comparisons(self):
        for row in self.csv("speedups.csv").to_dict("records"):
            for quantity in (*RATIOS, "test", "test_std"):
                self.add_columns(quantity, row["series"], row["model"], row, quantity)
            self.add("test", row["series"], row["model"], row["test_ap"])
        for row in self.csv("accuracy.csv").itertuples():
            self.add("test", row.series, row.model, row.ap)
            self.add("test_std", row.series, row.model, row.ap_std)
        for title, rows in self.markdown("speedups.md"):
            for row in rows:
                for heading, quantity in HEADINGS.items():
                    self.add_text(quantity, row["strategy"], title.split()[0], row[heading])
        for row in self.markdown("accuracy.md")[0][1]:
            self.add_text("test", row["strategy"], row["model"], row["AP"])

    def read_grids(self):
        for stem, quantity in GRIDS.items():
            for name in (f"{stem}.csv", f"figures/{stem}.csv"):
                for row in self.csv(name).to_dict("records"):
                    scope = row["model"] if row["row"] else ALL
                    self.add_columns(quantity, row["method"], scope, row, "value")
                    self.add("test_std", row["method"], scope, row.get("std"))
            for row in self.markdown(f"{stem}.md")[0][1]:
                for series in self.scopes:
                    self.add_text(quantity, series, row["model"] or ALL, row[series])

    def read_leaderboard(self):
        for row in self.csv("leaderboard.csv").to_dict("records"):
            entry, scope = row["entry"], self.scopes.get(row["entry"])
            self.add_columns("score", entry, ALL, row, "score")
            self.add("speedup", entry, scope, row["score_where_it_applies"])
            for quantity in RATIOS[1:]:
                self.add_columns(quantity, entry, scope, row, quantity)
            for workload, model in MODELS.items():
                self.add("speedup", entry, model, row.get(f"speedup.{workload}"))
        for row in self.csv("figures/leaderboard.csv").to_dict("records"):
            self.add_columns("score", row["entry"], ALL, row, "score")
        for row in self.csv("agreement.csv").query("measure == 'score'").to_dict("records"):
            self.add_columns("score", row["entry"], ALL, row, "result")
        for row in self.markdown("leaderboard.md")[0][1]:
            self.add_text("score", row["entry"], ALL, row["score"])
            self.add_text("speedup", row["entry"], self.scopes.get(row["entry"]), row["where it applies"])
        for row in self.markdown("agreement.md")[0][1]:
            if row["entry"] != REFERENCE:
                self.add_text("score", row["entry"], ALL, row["your result"])

    def read_single_runs(self):
        """Work each mean out again from the runs."""
        for (series, model), runs in self.csv("runs.csv").groupby(["series", "model"]):
            self.add("test", series, model, runs.test_ap.mean())
            self.add("test_std", series, model, runs.test_ap.std())
        scored = self.csv("scored_runs.csv").query("outcome != 'skipped'")
        ratios = scored.assign(
            epoch_speedup=scored.baseline_epoch_seconds / scored.epoch_seconds,
            relative_loss=scored.val_loss / scored.baseline_val_loss,
            steps_ratio=(scored.baseline_steps / scored.steps).clip(lower=1 / 3),
            events_ratio=(scored.baseline_events / scored.events).clip(lower=1 / 3),
        )
        for quantity in RATIOS:
            for (series, workload), own in ratios.groupby(["series", "workload"]):
                self.add(quantity, series, MODELS[workload], geometric_mean(own[quantity]))
            for series, own in ratios.groupby("series"):
                self.add(quantity, series, self.scopes[series], geometric_mean(own[quantity]))


def disagreements(folder):
    """Return the quantities whose readings differ, and the Markdown tables that another format gives otherwise."""
    found = [
        key
        for key, readings in Readings(folder).found.items()
        if max(low for low, *_ in readings) > min(high for _, high, _ in readings)
    ]
    formats = {
        "*.tex": r"\\toprule(.*?)\\bottomrule",
        "tabular/*.tex": r"\\toprule(.*?)\\bottomrule",
        "report.html": "<tbody>(.*?)</tbody>",
    }
    for files, pattern in formats.items():
        text = "".join(path.read_text(encoding="utf-8") for path in folder.glob(files))
        numbers = [re.findall(NUMBER, table) for table in re.findall(pattern, text, re.DOTALL)]
        for title, rows in (table for path in folder.glob("*.md") for table in markdown_tables(path)):
            if re.findall(NUMBER, " ".join(cell for row in rows for cell in row.values())) not in numbers:
                found.append((files, title))
    return found


def test_no_quantity_has_two_values(rebuilt):
    assert disagreements(rebuilt) == []
    readings = Readings(rebuilt).found
    for quantity in (*RATIOS, "test"):
        assert len({source for *_, source in readings[quantity, "sprint", "tgn"]}) >= 3
    read = {source for own in readings.values() for *_, source in own}
    assert {path.name for path in rebuilt.glob("*.md")} <= read
    for path in rebuilt.rglob("*.csv"):
        if {*pd.read_csv(path)} & {*RATIOS, "score", "test", "test_ap", "value_low"}:
            assert path.relative_to(rebuilt).as_posix() in read


@pytest.mark.parametrize(
    "name",
    ["leaderboard.csv", "figures/grid.csv", "agreement.md", "grid.tex", "tabular/grid.tex", "report.html"],
)
def test_a_planted_disagreement_is_found(rebuilt, tmp_path, name):
    """The upper end of sprint's interval is changed in one file."""
    high = pd.read_csv(rebuilt / "leaderboard.csv").set_index("entry").score_high["sprint"]
    folder = shutil.copytree(rebuilt, tmp_path / "planted", ignore=shutil.ignore_patterns("runs"))
    shown = f"{high:.6g}" if name.endswith(".csv") else f"{high:.2f}"
    (folder / name).write_text(
        (folder / name).read_text(encoding="utf-8").replace(shown, "9.99"), encoding="utf-8"
    )
    assert disagreements(folder)
