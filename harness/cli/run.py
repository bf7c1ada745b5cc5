"""`cascade-bench run`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from harness.api import carried_out, launcher_for
from harness.cli import common
from harness.cli.dry_run import describe_sweep
from harness.experiments.planning.suite import load_suite, parse_key
from harness.experiments.sweep import Sweep
from harness.store.folders import Folders


def run(
    suite: Annotated[str | None, Argument(help="A built-in suite or a YAML file; by default quick.")] = None,
    dataset: common.Datasets = None,
    model: common.Models = None,
    strategy: Annotated[
        list[str] | None, Option(help="Such as fixed:size=200. The first is the baseline.")
    ] = None,
    plugin: common.PluginFiles = None,
    seeds: Annotated[int | None, Option(help="How many paired seeds.")] = None,
    epochs: Annotated[int | None, Option(help="Passes over the training events.")] = None,
    lr: Annotated[float | None, Option(help="Adam's learning rate.")] = None,
    tune: Annotated[
        bool | None, Option(help="Choose each strategy's rate for time to target, with equal effort.")
    ] = None,
    controls: Annotated[
        bool | None, Option(help="Add the fixed-size controls, as a suite and --tune do.")
    ] = None,
    frontier: Annotated[bool | None, Option(help="Also run fixed batches of a range of sizes.")] = None,
    precision: Annotated[
        float | None, Option(help="Add the seeds that intervals this narrow need: 0.15 is ±15%.")
    ] = None,
    max_seeds: Annotated[int | None, Option(help="The most seeds under --precision; by default 30.")] = None,
    pilots: Annotated[
        int | None, Option(help="Baseline runs that fix the target first, so that others stop at it.")
    ] = None,
    crossing: Annotated[
        str | None, Option(help="held, or first for the first evaluation at the target.")
    ] = None,
    train_negatives: Annotated[
        str | None, Option(help="auto, growing or training: the pool that they are drawn from.")
    ] = None,
    scale: Annotated[
        bool | None, Option(help="Free times and features of their units; on by default.")
    ] = None,
    device: common.Device = None,
    engine: Annotated[str | None, Option(help="tuned or reference.")] = None,
    threads: common.Threads = None,
    protocol: common.Protocol = None,
    target: Annotated[
        float | None, Option(help="The validation AP to time; by default from the baseline.")
    ] = None,
    patience: Annotated[int | None, Option(help="Stop after so many epochs without improvement.")] = None,
    evals_per_epoch: Annotated[
        int | None, Option(help="Evaluations in each epoch; by default many early and few late.")
    ] = None,
    eval_batch: Annotated[int | None, Option(help="Events per evaluation batch.")] = None,
    equal_time: Annotated[bool | None, Option(help="Give faster strategies the baseline's time.")] = None,
    random_edge_features: common.RandomEdgeFeatures = None,
    profile: Annotated[bool | None, Option(help="Also profile each cell, in a process of its own.")] = None,
    timeout: Annotated[float | None, Option(help="Seconds after which a run is stopped as failed.")] = None,
    launcher: Annotated[str, Option(help="local, or such as slurm:partition=gpu,gpus=1.")] = "local",
    dry_run: Annotated[bool, Option("--dry-run", help="Only list the runs and the downloads.")] = False,
    keys: Annotated[
        list[str] | None,
        Option("--set", help="KEY=VALUE sets any key of a suite, such as lr_grid=[0.001,0.01]."),
    ] = None,
    name: Annotated[str | None, Option(help="The results' folder; by default the suite's, or adhoc.")] = None,
    out: common.Out = Path(),
    data_dir: common.DataDir = Path("datasets"),
    rerun: common.Rerun = False,
    publish: common.Publish = False,
) -> None:
    """Train, time and compare strategies; then write tables and figures."""
    flags = common.given(locals())
    chosen = load_suite(suite, dict(map(parse_key, keys or ())) | flags, name)
    folders = Folders.of_suite(out, chosen.name, publish)
    sweep = Sweep(chosen, common.find_plugins(plugin), folders, data_dir, {}, launcher_for(launcher, folders))
    if dry_run:
        print(*describe_sweep(sweep, rerun), sep="\n")
        return
    with carried_out(sweep, rerun, quiet=False) as succeeded:
        from harness.report.build import build_report  # plotting libraries are slow to import

        build_report(folders, common.console())
    if not succeeded:
        raise typer.Exit(1)
