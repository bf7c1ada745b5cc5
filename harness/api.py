"""`run` and `score`: the command line's comparison and benchmark, from Python."""

import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd
from rich.console import Console

from harness.analysis.profiles import kernel_shares
from harness.errors import InputError, RunError, unknown
from harness.experiments.checking import device_here, failed_checks
from harness.experiments.launch.launcher import Launcher, Local
from harness.experiments.launch.slurm import Slurm
from harness.experiments.launch.slurm_options import SlurmOptions
from harness.experiments.planning.benchmark import available_workloads
from harness.experiments.planning.suite import Suite, load_suite
from harness.experiments.progress import notices
from harness.experiments.sweep import Sweep
from harness.models.parts.base import Model
from harness.options import Options, expand_lists, parse_spec
from harness.plugins import DEFAULT_CUT, Plugins
from harness.profiling import sweep as profiling
from harness.store.benchmark import BEST_FIXED
from harness.store.folders import Folders
from harness.strategy.contract import Strategy


def run(
    suite: str | Path | None = None,
    *,
    datasets: Any = (),
    models: str | Sequence[str | Model | type[Model]] = (),
    strategies: str | Sequence[str | Strategy | type[Strategy]] = (),
    plugins: Sequence[str | Path] = (),
    name: str | None = None,
    out: str | Path = ".",
    data_dir: str | Path = "datasets",
    launcher: str = "local",
    rerun: bool = False,
    quiet: bool = False,
    share_data: bool = False,
    **settings: Any,
) -> pd.DataFrame:
    """Do what `cascade-bench run` does, and return the table of speedups, with a row for each strategy.

    Give a `suite`, or the `datasets`, `models` and `strategies` to compare. A dataset is anything that `load`
    takes. A model or a strategy is text such as `"fixed:size=200"`, a class or an instance. `settings` are a
    suite's keys, such as `seeds=3, epochs=10`. Records and the report are written to `out/results/name`.
    `share_data` puts a copy of your own data there too, so that whoever gets the folder can predict.
    """
    from harness.report.build import build_report  # a dry run needs no plotting libraries

    known = Plugins(map(Path, plugins))
    named = {
        str(d) if isinstance(d, str | Path) else f"data-{i}": d for i, d in enumerate(_listed(datasets), 1)
    }
    axes = {
        "datasets": list(named),
        "models": [known.spec_of(model) for model in _listed(models)],
        "strategies": [known.spec_of(strategy) for strategy in _listed(strategies)],
    }
    chosen = load_suite(suite, settings | {axis: names for axis, names in axes.items() if names}, name)
    folders = Folders.of_suite(Path(out), chosen.name)
    objects = {key: d for key, d in named.items() if not isinstance(d, str | Path)}
    sweep = sweep_for(chosen, known, folders, Path(data_dir), objects, launcher, share_data, quiet=quiet)
    with carried_out(sweep, rerun, quiet):
        contents = build_report(folders)
    return contents.sections["speedups"].data if contents.comparisons else kernel_shares(contents.profiles)


def score(
    entries: Any,
    *,
    model: str | Model | type[Model] | None = None,
    lr: float | None = None,
    offline: bool = False,
    workloads: Sequence[str] = (),
    benchmark: str | Path | None = None,
    plugins: Sequence[str | Path] = (),
    name: str | None = None,
    out: str | Path = ".",
    data_dir: str | Path = "datasets",
    launcher: str = "local",
    rerun: bool = False,
    quiet: bool = False,
    **settings: Any,
) -> pd.DataFrame:
    """Do what `cascade-bench score` does, and return the leaderboard with your entries and the published ones.

    `entries` is one entry or a list. An entry is a plugin's file, or a strategy as text, as a class or as an instance.
    With a `model`, the entries go on the open leaderboard, and may set `lr`. `benchmark` is a file of your own
    workloads. `settings` are `seeds`, `first_seed`, `device` and `threads`. Records and the report are written to
    `out/results/name`.
    """
    keys = settings | {
        "offline": offline,
        "only": _listed(workloads),
        "benchmark": benchmark and str(benchmark),
    }
    known = Plugins(map(Path, plugins))
    console = None if quiet else notices(quiet)
    board, _ = scored(
        entries, model, lr, known, keys, name, Path(out), Path(data_dir), launcher, rerun, console
    )
    return board


