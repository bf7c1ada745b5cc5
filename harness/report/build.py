"""Build a report's tables, figures and page from the records and profiles of one suite, or of several."""

import sys
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd
from rich.console import Console

from harness.analysis.benchmark.board import Board
from harness.analysis.comparison import Comparison, NothingFinished, read_comparisons
from harness.analysis.joining import joined, named_alike
from harness.analysis.plugin_reports import with_built_in
from harness.analysis.profiles import kernel_shares, read_profiles
from harness.analysis.runs import curves_table, metrics_table, runs_table
from harness.errors import InputError
from harness.report import figures, terminal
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
    folders: Folders
    comparisons: list[Comparison]
    profiles: list[Profile]
    board: Board | None


def build_report(folders: Folders, console: Console | None = None) -> pd.DataFrame:
    """Write a suite's report and show it on `console`. Return its speedups, or else its leaderboard or kernels."""
    suite = _read(folders)
    contents = _contents([suite], View().rows(suite.comparisons), View(), _labels([suite], View()))
    _write(contents, folders, console)
    if suite.comparisons:
        return contents.sections["speedups"].data
    return suite.board.ranking if suite.board else kernel_shares(suite.profiles)


def build_reports(folders: Sequence[Folders], console: Console | None, view: View) -> None:
    """Write one report of all the suites in `view.out`. With no such folder, write each suite's own report."""
    suites = [*map(_read, folders)]
    if view.out:
        renamed = named_alike([suite.comparisons for suite in suites])
        suites = [suite._replace(comparisons=own) for suite, own in zip(suites, renamed, strict=True)]
    view.require_known([comparison for suite in suites for comparison in suite.comparisons], _entries(suites))
    labels, rows = _labels(suites, view), {suite.folders: view.rows(suite.comparisons) for suite in suites}
    if view.out is None:
        for suite in suites:
            if rows[suite.folders] or not suite.comparisons:  # the others have nothing that was chosen
                _write(_contents([suite], rows[suite.folders], view, labels), suite.folders, console)
        build_claims([] if view.suites else folders, console, suites)
        return
    out = Folders.around(view.out)
    if out.manifest.exists() or out.profiles.exists():
        raise InputError(f"{view.out} holds a suite's records and report. Give another folder with --out.")
    together = joined({str(each.results): own for each, own in rows.items()})
    _write(_contents(suites, view.rows(together), view, labels), out, console)


def build_claims(
    folders: Sequence[Folders], console: Console | None = None, suites: Sequence[_Suite] = ()
) -> None:
    """Write the claims over several suites, in the folder that holds them. `suites` are theirs, if they were read."""
    if len(folders) > 1:
        claims = _contents(suites or [*map(_read, folders)], [], View(), Labels([])).claims
        with Written(folders[0].results.parent) as files:
            Writer(files, Labels([])).section(claims)
        if console:
            terminal.show_claims(claims, files.folder, console, f"\nOver all {len(folders)} suites: ")


def _entries(suites: Sequence[_Suite]) -> list[str]:
    return [entry for suite in suites if suite.board for entry in suite.board.ranking.entry]


def _labels(suites: Sequence[_Suite], view: View) -> Labels:
    comparisons = [comparison for suite in suites for comparison in suite.comparisons]
    workloads = [name for suite in suites if suite.board for name in suite.board.workloads]
    profiled = [profile.dataset for suite in suites for profile in suite.profiles]
    return Labels(comparisons, view.labels, view.math, profiled, _entries(suites), workloads)


def _read(folders: Folders) -> _Suite:
    board, comparisons = Board.of([folders]), []
    try:
        if board is None or board.scoring.compare:
            comparisons = read_comparisons(folders)
    except NothingFinished:
        if not folders.profiles.exists():
            raise
    return _Suite(folders, comparisons, read_profiles(folders), board)


def _contents(suites: Sequence[_Suite], rows: list[Comparison], view: View, labels: Labels) -> Contents:
    manifests = [read(Manifest, suite.folders.manifest) for suite in suites if suite.comparisons]
    return Contents(
        [comparison for suite in suites for comparison in suite.comparisons],
        [*map(view.columns, rows)],
        [profile for suite in suites for profile in suite.profiles],
        with_built_in(report for manifest in manifests for report in manifest.plugin_reports),
        view,
        labels,
        sum(suite.folders.awaited() for suite in suites),
        _board(suites, rows),
    )


def _board(suites: Sequence[_Suite], rows: list[Comparison]) -> Board | None:
    """Several folders share a leaderboard only if the report has no ordinary comparisons to show."""
    if len(suites) == 1:
        return suites[0].board
    is_all = not rows and all(suite.board and not suite.comparisons for suite in suites)
    return Board.of([suite.folders for suite in suites]) if is_all else None


def _write(contents: Contents, folders: Folders, console: Console | None) -> None:
    with Written(folders.results, folders) as files, Written(folders.figures, folders) as drawn:
        canvas, writer = Canvas(drawn, contents), Writer(files, contents.labels)
        for section in contents.sections.values():
            writer.section(section)
        writer.verdicts(contents.verdicts, contents.commands)
        for stem, table in (("runs", runs_table), ("curves", curves_table), ("metrics", metrics_table)):
            writer.csv(stem, table(contents.comparisons))
        figures.draw(contents, canvas)
        for warning in contents.unused({figure.kind for figure in canvas.saved}):
            print(f"Warning: {warning}", file=sys.stderr)
        page = write_page(contents, canvas.saved, folders, files)
    if console:
        terminal.show_report(contents, folders, page, console)
