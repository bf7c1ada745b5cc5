"""Profile a suite's cells or workloads, keeping a file for each and skipping those already done."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from harness import sources
from harness.data import EventStream, load
from harness.data.catalogue.study import fetch
from harness.errors import RunError
from harness.experiments import machine, provenance, reads
from harness.experiments.inputs import Readers
from harness.experiments.planning.job import Job, expand
from harness.experiments.planning.suite import Study, Suite
from harness.experiments.progress import notices
from harness.plugins import Plugins
from harness.profiling.capture import Steps
from harness.profiling.study import workloads
from harness.profiling.training import TrainingSteps
from harness.profiling.worker import Measurement, measure_apart
from harness.store.earlier import make_room
from harness.store.files import set_aside
from harness.store.folders import Folders
from harness.store.profile import Profile, Side
from harness.store.record import Entry, Manifest, is_damaged, read
from harness.store.settings import Settings


class Planned(NamedTuple):
    """A blank profile, and what will fill it."""

    profile: Profile
    sides: dict[tuple[str | None, str], Callable[[], Steps]]
    """By strategy and engine."""
    plugin_files: Sequence[Path] = ()
    readers: Readers = Readers({}, {})


def plan(
    suites: Sequence[Suite],
    plugins: Plugins,
    data_dir: Path,
    objects: Mapping[str, Any],
    leave_out: Container[tuple[str, str, str]] = (),
) -> list[Planned]:
    """`suites` differ in their engine alone, and `leave_out` holds (dataset, model, strategy).

    All data is read here, so bad input stops a sweep at once.
    """
    cells: dict[tuple[str, str, str], dict[tuple[str, str], Job]] = {}
    steps: dict[tuple[str, str, str], int] = {}
    log: reads.Log = {}
    for suite in suites:
        for comparison in (comparison for comparison in suite.comparisons if comparison.profile):
            untuned = Suite(suite.name, (comparison.model_copy(update={"tune": False}),))
            with reads.watching(log):
                jobs = [
                    job for group in expand(untuned, plugins) for job in group if job.model.facts().trains
                ]
            for job in jobs:
                if job.seed == 0 and (job.dataset, job.model_spec, job.strategy_spec) not in leave_out:
                    cell = (job.dataset, job.model_spec, job.settings.protocol)
                    cells.setdefault(cell, {}).setdefault((job.strategy_spec, job.settings.engine), job)
                    steps[cell] = comparison.profile_steps
    planned = []
    for key, sides in cells.items():
        read_events = partial(load, objects.get(key[0], key[0]), data_dir)
        with reads.watching(log):
            each = _plan_cell(list(sides.values()), steps[key], read_events, plugins)
        classes = [plugin for job in sides.values() for plugin in job.plugin_classes]
        planned.append(each._replace(readers=Readers.of(classes, log)))
    return planned + [each for study in suites[0].studies for each in _plan_study(study, data_dir)]


def _plan_cell(jobs: list[Job], steps: int, read: Callable[[], EventStream], plugins: Plugins) -> Planned:
    """The profiling process reads the stream again for itself, so that no plan holds one."""
    first = jobs[0]
    stream = first.settings.with_features(read())
    for job in jobs:
        job.require_runnable(stream)
    runs = [job.blank_record(stream).id for job in jobs]
    options = {"steps": steps, "protocol": first.settings.protocol, "data": stream.digest, "runs": runs}
    profile = _blank(first.dataset, first.model_spec, first.settings, options)
    skipped = (f"{job.strategy_spec} was skipped: {job.reason_to_skip}" for job in jobs if job.reason_to_skip)
    profile.notes = [*dict.fromkeys(skipped)]
    if stream.origin.synthetic:
        profile.notes.append("The data is synthetic.")
    sides: dict[tuple[str | None, str], Callable[[], Steps]] = {
        (job.strategy_spec, job.settings.engine): partial(TrainingSteps, job, read, steps)
        for job in jobs
        if not job.reason_to_skip
    }
    return Planned(profile, sides, plugins.files)


def _plan_study(study: Study, data_dir: Path) -> Iterator[Planned]:
    settings = machine.placed(Settings(device=study.device, threads=study.threads))
    for spec in dict.fromkeys(study.workloads):
        workload = workloads.build(spec)
        engines = workload.engines(study.engine, settings.device)
        for dataset in workload.datasets(study.datasets):
            path, sha256 = fetch(dataset, data_dir)
            options = {"steps": study.profile_steps, "data": sha256, "engines": engines}
            options |= {"workload": workload.model_dump(), "library": version(workload.library)}
            profile = _blank(dataset, spec, settings, options)
            profile.family = workload.family
            start = partial(workload.start, path, settings.device, study.profile_steps)
            yield Planned(profile, {(None, engine): partial(start, engine) for engine in engines})


def _blank(dataset: str, model: str, settings: Settings, options: dict[str, Any]) -> Profile:
    """Its ID hashes all that can change it, the profiler's own source included."""
    facts: dict[str, Any] = {
        "dataset": dataset,
        "model": model,
        **settings.model_dump(include={"device", "threads"}),
        "options": options,
        "hardware": machine.hardware(settings.device),
        "versions": machine.versions(),
    }
    source = sources.digest(map(sources.read, (sources.HARNESS / "profiling").rglob("*.py")))
    return Profile(id=provenance.identity(facts | {"source": source}), **facts)


