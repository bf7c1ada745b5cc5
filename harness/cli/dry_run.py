"""What a sweep would run and download. Nothing is trained, fetched or recorded."""

from collections.abc import Iterator
from pathlib import Path

from harness.data import catalogue
from harness.data.tgb import folder_of, is_tgb
from harness.experiments.launch.launcher import Local
from harness.experiments.machine import this_machine
from harness.experiments.planning.plan import PlannedRun
from harness.experiments.sweep import Sweep
from harness.profiling.study import workloads
from harness.store.record import Machine, Manifest, read


def describe_sweep(sweep: Sweep, rerun: bool) -> Iterator[str]:
    suite, data_dir = sweep.suite, sweep.datasets.data_dir
    runs = sweep.plan(_machine(sweep), rerun, readable=lambda job: not _missing(job.dataset, data_dir))
    datasets = [*dict.fromkeys(run.job.dataset for run in runs)]
    states = [_state(sweep, run) for run in runs]
    yield from sweep.datasets.readings
    for state, run in zip(states, runs, strict=True):
        problem = sweep.datasets.unusable.get(run.job.data_key) or run.job.reason_to_skip
        reason = f": {problem}" if state in ("skip", "fail") else ""
        yield f"{state:8}{run.job.label} · {run.job.settings.engine} engine{reason}"

    for study in suite.studies:
        for spec in study.workloads:
            for dataset in workloads.build(spec).datasets(study.datasets):
                datasets.append(dataset)
                yield f"profile {dataset} · {spec}"
    for cell in (
        cell for comparison in suite.comparisons if comparison.profile for cell in comparison.cells()
    ):
        if sweep.plugins.model(cell[1]).facts().trains:
            yield f"profile {' · '.join(cell)}"

    downloads = {remote.name: remote.url for name in datasets for remote in _missing(name, data_dir)}
    for name, url in downloads.items():
        yield f"fetch   {url} to {data_dir / name}"
    if any(_may_add_runs(run) for run, state in zip(runs, states, strict=True) if state != "skip"):
        yield "More runs follow if a grid grows or seeds are added."
    done, skipped = states.count("done"), states.count("skip")
    yield (
        f"Runs: {len(states)}, of which {done} done, {skipped} skipped and {len(states) - done - skipped} to do. "
        f"Downloads: {len(downloads)}."
    )


def _machine(sweep: Sweep) -> Machine:
    """Asking a cluster takes a job, so its last sweep's word is taken."""
    path = sweep.folders.manifest
    known = read(Manifest, path).machine if path.exists() and not isinstance(sweep.launcher, Local) else None
    return known or this_machine()


def _missing(dataset: str, data_dir: Path) -> list[catalogue.Remote]:
    if entry := catalogue.entries().get(dataset.lower()):
        return [remote for remote in entry.files if not entry.path(remote, data_dir).is_file()]
    if is_tgb(dataset) and not (folder := folder_of(dataset, data_dir)).exists():
        return [catalogue.Remote(name=folder.name, url=f"{dataset}, through py-tgb,")]
    study = catalogue.study_entries().get(dataset.lower())
    return [study.file] if study and not (data_dir / study.file.name).is_file() else []


def _may_add_runs(run: PlannedRun) -> bool:
    job = run.job
    return not run.is_done and (job.role == "tuning" or bool(job.design.precision and not job.added))


def _state(sweep: Sweep, run: PlannedRun) -> str:
    if run.is_done:
        return "done"
    if run.job.data_key in sweep.datasets.unusable:
        return "fail"
    if run.job.reason_to_skip:
        return "skip"
    return "resume" if run.blank and sweep.task(run).would_resume() else "run"
