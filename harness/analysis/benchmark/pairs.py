"""Set each run of an entry beside the reference's run on the same workload and seed."""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd

from harness.analysis.crossing import MARGIN, Goal, Unit
from harness.analysis.outcomes import has_diverged, was_disturbed
from harness.store.benchmark import REFERENCE, TIME_LIMIT, Scoring
from harness.store.record import Entry, Record

COLUMNS = [
    "version", "device", "board", "entry", "workload", "seed", "outcome", "speedup", "seconds", "epochs", "step_ratio",
    "event_ratio", "epoch_speedup", "relative_loss", "lasted", "at_first_evaluation", "slow_path", "run",
]  # fmt: skip
NOT_APPLICABLE = "not applicable"


def scored_runs(scoring: Scoring, runs: Sequence[tuple[Entry, Record]]) -> pd.DataFrame:
    """Return a row for each run. A run that does not count toward the score has no `speedup`."""
    by_id, boards = {run.id: run for _, run in runs}, {each.name: each.model for each in scoring.entries}
    rows = [
        {
            "version": scoring.benchmark.version,
            "device": run.device,
            "board": "open" if boards.get(listed.entrant or REFERENCE) else "closed",
            "entry": listed.entrant,
            "workload": listed.workload,
            "seed": run.seed,
            "slow_path": bool(run.options.unfused or run.options.rivals_need),
            "run": run.id,
            **_result(run, by_id.get(run.options.same_time_as or run.id), Goal(listed.target or math.nan)),
        }
        for listed, run in runs
    ]
    table = pd.DataFrame(rows, columns=COLUMNS)
    # The reference runs once for each set of fast paths. Its own row goes by one run of each seed.
    twice = table.sort_values("slow_path", kind="stable").duplicated(["entry", "workload", "seed"])
    return table[~twice.sort_index()].astype(dict.fromkeys(["speedup", "epochs", "lasted"], float))


def time_to_target(run: Record, goal: Goal) -> float:
    """Return the run's training time to the goal, which is infinite if the run failed, diverged or fell short."""
    return goal.cost(run).most if run.status == "ok" and not has_diverged(run) else math.inf


def _was_lost(run: Record) -> bool:
    return run.status == "failed" and not (run.not_finite or run.out_of_time)


def _result(run: Record, reference: Record | None, goal: Goal) -> dict[str, Any]:
    if run.status == "skipped":
        return {"outcome": NOT_APPLICABLE, "speedup": 1.0}
    if _was_lost(run) or (reference and _was_lost(reference)):
        return {"outcome": "failed"}  # a lost job or a lack of memory says nothing of the entry's speed
    if reference is None or math.isinf(pace := time_to_target(reference, goal)):
        return {"outcome": "reference did not reach the target"}
    if was_disturbed(run) or was_disturbed(reference):
        return {"outcome": "disturbed"}
    if run.engine != reference.engine:
        return {"outcome": "other engine"}
    found = _per_epoch(run, reference) if run.status == "ok" else {}
    if (seconds := time_to_target(run, goal)) > TIME_LIMIT * pace:
        outcome = "diverged" if has_diverged(run) else "not reached"
        return found | {"outcome": outcome, "speedup": 1 / TIME_LIMIT}

    def ratio(unit: Unit) -> float:
        return goal.cost(reference, unit).most / goal.cost(run, unit).most

    trained_in_full = run.options.stop_at and run.options.stop_at.seconds != 0
    last_epoch = [point for point in run.curve if point.epoch.is_integer()] or run.curve
    return found | {
        "outcome": "reached",
        "speedup": pace / seconds,
        "seconds": seconds,
        "epochs": goal.cost(run, "epoch").most,
        "step_ratio": ratio("steps"),
        "event_ratio": ratio("events"),
        "lasted": (last_epoch[-1].val[run.metric] or 0) >= goal.target - MARGIN if trained_in_full else None,
        "at_first_evaluation": goal.cost(run).least == 0,
    }


def _per_epoch(run: Record, reference: Record) -> dict[str, Any]:
    """Return what the papers report: the speedup of an epoch, and the validation loss after equally many epochs."""
    own, other = (
        {p.epoch: p.val.get("loss") for p in each.curve if p.epoch.is_integer()} for each in (run, reference)
    )
    last = max(own.keys() & other.keys(), default=0)
    paces = [each.curve[-1].train_seconds / each.curve[-1].epoch for each in (reference, run)]
    loss, usual = own.get(last), other.get(last)
    return {"epoch_speedup": paces[0] / paces[1], "relative_loss": loss / usual if loss and usual else None}
