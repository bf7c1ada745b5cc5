"""What a report says about given records, without writing or drawing it."""

from pathlib import Path

from harness.analysis.comparison import Comparison
from harness.analysis.plugin_reports import with_built_in
from harness.report.contents import Contents
from harness.report.labels import Labels
from harness.report.view import View
from tests.records import entries_of

DEFAULT_RUN = Path(__file__).parent / "report/default_run"
"""The real records and the profile of a default run, under version 1 of the benchmark."""


def comparisons_of(records, target=None, design=None):
    return Comparison.all_of(zip(entries_of(records, target, design), records, strict=True))


def contents_of(records, target=None, design=None, profiles=(), plugins=(), **choices):
    comparisons, view = comparisons_of(records, target, design), View(**choices)
    view.require_known(comparisons, [])
    labels = Labels(comparisons, view.labels, view.math, [profile.dataset for profile in profiles])
    shown = [*map(view.columns, view.rows(comparisons))]
    return Contents(comparisons, shown, list(profiles), with_built_in(plugins), view, labels)


def table_of(stem, contents):
    [table] = contents.sections[stem].tables
    return table


def data_of(stem, contents):
    return contents.sections[stem].data


def rows_by_series(contents):
    """The rows of speedups.csv."""
    return data_of("speedups", contents).set_index("series")


def cells_under(heading, table):
    return [row[table.headings.index(heading)] for row in table.rows]
