"""`cascade-bench report`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from harness.cli.common import console
from harness.errors import InputError

WIDTHS = (3, 20)


def report(
    folder: Annotated[
        Path, Argument(help="A suite's results, such as results/quick, or a folder of several suites.")
    ] = Path(),
    baseline: Annotated[
        str | None,
        Option(
            help="The strategy or control to compare with; by default the first. "
            "It also sets the target, unless pilots or --target did."
        ),
    ] = None,
    series: Annotated[
        list[str] | None,
        Option(help="Show only this strategy or control, and the baseline. Repeat for more."),
    ] = None,
    label: Annotated[
        list[str] | None, Option(help="NAME=LABEL renames a strategy or control. Repeat for more.")
    ] = None,
    width: Annotated[
        float | None, Option(help="The figures' width in inches, from 3 to 20; by default 7.")
    ] = None,
    math: Annotated[
        bool, Option("--math", help="Set what a label has between dollar signs as mathematics.")
    ] = False,
    crossing: Annotated[
        str | None, Option(help="Judge the records by this rule, held or first; by default that of `run`.")
    ] = None,
) -> None:
    """Build the verdicts, tables, figures and page again, from records and profiles alone."""
    from harness.report.build import build_reports  # plotting libraries are slow to import
    from harness.report.style import Canvas
    from harness.report.view import View
    from harness.store.design import Design
    from harness.store.folders import Folders

    if width is not None and not WIDTHS[0] <= width <= WIDTHS[1]:
        raise InputError(f"--width {width:g}: give from {WIDTHS[0]} to {WIDTHS[1]} inches.")
    found = (
        {
            manifest.parent
            for name in ("manifest.json", "profiles.json")
            for manifest in folder.glob(depth + name)
        }
        for depth in ("", "*/", "results/*/")
    )
    suites = next(filter(None, found), None)
    if not suites:
        raise InputError(f"There are no results in {folder}. Give a suite's folder, such as results/quick.")
    rule = None if crossing is None else Design.checked({"crossing": crossing}, "report").crossing
    view = View(baseline, series or (), label or (), rule, math)
    build_reports([Folders.around(each) for each in sorted(suites)], console(), view, width or Canvas.width)
