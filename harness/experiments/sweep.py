"""A sweep: all the training runs of one command, as workloads × entries × seeds.

`run` and `score` differ only in where the workloads come from. Each run leaves a record, and a run that has one is not
repeated.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain, takewhile
from pathlib import Path
from typing import Any

from harness.analysis.outcomes import was_disturbed
from harness.errors import InputError
from harness.experiments import provenance, reads
from harness.experiments.calibrate import calibrate
from harness.experiments.datasets import Datasets
from harness.experiments.launch.launcher import Launcher, Local
from harness.experiments.manifest import manifest_of
from harness.experiments.planning.benchmark import expand_benchmark
from harness.experiments.planning.job import DataKey, Job, expand
from harness.experiments.planning.plan import Plan, PlannedRun
from harness.experiments.planning.reuse import Reuse
from harness.experiments.planning.suite import Suite
from harness.experiments.progress import SweepProgress, notices
from harness.experiments.run.load import is_watched
from harness.experiments.run.task import Task
from harness.experiments.seeds import plan_seeds
from harness.plugins import Plugins
from harness.store.earlier import keep_earlier, make_room
from harness.store.events import PRIVATE, SHARED
from harness.store.folders import Folders
from harness.store.record import Machine, Manifest, Record

Say = Callable[[str], None]
BRIEFLY_BUSY = 0.25
"""If other work disturbed at most this share of a sweep's runs, those runs are repeated at the sweep's end."""
MOST_NAMED = 5


class Sweep:
    """Plans a suite's runs, and sends them to a launcher.

    `objects` holds the datasets that were given as Python objects. With `share_data`, the results folder gets a copy
    of the user's own data. `on_first_score` is called once, as soon as every entry of the benchmark has been timed.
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
        on_first_score: Callable[[], None] | None = None,
    ) -> None:
        self.suite, self.plugins, self.folders = suite, plugins, folders
        self.datasets, self.launcher = Datasets(data_dir, objects), launcher or Local()
        self._share_data, self._on_first_score = share_data, on_first_score
        provenance.read_plugins_afresh()
        self.runs: list[PlannedRun] = []
        """All the runs that are planned so far, in the order to run them."""
        self._read_in_planning: reads.Log = {}
        """What the plugins have read in the command's own process, such as in their constructors."""

    # Planning

    def plan(
        self, machine: Machine, rerun: bool = False, readable: Callable[[Job], bool] = lambda job: True
    ) -> list[PlannedRun]:
        """Return the runs that the records so far call for, and run none. Only `readable` jobs have their data read."""
        self._prepare(machine, rerun, readable)
        self.replan()
        self._repeat_untimed_runs()
        return self.runs

    def replan(self, ended: Iterable[PlannedRun] | None = None) -> None:
        """Plan the workloads in which runs have `ended` again, or by default all workloads."""
        changed = set(ended or ())
        with reads.watching(self._read_in_planning):
            for jobs, plan in self._workloads:
                if ended is None or not changed.isdisjoint(plan.runs):
                    plan.start_again()
                    plan_seeds(calibrate(jobs, plan), plan)
        self.runs = _in_turn([plan for _, plan in self._workloads])

    def _prepare(self, machine: Machine, rerun: bool, readable: Callable[[Job], bool]) -> None:
        """Expand the suite into each workload's jobs, and read the datasets."""
        suite, plugins, datasets = self.suite, self.plugins, self.datasets
        with reads.watching(self._read_in_planning):
            if suite.benchmark:
                groups = expand_benchmark(suite.benchmark, plugins, machine, datasets.data_dir)
            else:
                groups = expand(suite, plugins, machine)
            jobs = [job for group in groups for job in group if job.seed == group[0].seed]
            self._examine(jobs, readable)
            if not suite.benchmark and (names := datasets.first_names()):
                groups = expand(suite, plugins, machine, names)
        self._rerun = rerun
        self._reuse = Reuse(self.folders, machine, datasets.facts, self._read_in_planning, rerun)
        self._workloads = [(group, Plan(plugins, self._reuse)) for group in groups]
        self._described = manifest_of(
            suite, jobs, plugins, datasets, self.folders, machine, self.launcher.spec
        )

    def _examine(self, jobs: Sequence[Job], readable: Callable[[Job], bool]) -> None:
        """Read each dataset. In a suite's file, the runs on a bad dataset fail and the others go on."""
        by_data: dict[DataKey, list[Job]] = {}
        for job in filter(readable, jobs):
            by_data.setdefault(job.data_key, []).append(job)
            provenance.plugin_sources(job.plugin_classes)  # read now, before anyone can edit them
        is_typed, count = self.suite.source is None, len({job.data_key for job in jobs})
        for own in by_data.values():
            try:
                self.datasets.examine(own, must_fit=is_typed and isinstance(self.launcher, Local))
            except InputError as error:
                if self.suite.benchmark:
                    hint = "--offline leaves out the workloads whose data is missing, and --workload chooses some."
                    raise InputError(f"{error}\n{hint}") from None
                if is_typed or len(self.datasets.unusable) == count:
                    raise

    def _repeat_untimed_runs(self) -> list[PlannedRun]:
        """Mark as not done, and return, the runs whose seconds cannot be trusted.

        An interrupted sweep is finished first, so that a machine that stays busy still gets its steps and events.
        """
        # A failed or skipped run is never done either, but has been recorded.
        if any(run.blank and not self.folders.record(run.blank.id).exists() for run in self.runs):
            return []
        repeated = []
        for run in self.runs:
            record = run.record
            if record and record.in_series and (was_disturbed(record) or (record.unwatched and is_watched())):
                run.is_done = False
                repeated.append(run)
        return repeated

    def manifest(self) -> Manifest:
        """Return the manifest. It lists the awaited runs too, so that a report can tell an unfinished sweep."""
        runs = [run.job.entry(run.blank.id) for run in self.runs if run.blank]
        return self._described.model_copy(update={"runs": runs})

    def task(self, run: PlannedRun) -> Task:
        """Return the work for the process of a run that is ready."""
        assert run.blank
        job, known = run.job, {"unwatched": not is_watched(), "discarded_attempts": _discarded(run.record)}
        return Task(
            job,
            run.blank.model_copy(update=known, deep=True),
            self.datasets.reader(job.dataset),
            self.folders,
            reuse=not (self._rerun or run.record),
            sources=provenance.plugin_sources(job.plugin_classes),
            readers=self._reuse.readers(job),
        )

    # Running

    @contextmanager
    def swept(self, rerun: bool, quiet: bool) -> Iterator[list[Record]]:
        """Run the sweep and yield its records. No other sweep can use the results folder until the block ends."""
        say = notices(quiet).print
        with ExitStack() as held:
            try:
                self._prepare(self.launcher.machine(), rerun, readable=lambda job: True)
                held.enter_context(self.folders.held(quiet))
                is_repeat = self._begin(say)
                with SweepProgress(self.runs, quiet) as progress:
                    self._run_all(progress)
                    if not is_repeat and self._was_briefly_busy() and self._repeat_untimed_runs():
                        self._run_all(progress)
                self._tell_what_is_left(say)
            finally:
                self.launcher.stop()
            yield [run.record for run in self.runs if run.record]

    def _was_briefly_busy(self) -> bool:
        """Return whether so few runs were disturbed that the machine is mostly quiet, and a repeat should help."""
        finished = [run.record for run in self.runs if run.record and run.record.status == "ok"]
        return 0 < sum(map(was_disturbed, finished)) <= BRIEFLY_BUSY * len(finished)

    def _begin(self, say: Say) -> bool:
        """Make the first plan, and take the results folder over. Return whether disturbed runs are being repeated."""
        for line in [*self.datasets.readings, *make_room(self.folders)]:
            say(line)
        copies = [self.datasets.data_dir / PRIVATE]
        if self._share_data:
            copies.append(self.folders.results / SHARED)
        for line in () if self.folders.published else self.datasets.keep_copies(copies):
            say(line)
        self.replan()
        for change in self._reuse.changes:
            say(f"Some runs are repeated, as {change}.")
        if repeated := self._repeat_untimed_runs():
            say(f"Runs that were timed on a busy or unwatched machine are repeated: {len(repeated)}.")
        if kept := keep_earlier(self.folders, self.manifest()):
            say(f"The earlier results of {self.suite.name} are now in {kept}.")
        self.manifest().save(self.folders.manifest)
        return bool(repeated)

    def _run_all(self, progress: SweepProgress) -> None:
        """Offer the launcher every run that is ready, wait until some run ends, and plan again."""
        tasks: dict[PlannedRun, Task] = {}
        running: dict[str, PlannedRun] = {}
        while left := [run for run in self.runs if not run.is_done]:
            ended = self._record_idle_runs(left)
            if not ended:
                busy = set(running.values())
                ready = [run for run in left if run.is_ready and run not in busy and not self._is_idle(run)]
                tasks = {run: tasks.get(run) or self.task(run) for run in ready}
                started = self.launcher.start(list(tasks.values()), self.plugins.files)
                for run in ready[:started]:
                    running[tasks[run].record.id] = run
                    progress.begin(tasks[run].record.id, run.job.label)
            while not ended:
                for record in self.launcher.collect(progress.update):
                    ended.append(running.pop(record.id))
                    ended[-1].finish(record)
            self.replan(ended)
            self.manifest().save(self.folders.manifest)
            progress.end(ended, self.runs)
            if self._on_first_score and _has_first_score(self.runs):
                self._on_first_score()
                self._on_first_score = None

    def _is_idle(self, run: PlannedRun) -> bool:
        """Return whether the run needs no process, because it is skipped or its data is unusable."""
        return bool(run.job.reason_to_skip) or run.job.data_key in self.datasets.unusable

    def _record_idle_runs(self, left: Sequence[PlannedRun]) -> list[PlannedRun]:
        """Record and return the idle runs whose turn has come. A provisional score covers no workload out of turn."""
        idle = list(takewhile(lambda run: run.is_ready and self._is_idle(run), left))
        for run in idle:
            assert run.blank
            problem = self.datasets.unusable.get(run.job.data_key)
            known = {
                "status": "failed" if problem else "skipped",
                "reason": problem or run.job.reason_to_skip,
            }
            record = run.blank.model_copy(update=known)
            record.save(self.folders.record(record.id))
            run.finish(record)
        return idle

    def _tell_what_is_left(self, say: Say) -> None:
        """Name the runs that the same command would not reuse, and the checkpoints that this sweep did not take up."""
        results = [(run.job, run.record) for run in self.runs if run.record]
        changes = (self._reuse.readers(job).change_in(record.inputs) for job, record in results)
        for change in dict.fromkeys(changes):
            if change and change not in self._reuse.changes:
                say(f"The same command would repeat some of these runs, as {change}.")
        own = {self.folders.checkpoint(record.id) for _, record in results}
        if others := sorted(path.name for path in self.folders.state.glob("*.pt") if path not in own):
            names = others if len(others) <= MOST_NAMED else [*others[:MOST_NAMED], "…"]
            say(
                f"Checkpoints of another engine, or of other runs, were left as they are in {self.folders.state}: "
                f"{', '.join(names)}. The version and the command that wrote them can still continue them."
            )


