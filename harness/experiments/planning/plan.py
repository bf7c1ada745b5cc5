"""All the runs of one comparison: tuning trials, target-setting runs, results, controls and further seeds."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial

from harness.analysis import tuning
from harness.analysis.crossing import Stop
from harness.analysis.runs import rows_of
from harness.analysis.score import seeds_for_precision
from harness.experiments.planning.job import Job
from harness.experiments.planning.step import (
    UNKNOWN_SIZE,
    Step,
    compared,
    under,
    with_equal_time,
    with_settings,
)
from harness.experiments.planning.trials import Trials
from harness.options import as_spec
from harness.plugins import DEFAULT_CUT, Plugins
from harness.store.record import Control


def steps_of(group: Sequence[Job], plugins: Plugins) -> list[Step]:
    """In the order to run them. Within a seed, every strategy and control takes its turn."""
    trained = [job for job in group if job.seed == 0 and job.trains]
    return _Plan(group, trained, plugins).steps if trained else [Step(job) for job in group]


def in_turn(plans: Sequence[Sequence[Step]]) -> list[Step]:
    """One comparison after another; but models that race to one given target take turns within each seed."""
    races: dict[object, list[Step]] = {}
    for place, steps in enumerate(plans):
        job = steps[0].job
        races.setdefault((job.dataset, job.target) if job.target else place, []).extend(steps)

    def turn(step: Step) -> int:
        return step.job.seed if step.job.role in ("result", "control") else -1

    return [step for steps in races.values() for step in sorted(steps, key=turn)]


class _Plan:
    def __init__(self, group: Sequence[Job], trained: Sequence[Job], plugins: Plugins) -> None:
        self.baseline, self.trained, self.plugins = trained[0], trained, plugins
        self.design, self.trials = self.baseline.design, Trials(trained, plugins)
        self.pilots = [
            self._named(replace(self.baseline, seed=tuning.TUNING_SEED + number, role="pilot"))
            for number in range(1, self.design.pilots + 1)
        ]
        seeds = 1 + max(job.seed for job in group)
        self.first = [
            step for seed in range(seeds) for step in self._seed([j for j in group if j.seed == seed])
        ]
        self.steps = [*self.trials.steps, *self.pilots, *self.first]
        for seed in range(seeds, self.design.max_seeds if self.design.precision else 0):
            for step in self._seed([replace(job, seed=seed, added=True) for job in trained]):
                step.optional = True
                self.steps.append(step.after(self.first, self._if_needed))

    def _seed(self, jobs: Sequence[Job]) -> list[Step]:
        named = [*map(self._named, jobs)]
        trained = [step for step in named if step.job.trains]
        controls = [*self._controls(trained), *self._fixed_sizes(trained)]
        for step in [*trained, *controls]:
            if self.pilots:
                step.after(self.pilots, self._stopping)
            # Patience may end the baseline's run long before the time that the other strategies get.
            paced = step is not trained[0] or (self.pilots and step.job.settings.patience)
            if paced and step.job.settings.equal_time:
                pace = self.pilots or trained[:1]
                step.after(pace, partial(with_equal_time, pace))
        return [*named, *controls]

    def _named(self, job: Job) -> Step:
        return Step(job).after(self.trials.of(job.strategy_spec), self.trials.tuned)

    def _controls(self, named: Sequence[Step]) -> Iterator[Step]:
        """A control has the size of its own seed's run, so that it can take its turn beside it."""
        for source in (step for step in named if step.job.strategy.needs_control()):
            job, baseline = source.job, named[0]
            if "matched" in job.design.controls:
                control = Control(kind="matched", of=job.strategy_spec)
                yield _control(job, control).after([source], partial(self._matched, source, None))
            stale = (
                job.model.facts().has_memory
                and not (job.strategy.refresh or job.strategy.lag)
                and source is not baseline
            )
            if "fresh" in job.design.controls and stale:
                control = Control(kind="fresh", of=job.strategy_spec)
                yield _control(job, control).after(
                    [source, baseline], partial(self._matched, source, baseline)
                )

    def _matched(self, source: Step, as_fresh_as: Step | None, job: Job) -> Job | None:
        """The source's strategy, rate and rule for scaling it, with fixed batches in place of its own."""
        run = source.record
        if not (run and run.curve and run.curve[-1].steps):
            return None
        # Equal steps, as many to an epoch as the source took. A short last one would lower the mean, and add noise.
        end, own = run.curve[-1], source.job.strategy
        size = math.ceil(round(end.events / end.epoch) / max(1, round(end.steps / end.epoch)))
        options = {"size": size, "refresh": own.refresh, "lag": own.lag, "lr_scale": own.lr_scale}
        if as_fresh_as and as_fresh_as.record:
            options["refresh"] = refresh = int(as_fresh_as.record.batch_sizes.get("max", size))
            if refresh >= size:
                return None
        cut = as_spec(
            DEFAULT_CUT, {key: value for key, value in options.items() if value not in (None, "none")}
        )
        return with_settings(
            under(job, self.plugins.recut(run.chosen or run.strategy, cut), self.plugins), lr=run.lr
        )

    def _fixed_sizes(self, named: Sequence[Step]) -> Iterator[Step]:
        listed = {job.fixed_size for job in self.trained}
        for job in (step.job for step in named if step.job.strategy_spec == self.baseline.strategy_spec):
            if self.trials.seeks_best:
                yield _control(job, Control(kind="best")).after(self.trials.of_fixed, self._best)
            for size in sorted(set(self.design.sizes) - listed) if self.design.frontier else ():
                sized = under(job, f"{DEFAULT_CUT}:size={size}", self.plugins)
                step = Step(replace(sized, role="control", control=Control(kind="frontier")))
                yield step.after(self.trials.of_fixed, self._unless_best)

    def _best(self, job: Job) -> Job | None:
        best = self.trials.best_fixed()
        if best is None or best.strategy in {each.strategy_spec for each in self.trained}:
            return None
        return with_settings(under(job, best.strategy, self.plugins), lr=best.lr)

    def _unless_best(self, job: Job) -> Job | None:
        best = self.trials.best_fixed()
        return None if best and best.strategy == job.strategy_spec else self.trials.tuned(job)

    def _stopping(self, job: Job) -> Job:
        found = compared(self.pilots)
        return replace(job, stop_at=Stop(found.goal) if found.setters else None)

    @cached_property
    def _seeds_needed(self) -> int:
        found = compared([*self.pilots, *self.first])
        precision = self.design.precision or 1
        return max((seeds_for_precision(rows_of(found, name), precision) for name in found.others), default=0)

    def _if_needed(self, job: Job) -> Job | None:
        return job if job.seed < self._seeds_needed else None


def _control(job: Job, control: Control) -> Step:
    return Step(replace(job, role="control", control=control, strategy_spec=UNKNOWN_SIZE))
