"""A paper's charts as tables: our figures beside the paper's, and the projection for the paper's system."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harness.analysis.charts import Charts, chart_rows, charted
from harness.analysis.claims import Paper, SuiteResults
from harness.analysis.comparison import Comparison
from harness.analysis.summary import Result, tidy
from harness.report.cells import number, plural, with_interval
from harness.report.labels import USUAL
from harness.report.notes import machines
from harness.report.tables import Section
from harness.table import Table


class Chart(NamedTuple):
    """A paper's chart for one dataset, under one engine."""

    paper: Paper
    charts: Charts
    comparisons: list[Comparison]
    rows: list[Result]

    @property
    def title(self) -> str:
        first = self.comparisons[0]
        return (
            first.dataset if first.engine == USUAL["engine"] else f"{first.dataset} ({first.engine} engine)"
        )

    @property
    def conditions(self) -> str:
        """Say how our runs were made, and how they differ from the paper's."""
        runs = [run for each in self.comparisons for run in each.all_runs]
        seeds = plural(min(row["seeds"] for row in self.rows), "seed")
        sentences = [f"Our runs: {machines(runs)}, {seeds}."]
        if self.paper.hardware:
            sentences.append(f"The paper's runs: {self.paper.hardware}.")
        if remark := self.charts.remarks.get(self.comparisons[0].dataset):
            sentences.append(remark)
        return " ".join(sentences)


def charts_of(papers: Sequence[Paper], folders: Sequence[SuiteResults]) -> Iterator[Chart]:
    for paper in papers:
        for folder in folders:
            if paper.charts and folder.suite in paper.charts.suites:
                yield from _charts_in(folder, paper, paper.charts)


def _charts_in(folder: SuiteResults, paper: Paper, charts: Charts) -> Iterator[Chart]:
    groups: dict[tuple[str, str], list[Comparison]] = {}
    for comparison in charted(charts, folder.comparisons):
        groups.setdefault((comparison.dataset, comparison.engine), []).append(comparison)
    for group in groups.values():
        if rows := [row for comparison in group for row in chart_rows(charts, comparison)]:
            yield Chart(paper, charts, group, rows)


def paper_section(charts: Sequence[Chart]) -> Section:
    return Section(
        "paper", [*map(_beside_the_paper, charts)], tidy(row for each in charts for row in each.rows)
    )


def projection_section(charts: Sequence[Chart]) -> Section:
    """The projections' numbers are in the CSV file of `paper_section`."""
    return Section("projection", [*filter(None, map(_projection, charts))], tidy([]))


def _beside_the_paper(chart: Chart) -> Table:
    cells = [
        {
            "model": row["model_label"],
            "batches": row["series_label"],
            "epochs": f"{row['epochs']:g}",
            "epoch speedup": with_interval(row["epoch_speedup"]),
            "paper's speedup": number(row["published_epoch_speedup"], "{:.2f}×"),
            "relative loss": with_interval(row["relative_loss"], ""),
            "paper's loss": number(row["published_relative_loss"], "{:.2f}"),
            "mean batch": number(row["mean_batch"], "{:,.0f}"),
            "paper's batch": number(row["published_mean_batch"], "{:,.0f}"),
        }
        for row in chart.rows
        if not row["is_baseline"]
    ]
    notes = [
        f"Each ratio is against {chart.rows[0]['series_label']}. A loss is on the validation events, at the run's "
        "best evaluation, and lower is better.",
        chart.conditions,
    ]
    return _table(
        f"The {chart.paper.name} paper's figures beside ours, on {chart.title}", chart, cells, notes
    )


def _projection(chart: Chart) -> Table | None:
    rows = [row for row in chart.rows if row["projected_epoch_speedup"].seeds and not row["is_baseline"]]
    if not (rows and chart.charts.projection):
        return None
    cells = [
        {
            "model": row["model_label"],
            "batches": row["series_label"],
            "measured per epoch": with_interval(row["epoch_speedup"]),
            "projected per epoch": with_interval(row["projected_epoch_speedup"]),
            "measured to target": with_interval(row["speedup"]),
            "projected to target": with_interval(row["projected_speedup"]),
        }
        for row in rows
    ]
    notes = [
        f"A projection is not a measurement, and answers no claim. {chart.charts.projection.basis} The projection "
        "prices our runs' steps and events in that way, and leaves out the time to choose the batches.",
        *_error_notes(chart.rows),
        "The target is the baseline's best validation accuracy, less a small margin. ≤ marks a run that did not "
        "reach the target, and a speedup below 1/3 counts as 1/3.",
        chart.conditions,
    ]
    title = (
        f"Speedups on {chart.title}: measured here, and projected for the {chart.paper.name} paper's system"
    )
    return _table(title, chart, cells, notes)


def _error_notes(rows: Sequence[Result]) -> Iterator[str]:
    checked = [row for row in rows if not math.isnan(row["projection_error"])]
    if checked:
        errors = ", ".join(f"{row['projection_error']:+.0%} with {row['model_label']}" for row in checked)
        yield f"From the paper's own mean batches, the projection misses the paper's epoch speedups by {errors}."
    else:
        yield "The paper gives no mean batch for this dataset, so the projection's error is unknown."


def _table(title: str, chart: Chart, cells: list[dict[str, str]], notes: list[str]) -> Table:
    rows = [[*row.values()] for row in cells]
    new_models = [at for at in range(1, len(rows)) if rows[at][0] != rows[at - 1][0]]
    return Table(title, [*cells[0]] if cells else [], rows, notes, 2, chart.title, groups=new_models)
