"""`cascade-bench plan`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Option

from harness.cli.common import DataDir, PluginFiles, find_plugins
from harness.errors import InputError


def plan(
    dataset: Annotated[str, Option(help="A name from `data list`, or a file.")],
    strategy: Annotated[str, Option(help="Such as cascade:max_r=300,floor=1.")],
    model: Annotated[
        str, Option(help="The model to plan for, since some strategies depend on it.")
    ] = "tgn:layers=2",
    plugin: PluginFiles = None,
    data_dir: DataDir = Path("datasets"),
    as_json: Annotated[bool, Option("--json", help="Print the end of every batch, as JSON.")] = False,
) -> None:
    """Show where a strategy would end its batches over a whole dataset, without training."""
    import numpy as np

    from harness.data import load
    from harness.training import planning

    plugins = find_plugins(plugin)
    cutter, told = plugins.strategy(strategy), plugins.model(model)
    if reason := cutter.why_not(told.facts()):
        raise InputError(reason)
    ends = planning.plan(load(dataset, data_dir), cutter, told)
    if as_json:
        print(json.dumps({"ends": ends}))
        return
    sizes = np.diff(ends, prepend=0)
    print(
        f"{ends[-1]} events in {len(ends)} batches of {sizes.min()} to {sizes.max()}, mean {sizes.mean():.0f}"
    )
    print("ends:", *ends[:20], *["…"] * (len(ends) > 20))
