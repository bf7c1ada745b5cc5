"""Build a suite's tables, figures and page from its records and profiles."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from rich.console import Console
from rich.text import Text

from harness.analysis.comparison import Comparison, NothingFinished, read_comparisons
from harness.analysis.summary import accuracy_table, curves_table, runs_table, summarise
from harness.report import figures, maths, tables
from harness.report.claims import Section, claims_report
from harness.report.contents import PER_COMPARISON, Contents
from harness.report.formats import write_tables, write_verdicts
from harness.report.page import write_page
from harness.report.profile_figures import kernels_data
from harness.report.profiles import measured, read_profiles, show_profiles, write_profiles
from harness.report.style import Canvas
from harness.report.verdict import answers_data
from harness.report.view import View
from harness.store.folders import Folders
from harness.store.profile import Profile
from harness.store.written import Written
from harness.table import show


def build_report(
    folders: Folders, console: Console | None = None, view: View | None = None, width: float = Canvas.width
) -> pd.DataFrame:
    """Write the report, show its tables on `console`, and return the summary: of the runs, or else the profiles."""
    comparisons, view = _comparisons(folders), view or View()
    with maths.setting(view.formulas):
        return _build(folders, comparisons, view.apply(comparisons), console, width)


def build_reports(suites: Sequence[Folders], console: Console | None, view: View, width: float) -> None:
    """Suites that share a folder. With several, the claims over all of them are written beside them."""
    found = [_comparisons(folders) for folders in suites]
    everything = [comparison for comparisons in found for comparison in comparisons]
    shown = [view.apply(comparisons, among=everything) for comparisons in found]
    with maths.setting(view.formulas):
        for folders, comparisons, viewed in zip(suites, found, shown, strict=True):
            _build(folders, comparisons, viewed, console, width)
    build_claims(suites, console, everything)


def build_claims(
    suites: Sequence[Folders], console: Console | None = None, comparisons: list[Comparison] | None = None
) -> None:
    """Over several suites, and beside them. `comparisons` are theirs, if they have been read."""
    if len(suites) > 1:
        folder, comparisons = (
            suites[0].results.parent,
            comparisons or [each for own in suites for each in _comparisons(own)],
        )
        with Written(folder) as files:
            claims = _write_claims(files, comparisons, [p for each in suites for p in read_profiles(each)])
        if console and claims:
            console.print(f"\nOver all {len(suites)} suites:")
            _show_claims(claims, folder, console)


def _comparisons(folders: Folders) -> list[Comparison]:
    try:
        return read_comparisons(folders)
    except NothingFinished:
        if folders.profiles.exists():
            return []
        raise


def _build(
    folders: Folders,
    comparisons: list[Comparison],
    shown: list[Comparison],
    console: Console | None,
    width: float,
) -> pd.DataFrame:
    profiles = read_profiles(folders)
    with Written(folders.results, folders) as files, Written(folders.figures, folders) as drawn:
        contents = Contents(shown, profiles, _write_claims(files, comparisons, profiles), folders.awaited())
        canvas = Canvas(drawn, list(dict.fromkeys(name for each in shown for name in each.runs)), width)
        if shown:
            _write_runs(contents, files)
            figures.draw(shown, canvas)
        write_profiles(profiles, files, canvas)
        write_tables(files, "hardware", *contents.hardware)
        page = write_page(contents, canvas, folders, files)
    if console:
        _show(contents, folders, console, drawn=bool(canvas.saved))
        console.print(f"Report: {page.resolve()}", soft_wrap=True)
    return summarise(shown) if shown else kernels_data(profiles)


def _write_claims(files: Written, comparisons: list[Comparison], profiles: list[Profile]) -> list[Section]:
    claims = claims_report(comparisons, measured(profiles))
    for section in claims:
        write_tables(files, *section)
    return claims


def _write_runs(contents: Contents, files: Written) -> None:
    comparisons = contents.comparisons
    write_tables(files, "answers", contents.answers, answers_data(contents.verdicts))
    write_tables(files, "models", *contents.across)
    write_verdicts(files, contents.verdicts)
    for stem, (_, data) in PER_COMPARISON.items():
        text = [own[stem] for _, own in contents.explained if stem in own]
        if stem == "speedups":
            write_tables(files, stem, text + contents.accuracy, data(comparisons), contents.remarks)
        else:
            write_tables(files, stem, text, data(comparisons))
    write_tables(files, "accuracy", contents.accuracy, accuracy_table(comparisons))
    files.write("runs.csv", tables.as_csv(runs_table(comparisons)).encode())
    files.write("curves.csv", tables.as_csv(curves_table(comparisons)).encode())


def _show(contents: Contents, folders: Folders, console: Console, drawn: bool) -> None:
    """The answers, and then what stands behind them. All further tables are on the page."""
    first = [*contents.across[0], *contents.answers]
    for table in first:
        show(table, console)
    for verdict, own in contents.explained:
        # Each file must stand alone, but a terminal shows them together, where a note is needed once.
        table, said = own["speedups"], {note for each in first for note in each.notes}
        show(table._replace(notes=[note for note in table.notes if note not in said]), console)
        caveats = [caveat for caveat in verdict.caveats if caveat not in {*said, *table.notes}]
        console.print(Text("\n" + " ".join([verdict.sentence, *caveats])), soft_wrap=True)
        if verdict.command:
            console.print(Text(f"  {verdict.command}", style="dim"), soft_wrap=True)
    if not all(comparison.trained for comparison in contents.comparisons):
        for table in contents.accuracy:
            show(table, console)
    if contents.profiles:
        show_profiles(contents.profiles, folders, console, brief=bool(contents.comparisons))
    if contents.comparisons:
        console.print("", *map(Text, contents.remarks), sep="\n")
        console.print(f"Tables and records: {folders.results.resolve()}", soft_wrap=True)
        if drawn:
            console.print(f"Figures: {folders.figures.resolve()}", soft_wrap=True)
    _show_claims(contents.claims, folders.results, console)


def _show_claims(claims: list[Section], folder: Path, console: Console) -> None:
    for stem, [table, *_], _ in claims:
        console.print(Text(f"{table.title}; see {(folder / f'{stem}.md').resolve()}"), soft_wrap=True)
