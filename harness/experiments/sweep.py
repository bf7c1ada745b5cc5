"""A sweep: all the training runs of one command. Each run leaves a record, and runs that have one are skipped."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from harness.analysis.outcomes import was_disturbed
from harness.analysis.plugin_reports import reports_to_store
from harness.data import EventStream, load
from harness.data.rows import is_large
from harness.errors import InputError
from harness.experiments import provenance, reads
from harness.experiments.launch.launcher import Launcher, Local
from harness.experiments.planning.job import DataKey, Job, data_facts, expand, require_usable
from harness.experiments.planning.plan import in_turn, steps_of
from harness.experiments.planning.step import Step
from harness.experiments.planning.suite import Suite
from harness.experiments.progress import SweepProgress, notices
from harness.experiments.reuse import Reuse
from harness.experiments.run.task import Task
from harness.plugins import Plugins, source_file
from harness.store.command import run_command, without_folders
from harness.store.earlier import keep_earlier, make_room
from harness.store.events import PRIVATE, SHARED, keep_events
from harness.store.folders import Folders
from harness.store.record import Machine, Manifest, Record


class Sweep:
    """Plans a suite's runs, and sends them to a launcher.

    A `Step` here is a planned run. Some steps depend on earlier results, such as a tuned learning rate; a step is
    settled once those results are known. `objects` holds the datasets that were given as Python objects. With
    `share_data`, the results folder gets a copy of the user's own data.
    """

    def __init__(
        self,
        suite: Suite,
        plugins: Plugins,
        folders: Folders,
        data_dir: Path,
        objects: Mapping[str, Any],
        launcher: Launcher | None = None,
        share_data: bool = False,
    ) -> None:
        self.suite, self.plugins, self.folders, self.data_dir = suite, plugins, folders, data_dir
        self.launcher, self.objects, self.share_data = launcher or Local(), objects, share_data
        provenance.read_plugins_afresh()
        self.unusable: dict[DataKey, str] = {}
        """The error message for each dataset that could not be read or trained on."""
        self.readings: dict[str, None] = {}
        """Lines on how the user's own datasets were read."""
        self._reuse = Reuse(folders)
        self._own: list[Job] = []
        self._plugin_reports: list[dict[str, Any]] = []
        self._data: dict[DataKey, dict[str, Any]] = {}

    def reader(self, job: Job) -> Callable[[], EventStream]:
        return partial(load, self.objects.get(job.dataset, job.dataset), self.data_dir)

    def plan(self, machine: Machine, readable: Callable[[Job], bool] = lambda job: True) -> list[Step]:
        """Return the planned runs. Each dataset is read here, so that bad data is found before any run."""
        with reads.watching(self._reuse.read_in_planning):
            return self._plan(machine, readable)

    def _plan(self, machine: Machine, readable: Callable[[Job], bool]) -> list[Step]:
        groups = self.groups(machine, {})
        used = dict.fromkeys(plugin for job in chain(*groups) for plugin in job.plugin_classes)
        self._plugin_reports = reports_to_store(filter(None, map(source_file, used)))
        by_data: dict[DataKey, list[Job]] = {}
        for job in (job for group in groups for job in group if job.seed == 0 and readable(job)):
            by_data.setdefault(job.data_key, []).append(job)
            provenance.plugin_sources(job.plugin_classes)  # read now, before anyone can edit them
        for key, jobs in by_data.items():
            try:
                self._examine(key, jobs)
            except InputError as error:
                self.unusable[key] = str(error)
                self._data[key] = {
                    "sha256": None,
                    "content": key[0],
                    "nodes": 0,
                    "events": 0,
                    "synthetic": False,
                }
                # Cells typed as flags are refused at once. In a suite, their runs fail and the rest go on.
                if self.suite.benchmark:
                    hint = "--offline leaves out the workloads whose data is missing, and --workload chooses some."
                    raise InputError(f"{error}\n{hint}") from None
                if self.suite.source is None or len(self.unusable) == len(
                    {job.data_key for job in chain(*groups)}
                ):
                    raise
        if names := self._first_names():
            groups = self.groups(machine, names)
        return self.steps(groups)

    # The standard benchmark's sweep overrides these three methods.
    def groups(self, machine: Machine, names: Mapping[DataKey, str]) -> list[list[Job]]:
        """Return each comparison's jobs. `names` maps a dataset to an earlier dataset with the same content."""
        return expand(self.suite, self.plugins, machine, names)

    def steps(self, groups: Sequence[Sequence[Job]]) -> list[Step]:
        return in_turn([steps_of(group, self.plugins) for group in groups])

    def after_runs(self, steps: Sequence[Step]) -> None:
        """Called whenever runs have ended, before the next runs start."""

    def _first_names(self) -> dict[DataKey, str]:
        """For each dataset that has the same content as an earlier dataset, return the earlier dataset's name."""
        seen, names = dict[DataKey, str](), {}
        for (name, width), data in self._data.items():
            if (first := seen.setdefault((data["content"], width), name)) != name:
                names[name, width] = first
                self.readings[f"{name} is the same data as {first}, and is run once, under that name."] = None
        return names

    def _examine(self, key: DataKey, jobs: list[Job]) -> None:
        stream = jobs[0].settings.with_features(self.reader(jobs[0])())
        require_usable(stream)
        self._data[key] = data_facts(stream)
        self._own += jobs[:1] * (stream.origin.own or key[0] in self.objects)
        self.readings |= {f"{key[0]}: {stream.reading}": None} if stream.reading else {}
        for job in jobs if self.suite.source is None and isinstance(self.launcher, Local) else ():
            job.require_runnable(stream)

    def settle(self, steps: list[Step], machine: Machine, rerun: bool) -> list[Step]:
        """Settle the steps whose inputs are known, reusing finished records. Return the steps that are ready to run."""
        ready = []
        for step in steps:
            waiting = not (step.done or step.record) and step.job.data_key in self._data
            if not (waiting and all(need.done for need in step.needs)):
                continue
            if (settled := self._settled(step, machine)) is None:
                step.done = True
                continue
            step.job, step.record = settled
            found = self._reuse.find(step, steps, partial(self._settled, machine=machine))
            if found and not rerun and not self.folders.lacks_weights(found):
                step.finish(found)
            else:
                ready.append(step)
        return ready

    def _settled(self, step: Step, machine: Machine) -> tuple[Job, Record] | None:
        """Return a step's job and its blank record, or None if there is nothing to run after all."""
        with reads.watching(self._reuse.read_in_planning):
            job = step.settle()
            return (job, job.record_on(machine, self._data[job.data_key])) if job else None

    @contextmanager
    def swept(self, rerun: bool, quiet: bool) -> Iterator[list[Record]]:
        """Run the sweep and yield its records. No other sweep can use the results folder until the block ends."""
        with ExitStack() as held:
            try:
                machine = self.launcher.machine()
                steps = self.plan(machine)
                held.enter_context(self.folders.held(quiet))
                records = self._carry_out(steps, machine, rerun, quiet)
            finally:
                self.launcher.stop()
            yield records

    def _carry_out(self, steps: list[Step], machine: Machine, rerun: bool, quiet: bool) -> list[Record]:
        queue: dict[Step, Task] = {}
        running: dict[str, Step] = {}

        def advance() -> None:
            queue.update({step: self.task(step, rerun) for step in self.settle(steps, machine, rerun)})

        for line in [*self.readings, *make_room(self.folders)]:
            notices(quiet).print(line)
        for job in () if self.folders.published else self._own:
            self._keep_events(job, quiet)
        advance()
        for change in self._reuse.changes:
            notices(quiet).print(f"Some runs are repeated, as {change}.")
        # An interrupted sweep is finished first. Skipped and failed runs have records, but are always queued again.
        if not rerun and all(self.folders.record(task.record.id).exists() for task in queue.values()):
            queue.update(self._disturbed(steps, machine, quiet))
        manifest = self._manifest(steps, machine)
        if kept := keep_earlier(self.folders, manifest):
            notices(quiet).print(f"The earlier results of {self.suite.name} are now in {kept}.")
        manifest.save(self.folders.manifest)
        with SweepProgress(steps, quiet) as progress:
            while queue or running:
                idle = [
                    step for step in queue if step.job.reason_to_skip or step.job.data_key in self.unusable
                ]
                ended = [self._skip(queue.pop(step), step) for step in idle]
                order = [step for step in steps if step in queue]
                started = self.launcher.start([queue[step] for step in order], self.plugins.files)
                for step in order[:started]:
                    run_id = queue.pop(step).record.id
                    running[run_id] = step
                    progress.begin(run_id, step.job.label)
                while running and not ended:
                    for record in self.launcher.collect(progress.update):
                        step = running.pop(record.id)
                        step.finish(record)
                        ended.append(step)
                advance()
                self._manifest(steps, machine).save(self.folders.manifest)
                progress.end(ended)
                self.after_runs(steps)
        for change in self._reuse.changes_since(steps):
            notices(quiet).print(f"The same command would repeat some of these runs, as {change}.")
        records = [step.record for step in steps if step.record]
        if others := {*self.folders.state.glob("*.pt")} - {self.folders.checkpoint(r.id) for r in records}:
            notices(quiet).print(
                f"Checkpoints of another engine, or of other runs, were left as they are in {self.folders.state}: "
                f"{', '.join(sorted(path.name for path in others)[:5])}{', …' * (len(others) > 5)}. "
                "The version and the command that wrote them can still continue them."
            )
        return records

    def _disturbed(self, steps: list[Step], machine: Machine, quiet: bool) -> dict[Step, Task]:
        """Return tasks that repeat the runs which other work on the machine slowed during an earlier command."""
        tasks: dict[Step, Task] = {}
        for step in steps:
            if step.job.stop_at and step.job.stop_at.limit and tasks.keys() & step.needs:
                step.record, step.done = None, False  # its time limit comes from a run that is being repeated
            elif (earlier := step.record) and step.done and earlier.in_series and was_disturbed(earlier):
                step.record, step.done = step.job.record_on(machine, self._data[step.job.data_key]), False
                step.record.id = earlier.id
                tasks[step] = self.task(step, rerun=True).again(earlier)
        if tasks:
            notices(quiet).print(
                f"Other work on the machine disturbed {len(tasks)} runs, so they are repeated."
            )
        return tasks

    def _keep_events(self, job: Job, quiet: bool) -> None:
        """Keep a copy of the user's events. Predictions need them, and the user's own file may grow or move."""
        try:
            stream = self.reader(job)()
            if not is_large(3 * sum(array.nbytes for array in stream.arrays().values())):
                name = self._data[job.data_key]["content"]
                for folder in [self.data_dir / PRIVATE, *[self.folders.results / SHARED] * self.share_data]:
                    keep_events(stream, folder / name)
        except (InputError, OSError) as error:
            notices(quiet).print(f"No copy of {job.dataset} is kept for predictions: {error}")

    def _manifest(self, steps: list[Step], machine: Machine) -> Manifest:
        # A published folder names no path of the machine that it came from.
        told = self.data_dir != Path("datasets") and not self.folders.published
        manifest = Manifest(
            suite=self.suite.name,
            runs=[step.job.entry(step.record.id) for step in steps if step.record],
            plugins=[*map(str, self.plugins.given)],
            data_dir=str(self.data_dir) if told else None,
            source=self.suite.source,
            flags=to_jsonable_python(self.suite.flags, fallback=str),
            machine=machine,
            plugin_reports=self._plugin_reports,
            scoring=self.suite.benchmark and self.suite.benchmark.scoring(),
        )
        out = self.folders.results.parents[1]
        if self.folders.published:
            manifest.command = without_folders(run_command(dict(manifest)))
        elif not (self.objects or self.plugins.has_objects):
            where = {
                "--out": None if out.resolve() == Path.cwd() else str(out),
                "--launcher": self.launcher.spec,
            }
            manifest.command = run_command(dict(manifest), where)
        return manifest

    def task(self, step: Step, rerun: bool) -> Task:
        job = step.job
        assert step.record
        sources = provenance.plugin_sources(job.plugin_classes)
        return Task(
            job, step.record, self.reader(job), self.folders, not rerun, sources, self._reuse.readers(job)
        )

    def _skip(self, task: Task, step: Step) -> Step:
        problem, step.done = self.unusable.get(task.job.data_key), True
        task.record.status = "failed" if problem else "skipped"
        task.record.reason = problem or task.job.reason_to_skip
        task.record.save(self.folders.record(task.record.id))
        return step
