"""`cascade-bench evaluate`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from harness.cli.common import DataDir, PluginFiles, find_plugins
from harness.experiments.run.again import evaluate_again


def evaluate(
    record: Annotated[Path, Argument(help="A run's record: results/SUITE/runs/ID.json.")],
    protocol: Annotated[str | None, Option(help="Another protocol than the run's.")] = None,
    dataset: Annotated[str | None, Option(help="Where the run's data is now, if it has moved.")] = None,
    device: Annotated[str, Option(help="auto, cpu or cuda.")] = "auto",
    plugin: PluginFiles = None,
    data_dir: DataDir = Path("datasets"),
) -> None:
    """Load a run's best weights, and print their validation and test metrics as JSON."""
    changes = {"device": device} | ({"protocol": protocol} if protocol else {})
    print(json.dumps(evaluate_again(record, find_plugins(plugin), data_dir, dataset, **changes), indent=1))
