"""Describe a sweep in its manifest: what was asked for, and the command that repeats it."""

from collections.abc import Sequence
from pathlib import Path

from pydantic_core import to_jsonable_python

from harness.analysis.plugin_reports import reports_to_store
from harness.experiments.datasets import Datasets
from harness.experiments.planning.job import Job
from harness.experiments.planning.suite import Suite
from harness.plugins import Plugins, source_file
from harness.store.command import run_command, without_folders
from harness.store.folders import Folders
from harness.store.record import Machine, Manifest


def manifest_of(
    suite: Suite,
    jobs: Sequence[Job],
    plugins: Plugins,
    datasets: Datasets,
    folders: Folders,
    machine: Machine,
    launcher: str | None,
) -> Manifest:
    """Return the manifest without its list of runs, which changes as the sweep goes on."""
    used = dict.fromkeys(plugin for job in jobs for plugin in job.plugin_classes)
    # A published folder names no path of the machine that it came from.
    names_data_dir = datasets.data_dir != Path("datasets") and not folders.published
    manifest = Manifest(
        suite=suite.name,
        plugins=[str(path) for path in plugins.given],
        data_dir=str(datasets.data_dir) if names_data_dir else None,
        source=suite.source,
        flags=to_jsonable_python(suite.flags, fallback=str),
        machine=machine,
        plugin_reports=reports_to_store(filter(None, map(source_file, used))),
        scoring=suite.benchmark and suite.benchmark.scoring(plugins),
    )
    if folders.published:
        manifest.command = without_folders(run_command(dict(manifest)))
    elif not (datasets.objects or plugins.has_objects):
        out = folders.results.parents[1]
        where = {"--out": None if out.resolve() == Path.cwd() else str(out), "--launcher": launcher}
        manifest.command = run_command(dict(manifest), where)
    return manifest