def _in_turn(plans: Sequence[Plan]) -> list[PlannedRun]:
    """Return the runs of one workload after another. Workloads whose times are compared take turns within each seed.

    Those are the benchmark's workloads, and the models that have the same dataset and the same given targets.
    """
    races: dict[object, list[Plan]] = {}
    for plan in plans:
        job = plan.runs[0].job
        if job.workload:
            races.setdefault("benchmark", []).append(plan)
        else:
            races.setdefault((job.dataset, job.targets) if job.targets else plan, []).append(plan)

    def turn(run: PlannedRun) -> int:
        return run.job.seed if run.job.role in ("result", "control") else -1

    return [run for race in races.values() for run in sorted(chain(*(plan.runs for plan in race)), key=turn)]


def _discarded(earlier: Record | None) -> list[float]:
    """Return the disturbed share of each attempt that a repeat of the run `earlier` replaces."""
    if earlier is None:
        return []
    if earlier.disturbed_share is None:
        return earlier.discarded_attempts
    return [*earlier.discarded_attempts, earlier.disturbed_share]


def _has_first_score(runs: Sequence[PlannedRun]) -> bool:
    """Return whether every entry of the benchmark has a time on the first seed, while more runs are to follow."""
    first = [run for run in runs if run.job.seed == runs[0].job.seed and run.job.workload]
    waiting = {run.job.workload for run in first if not run.is_done}
    begun = {run.job.workload for run in first if run.is_done and run.job.same_time_as}
    entries = {run.job.entrant for run in first if run.job.trains}
    timed = {run.job.entrant for run in first if run.job.trains and run.job.workload not in waiting}
    is_between_workloads = waiting.isdisjoint(begun)
    return bool(timed) and timed == entries and is_between_workloads and not all(run.is_done for run in runs)
