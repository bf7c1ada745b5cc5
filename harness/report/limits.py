"""The sentences that say what limits a comparison's verdicts. Every table of verdicts is followed by them."""

from collections.abc import Iterator

from harness.analysis.comparison import Comparison
from harness.analysis.contrast import Contrast
from harness.report.tables import with_interval

UNTUNED = (
    "Learning rates were not tuned, so a verdict holds only at the rate that ran, and no winner is named. "
    "--tune finds each strategy's own rate."
)
STOPPED = (
    "Runs stopped at the target, so it is unknown whether their accuracy lasts, or how high it would rise."
)
EARLIER_TIE_RULE = (
    "These runs are from before 0.3.0, when evaluation let a model's memory take in events of the time being "
    "scored. If the data has equal times, their accuracy may be too high."
)
REPEAT = "Run the same command again when the machine is quiet, and it repeats the disturbed runs."


def limits(comparison: Comparison) -> Iterator[str]:
    timed = list(filter(comparison.finished, comparison.runs))
    if diverged := [name for name in comparison.runs if comparison.diverged(name)]:
        counts = (
            f"{comparison.brief(name)} diverged in {comparison.diverged(name)} of {len(comparison.tried(name))} runs"
            for name in diverged
        )
        yield f"{'; '.join(counts)}."
    if len(timed) > 1 and not all(map(comparison.is_tuned, timed)):
        yield UNTUNED
    if comparison.stopped_at_target:
        yield STOPPED
    if comparison.earlier_tie_rule:
        yield EARLIER_TIE_RULE
    if disturbed := sum(map(comparison.disturbed, timed)):
        runs = sum(len(comparison.finished(name)) for name in timed)
        yield f"The machine was busy during {disturbed} of {runs} runs, whose seconds are left out. {REPEAT}"


def busy_note(pair: Contrast) -> str | None:
    """The ratios that need no clock, for a pair whose seconds cannot be compared."""
    if not pair.machine_busy or pair.series == pair.rival:
        return None
    steps, events = (with_interval(pair.ratio(unit)) for unit in ("steps", "events"))
    return f"Without the clock, the speedup of {pair.series} is {steps} in steps and {events} in events."
