"""Flags and output that several commands share."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console

from harness.experiments.planning.suite import Comparison
from harness.plugins import Plugins

AXES = {"dataset": "datasets", "model": "models", "strategy": "strategies", "workload": "workloads"}
DataDir = Annotated[Path, typer.Option(help="Where datasets are kept.")]
PluginFiles = Annotated[
    list[Path] | None, typer.Option("--plugin", help="A Python file of strategies or models.")
]
Datasets = Annotated[list[str] | None, typer.Option(help="A catalogue name or a path. Repeat for more.")]
Models = Annotated[list[str] | None, typer.Option(help="Such as tgn:layers=2. Repeat for more.")]
Device = Annotated[str | None, typer.Option(help="auto, cpu or cuda.")]
Threads = Annotated[int | None, typer.Option(help="CPU threads; by default one per core.")]
Protocol = Annotated[
    str | None, typer.Option(help="default, historical, inductive, ranking, tgb, dyglib or tgl.")
]
RandomEdgeFeatures = Annotated[
    int | None, typer.Option(help="Replace edge features with so many random ones.")
]
Out = Annotated[Path, typer.Option(help="Where results/ and figures/ go.")]
Rerun = Annotated[bool, typer.Option("--rerun", help="Repeat what is already recorded.")]
Publish = Annotated[bool, typer.Option("--publish", help="Write to the published/ folders.")]


def given(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Of a command's arguments, the keys of a suite that the user set."""
    keys = ((AXES.get(name, name), value) for name, value in arguments.items())
    return {
        key: value
        for key, value in keys
        if value is not None and key in {*Comparison.model_fields, "workloads"}
    }


def console() -> Console:
    """Prints names from users' files as they are. A pipe has no width to fit."""
    return Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 160)


def find_plugins(files: list[Path] | None) -> Plugins:
    plugins = Plugins(files or ())
    for problem in plugins.broken:
        print(f"Warning: {problem}", file=sys.stderr)
    return plugins
