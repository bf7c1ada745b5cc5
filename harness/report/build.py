"""Build a report's tables, figures and page from the records and profiles of one suite, or of several."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from rich.console import Console

from harness.analysis.board import Board
from harness.analysis.claims import SuiteResults, findings
from harness.analysis.comparison import Comparison, NothingFinished, read_comparisons
from harness.analysis.exports import curves_table, metrics_table, runs_table
from harness.analysis.joining import joined, named_alike
from harness.analysis.plugin_reports import PluginReport, papers_of, with_built_in
from harness.analysis.profiles import read_profiles
from harness.analysis.survey import benchmark_of
from harness.errors import InputError
from harness.report import figures, survey, terminal
from harness.report.claims import claims_section
from harness.report.contents import Contents
from harness.report.figures.canvas import Canvas
from harness.report.formats import Writer
from harness.report.labels import Labels
from harness.report.page import write_page
from harness.report.view import View
from harness.store.folders import Folders
from harness.store.profile import Profile
from harness.store.record import Manifest, read
from harness.store.written import Written


class _Suite(NamedTuple):
    """What one suite's folder holds. A folder of profiles alone has no manifest and no comparisons."""

    folders: Folders
    manifest: Manifest | None
    comparisons: list[Comparison]
    profiles: list[Profile]


def contents_of(folders: Folders) -> Contents:
    """Work out a suite's report, and write nothing."""
    suite = _read(folders)
    labels = _labels([suite], View(), _entries([suite]))
    return _contents([suite], View().rows(suite.comparisons), View(), labels)


def build_report(folders: Folders, console: Console | None = None) -> Contents:
    """Write a suite's report, show it on `console`, and return what it says."""
    contents = contents_of(folders)
    _write(contents, folders, console)
    return contents


def build_reports(folders: Sequence[Folders], console: Console | None, view: View) -> None:
    """Write one report of all the suites in `view.out`. With no such folder, write each suite's own report."""
    suites = [*map(_read, folders)]
    if view.out:
        renamed = named_alike([suite.comparisons for suite in suites])
        suites = [suite._replace(comparisons=own) for suite, own in zip(suites, renamed, strict=True)]
    entries = _entries(suites)
    view.require_known([comparison for suite in suites for comparison in suite.comparisons], entries)
    labels = _labels(suites, view, entries)
    rows = {suite.folders: view.rows(suite.comparisons) for suite in suites}
    if view.out is None:
        for suite in suites:
            if rows[suite.folders] or not suite.comparisons:  # the others have nothing that was chosen
                _write(_contents([suite], rows[suite.folders], view, labels), suite.folders, console)
        if not view.suites:
            _write_joint_claims(suites, console)
        return
    out = Folders.around(view.out)
    if out.manifest.exists() or out.profiles.exists():
        raise InputError(f"{view.out} holds a suite's records and report. Give another folder with --out.")
    together = joined({str(each.results): own for each, own in rows.items()})
    _write(_contents(suites, view.rows(together), view, labels), out, console)


def _write_joint_claims(suites: Sequence[_Suite], console: Console | None) -> None:
    if len(suites) < 2:
        return
    claims = claims_section(findings(papers_of(_plugins(suites)), [*map(_results, suites)]))
    if claims.tables and any(suite.folders.awaited() for suite in suites):
        tables = [table._replace(status="some suites are unfinished") for table in claims.tables]
        claims = claims._replace(tables=tables, data=claims.data.assign(unfinished=True))
    with Written(suites[0].folders.results.parent) as files:
        Writer(files, Labels([])).section(claims)
    if console:
        terminal.show_claims(claims, files.folder, console)


def _read(folders: Folders) -> _Suite:
    try:
        comparisons = read_comparisons(folders)
    except NothingFinished:
        if not folders.profiles.exists():
            raise
        return _Suite(folders, None, [], read_profiles(folders))
    return _Suite(folders, read(Manifest, folders.manifest), comparisons, read_profiles(folders))


def _results(suite: _Suite) -> SuiteResults:
    """Name the suite that a folder's results came from. `--name` can give the folder itself any name."""
    if suite.manifest is None:
        # A manifest of profiles stores only the folder's name. Each profile's own model and dataset show any flags.
        return SuiteResults(read(Manifest, suite.folders.profiles).suite, [], [], suite.profiles)
    source = suite.manifest.source
    name = Path(source).name if source else None
    return SuiteResults(name, [*suite.manifest.flags], suite.comparisons, suite.profiles)


def _plugins(suites: Sequence[_Suite]) -> list[PluginReport]:
    return with_built_in(
        report for suite in suites if suite.manifest for report in suite.manifest.plugin_reports
    )


def _board(suites: Sequence[_Suite]) -> Board | None:
    """Return the one leaderboard of all the suites that scored entries on the benchmark."""
    scorings = [suite.manifest.scoring for suite in suites if suite.manifest and suite.manifest.scoring]
    return Board(scorings, [each for suite in suites for each in suite.comparisons]) if scorings else None


def _entries(suites: Sequence[_Suite]) -> list[str]:
    boards = filter(None, (_board([suite]) for suite in suites))
    return [entry for board in boards for entry in [*board.own, *board.published]]


def _labels(suites: Sequence[_Suite], view: View, entries: Sequence[str]) -> Labels:
    comparisons = [comparison for suite in suites for comparison in suite.comparisons]
    profiled = [profile.dataset for suite in suites for profile in suite.profiles]
    return Labels(comparisons, view.labels, view.math, profiled, entries)


def _contents(suites: Sequence[_Suite], rows: list[Comparison], view: View, labels: Labels) -> Contents:
    return Contents(
        [comparison for suite in suites for comparison in suite.comparisons],
        [*map(view.columns, rows)],
        [profile for suite in suites for profile in suite.profiles],
        _plugins(suites),
        view,
        labels,
        sum(suite.folders.awaited() for suite in suites),
        _board(suites),
        [*map(_results, suites)],
    )


def _write(contents: Contents, folders: Folders, console: Console | None) -> None:
    with Written(folders.results, folders) as files, Written(folders.figures, folders) as drawn:
        canvas, writer = Canvas(drawn, contents), Writer(files, contents.labels)
        for section in contents.sections.values():
            writer.section(section)
        writer.csv("scored_runs", contents.scored_runs)
        for stem, table in (("runs", runs_table), ("curves", curves_table), ("metrics", metrics_table)):
            writer.csv(stem, table(contents.comparisons))
        workloads = None
        if benchmark := benchmark_of(contents.surveys):
            workloads = files.write(survey.FILE, survey.as_yaml(benchmark).encode())
        figures.draw(contents, canvas)
        for warning in contents.unused({figure.kind for figure in canvas.saved}):
            print(f"Warning: {warning}", file=sys.stderr)
        page = write_page(contents, canvas.saved, folders, files)
    if console:
        terminal.show_report(contents, folders, page, console)
        if contents.surveys:
            terminal.show_workloads(workloads, console)
