"""The sentences that stand under tables and figures: what limits the answers, and what else a reader should know."""

from collections.abc import Callable, Iterator, Sequence
from operator import itemgetter

from harness.analysis.comparison import Comparison
from harness.analysis.outcomes import CHANCE
from harness.analysis.summary import Row, result_rows, results
from harness.report.cells import with_interval
from harness.report.labels import Labels
from harness.store.profile import Profile
from harness.store.record import Record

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
REPLAYED_MEMORY = (
    "These runs are from before 0.4.0, when evaluation rebuilt node memory with the evaluated weights. If the model "
    "has node memory and the data's pairs repeat often, their accuracy may be too low."
)
WITHOUT_MEMORY = ("tgat", "dysat", "graphmixer", "dygformer", "tally", "edgebank", "recency")
"""The built-in models that score the same whether memory is replayed or not."""
UNDER_HEURISTIC = "The untrained recency model scores above the target."
AT_CHANCE = "The target is no better than guessing, so the times to it say nothing about the strategies."
JOINED = "Runs from different folders did not take turns, so a drift in the machine's speed may affect their ratios."
REPEAT = "Run the same command again when the machine is quiet, and it repeats the disturbed runs."
KEY = (
    "Times and speedups are geometric means over paired seeds, with 95% intervals in brackets. A run that does not "
    "reach the target counts as a time beyond its end; where half the runs or more do not, only a bound is given. "
    "Accuracy at equal time is a mean with its interval, and other results are medians."
)
MOST_NAMED = 3
LISTS: dict[str, tuple[Callable[[Row], object], str]] = {
    "Undecided": (lambda row: row["verdict"] == "undecided", "{obstacle}"),
    "Tuned to the edge of the grid": (itemgetter("grid_edge"), "({grid_edge})"),
    "Share of the training events that were scored": (
        lambda row: row["scored_share"] < 1,
        "{scored_share:.0%}",
    ),
    "Share of training time in the strategy's own work": (
        lambda row: row["strategy_share"] >= 0.001,
        "{strategy_share:.1%}",
    ),
    "Best at the last evaluation, so perhaps still improving": (
        itemgetter("best_is_last"),
        "({best_is_last} of {runs})",
    ),
}
"""Notes that list series: which rows of the results they list, and what follows each name."""


def machines(measured: Sequence[Record | Profile]) -> str:
    found = {
        f"{each.hardware.get('gpu') or each.hardware.get('cpu')}, "
        f"{each.threads} thread{'s' * (each.threads > 1)}, torch {each.versions.get('torch')}"
        for each in measured
    }
    return "; ".join(sorted(found))


def _listed(comparison: Comparison, labels: Labels, chosen: Callable[[Row], object], template: str) -> str:
    return "; ".join(
        f"{labels.method(comparison, row['series'])} "
        + template.format(**row, obstacle=row["finding"].removeprefix("undecided").strip())
        for row in filter(chosen, result_rows(comparison))
    )


def spoilt_runs(comparison: Comparison, labels: Labels) -> Iterator[str]:
    """Count the runs that diverged or failed, and those that other work on the machine disturbed."""
    for what in ("diverged", "failed"):
        counts = [row[what] for row in result_rows(comparison) if row[what]]
        if len(counts) > MOST_NAMED:
            yield f"{sum(counts)} of {len(comparison.all_runs)} runs {what}, under {len(counts)} strategies."
        elif counts:
            yield (
                _listed(comparison, labels, itemgetter(what), f"{what} in {{{what}}} of {{runs}} runs") + "."
            )
    if disturbed := sum(map(comparison.disturbed, comparison.runs)):
        finished = sum(run.status == "ok" for run in comparison.all_runs)
        yield f"The machine was busy during {disturbed} of {finished} runs, whose seconds are left out."


def limits(comparison: Comparison, labels: Labels) -> Iterator[str]:
    """What limits the comparison's answers. Every table of answers is followed by these sentences."""
    finished = list(filter(comparison.finished, comparison.runs))
    yield from spoilt_runs(comparison, labels)
    for row in result_rows(comparison):
        if row["machine_busy"] and row["series"] != row["baseline"]:
            steps, events = with_interval(row["steps_ratio"]), with_interval(row["events_ratio"])
            name = labels(row["series"])
            yield f"Without the clock, the speedup of {name} is {steps} in steps and {events} in events."
    warned = {name: [text for run in runs for text in run.warnings] for name, runs in comparison.runs.items()}
    for warning in dict.fromkeys(text for texts in warned.values() for text in texts):
        names = [labels.method(comparison, name) for name, texts in warned.items() if warning in texts]
        yield warning if 1 < len(names) == len(warned) else f"{'; '.join(names)}: {warning}"
    applies = {
        REPEAT: any(map(comparison.disturbed, finished)),
        UNTUNED: len(finished) > 1 and not all(map(comparison.is_tuned, finished)),
        AT_CHANCE: comparison.metric == "ap" and comparison.target <= CHANCE,
        UNDER_HEURISTIC: comparison.target < comparison.floor,
        STOPPED: comparison.stopped_at_target,
        EARLIER_TIE_RULE: comparison.earlier_tie_rule,
        REPLAYED_MEMORY: any(
            run.replayed_memory and run.options.model.name not in WITHOUT_MEMORY
            for run in comparison.all_runs
        ),
        JOINED: comparison.from_several_folders,
    }
    yield from filter(applies.get, applies)


def limits_by_row(comparisons: Sequence[Comparison], labels: Labels) -> Iterator[str]:
    """Each limit once, with the rows that it is about unless it is about all."""
    rows: dict[str, list[str]] = {}
    for comparison in comparisons:
        for text in limits(comparison, labels):
            rows.setdefault(text, []).append(labels.title(comparison))
    for text, where in rows.items():
        named = "; ".join(where) if len(where) <= MOST_NAMED else f"In {len(where)} of the rows"
        yield text if len(where) == len(comparisons) else f"{named}: {text}"


def on_speedups(comparison: Comparison, labels: Labels) -> Iterator[str]:
    rows = results(comparison)
    yield from limits(comparison, labels)
    for row in rows[rows.reason != ""].itertuples():
        yield f"{labels.method(comparison, row.series)} {'failed' if row.failed else 'was skipped'}: {row.reason}"
    if any(run.data.get("growing_negatives") for run in comparison.all_runs):
        yield "Training drew its negatives from a pool that grows with the stream."
    if any(run.data.get("historical_negatives") for run in comparison.all_runs):
        yield "Half of the training negatives were earlier pairs."
    if rows[rows.runs > 0].lr.nunique() > 1:
        yield f"Learning rates: {_listed(comparison, labels, itemgetter('runs'), '{lr:g}')}."
    if chosen := [run.chosen for run in map(comparison.first, comparison.runs) if run.chosen]:
        yield f"Tuning chose {'; '.join(dict.fromkeys(chosen))}."
    for heading, selection in LISTS.items():
        if listed := _listed(comparison, labels, *selection):
            yield f"{heading}: {listed}."
    others = rows[rows.series.isin(comparison.others)]
    for margin, goal in comparison.other_goals.items() if len(others) and comparison.has_target else ():
        found = (
            f"{labels.method(comparison, row.series)} {with_interval(row.other_targets[margin])}"
            for row in others.itertuples()
        )
        yield f"Speedup to {comparison.metric.upper()} {goal.target:.4f} (margin {margin}): {'; '.join(found)}."
