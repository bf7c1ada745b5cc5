"""`cascade-bench score`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from harness.cli import common


def score(
    entries: Annotated[
        list[str],
        Argument(help="A plugin's file, or a strategy such as cascade:variant=released. Several take turns."),
    ],
    offline: Annotated[
        bool,
        Option(
            "--offline",
            help="Download nothing, and give a partial score on the workloads whose data is present.",
        ),
    ] = False,
    workloads: Annotated[
        list[str] | None, Option("--workload", help="Give a partial score on this workload. Repeat for more.")
    ] = None,
    benchmark: Annotated[
        str | None,
        Option(help="A file of workloads from `run --make-workloads`, in place of the standard benchmark."),
    ] = None,
    model: Annotated[
        str | None, Option(help="Enter the open leaderboard: train this model on every workload's data.")
    ] = None,
    lr: Annotated[
        float | None, Option(help="The learning rate of an open entry; by default the reference's.")
    ] = None,
    plugin: common.PluginFiles = None,
    seeds: Annotated[int | None, Option(help="The number of seeds; by default the benchmark's own.")] = None,
    first_seed: Annotated[int, Option(help="Start at this seed, to score an entry again on new seeds.")] = 0,
    device: common.Device = None,
    threads: common.Threads = None,
    launcher: common.Launcher = "local",
    name: Annotated[
        str | None, Option(help="The name of the folder in results/; by default score-ENTRY.")
    ] = None,
    out: common.Out = Path(),
    data_dir: common.DataDir = Path("datasets"),
    rerun: common.Rerun = False,
) -> None:
    """Check a method, time it on the standard benchmark, and place it on the published leaderboard."""
    from harness.api import scored

    keys = {
        "offline": offline,
        "only": workloads,
        "benchmark": benchmark,
        "seeds": seeds,
        "first_seed": first_seed,
        "device": device,
        "threads": threads,
    }
    plugins = common.find_plugins(plugin)
    _, succeeded = scored(
        entries, model, lr, plugins, keys, name, out, data_dir, launcher, rerun, common.console()
    )
    if not succeeded:
        raise typer.Exit(1)
