"""Plan the timed runs of a calibrated workload: on each seed the baseline, the other strategies and the controls."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from harness.analysis.outcomes import REACHED, outcome_of, was_disturbed
from harness.analysis.runs import rows_of
from harness.analysis.score import seeds_for_precision
from harness.experiments.calibrate import Calibrated, CalibratedWorkload
from harness.experiments.planning.job import Job, with_settings
from harness.experiments.planning.plan import (
    UNKNOWN_SIZE,
    Plan,
    PlannedRun,
    compared,
    have_results,
    with_equal_time,
)
from harness.options import as_spec
from harness.plugins import DEFAULT_CUT
from harness.store.benchmark import TIME_LIMIT
from harness.store.record import Control, Record

CUTOFF = 2
"""A run that is confirming the target, or may still win in steps, is cut off at this multiple of its time limit."""


def plan_seeds(workload: CalibratedWorkload, plan: Plan) -> None:
    """Add the runs of the seeds that were asked for, and then those of the seeds that `precision` needs."""
    by_seed: dict[int, list[Calibrated]] = {}
    for entry in workload.entries:
        by_seed.setdefault(entry.job.seed, []).append(entry)
    for entries in by_seed.values():
        _plan_seed(entries, workload, plan)

    so_far = list(plan.runs)
    trained = [entry.job for entry in by_seed[min(by_seed)] if entry.job.trains]
    if not (trained and trained[0].design.precision and have_results(so_far)):
        return
    found, precision = compared(so_far), trained[0].design.precision
    needed = max((seeds_for_precision(rows_of(found, name), precision) for name in found.others), default=0)
    for seed in range(len(by_seed), min(needed, trained[0].design.max_seeds)):
        added = [Calibrated(replace(job, seed=seed, added=True), so_far) for job in trained]
        _plan_seed(added, workload, plan)


def _plan_seed(entries: Sequence[Calibrated], workload: CalibratedWorkload, plan: Plan) -> None:
    """Add the runs of one seed. They take turns, since a machine's speed drifts."""
    baseline: PlannedRun | None = None
    controls: list[Calibrated] = []
    for entry in entries:
        if entry.job.control:
            continue
        if not entry.job.trains:
            plan.add(entry.job)
        elif baseline is None:
            baseline = _add_baseline(entry, entries, workload, plan)
            controls += _controls_of(entry.job, baseline, baseline, plan)
        elif run := _add_beside(baseline, entry, workload, plan):
            controls += _controls_of(entry.job, run, baseline, plan)
    controls += [entry for entry in entries if entry.job.control]
    if baseline:
        for control in controls:
            _add_beside(baseline, control, workload, plan)


def _add_baseline(
    entry: Calibrated, entries: Sequence[Calibrated], workload: CalibratedWorkload, plan: Plan
) -> PlannedRun:
    job = entry.job
    if job.workload:
        others = [each.job for each in entries if each is not entry and each.job.trains]
        return plan.add(job, entry.after, paired=partial(_with_time_limits, others))
    # Patience may end the baseline's run long before the time that the other strategies get.
    if job.settings.equal_time and job.settings.patience and workload.pilots:
        job = with_equal_time(job, workload.pilots)
    return plan.add(job, entry.after)


def _add_beside(
    baseline: PlannedRun, entry: Calibrated, workload: CalibratedWorkload, plan: Plan
) -> PlannedRun | None:
    """Add a run that is compared with `baseline`, with the time that the run gets. Return None if it is not to run."""
    job, after = entry
    if job.workload:
        limited = _with_time_limits([job], baseline.record) if baseline.record else [job]
        return plan.add(limited[0], [*after, baseline]) if limited else None
    if job.settings.equal_time:
        pace = workload.pilots or [baseline]
        return plan.add(with_equal_time(job, pace), [*after, *pace])
    return plan.add(job, after)


def _with_time_limits(entries: Sequence[Job], reference: Record) -> list[Job]:
    """Return the benchmark's entries with their time limits. If the reference did not reach the target, none runs."""
    limited = []
    for job in entries:
        stop = job.stop_at
        if stop is None or outcome_of(reference, stop.goal) not in REACHED:
            continue
        limit = TIME_LIMIT * stop.goal.spent(reference)
        steps = stop.goal.spent(reference, "steps")
        # Beside a disturbed reference the limit is too long, and the run is repeated later in any case.
        trains_on = stop.seconds is None and not was_disturbed(reference)
        stop = stop._replace(seconds=limit if trains_on else 0, limit=limit, steps=steps)
        limited.append(replace(job, stop_at=stop, same_time_as=reference.id, seconds=CUTOFF * limit))
    return limited


def _controls_of(job: Job, source: PlannedRun, baseline: PlannedRun, plan: Plan) -> list[Calibrated]:
    """Return the controls that explain the run `source`. Each has the mean batch size of that run."""
    if not (job.design.controls and job.strategy.needs_control()):
        return []
    controls = []
    if "matched" in job.design.controls:
        controls.append(_control(job, Control(kind="matched", of=job.strategy_spec), [source], plan))
    is_stale = job.model.facts().has_memory and not (job.strategy.refresh or job.strategy.lag)
    if "fresh" in job.design.controls and is_stale and source is not baseline:
        controls.append(_control(job, Control(kind="fresh", of=job.strategy_spec), [source, baseline], plan))
    return [control for control in controls if control]


def _control(job: Job, control: Control, after: Sequence[PlannedRun], plan: Plan) -> Calibrated | None:
    """Return the job with fixed batches in place of its own, or None if such a control would show nothing.

    `after` is the job's own run, and for a `fresh` control also the baseline's run.
    """
    job, records = replace(job, role="control", control=control), [run.record for run in after if run.record]
    if not have_results(after):
        return Calibrated(replace(job, strategy_spec=UNKNOWN_SIZE, chosen=None), after)
    source, own = records[0], job.strategy
    if not (source.curve and source.curve[-1].steps):
        return None
    # Equal steps, as many to an epoch as the source took. A short last one would lower the mean, and add noise.
    end = source.curve[-1]
    size = math.ceil(round(end.events / end.epoch) / max(1, round(end.steps / end.epoch)))
    options = {"size": size, "refresh": own.refresh, "lag": own.lag, "lr_scale": own.lr_scale}
    if control.kind == "fresh":
        options["refresh"] = refresh = int(records[1].batch_sizes.get("max", size))
        if refresh >= size:
            return None
    cut = as_spec(DEFAULT_CUT, {key: value for key, value in options.items() if value not in (None, "none")})
    matched = plan.with_strategy(job, plan.recut(source.chosen or source.strategy, cut))
    return Calibrated(with_settings(matched, lr=source.lr), after)
