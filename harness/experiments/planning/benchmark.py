"""The jobs of a benchmark, whose workloads come with their learning rates and their targets."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from harness import sources
from harness.analysis.crossing import Goal, Stop
from harness.data import catalogue
from harness.errors import InputError
from harness.experiments import provenance
from harness.experiments.machine import placed
from harness.experiments.planning.entries import BenchmarkSpec
from harness.experiments.planning.job import Job, on_equal_terms
from harness.plugins import Plugins
from harness.store.benchmark import BEST_FIXED, REFERENCE, Entrant, Workload
from harness.store.design import Design
from harness.store.record import Control, Machine


def available_workloads(spec: BenchmarkSpec, data_dir: Path) -> list[Workload]:
    """Return the workloads to run. Offline, those are the ones whose data need not be downloaded."""
    workloads = []
    for workload in spec.workloads():
        listed = catalogue.entries().get(workload.dataset)
        if not spec.offline or listed is None or listed.is_present(data_dir):
            workloads.append(workload)
    if not workloads:
        raise InputError(f"--offline: the data of none of these workloads is in {data_dir}.")
    return workloads


def expand_benchmark(
    spec: BenchmarkSpec, plugins: Plugins, machine: Machine, data_dir: Path
) -> list[list[Job]]:
    """Return a group of jobs for each workload: on each seed the reference, and then the entries.

    Closed entries that cannot use one of the engine's fast paths form a further group, with their own reference.
    """
    groups: dict[tuple[object, ...], list[Job]] = {}
    scoring = spec.scoring(plugins)
    for workload in available_workloads(spec, data_dir):
        reference = _job(spec, workload, Entrant(strategy=spec.definition.reference), plugins, machine)
        reference = replace(reference, entrant=REFERENCE)
        for entrant in scoring.entries:
            job = replace(_job(spec, workload, entrant, plugins, machine), is_first=False)
            if entrant.model and job.reason_to_skip:
                raise InputError(f"{entrant.name} cannot be scored: {job.reason_to_skip.partition(';')[0]}")
            own_reference = reference
            if entrant.name not in scoring.open_entries:
                own_reference, job = on_equal_terms([reference, replace(job, is_closed=True)], plugins)
            groups.setdefault((workload.name, job.rivals_need, job.unfused), [own_reference]).append(job)
    return [_on_all_seeds(spec, reference, entries) for reference, *entries in groups.values()]


def _job(
    spec: BenchmarkSpec, workload: Workload, entrant: Entrant, plugins: Plugins, machine: Machine
) -> Job:
    is_best = entrant.strategy == BEST_FIXED
    chosen = workload.best_fixed if is_best else entrant
    if chosen is None:
        raise InputError(
            f"{workload.name} has no `best_fixed`, so {BEST_FIXED} cannot be scored. "
            "Enter several sizes instead, as in fixed:size=[200,450,1800]."
        )
    model = entrant.model or workload.model
    changed = spec.model_dump(include={"device", "threads"})
    changed["lr"] = workload.settings.lr if chosen.lr is None else chosen.lr
    return Job(
        workload.dataset,
        model,
        chosen.strategy,
        0,
        plugins.model(model),
        plugins.strategy(chosen.strategy),
        placed(workload.settings.model_copy(update=changed), machine),
        workload.targets,
        role="control" if is_best else "result",
        control=Control(kind="best") if is_best else None,
        design=Design(controls=()),
        timeout=spec.timeout,
        workload=workload.name,
        entrant=entrant.name,
    )


def _on_all_seeds(spec: BenchmarkSpec, reference: Job, entries: Sequence[Job]) -> list[Job]:
    """Return the jobs of all seeds. An entry that does not apply gets one job, which records that it was skipped."""
    seeds, targets = spec.all_seeds(), reference.targets
    reference = replace(reference, beside=_hash_of(entries))
    turns = [reference, *entries] if any(job.trains for job in entries) else entries
    jobs = []
    for seed in seeds:
        # It is the first seed that goes on past the target, so that seeds can be added without repeating a run.
        trains_on = spec.train_on and seed == seeds[0]
        stop = Stop(Goal(targets[-1]), None if trains_on else 0)
        for job in turns:
            if job.trains:
                jobs.append(replace(job, seed=seed, stop_at=stop))
            elif seed == seeds[0]:
                jobs.append(replace(job, seed=seed))
    return jobs


def _hash_of(entries: Sequence[Job]) -> str:
    """Hash the entries' code. An entry that is new or edited needs a reference that ran in turns with it."""
    described = (f"{job.entrant} {provenance.plugin_digest(job.plugin_classes)}" for job in entries)
    return sources.digest(text.encode() for text in described)
