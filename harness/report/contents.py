"""All that a report says, worked out once for the files, the terminal and the page."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from harness.analysis.board import Board
from harness.analysis.claims import Finding, SuiteResults, findings
from harness.analysis.comparison import Comparison, spanning
from harness.analysis.exports import numbers_of, scored_runs_table
from harness.analysis.grid import grid
from harness.analysis.plugin_reports import PluginReport, built_in_reports, papers_of
from harness.analysis.runs import rows_of
from harness.analysis.summary import Result
from harness.analysis.survey import Survey, surveys_of
from harness.report import leaderboard, notes, overviews, tables
from harness.report.cells import plural
from harness.report.charts import Chart, charts_of, paper_section, projection_section
from harness.report.claims import claims_section
from harness.report.grids import GRIDS, Grid, grid_section
from harness.report.labels import Labels
from harness.report.profiles import profiles_section, savings_section
from harness.report.survey import survey_section
from harness.report.tables import Section
from harness.report.view import View
from harness.store.profile import Profile
from harness.table import Table


@dataclass
class Contents:
    recorded: list[Comparison]
    """The comparisons as they ran. The leaderboard goes by these, whatever the view."""
    comparisons: list[Comparison]
    """The comparisons as the view shows them."""
    profiles: list[Profile]
    plugins: list[PluginReport]
    view: View
    labels: Labels
    awaited: int = 0
    """The runs that the manifests list and that have no record yet."""
    board: Board | None = None
    suites: Sequence[SuiteResults] = ()
    """Each folder's results as they ran, in which the papers' claims are looked up."""

    @property
    def trained(self) -> list[Comparison]:
        return [comparison for comparison in self.comparisons if comparison.trained]

    @property
    def ranking(self) -> list[Result]:
        """The leaderboard's rows that the view shows. Each keeps its place among all entries."""
        return [row for row in self.board.ranking if self.view.shows(row["entry"])] if self.board else []

    @cached_property
    def grids(self) -> dict[Grid, pd.DataFrame]:
        """With a single row, only the speedups get a grid. The other grids would repeat a column of `speedups`."""
        methods = [self.view.method(self.comparisons, name) for name in self.view.series]
        found = {}
        for quantity, kind in GRIDS.items():  # the speedups come first, and all grids have the same rows
            cells = grid(self.comparisons, quantity, methods)
            if cells.empty:
                break
            found[kind] = cells
            if cells.row.max() == 1:
                break
        return found

    @cached_property
    def surveys(self) -> dict[str, Survey]:
        """The candidates of `--make-workloads`, by name."""
        return surveys_of(self.recorded)

    @property
    def commands(self) -> list[str]:
        return [*dict.fromkeys(filter(None, (comparison.command for comparison in self.trained)))]

    @cached_property
    def claims(self) -> list[Finding]:
        return findings(papers_of(self.plugins), self.suites)

    @cached_property
    def charts(self) -> list[Chart]:
        return [*charts_of(papers_of(self.plugins), self.suites)]

    @cached_property
    def scored_runs(self) -> pd.DataFrame:
        """The rows behind all the ratios."""
        ordinary = [each for each in self.trained if not each.workload]
        table = scored_runs_table(
            row for each in ordinary for name in each.runs for row in rows_of(each, name)
        )
        return pd.concat([self.board.scored_runs(), table], ignore_index=True) if self.board else table

    @cached_property
    def sections(self) -> dict[str, Section]:
        """By file name. A section with nothing to say has no tables and no remarks."""
        labels, trained = self.labels, self.trained
        compared = [comparison for comparison in trained if comparison.others]
        of_runs = leaderboard.sections(self.board, self.ranking, labels) if self.board else []
        of_runs += [grid_section(kind, cells, compared, labels) for kind, cells in self.grids.items()]
        of_runs += [
            paper_section(self.charts),
            projection_section(self.charts),
            survey_section(self.surveys, labels),
            tables.models(spanning(trained), labels),
            tables.speedups(self.comparisons, labels, [*self._on_speedups()]),
            tables.controls(trained, labels),
            tables.lost_accuracy(trained, labels),
            overviews.tuning(trained, labels),
            overviews.accuracy(self.comparisons, labels),
            claims_section(self.claims),
        ]
        found = [*map(self._marked_section, of_runs)]
        found += [profiles_section(self.profiles, labels), savings_section(self.profiles, labels)]
        return {section.stem: section for section in found}

    @property
    def hardware(self) -> Table:
        return overviews.hardware(
            [*(run for each in self.comparisons for run in each.all_runs), *self.profiles]
        )

    def _on_speedups(self) -> Iterator[str]:
        if self.trained:
            yield notes.KEY
            yield f"Measured on {notes.machines([run for each in self.comparisons for run in each.all_runs])}."

    @property
    def unfinished(self) -> list[str]:
        remark = f"The sweep is unfinished: no record yet of {self.awaited} of the runs that it lists."
        return [remark] if self.awaited else []

    @cached_property
    def _is_unwatched(self) -> bool:
        return any(run.unwatched for each in self.comparisons for run in each.all_runs)

    def marked(self, table: Table) -> Table:
        """Return the table with a status that says so if the sweep is unfinished, or the machine was not watched."""
        status = [table.status] if table.status else []
        if self.awaited:
            status.append(f"unfinished: {plural(self._seeds_so_far(), 'seed')} so far")
        if self._is_unwatched:
            status.append("machine not watched")
        return table._replace(status="; ".join(status))

    def _seeds_so_far(self) -> int:
        if self.board:
            return self.board.seeds
        counts = (len(each.tried(series)) for each in self.comparisons for series in each.runs)
        return min(filter(None, counts), default=0)

    def _marked_section(self, section: Section) -> Section:
        data = section.data
        if self.awaited and len(data):
            data = data.assign(unfinished=True)
        if self._is_unwatched and len(data):
            data = data.assign(unwatched=True)
        return section._replace(tables=[*map(self.marked, section.tables)], data=data)

    def unused(self, drawn: Collection[str]) -> Iterator[str]:
        """Name what the user's own plugins describe and no run bears on, since that may be a typing mistake."""
        runs = [run for comparison in self.recorded for run in comparison.all_runs]
        own = [plugin for plugin in self.plugins if plugin not in built_in_reports().values()]
        strategies = {part.name for run in runs for part in run.options.strategy}
        metrics = {(each.metric, each.by) for run in runs if own for each in numbers_of(run)}
        recorded = ", ".join(f"{name} by {by}" for name, by in sorted(metrics)) or "none"
        for plugin in own:
            unused = [f"the style {name!r}" for name in plugin.styles.keys() - strategies]
            unused += [f"the figure {name!r}" for name in plugin.figures if name not in drawn]
            unused += [f"the metric {name!r}" for name in plugin.undrawn if name not in dict(metrics)]
            for finding in self.claims:
                was_run = finding.claim.suite in {each.suite for each in self.suites}
                if finding.paper is plugin.paper and was_run and not finding.readings:
                    unused.append(f"the claim {finding.claim.id!r}")
            if unused:
                yield f"A plugin's report names {', '.join(unused)}, which no runs here fit. Their metrics: {recorded}."
