"""Flags and output that several commands share."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console

if TYPE_CHECKING:
    from harness.plugins import Plugins

AXES = {"dataset": "datasets", "model": "models", "strategy": "strategies", "workload": "workloads"}
DataDir = Annotated[Path, typer.Option(help="The folder for downloads and the cache.")]
PluginFiles = Annotated[
    list[Path] | None,
    typer.Option("--plugin", help="A Python file of your own strategies or models. Repeat for more."),
]
Datasets = Annotated[
    list[str] | None,
    typer.Option(help="A name from `data list`, or a file; by default collegemsg-minutes. Repeat for more."),
]
Models = Annotated[
    list[str] | None,
    typer.Option(help="A model, such as jodie or tgn:layers=2; by default tgn. Repeat for more."),
]
Device = Annotated[
    str | None, typer.Option(help="cpu, cuda, or by default auto, which takes a GPU if there is one.")
]
Threads = Annotated[int | None, typer.Option(help="CPU threads; by default one per core.")]
Protocol = Annotated[
    str | None,
    typer.Option(
        help="How evaluation picks false pairs and scores them: "
        "default, historical, inductive, ranking, tgb, dyglib or tgl."
    ),
]
RandomEdgeFeatures = Annotated[
    int | None, typer.Option(help="Replace the edge features with this many standard normal ones.")
]
Launcher = Annotated[
    str,
    typer.Option(
        help="Where to run: local, or a cluster, as in slurm:partition=gpu,gpus=1. "
        "Options of sbatch keep their dashes, as in slurm:cpus=8,--gres=gpu:a100:1."
    ),
]
Out = Annotated[Path, typer.Option(help="The folder in which results/ and figures/ are written.")]
Rerun = Annotated[
    bool, typer.Option("--rerun", help="Run again what is already recorded, instead of reusing it.")
]
Publish = Annotated[
    bool,
    typer.Option(
        "--publish", help="Write to results/published/ and figures/published/, and save no weights."
    ),
]


def given(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Return those of a command's arguments that the user set and that are keys of a suite."""
    from harness.experiments.planning.suite import ComparisonSpec

    keys = ((AXES.get(name, name), value) for name, value in arguments.items())
    return {
        key: value
        for key, value in keys
        if value is not None and key in {*ComparisonSpec.model_fields, "workloads"}
    }


def console() -> Console:
    """Return a console that prints names from users' files as they are. A pipe has no width to fit."""
    return Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 160)


def find_plugins(files: list[Path] | None, local: bool = True) -> "Plugins":
    from harness.plugins import Plugins

    plugins = Plugins(files or (), local)
    for problem in plugins.broken:
        print(f"Warning: {problem}", file=sys.stderr)
    return plugins
