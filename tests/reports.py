"""What a report says about given records, without writing or drawing it."""

from harness.analysis.comparison import Comparison
from harness.analysis.plugin_reports import with_built_in
from harness.report.contents import Contents
from harness.report.labels import Labels
from harness.report.view import View
from harness.store.record import Entry
from tests.records import design_of


def comparisons_of(records, target=None, design=None):
    design = design_of(records, design)
    facts = {"target": target, "design": design, "tuned_for_accuracy": design.get("crossing") == "first"}
    return Comparison.all_of((Entry(id=run.id, **facts), run) for run in records)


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
