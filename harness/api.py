"""`run`: the command line's comparison, from Python."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from harness.errors import InputError, unknown
from harness.experiments.launch.launcher import Launcher, Local
from harness.experiments.launch.slurm import Slurm, SlurmOptions
from harness.experiments.planning.suite import load_suite
from harness.experiments.progress import notices
from harness.experiments.sweep import Sweep
from harness.models.parts.base import Model
from harness.options import Options, expand_lists, parse_spec
from harness.plugins import Plugins
from harness.profiling import sweep as profiling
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
    """Do what `cascade-bench run` does, and return the table of speedups, with a row for each series.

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
    sweep = Sweep(
        chosen, known, folders, Path(data_dir), objects, launcher_for(launcher, folders), share_data
    )
    with carried_out(sweep, rerun, quiet):
        return build_report(folders)


def launcher_for(spec: str, folders: Folders) -> Launcher:
    name, options = parse_spec(spec)
    if name == "slurm":
        return Slurm(SlurmOptions.checked(options, name), folders)
    if name != "local":
        raise unknown("launcher", name, ["local", "slurm"])
    Options.checked(options, name)
    return Local()


@contextmanager
def carried_out(sweep: Sweep, rerun: bool, quiet: bool) -> Iterator[bool]:
    """A suite's runs and then its profiles. Gives whether none failed, and holds the folder until the block ends.

    A tuning trial that fails has only lost, and other runs set the target that failed pilots would have.
    """
    suite, folders, here = sweep.suite, sweep.folders, isinstance(sweep.launcher, Local)
    if suite.studies and not here:
        raise InputError("Profiles are taken where the command runs; start it on a node, with srun.")
    plan_profiles = partial(profiling.plan, [suite], sweep.plugins, sweep.data_dir, sweep.objects)
    studies = plan_profiles() if suite.studies else []
    with ExitStack() as held:
        records = held.enter_context(folders.held(quiet) if studies else sweep.swept(rerun, quiet)) or []
        failed = {
            (r.dataset, r.model, spec)
            for r in records
            if r.status == "failed" and r.in_series
            for spec in expand_lists(r.strategy)
        }
        if not here and any(comparison.profile for comparison in suite.comparisons):
            notices(quiet).print("No profiles were taken; run `cascade-bench profile` on a node.")
        profiles = profiling.run(studies or plan_profiles(failed), folders, rerun, quiet) if here else []
        yield not failed and not any(profile.failure for profile in profiles)


def _listed(given: Any) -> Sequence[Any]:
    return given if isinstance(given, list | tuple) else [given]
