"""The answer of each comparison in a sentence, with its caveats."""

from collections.abc import Iterator
from typing import NamedTuple

from harness.analysis.comparison import Comparison
from harness.analysis.contrast import Contrast
from harness.analysis.crossing import MARGIN, best_point, levels
from harness.analysis.ranking import lead_of, winner_of
from harness.analysis.summary import results
from harness.report.cells import amount, with_interval
from harness.report.labels import Labels
from harness.report.notes import limits


class Verdict(NamedTuple):
    comparison: Comparison
    title: str
    sentence: str
    winner: str | None
    """The series that is shown to be faster than every other, if there is one."""
    caveats: list[str]


def verdict(comparison: Comparison, labels: Labels) -> Verdict:
    lead, winner = lead_of(comparison), winner_of(comparison)
    sentence = _nothing_to_time(comparison, labels) or (
        _compared(lead, winner, labels) if lead else _alone(comparison, labels)
    )
    named = filter(None, [lead.series if lead else None, winner, comparison.baseline])
    caveats = [
        *_on_tuning_and_target(comparison, [*dict.fromkeys(named)], labels),
        *limits(comparison, labels),
    ]
    return Verdict(comparison, labels.title(comparison), sentence, winner, caveats)


def _nothing_to_time(comparison: Comparison, labels: Labels) -> str | None:
    tried = list(filter(comparison.tried, comparison.runs))
    if not any(map(comparison.finished, tried)):
        reason = next((run.reason for name in tried for run in comparison.tried(name) if run.reason), None)
        what = (
            "diverged" if all(comparison.diverged(n) == len(comparison.tried(n)) for n in tried) else "failed"
        )
        return f"every run {what}" + (f" (the first: {reason.rstrip('.')})." if reason else ".")
    if not comparison.has_target:
        return (
            f"there is no target, since no run of the baseline {labels(comparison.baseline)} finished; "
            "choose another with `report --baseline`, or give `run --target`."
        )
    if not any(map(comparison.reached, tried)):
        best, nearest = max(
            (levels(run, comparison.crossing).max(), name)
            for name in tried
            for run in comparison.finished(name)
        )
        return f"no run reached {comparison.aim}; {labels(nearest)} came nearest, with {best:.4f}."
    if {cost.most for name in tried for cost in comparison.costs(name).values()} == {0}:
        return f"{comparison.aim} is met before any training, so there is no time to compare."
    return None


def _alone(comparison: Comparison, labels: Labels) -> str:
    [row] = (row for row in results(comparison).itertuples() if row.series == row.baseline)
    runs = f"{row.reached} of {row.runs} runs ({amount(row.seconds, '{:.1f} s')})"
    return f"{labels(row.series)}, the only strategy, reached {comparison.aim} in {runs}."


def _compared(pair: Contrast, winner: str | None, labels: Labels) -> str:
    comparison, found = pair.comparison, pair.to_target
    seeds = "one seed" if found.seeds == 1 else f"{found.seeds} seeds"
    said = f"{labels(pair.series)} against the baseline {labels(pair.rival)}, to {comparison.aim}: {pair.finding}. "
    said += f"The speedup is {with_interval(found)}" + f" over {seeds}" * bool(found.seeds)
    counts = [(comparison.reached(name), len(comparison.tried(name))) for name in (pair.series, pair.rival)]
    if any(reached < runs for reached, runs in counts):
        said += ", reaching it in {} of {} runs against {} of {}".format(*counts[0], *counts[1])
    if pair.ratio("steps").seeds > 1 and (devices := pair.on_any_device):
        said += f". By steps and events: {devices}"
    if winner and len(comparison.others) > 1:
        said += f". {labels(winner)} is faster than all others"
    return f"{said}."


def _on_tuning_and_target(comparison: Comparison, named: list[str], labels: Labels) -> Iterator[str]:
    for series in named:
        if edges := comparison.tuning.edges_of(comparison.first(series)):
            yield f"Tuning put {labels(series)} at the edge of the grid in {' and '.join(edges)}."
    rising = sum(best_point(run) is run.curve[-1] for run in comparison.setters)
    if not comparison.given_target and 2 * rising > len(comparison.setters):
        yield "The baseline was still improving, so a longer run would set a higher target."
    if comparison.design.tune_epochs and comparison.tuning.goal.target < comparison.target - MARGIN:
        yield f"The tuning trials were too short to see the target, and went by {comparison.tuning.goal.target:.4f}."
