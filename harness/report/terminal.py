"""A report as a terminal shows it: one table and a few sentences. All further tables are in the files."""

import shlex
from pathlib import Path

from rich.console import Console
from rich.text import Text

from harness.analysis.board import Board
from harness.analysis.comparison import read_comparisons
from harness.report import leaderboard, notes
from harness.report.contents import Contents
from harness.report.labels import Labels
from harness.report.profiles import tables_across, tables_of
from harness.report.tables import Section, speedups_table
from harness.store.folders import Folders
from harness.store.record import Manifest, read
from harness.table import Table, show


def say(console: Console, *lines: str) -> None:
    for line in lines:
        console.print(Text(line), soft_wrap=True)


def show_provisional(folders: Folders, console: Console) -> None:
    """Show the scores of a benchmark's sweep that is still running."""
    scoring = read(Manifest, folders.manifest).scoring
    board = Board([scoring], read_comparisons(folders)) if scoring else None
    if board and board.seeds:
        say(console, "", *(f"So far, {line}" for line in leaderboard.places(board, Labels([]))))
        say(
            console,
            f"This is provisional, from one seed of {', '.join(board.workloads)}. More runs follow.",
            "",
        )


def show_report(contents: Contents, folders: Folders, page: Path, console: Console) -> None:
    board, labels = contents.board, contents.labels
    for table in [*_board_tables(contents), *_comparison_tables(contents)]:
        show(table, console)
    if board:
        say(console, *leaderboard.problems(board, labels))
    if contents.profiles and not contents.comparisons:
        _show_profiles(contents, folders, console)
    elif contents.profiles:
        say(console, *contents.sections["profiles"].remarks)
    say(console, "", *contents.unfinished)
    show_claims(contents.sections["claims"], folders.results, console)
    say(console, f"Report: {page.resolve()}")
    if board:
        say(console, *leaderboard.places(board, labels))


def show_claims(claims: Section, folder: Path, console: Console) -> None:
    if claims.tables:
        say(console, f"{claims.tables[0].title}; see {(folder / 'claims.md').resolve()}")


def _board_tables(contents: Contents) -> list[Table]:
    """Show the agreement if all of the folder's entries are published, and else the boards that the entries are on."""
    board, sections = contents.board, contents.sections
    if not board:
        return []
    if {*board.entries} <= {row["entry"] for row in board.agreement}:
        return sections["agreement"].tables
    kinds = {*map(board.board_of, board.entries)}
    return [table for table in sections["leaderboard"].tables if table.key in kinds]


def _comparison_tables(contents: Contents) -> list[Table]:
    """Choose the one table that covers the ordinary comparisons."""
    sections = contents.sections
    ordinary = [each for each in contents.comparisons if not each.workload]
    trained = [each for each in ordinary if each.trained]
    if not ordinary:
        return []
    if len(ordinary) == len(trained) == 1:
        return [contents.marked(speedups_table(trained[0], contents.labels, brief=True))]
    if sections["models"].tables:
        return sections["models"].tables
    if (
        all(each.others for each in trained)
        and "grid" in sections
        and not any(map(notes.lacks_seconds, trained))
    ):
        untrained = sections["accuracy"].tables if len(trained) < len(ordinary) else []
        return [*sections["grid"].tables, *untrained]
    compared = [
        contents.marked(speedups_table(each, contents.labels, brief=True)) for each in trained if each.others
    ]
    if len(compared) == len(ordinary):
        return compared
    remarks = [*notes.notes_on([each for each in trained if not each.others], contents.labels)]
    if not sections["accuracy"].tables:
        return [*compared, Table("No run finished", [], [], remarks)]
    *first, last = sections["accuracy"].tables
    return [*compared, *first, last._replace(notes=remarks)]


def _show_profiles(contents: Contents, folders: Folders, console: Console) -> None:
    profiles, labels = contents.profiles, contents.labels
    in_study = sum(profile.family is not None for profile in profiles) > 2
    each = [] if in_study else [table for profile in profiles for table in tables_of(profile, labels)]
    for table in [*each, *tables_across(profiles, labels)]:
        show(table, console)
    say(console, "", *contents.sections["profiles"].remarks)
    say(console, f"Profiles: {(folders.results / 'profiles.md').resolve()}")
    if (traces := folders.trace("", 0).parent).exists():
        say(console, f"Chrome traces: {traces.resolve()}")


def show_next_steps(contents: Contents, folders: Folders, console: Console) -> None:
    """After training on one file of the user's own, say how to evaluate the trained model and to predict with it."""
    runs = [run for each in contents.comparisons for run in each.all_runs if folders.weights(run.id).exists()]
    cells = {(each.dataset, each.protocol) for each in contents.comparisons}
    if len(cells) != 1 or not any(run.read for run in runs):
        return
    plugins = [word for path in read(Manifest, folders.manifest).plugins for word in ("--plugin", path)]
    folder = shlex.join([str(folders.results), *plugins])
    evaluate, predict = f"cascade-bench evaluate {folder}", f"cascade-bench predict {folder} --all"
    say(console, f"Next: `{evaluate}` tests the trained model, and `{predict}` predicts.")