def run(planned: Iterable[Planned], folders: Folders, rerun: bool, quiet: bool) -> list[Profile]:
    """With nothing planned, the folder's earlier profiles leave its report."""
    by_id: dict[str, Planned] = {}
    for each in planned:
        each.profile.id = _revision(each, folders)
        by_id.setdefault(each.profile.id, each)  # the same data may be named twice
    for notice in make_room(folders):
        notices(quiet).print(notice)
    if not by_id:
        folders.profiles.unlink(missing_ok=True)
        return []
    Manifest(suite=folders.results.name, runs=[Entry(id=key) for key in by_id]).save(folders.profiles)
    console = notices(quiet)
    profiles = []
    for number, (key, each) in enumerate(by_id.items(), 1):
        path = folders.profile(key)
        if is_damaged(Profile, path):
            console.print(f"A profile was damaged: {set_aside(path, folders.state)}.")
        earlier = read(Profile, path) if path.exists() else None
        profile = None if rerun else earlier
        outcome = "already recorded; --rerun repeats it"
        if profile is None or profile.failure:
            with console.status("Profiling", refresh_per_second=0.5):
                profile = _fill(each, folders)
            if not (profile.failure and earlier and not earlier.failure):
                profile.save(path)
            outcome = f"failed: {profile.failure}" if profile.failure else "done"
        elif profile.dataset != each.profile.dataset:
            profile.dataset = each.profile.dataset
            profile.save(path)
        console.print(f"[profile {number}/{len(by_id)}] {profile.title}: {outcome}")
        profiles.append(profile)
    return profiles


def _revision(planned: Planned, folders: Folders) -> str:
    """Return the ID of the profile with today's inputs, or else an ID that no finished profile has."""
    ids = provenance.revisions(planned.profile.id)
    while (path := folders.profile(key := next(ids))).exists() and not is_damaged(Profile, path):
        if planned.readers.change_in(read(Profile, path).inputs) is None:
            break
    return key


def _fill(planned: Planned, folders: Folders) -> Profile:
    profile, sides = planned.profile, planned.sides
    traces = [None if folders.published else folders.trace(profile.id, n) for n in range(len(sides))]
    wanted = Measurement(list(sides.values()), traces, profile.device, profile.threads, planned.readers)
    try:
        found, inputs = measure_apart(wanted, planned.plugin_files) if sides else ([], {})
    except RunError as error:
        return profile.model_copy(update={"failure": str(error)})
    filled = [
        Side(strategy=strategy, engine=engine, breakdown=breakdown)
        for (strategy, engine), breakdown in zip(sides, found, strict=True)
    ]
    return profile.model_copy(update={"sides": filled, "inputs": inputs})
