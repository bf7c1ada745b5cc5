"""`cascade-bench report`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from harness.cli.common import console

ORDERED = "Repeat for more, in the order to show."


def report(
    folders: Annotated[
        list[Path] | None,
        Argument(
            help="A suite's results, such as results/quick, or a folder of several suites. "
            "Several folders are reported as one."
        ),
    ] = None,
    baseline: Annotated[
        str | None,
        Option(
            help="The strategy or control to compare with; by default the first. "
            "It also sets the target, unless --pilots or --target did."
        ),
    ] = None,
    series: Annotated[
        list[str] | None,
        Option(help=f"Show only this strategy, control or entry, and the baseline. {ORDERED}"),
    ] = None,
    datasets: Annotated[
        list[str] | None, Option("--dataset", help=f"Show only this dataset. {ORDERED}")
    ] = None,
    models: Annotated[list[str] | None, Option("--model", help=f"Show only this model. {ORDERED}")] = None,
    suites: Annotated[
        list[str] | None,
        Option("--suite", help="Of a folder of several suites, take only this suite. Repeat for more."),
    ] = None,
    labels: Annotated[
        list[str] | None,
        Option("--label", help="NAME=LABEL renames a strategy, control, model or dataset. Repeat for more."),
    ] = None,
    math: Annotated[
        bool, Option("--math", help="Set what a label has between dollar signs as mathematics.")
    ] = False,
    width: Annotated[
        float | None, Option(help="The figures' width in inches, from 3 to 20; by default 7.")
    ] = None,
    style: Annotated[
        list[str] | None,
        Option(help="A Matplotlib style file, or a style's name such as grayscale. Repeat for more."),
    ] = None,
    crossing: Annotated[
        str | None, Option(help="Judge the records by this rule, held or first; by default that of `run`.")
    ] = None,
    view: Annotated[
        Path | None,
        Option(help="A YAML file of these choices. The report goes to results/NAME, after the file's name."),
    ] = None,
    out: Annotated[
        Path | None,
        Option(help="Write one report of all the suites to this folder, and leave their own reports alone."),
    ] = None,
) -> None:
    """Build the tables, figures and page again, from records and profiles alone."""
    flags = {key: value for key, value in locals().items() if value is not None and value is not False}
    from harness.report.build import build_reports
    from harness.report.view import View
    from harness.store.folders import Folders

    chosen = View.read(view, flags, joins=len(folders or ()) > 1)
    build_reports(chosen.among(Folders.all_in(folders or [Path()])), console(), chosen)
