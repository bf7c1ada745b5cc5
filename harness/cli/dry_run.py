"""What a sweep would run and download. Nothing is trained, fetched or recorded."""

from collections.abc import Iterator
from pathlib import Path

from harness.data import catalogue
from harness.data.tgb import folder_of, is_tgb
from harness.experiments.launch.launcher import Local
from harness.experiments.machine import this_machine
from harness.experiments.planning.step import Step
from harness.experiments.sweep import Sweep
from harness.profiling.study import workloads
from harness.store.record import Machine, Manifest, read


def describe_sweep(sweep: Sweep, rerun: bool) -> Iterator[str]:
    suite, data_dir = sweep.suite, sweep.data_dir
    machine = _machine(sweep)
    steps = sweep.plan(machine, readable=lambda job: not _missing(job.dataset, data_dir))
    datasets = [*dict.fromkeys(step.job.dataset for step in steps)]
    sweep.settle(steps, machine, rerun)
    states = [
        (_state(sweep, step, rerun), step)
        for step in steps
        if step.record or not (step.done or step.in_reserve)
    ]
    yield from sweep.readings
    for state, step in states:
        problem = sweep.unusable.get(step.job.data_key) or step.job.reason_to_skip
        reason = f": {problem}" if state in ("skip", "fail") else ""
        yield f"{state:8}{step.job.label} · {step.job.settings.engine} engine{reason}"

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
    if possible := sum(step.in_reserve for step in steps):
        yield f"Up to {possible} more runs follow if a grid grows or seeds are added."
    done, skipped = (sum(state == kind for state, _ in states) for kind in ("done", "skip"))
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


def _state(sweep: Sweep, step: Step, rerun: bool) -> str:
    if step.done:
        return "done"
    if step.job.data_key in sweep.unusable:
        return "fail"
    if step.job.reason_to_skip:
        return "skip"
    begun = step.record and not rerun and sweep.folders.checkpoint(step.record.id).exists()
    return "resume" if begun else "run"