def scored(
    entries: Any,
    model: Any,
    lr: float | None,
    plugins: Plugins,
    keys: Mapping[str, Any],
    name: str | None,
    out: Path,
    data_dir: Path,
    launcher: str,
    rerun: bool,
    console: Console | None,
) -> tuple[pd.DataFrame, bool]:
    """Check the entries, and score those that pass. Return the leaderboard, and whether all went well.

    All went well if every entry passed the check and has a result, and no run failed.
    """
    from harness.report.build import build_report

    pairs = [pair for entry in _listed(entries) for pair in _strategies_and_models(entry, model, plugins)]
    given = {key: value for key, value in keys.items() if value not in (None, (), [])}
    words = re.findall(r"\w+", " ".join(filter(None, pairs[0][::-1])) if pairs else "")
    name = name or "-".join(["score", *words])[:80].rstrip("-")

    def suite_of(scored: list[tuple[str, str | None]]) -> Suite:
        listed = [{"strategy": strategy, "model": own, "lr": lr} for strategy, own in scored]
        return load_suite(None, given | {"entries": listed}, name)

    suite, quiet = suite_of(pairs), console is None
    folders = Folders.of_suite(out, suite.name)
    sweep = sweep_for(suite, plugins, folders, data_dir, {}, launcher, False, console, quiet)
    assert suite.benchmark
    available_workloads(suite.benchmark, data_dir)  # refused now, and not after the check
    checked = [pair for pair in pairs if pair[0] != BEST_FIXED]
    failed = failed_checks(
        plugins, checked, folders, rerun, notices(quiet), device_here(suite.benchmark.device)
    )
    if failed:
        refusal = "\n".join(
            ["An entry that fails `cascade-bench check` gets no score.", *chain(*failed.values())]
        )
        passed = [pair for pair in pairs if pair not in failed]
        if not passed:
            raise RunError(refusal)
        print(refusal, file=sys.stderr)
        sweep = sweep_for(suite_of(passed), plugins, folders, data_dir, {}, launcher, False, console, quiet)
    with carried_out(sweep, rerun, quiet) as succeeded:
        board = build_report(folders, console).board
    assert board
    own = [row for row in board.ranking if row["entry"] in board.entries]
    has_results = bool(own) and not any(
        row["unranked"] in ("applies to none", "incomplete", "refused") for row in own
    )
    return board.table(), succeeded and has_results and not failed


def _strategies_and_models(entry: Any, model: Any, plugins: Plugins) -> list[tuple[str, str | None]]:
    """Expand an entry into (strategy, model) specs. The model is None if the workloads' own models are meant.

    A file gives each strategy that it defines. A file with only models gives each model with the strategy `fixed`.
    """
    if isinstance(entry, Path) or (isinstance(entry, str) and entry.endswith(".py")):
        found = plugins.add_file(Path(entry))
        plugins.given.append(Path(entry))
        if not (specs := [each.name for each in found if issubclass(each, Strategy)]):
            return [
                (DEFAULT_CUT, own) for own in ([plugins.spec_of(model)] if model else [m.name for m in found])
            ]
    else:
        specs = expand_lists(plugins.spec_of(entry))
    return [(spec, model and plugins.spec_of(model)) for spec in specs]


def sweep_for(
    suite: Suite,
    plugins: Plugins,
    folders: Folders,
    data_dir: Path,
    objects: Mapping[str, Any],
    launcher: str,
    share_data: bool,
    console: Console | None = None,
    quiet: bool = False,
) -> Sweep:
    """Build the suite's sweep. A sweep of the benchmark shows a provisional score on `console` early on."""

    def provisional() -> None:
        from harness.report.terminal import show_provisional

        if console:
            show_provisional(folders, console)

    chosen = launcher_for(launcher, folders, quiet)
    return Sweep(suite, plugins, folders, data_dir, objects, chosen, share_data, provisional)


def launcher_for(spec: str, folders: Folders, quiet: bool) -> Launcher:
    if spec.partition(":")[0].strip() == "slurm":
        return Slurm(SlurmOptions.parse(spec), folders, quiet)
    name, options = parse_spec(spec)
    if name != "local":
        raise unknown("launcher", name, ["local", "slurm"])
    Options.checked(options, name)
    return Local()


@contextmanager
def carried_out(sweep: Sweep, rerun: bool, quiet: bool) -> Iterator[bool]:
    """Train a suite's runs, and then take its profiles. Yield whether all succeeded, with the results folder locked.

    A suite of the kernel study is only profiled. A failed tuning trial or target-setting run does not count as a
    failure, since the comparison can do without that run. Nor does an entry's run that was ended at its time limit.
    """
    suite, folders, here = sweep.suite, sweep.folders, isinstance(sweep.launcher, Local)
    if suite.studies and not here:
        raise InputError("Profiles are taken where the command runs; start it on a node, with srun.")
    plan_profiles = partial(
        profiling.plan, [suite], sweep.plugins, sweep.datasets.data_dir, sweep.datasets.objects
    )
    studies = plan_profiles() if suite.studies else []
    with ExitStack() as held:
        held.enter_context(folders.held(quiet) if studies else sweep.swept(rerun, quiet))
        failed = {
            (run.job.dataset, run.job.model_spec, spec)
            for run in sweep.runs
            if run.record
            and run.record.status == "failed"
            and run.record.in_series
            and not run.record.out_of_time
            for spec in expand_lists(run.job.strategy_spec)
        }
        if not here and any(comparison.profile for comparison in suite.comparisons):
            notices(quiet).print("No profiles were taken; run `cascade-bench profile` on a node.")
        profiles = profiling.run(studies or plan_profiles(failed), folders, rerun, quiet) if here else []
        yield not failed and not any(profile.failure for profile in profiles)


def _listed(given: Any) -> Sequence[Any]:
    return given if isinstance(given, list | tuple) else [given]
