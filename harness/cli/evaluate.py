"""`cascade-bench evaluate` and `predict`."""

import json
import sys
from collections.abc import Iterable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from harness.cli.common import DataDir, PluginFiles, find_plugins
from harness.errors import InputError, unknown

Run = Annotated[
    Path, Argument(help="A run's record, results/SUITE/runs/ID.json; or results/SUITE for its best run.")
]
Moved = Annotated[str | None, Option(help="Where the run's data is now, if it has moved.")]
NewOnly = Annotated[
    bool, Option("--new-only", help="Leave out destinations that the source has already had.")
]
TASKS = ("link", "lists", "label")
TOP = 10


def _with_progress(items: Iterable[Any], total: int) -> Iterable[Any]:
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(
        console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal
    ) as bar:
        yield from bar.track(items, total, description="sources")


def evaluate(
    record: Run,
    protocol: Annotated[
        str | None, Option(help="Evaluate under this protocol; by default the run's own.")
    ] = None,
    dataset: Moved = None,
    device: Annotated[str, Option(help="auto, cpu or cuda.")] = "auto",
    plugin: PluginFiles = None,
    data_dir: DataDir = Path("datasets"),
    later: Annotated[
        str | None, Option(help="A file of later events, to score in place of the test events.")
    ] = None,
    task: Annotated[
        str | None,
        Option(
            help="link predicts each event, and is the default; lists measures one list of destinations for each "
            "source, beside simple rules; label predicts the label column from embeddings."
        ),
    ] = None,
    top: Annotated[int | None, Option(min=1, help=f"Measure lists of this length; by default {TOP}.")] = None,
    new_only: NewOnly = False,
    period: Annotated[
        str | None,
        Option(help="Measure lists over so long a time, such as 28d; by default over all test events."),
    ] = None,
) -> None:
    """Load a run's best weights, and print their validation and test metrics as JSON."""
    from harness.trained.choice import record_of
    from harness.trained.labels import probe_labels
    from harness.trained.list_quality import measure_lists
    from harness.trained.saved import Saved

    for_lists = bool(top or new_only or period)
    if (task := task or ("lists" if for_lists else "link")) not in TASKS:
        raise unknown("task", task, TASKS)
    if for_lists and task != "lists":
        raise InputError("--top, --new-only and --period go with --task lists.")
    if task == "lists" and (protocol or device == "cuda"):
        raise InputError(
            "Lists are made on the CPU and have no negatives, so they take no --protocol or --device."
        )
    if task == "label" and (later or protocol):
        raise InputError("--task label takes neither --later nor --protocol.")
    changes = {"device": "cpu" if task == "lists" else device} | ({"protocol": protocol} if protocol else {})
    with redirect_stdout(sys.stderr):  # what a plugin prints is no part of the result
        saved = Saved(record_of(record), find_plugins(plugin, local=False), data_dir, dataset, **changes)
        if task == "lists":
            results = measure_lists(saved, top or TOP, new_only, later, period, _with_progress)
        else:
            results = probe_labels(saved) if task == "label" else saved.evaluate(later)
    print(json.dumps(results, indent=1))


def predict(
    record: Run,
    source: Annotated[list[str] | None, Option(help="An id from your data. Repeat for more.")] = None,
    sources: Annotated[
        str | None,
        Option(
            help="A file with one id on each line, or a table with a column of sources. "
            "Settings can follow, as in FILE:src=buyer,encoding=utf-16."
        ),
    ] = None,
    everyone: Annotated[bool, Option("--all", help="Every source of the log, or of --sources.")] = False,
    top: Annotated[int, Option(min=1, help="How many destinations for each source.")] = TOP,
    new_only: NewOnly = False,
    out: Annotated[
        Path | None, Option(help="Write to this .csv or .parquet file, and print nothing.")
    ] = None,
    later: Annotated[
        str | None, Option(help="A file of later events, which the model takes in first.")
    ] = None,
    at: Annotated[
        str | None, Option(help="The time to predict for; by default just after the last event.")
    ] = None,
    dataset: Moved = None,
    plugin: PluginFiles = None,
    data_dir: DataDir = Path("datasets"),
    spreadsheet: Annotated[
        bool,
        Option(
            "--spreadsheet", help="Put an apostrophe before an id that a spreadsheet would run as a formula."
        ),
    ] = False,
) -> None:
    """Print each source's likeliest next destinations as CSV."""
    from harness.trained.choice import record_of
    from harness.trained.list_files import require_replaceable, write_lists
    from harness.trained.restored import Restored
    from harness.trained.saved import Saved
    from harness.trained.source_file import SourceFile

    if not (source or sources or everyone) or (source and everyone):
        raise InputError("Say whose lists you want: either --all, or --source ID and --sources FILE.")
    if out:
        require_replaceable(out)
    stdout = sys.stdout
    with redirect_stdout(sys.stderr):  # what a plugin prints is no part of the result
        plugins = find_plugins(plugin, local=False)
        model = Restored(Saved(record_of(record), plugins, data_dir, dataset, device="cpu"))
        if later:
            model.update(later)
        ids = list(source or ())
        if sources:
            ids += SourceFile(model.events).read(sources, data_dir)
        parts = model.top_k_in_parts(ids or model.sources, top, at, new_only, _with_progress)
        write_lists(parts, out or stdout, spreadsheet)
        print(model)
        if new := model.unknown(ids):
            print(
                f"Sources with no past, which got the most popular destinations: {len(new):,}, such as {new[0]!r}."
            )
