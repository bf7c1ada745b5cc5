"""`cascade-bench run`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from harness.cli import common

AFTER_THE_DEFAULT_RUN = (
    "Next: `cascade-bench run cascade-models` repeats the Cascade paper's experiment on Wikipedia, and draws its "
    "figures beside ours. That takes about an hour on two cores."
)


def run(
    suite: Annotated[
        str | None,
        Argument(
            help="A built-in suite or a YAML file. By default quick, the offline part of the benchmark, "
            "unless flags name what to compare."
        ),
    ] = None,
    dataset: common.Datasets = None,
    model: common.Models = None,
    strategy: Annotated[
        list[str] | None,
        Option(
            help="Such as cascade or fixed:size=200; by default fixed. Repeat for more. The first is the baseline."
        ),
    ] = None,
    plugin: common.PluginFiles = None,
    seeds: Annotated[
        int | None, Option(help="Run every strategy on this many seeds, from 0; by default 1.")
    ] = None,
    epochs: Annotated[int | None, Option(help="Passes over the training events; by default 10.")] = None,
    lr: Annotated[
        float | None,
        Option(
            help="The learning rate; by default 0.001. It turns a suite's tuning off, unless --tune is given too."
        ),
    ] = None,
    tune: Annotated[
        bool | None,
        Option(help="Choose each strategy's learning rate first, with the same number of trials for each."),
    ] = None,
    controls: Annotated[
        bool | None,
        Option(
            help="Add fixed batches that show where a strategy's gain comes from, such as one of its mean size. "
            "On by default in a suite and under --tune."
        ),
    ] = None,
    frontier: Annotated[
        bool | None, Option(help="Also run fixed batches of six sizes, from 200 to 7,200 events.")
    ] = None,
    precision: Annotated[
        float | None, Option(help="Add seeds until the speedups are known to about this share: 0.15 is ±15%.")
    ] = None,
    max_seeds: Annotated[int | None, Option(help="The most seeds under --precision; by default 30.")] = None,
    pilots: Annotated[
        int | None,
        Option(
            help="Fix the target with this many extra runs of the baseline, so that other runs can stop at it."
        ),
    ] = None,
    make_workloads: Annotated[
        bool | None,
        Option(
            help="Tune the baseline on each dataset and model, set targets from its long runs, and write "
            "workloads.yaml, which `score --benchmark` takes. By default it trains for 50 epochs."
        ),
    ] = None,
    crossing: Annotated[
        str | None,
        Option(
            help="What counts as reaching the target: by default held, which is staying there for an epoch; "
            "or first, which is any one evaluation."
        ),
    ] = None,
    train_negatives: Annotated[
        str | None,
        Option(
            help="Where training draws false destinations from: training (the training events), growing "
            "(a pool that grows with the stream), historical (half are earlier pairs), or by default auto (growing on "
            "sparse data; historical for tally under the historical and inductive protocols)."
        ),
    ] = None,
    scale: Annotated[
        bool | None,
        Option(help="Rescale times and features, so that their units do not matter; on by default."),
    ] = None,
    device: common.Device = None,
    engine: Annotated[
        str | None, Option(help="By default tuned, the fast kernels; or reference, plain PyTorch.")
    ] = None,
    threads: common.Threads = None,
    protocol: common.Protocol = None,
    target: Annotated[
        list[float] | None,
        Option(
            help="The validation AP (or MRR) that runs are timed to; by default the baseline sets it. "
            "Repeat to average the speedups over several."
        ),
    ] = None,
    patience: Annotated[
        int | None, Option(help="Stop a run after this many epochs with no better validation result.")
    ] = None,
    evals_per_epoch: Annotated[
        int | None, Option(help="Evaluations in each epoch; by default one, at its end.")
    ] = None,
    eval_batch: Annotated[
        int | None, Option(help="Events per evaluation batch; by default 200, or 900 under tgl.")
    ] = None,
    equal_time: Annotated[
        bool | None,
        Option(
            help="Let a strategy with faster epochs train past --epochs and --patience, "
            "until it has used as much time as the baseline."
        ),
    ] = None,
    random_edge_features: common.RandomEdgeFeatures = None,
    profile: Annotated[
        bool | None, Option(help="Also profile a training step of each model and strategy.")
    ] = None,
    timeout: Annotated[float | None, Option(help="Seconds after which a run is stopped as failed.")] = None,
    launcher: common.Launcher = "local",
    offline: Annotated[
        bool,
        Option(
            "--offline", help="In a suite that scores entries, leave out the workloads whose data is missing."
        ),
    ] = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="List the runs and the downloads, and do none of them.")
    ] = False,
    keys: Annotated[
        list[str] | None,
        Option("--set", help="KEY=VALUE sets any key of a suite, such as `lr_grid=[0.001,0.01]`."),
    ] = None,
    name: Annotated[
        str | None, Option(help="The name of the folder in results/; by default the suite's name, or adhoc.")
    ] = None,
    out: common.Out = Path(),
    data_dir: common.DataDir = Path("datasets"),
    rerun: common.Rerun = False,
    publish: common.Publish = False,
    share_data: Annotated[
        bool,
        Option(
            "--share-data",
            help="Put a copy of your own data in the results folder, so that others can predict.",
        ),
    ] = False,
) -> None:
    """Train, time and compare strategies; then write tables and figures.

    A flag overrides the suite. The defaults given here hold where neither sets a value.
    """
    from harness.api import carried_out, sweep_for
    from harness.cli.dry_run import describe_sweep
    from harness.experiments.planning.suite import DEFAULT_SUITE, load_suite, parse_key
    from harness.store.folders import Folders

    flags = common.given(locals()) | ({"offline": True} if offline else {})
    chosen = load_suite(suite, dict(map(parse_key, keys or ())) | flags, name)
    folders, plugins = Folders.of_suite(out, chosen.name, publish), common.find_plugins(plugin)
    sweep = sweep_for(chosen, plugins, folders, data_dir, {}, launcher, share_data, common.console())
    if dry_run:
        print(*describe_sweep(sweep, rerun), sep="\n")
        return
    with carried_out(sweep, rerun, quiet=False) as succeeded:
        from harness.report.build import build_report  # plotting libraries are slow to import
        from harness.report.terminal import show_next_steps

        contents = build_report(folders, common.console())
        show_next_steps(contents, folders, common.console())
    if chosen.source == DEFAULT_SUITE:
        print(AFTER_THE_DEFAULT_RUN)
    if not succeeded:
        raise typer.Exit(1)
