"""The sentences under tables and figures. A sentence appears only if it changes what a reader should conclude or do."""

from collections.abc import Collection, Iterator, Sequence
from typing import Literal

from harness.analysis.comparison import Comparison
from harness.analysis.crossing import MARGIN, best_point, levels
from harness.analysis.outcomes import CHANCE
from harness.analysis.ranking import winner_of
from harness.analysis.runs import rows_of
from harness.analysis.score import seeds_for_precision
from harness.analysis.summary import Result, results
from harness.report.cells import plural
from harness.report.labels import Labels
from harness.store.benchmark import TIME_LIMIT
from harness.store.profile import Profile
from harness.store.record import Record

Topic = Literal["target", "accuracy"]
"""What a table shows: times to the target, or test accuracy. A note on either is left out of other tables."""
KEY = (
    "Times and ratios are geometric means over paired seeds, and brackets hold 95% intervals. A speedup is the "
    "baseline's seconds to the target over the strategy's; “in steps” and “in events” count those instead of seconds. "
    "Accuracy is a mean ± its standard deviation."
)
LIMITS = "≤ and ≥ mark a limit: some runs did not reach the target, or were there at their first evaluation."
CAPPED = f"A run that diverges, crashes or needs over {TIME_LIMIT} times the baseline's time counts as 1/{TIME_LIMIT}."
MATCHED = "A matched control has the strategy's mean batch size and learning rate, so only the batch boundaries differ."
BEST_FIXED_BATCH = "The best fixed batch has the size and the learning rate that won the tuning."
UNTUNED = "A verdict holds only at the learning rate that ran. --tune finds each strategy's own rate."
STOPPED = "Runs stopped at the target, so their test accuracy is not the highest that they could reach."
STILL_IMPROVING = "The baseline was still improving, so more --epochs would set a higher target."
UNWATCHED = (
    "The machine was not watched for other work (CASCADE_BENCH_IGNORE_LOAD), so the seconds may be too high."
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
UNDER_HEURISTIC = "The untrained recency heuristic scores above the target."
BELOW_HEURISTIC = "The untrained recency heuristic is more accurate on validation."
AT_CHANCE = "The target is no better than guessing, so the times to it say nothing about the strategies."
JOINED = "Runs from different folders did not take turns, so a drift in the machine's speed may affect their ratios."
ONE_SEED = "One seed gives no interval, and so no verdict. Add --seeds 5."
MORE_SEEDS = "More seeds may settle what is undecided: --precision 0.15 adds them."
IMPRECISE = "The intervals are wider than --precision asks for. A higher --max-seeds allows more seeds."
UNKNOWN = (
    "A speedup is unknown if runs on both sides fell short, or were at a target at their first evaluation."
)
MORE_EVALUATIONS = (
    "To time runs that are at the target so early, add --evals-per-epoch 4 or give a higher --target."
)
LONGER_RUNS = "To time the runs that fell short, give more --epochs or a lower --target."
BY_DEVICE = "Where only the batch boundaries differ, a large GPU goes by steps, and a CPU by events."
MOST_NAMED = 3


def machines(measured: Sequence[Record | Profile]) -> str:
    found = set()
    for each in measured:
        processor = each.hardware.get("gpu") or each.hardware.get("cpu")
        found.add(f"{processor}, {plural(each.threads, 'thread')}, torch {each.versions.get('torch')}")
    return "; ".join(sorted(found))


def aim(comparison: Comparison) -> str:
    if not comparison.has_target:
        return "none"
    return f"validation {comparison.metric.upper()} " + ", ".join(
        f"{goal.target:.4f}" for goal in comparison.goals
    )


def lacks_seconds(comparison: Comparison) -> bool:
    """Return whether other work on the machine has left no seconds to compare."""
    rows = results(comparison)
    compared = [row for row in rows if row["series"] in comparison.others] or rows
    return any(row["disturbed"] for row in rows) and not any(row["epoch_speedup"].seeds for row in compared)


def _on_comparison(comparison: Comparison, labels: Labels, topics: Collection[Topic]) -> Iterator[str]:
    """Yield the comparison's conclusion, and then whatever limits that conclusion."""
    obstacle = _nothing_to_time(comparison, labels)
    if "target" in topics:
        if obstacle:
            yield obstacle
        elif winner := winner_of(comparison):
            yield f"{labels(winner)} is faster than all others."
    yield from spoilt_runs(comparison, labels, with_reasons=True)
    if "target" in topics:
        if lacks_seconds(comparison):
            yield from _without_the_clock(comparison, labels)
        if not obstacle:
            yield from _on_limits(comparison)
        yield from _on_tuning(comparison, labels)
        yield from _on_target(comparison)
    elif "accuracy" in topics and _is_below_heuristic(comparison):
        yield BELOW_HEURISTIC
    if "accuracy" in topics and comparison.stopped_at_target:
        yield STOPPED
    yield from _on_records(comparison, labels)


def notes_on(
    comparisons: Sequence[Comparison], labels: Labels, topics: Collection[Topic] = ("target", "accuracy")
) -> Iterator[str]:
    """Yield the notes of a table of one comparison or several. A note names its comparisons unless it is about all."""
    rows: dict[str, list[str]] = {}
    for comparison in comparisons:
        for text in _on_comparison(comparison, labels, topics):
            rows.setdefault(text, []).append(labels.title(comparison))
    for text, where in rows.items():
        if len(where) == len(comparisons) or text in (LIMITS, CAPPED, ONE_SEED, MORE_SEEDS, BY_DEVICE):
            yield text
        elif len(where) <= MOST_NAMED:
            yield f"{'; '.join(where)}: {text}"
        else:
            yield f"In {len(where)} of the rows: {text}"
    skipped: dict[str, list[str]] = {}
    for row in (row for comparison in comparisons for row in results(comparison)):
        if row["verdict"] == "skipped":
            skipped.setdefault(row["series"], []).append(row["reason"])
    for series, reasons in skipped.items():
        how_often = f" in {len(reasons)} of the rows. In the first" if len(reasons) > 1 else ""
        yield f"{labels(series)} was skipped{how_often}: {reasons[0]}"


def spoilt_runs(comparison: Comparison, labels: Labels, with_reasons: bool = False) -> Iterator[str]:
    """Count the runs that diverged or failed, and those that other work on the machine disturbed."""
    rows = results(comparison)
    for what in ("diverged", "failed"):
        spoilt = [row for row in rows if row[what]]
        if len(spoilt) > MOST_NAMED:
            count = sum(row[what] for row in spoilt)
            first = f" The first: {spoilt[0]['reason']}" if with_reasons and spoilt[0]["reason"] else ""
            yield f"{count} of {len(comparison.all_runs)} runs {what}, under {len(spoilt)} strategies.{first}"
            continue
        for row in spoilt:
            reason = f": {row['reason']}" if with_reasons and row["reason"] else "."
            yield f"{labels.method(comparison, row['series'])} {what} in {row[what]} of {row['runs']} runs{reason}"
    if disturbed := sum(row["disturbed"] for row in rows):
        remedy = " The same command repeats those runs." if with_reasons else ""
        runs = sum(row["runs"] for row in rows)
        yield f"The machine was busy during {disturbed} of {runs} runs, so their seconds are missing.{remedy}"


def in_steps_and_events(row: Result) -> str:
    """Say what the counts of steps and events show, which need no clock."""
    steps, events = row["steps_ratio"].answer, row["events_ratio"].answer
    return (
        f"{steps} in steps and in events" if steps == events else f"{steps} in steps, and {events} in events"
    )


def _without_the_clock(comparison: Comparison, labels: Labels) -> Iterator[str]:
    rows = [row for row in results(comparison) if row["series"] in comparison.others]
    rows = [row for row in rows if row["steps_ratio"].seeds > 1]
    for row in rows:
        yield f"{labels.method(comparison, row['series'])}: {in_steps_and_events(row)}."
    if any(row["only_cuts"] and row["steps_ratio"].answer != row["events_ratio"].answer for row in rows):
        yield BY_DEVICE


def _nothing_to_time(comparison: Comparison, labels: Labels) -> str | None:
    finished = [(name, run) for name in comparison.runs for run in comparison.finished(name)]
    if not finished:
        return "No run finished."
    if not comparison.has_target:
        return (
            f"There is no target, since no run of the baseline {labels(comparison.baseline)} finished. "
            "Choose another baseline with `report --baseline`, or give `run --target`."
        )
    rows = [row for row in results(comparison) if row["runs"]]
    if not any(row["reached"] for row in rows):
        best, nearest = max((levels(run, comparison.crossing).max(), name) for name, run in finished)
        return f"No run reached {comparison.target:.4f}. {labels(nearest)} came nearest, with {best:.4f}."
    if all(comparison.goal.cost(run).most == 0 for _, run in finished):
        return "The target is met before any training, so there is no time to compare."
    return None


def _lacks_precision(comparison: Comparison) -> bool:
    """Return whether the limit on the seeds ended a sweep that asked for a precision."""
    design = comparison.design
    if not design.precision or len(comparison.runs[comparison.baseline]) < design.max_seeds:
        return False
    needed = (seeds_for_precision(rows_of(comparison, name), design.precision) for name in comparison.others)
    return max(needed, default=0) > design.max_seeds


def _on_limits(comparison: Comparison) -> Iterator[str]:
    """Explain the table's limits, and say what would settle the verdicts that are undecided."""
    rows = results(comparison)
    quantity = "steps_ratio" if lacks_seconds(comparison) else "speedup"
    ratios = [row[quantity] for row in rows if row["series"] in comparison.others]
    shown = list(ratios)
    if quantity == "speedup":
        shown += [row["seconds_to_target"] for row in rows]
    if any(found.bound in ("under", "over") for found in shown):
        yield LIMITS
    if any(found.bound == "both" for found in ratios):
        yield UNKNOWN
    if any(row["capped"] for row in rows):
        yield CAPPED
    if _lacks_precision(comparison):
        yield IMPRECISE
    undecided = [found for found in ratios if found.seeds and found.answer == "undecided"]
    if comparison.workload or not undecided:
        return
    if any(found.bound for found in undecided):
        early = sum(row["at_first_evaluation"] for row in rows)
        short = sum(row["runs"] - row["reached"] for row in rows)
        yield MORE_EVALUATIONS if early > short else LONGER_RUNS
    if all(row["runs"] <= 1 for row in rows):
        yield ONE_SEED
    elif not comparison.design.precision and not all(found.bound for found in undecided):
        yield MORE_SEEDS


def _on_tuning(comparison: Comparison, labels: Labels) -> Iterator[str]:
    rows = [row for row in results(comparison) if comparison.finished(row["series"])]
    has_verdict = any(row["verdict"] in ("faster", "slower", "tie") for row in rows)
    if has_verdict and not comparison.workload and not all(row["tuned"] for row in rows):
        yield UNTUNED
    if chosen := [run.chosen for run in map(comparison.first, comparison.runs) if run.chosen]:
        yield f"Tuning chose {'; '.join(dict.fromkeys(chosen))}."
    edges = [
        f"{labels.method(comparison, row['series'])} ({row['grid_edge']})" for row in rows if row["grid_edge"]
    ]
    if edges:
        yield f"Tuned to the edge of the grid, so a better value may lie beyond: {'; '.join(edges)}."
    tuned_to = comparison.tuning.goal.target
    if comparison.design.tune_epochs and tuned_to < comparison.target - MARGIN:
        yield f"The tuning trials were too short to see the target, and went by {tuned_to:.4f}."


def _on_target(comparison: Comparison) -> Iterator[str]:
    if comparison.metric == "ap" and comparison.target <= CHANCE:
        yield AT_CHANCE
        return
    if comparison.target < comparison.floor:
        yield UNDER_HEURISTIC
    rising = sum(best_point(run) is run.curve[-1] for run in comparison.setters)
    if comparison.trained and not comparison.given_targets and 2 * rising > len(comparison.setters):
        yield STILL_IMPROVING


def _is_below_heuristic(comparison: Comparison) -> bool:
    runs = [run for series in comparison.runs for run in comparison.finished(series)]
    best = max((best_point(run).val[run.metric] or 0 for run in runs), default=1.0)
    return comparison.trained and best < comparison.floor


def _on_records(comparison: Comparison, labels: Labels) -> Iterator[str]:
    """Pass on the records' own warnings, and say how the runs were made where that was unusual."""
    warned: dict[str, dict[str, None]] = {}
    for series, own in comparison.runs.items():
        for warning in (warning for run in own for warning in run.warnings):
            warned.setdefault(warning, {})[labels.method(comparison, series)] = None
    for warning, names in warned.items():
        if len(names) >= sum(bool(comparison.tried(series)) for series in comparison.runs):
            yield warning
        elif len(names) <= MOST_NAMED:
            yield f"{'; '.join(names)}: {warning}"
        else:
            yield f"Under {len(names)} of the strategies: {warning}"
    runs = comparison.all_runs
    if any(run.unwatched for run in runs):
        yield UNWATCHED
    if any(run.earlier_tie_rule for run in runs):
        yield EARLIER_TIE_RULE
    if any(run.replayed_memory and run.options.model.name not in WITHOUT_MEMORY for run in runs):
        yield REPLAYED_MEMORY
    if comparison.from_several_folders:
        yield JOINED
