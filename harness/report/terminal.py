"""A report as a terminal shows it: one table and a few sentences. All further tables are in the files."""

import shlex
from pathlib import Path

from rich.console import Console
from rich.text import Text

from harness.analysis.board import Board
from harness.analysis.comparison import Comparison, read_comparisons, spanning
from harness.analysis.summary import Result
from harness.report import leaderboard, notes, overviews
from harness.report.contents import Contents
from harness.report.labels import Labels
from harness.report.profiles import failures, tables_across, tables_of
from harness.report.tables import Section, speedups_table
from harness.store.folders import Folders
from harness.store.record import Manifest, read
from harness.table import Table, printable, show


def say(console: Console, *lines: str) -> None:
    for line in lines:
        console.print(Text(printable(line, console)), soft_wrap=True)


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
    closing = [*leaderboard.places(board, labels, _closing_rows(contents, board))] if board else []
    for table in [*_board_tables(contents), *_comparison_tables(contents)]:
        show(table._replace(notes=[note for note in table.notes if note not in closing]), console)
    if board:
        say(console, *leaderboard.problems(board, labels))
    if contents.profiles and not contents.comparisons:
        _show_profiles(contents, folders, console)
    else:
        say(console, *failures(contents.profiles, labels))
    say(console, "", *contents.unfinished)
    show_claims(contents.sections["claims"], folders.results, console)
    say(console, f"Report: {page.resolve()}", *closing)


def _closing_rows(contents: Contents, board: Board) -> list[Result]:
    """Return the entries that get a closing sentence. With many entries, that would only repeat the leaderboard."""
    own = [row for row in contents.ranking if row["entry"] in board.entries]
    if len(own) <= notes.MOST_NAMED or _all_are_published(board):
        return own
    return [row for row in own if row["unranked"]]


def _all_are_published(board: Board) -> bool:
    return {*board.entries} <= {row["entry"] for row in board.agreement}


def show_claims(claims: Section, folder: Path, console: Console) -> None:
    if claims.tables:
        say(console, f"{claims.tables[0].title}; see {(folder / 'claims.md').resolve()}")


def show_workloads(file: Path | None, console: Console) -> None:
    """Say how to score on the file of workloads that a survey wrote."""
    if file is None:
        say(console, "No candidate qualifies, so there is no file of workloads.")
    else:
        say(
            console,
            f"Next: `cascade-bench score ENTRY --benchmark {shlex.quote(str(file))}` scores an entry.",
        )


def _board_tables(contents: Contents) -> list[Table]:
    """Show the agreement if all of the folder's entries are published, and else the boards that the entries are on."""
    board, sections = contents.board, contents.sections
    if not board:
        return []
    if _all_are_published(board) and sections["agreement"].tables:
        return sections["agreement"].tables
    kinds = {*map(board.board_of, board.entries)}
    said_last = {*leaderboard.places(board, contents.labels)}
    return [
        table._replace(notes=[note for note in table.notes if note not in said_last])
        for table in sections["leaderboard"].tables
        if table.key in kinds
    ]


def _comparison_tables(contents: Contents) -> list[Table]:
    """Choose the fewest tables that cover the ordinary comparisons, which is usually one."""
    if contents.surveys:
        return contents.sections["survey"].tables
    if contents.charts:
        return [*contents.sections["paper"].tables, *contents.sections["projection"].tables]
    ordinary = [each for each in contents.comparisons if not each.workload]
    if len(ordinary) == 1 and ordinary[0].trained:
        return [_brief(contents, ordinary[0])]
    tables = [*contents.sections["models"].tables]
    ranked = [each for joint in spanning(ordinary) for each in joint.models.values()]
    ordinary = [each for each in ordinary if each not in ranked]
    compared = [each for each in ordinary if each.trained and each.others]
    if len(compared) > 1 and not any(map(notes.lacks_seconds, compared)):
        tables += contents.sections["grid"].tables
    else:
        tables += [_brief(contents, each) for each in compared]
    if alone := [each for each in ordinary if each not in compared]:
        tables += _accuracy_tables(contents, alone)
    return tables


def _brief(contents: Contents, comparison: Comparison) -> Table:
    return contents.marked(speedups_table(comparison, contents.labels, brief=True))


def _accuracy_tables(contents: Contents, comparisons: list[Comparison]) -> list[Table]:
    """Return the test accuracy of models that have no strategies to compare, with all notes under the last table."""
    tables = [table._replace(notes=[]) for table in overviews.accuracy(comparisons, contents.labels).tables]
    if not tables:
        tables = [Table("No run finished", [], [], [])]
    tables[-1] = tables[-1]._replace(notes=[*notes.notes_on(comparisons, contents.labels, ["accuracy"])])
    return [*map(contents.marked, tables)]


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
    if contents.surveys or len(cells) != 1 or not any(run.read for run in runs):
        return
    plugins = [word for path in read(Manifest, folders.manifest).plugins for word in ("--plugin", path)]
    folder = shlex.join([str(folders.results), *plugins])
    evaluate, predict = f"cascade-bench evaluate {folder}", f"cascade-bench predict {folder} --all"
    say(console, f"Next: `{evaluate}` tests the trained model, and `{predict}` predicts.")
