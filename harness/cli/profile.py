"""`cascade-bench profile`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from harness.cli import common
from harness.errors import InputError

BOTH_ENGINES = ["reference", "tuned"]


def profile(
    suite: Annotated[str | None, Argument(help="A suite to profile, such as kernel-study.")] = None,
    dataset: common.Datasets = None,
    model: common.Models = None,
    strategy: Annotated[list[str] | None, Option(help="Such as fixed:size=200. Repeat for more.")] = None,
    workload: Annotated[
        list[str] | None,
        Option(help="A kernel-study model: transe, transh, transr, transd, toruse, dcrnn, tgcn or gconvgru."),
    ] = None,
    plugin: common.PluginFiles = None,
    engine: Annotated[list[str] | None, Option(help="tuned or reference; by default both.")] = None,
    steps: Annotated[
        int | None,
        Option(help="How much to profile: steps of 900 events (default 20), or of a workload (default 10)."),
    ] = None,
    device: common.Device = None,
    threads: common.Threads = None,
    protocol: common.Protocol = None,
    random_edge_features: common.RandomEdgeFeatures = None,
    out: common.Out = Path(),
    data_dir: common.DataDir = Path("datasets"),
    rerun: common.Rerun = False,
    publish: common.Publish = False,
) -> None:
    """Name the kernels and phases that dominate a training step, with strategies and engines side by side."""
    from harness.experiments.planning.suite import load_suite
    from harness.profiling import sweep
    from harness.report.build import build_report
    from harness.store.folders import Folders

    flags = common.given(locals() | {"engine": None, "profile": True, "profile_steps": steps})
    if suite is None and not workload:
        flags.setdefault("models", ["tgn"])
    engines = list(dict.fromkeys(engine or BOTH_ENGINES))
    suites = [load_suite(suite, flags | {"engine": name}) for name in engines]
    if suites[0].studies and len(engines) > 1:
        suites = [load_suite(suite, flags)]  # each workload under all the engines that it has
    folders = Folders.of_suite(out, suites[0].name if suite else "profile", publish)
    planned = sweep.plan(suites, common.find_plugins(plugin), data_dir, {})
    if not planned:
        raise InputError("None of these models trains, so there is nothing to profile.")

    with folders.held():
        profiles = sweep.run(planned, folders, rerun, quiet=False)
        build_report(folders, common.console())
    if any(each.failure for each in profiles):
        raise typer.Exit(1)
