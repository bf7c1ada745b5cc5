"""`cascade-bench evaluate` and `predict`."""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from harness.cli.common import DataDir, PluginFiles, find_plugins
from harness.errors import InputError, unknown

Run = Annotated[
    Path, Argument(help="A run's record, results/SUITE/runs/ID.json; or results/SUITE for its best run.")
]
Moved = Annotated[str | None, Option(help="Where the run's data is now, if it has moved.")]
TASKS = ("link", "label")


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
        str, Option(help="link predicts events; label predicts the label column from embeddings.")
    ] = "link",
) -> None:
    """Load a run's best weights, and print their validation and test metrics as JSON."""
    from harness.trained.choice import record_of
    from harness.trained.labels import probe_labels
    from harness.trained.saved import Saved

    if task not in TASKS:
        raise unknown("task", task, TASKS)
    if task == "label" and (later or protocol):
        raise InputError("--task label takes neither --later nor --protocol.")
    changes = {"device": device} | ({"protocol": protocol} if protocol else {})
    with redirect_stdout(sys.stderr):  # what a plugin prints is no part of the result
        saved = Saved(record_of(record), find_plugins(plugin, local=False), data_dir, dataset, **changes)
        results = probe_labels(saved) if task == "label" else saved.evaluate(later)
    print(json.dumps(results, indent=1))


def predict(
    record: Run,
    source: Annotated[list[str], Option(help="An id from your data. Repeat for more.")],
    top: Annotated[int, Option(min=1, help="How many destinations for each source.")] = 10,
    new_only: Annotated[
        bool, Option("--new-only", help="Leave out destinations that the source has already had.")
    ] = False,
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
    from harness.table import as_csv
    from harness.trained.choice import record_of
    from harness.trained.restored import Restored
    from harness.trained.saved import Saved

    with redirect_stdout(sys.stderr):  # what a plugin prints is no part of the result
        plugins = find_plugins(plugin, local=False)
        model = Restored(Saved(record_of(record), plugins, data_dir, dataset, device="cpu"))
        if later:
            model.update(later)
        table = model.top_k(source, top, at, new_only)
        print(model)
    print(as_csv(table, for_spreadsheets=spreadsheet), end="")
