"""All that a report says, worked out once for the files, the terminal and the page."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from harness.analysis.benchmark.board import Board
from harness.analysis.claims.table import judged_claims
from harness.analysis.comparison import Comparison, spanning
from harness.analysis.grid import grid
from harness.analysis.plugin_reports import PluginReport, built_in_reports
from harness.analysis.runs import numbers_of
from harness.analysis.summary import summarise
from harness.report import leaderboard, notes, overviews
from harness.report.claims import claims_section
from harness.report.grids import GRIDS, Grid, grid_section
from harness.report.labels import Labels
from harness.report.profiles import profiles_section, savings_section
from harness.report.tables import MODELS, PER_COMPARISON, Section
from harness.report.verdict import Verdict, verdict
from harness.report.view import View
from harness.store.profile import Profile


@dataclass
class Contents:
    recorded: list[Comparison]
    """The comparisons as they ran. The claims go by these, whatever the view."""
    comparisons: list[Comparison]
    """The comparisons as the view shows them."""
    profiles: list[Profile]
    plugins: list[PluginReport]
    view: View
    labels: Labels
    awaited: int = 0
    """The runs that the manifests list and that have no record yet."""
    board: Board | None = None

    @property
    def trained(self) -> list[Comparison]:
        return [comparison for comparison in self.comparisons if comparison.trained]

    @property
    def ranking(self) -> pd.DataFrame:
        """The leaderboard's rows that the view shows. Each keeps its place among all entries."""
        assert self.board
        return self.board.ranking.loc[[*map(self.view.shows, self.board.ranking.entry)]]

    @cached_property
    def grids(self) -> dict[Grid, pd.DataFrame]:
        methods = [
            next((each.method(name) for each in self.comparisons if name in each.runs), name)
            for name in self.view.series
        ]
        found = {kind: grid(self.comparisons, quantity, methods) for quantity, kind in GRIDS.items()}
        return {kind: cells for kind, cells in found.items() if len(cells)}

    @cached_property
    def verdicts(self) -> list[Verdict]:
        return [verdict(comparison, self.labels) for comparison in self.trained]

    @property
    def commands(self) -> list[str]:
        return [*dict.fromkeys(filter(None, (comparison.command for comparison in self.trained)))]

    @cached_property
    def claims(self) -> Section:
        papers = [plugin.paper for plugin in self.plugins if plugin.paper]
        return claims_section(
            judged_claims(papers, self.recorded, [each for each in self.profiles if each.sides])
        )

    @cached_property
    def sections(self) -> dict[str, Section]:
        """By file name. A section with nothing to say has no tables and no remarks."""
        labels, trained = self.labels, self.trained
        runs = [run for comparison in self.comparisons for run in comparison.all_runs]
        compared = [comparison for comparison in trained if comparison.others]
        scored = [run for _, run in self.board.runs] if self.board else []
        found = [
            *(leaderboard.sections(self.board, self.ranking, labels) if self.board else ()),
            *(grid_section(kind, cells, compared, labels) for kind, cells in self.grids.items()),
            MODELS.section("models", spanning(trained), labels),
            overviews.answers(trained, labels),
            *(kind.section(stem, trained, labels) for stem, kind in PER_COMPARISON.items()),
            overviews.tuning(trained, labels),
            overviews.accuracy(self.comparisons, labels),
            self.claims,
            profiles_section(self.profiles, labels),
            savings_section(self.profiles, labels),
            overviews.hardware([*(runs or scored), *self.profiles]),
        ]
        sections = {section.stem: section for section in found}
        if runs:  # speedups.csv also has the models that do not train
            remarks = [notes.KEY] * bool(trained) + [f"Measured on {notes.machines(runs)}.", *self.unfinished]
            sections["speedups"] = sections["speedups"]._replace(
                data=summarise(self.comparisons), remarks=remarks
            )
        return sections

    @property
    def unfinished(self) -> list[str]:
        remark = f"The sweep is unfinished: no record yet of {self.awaited} of the runs that it lists."
        return [remark] if self.awaited else []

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
            if plugin.paper and plugin.paper.name not in {table.title for table in self.claims.tables}:
                unused.append(f"the claims of {plugin.paper.name!r}")
            if unused:
                yield f"A plugin's report names {', '.join(unused)}, which no runs here fit. Their metrics: {recorded}."
