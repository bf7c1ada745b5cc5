"""A report as a terminal shows it: the grid, and then what stands behind it. All further tables are on the page."""

from pathlib import Path

from rich.console import Console
from rich.text import Text

from harness.analysis.benchmark.board import Board
from harness.report import leaderboard
from harness.report.contents import Contents
from harness.report.labels import Labels
from harness.report.profiles import tables_across, tables_of
from harness.report.tables import Section
from harness.store.folders import Folders
from harness.table import show


def say(console: Console, *lines: str) -> None:
    for line in lines:
        console.print(Text(line), soft_wrap=True)


def show_provisional(folders: Folders, console: Console) -> None:
    if board := Board.of([folders]):
        if len(board.agreement):
            show(leaderboard.agreement(board, Labels([])), console)
        else:
            say(console, "", *(f"So far, {line}" for line in leaderboard.places(board, Labels([]))))
        say(
            console,
            f"This is provisional, from one seed of {', '.join(board.workloads)}. More runs follow.",
            "",
        )


def show_report(contents: Contents, folders: Folders, page: Path, console: Console) -> None:
    if contents.board:
        _show_board(contents, contents.board, console)
    else:
        _show_comparisons(contents, folders, console)
    if folders.figures.exists():
        say(console, f"Figures: {folders.figures.resolve()}")
    say(console, f"Report: {page.resolve()}")
    if contents.board and not contents.comparisons:
        say(console, "", *leaderboard.places(contents.board, contents.labels))


def _show_board(contents: Contents, board: Board, console: Console) -> None:
    """Show only the leaderboards that the folder's entries are on, and only those entries' speedups."""
    own, sections = board.ranking[board.ranking.entry.isin(board.entries)], contents.sections
    for table in sections["leaderboard"].tables:
        if table.key in {*own.board} and not contents.comparisons:
            show(table, console)
    if len(own):
        show(leaderboard.speedups(board, own, contents.labels), console)
    for table in sections["agreement"].tables:
        show(table, console)
    say(console, "", *sections["leaderboard"].remarks, *contents.unfinished)


def _show_comparisons(contents: Contents, folders: Folders, console: Console) -> None:
    sections = contents.sections
    first = [table for stem in ("grid", "models") if stem in sections for table in sections[stem].tables]
    for table in first:
        show(table, console)
    for verdict, table in zip(contents.verdicts, sections["speedups"].tables, strict=True):
        # Each file must stand alone, but a terminal shows them together, where a note is needed once.
        said = [note for each in first for note in each.notes]
        show(table._replace(notes=[note for note in table.notes if note not in said]), console)
        say(
            console,
            "",
            " ".join([verdict.sentence, *(each for each in verdict.caveats if each not in table.notes)]),
        )
    if len(contents.trained) < len(contents.comparisons):
        for table in sections["accuracy"].tables:
            show(table, console)
    if contents.profiles:
        _show_profiles(contents, folders, console)
    if contents.comparisons:
        say(
            console,
            "",
            *sections["speedups"].remarks,
            *(f"To repeat: {command}" for command in contents.commands),
        )
        say(console, f"Tables: {folders.results.resolve()}")
    show_claims(contents.claims, folders.results, console)


def _show_profiles(contents: Contents, folders: Folders, console: Console) -> None:
    """The tables of profiles are left out where they would push a run's answers off the screen."""
    profiles, labels = contents.profiles, contents.labels
    in_study = sum(profile.family is not None for profile in profiles) > 2
    each = [] if in_study else [table for profile in profiles for table in tables_of(profile, labels)]
    for table in [] if contents.comparisons else [*each, *tables_across(profiles, labels)]:
        show(table, console)
    say(
        console,
        "",
        *contents.sections["profiles"].remarks,
        f"Profiles: {(folders.results / 'profiles.md').resolve()}",
    )
    if (traces := folders.trace("", 0).parent).exists():
        say(console, f"Chrome traces: {traces.resolve()}")


def show_claims(claims: Section, folder: Path, console: Console, scope: str = "") -> None:
    if claims.tables:
        say(console, f"{scope}{claims.tables[0].title}; see {(folder / 'claims.md').resolve()}")
