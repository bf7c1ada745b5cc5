"""The answer of each comparison: in one row of a table, and in a sentence with its caveats."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from harness.analysis.comparison import Comparison
from harness.analysis.contrast import Contrast
from harness.analysis.crossing import MARGIN, best_point, levels
from harness.analysis.ranking import winner_of
from harness.report.limits import busy_note, limits
from harness.report.repeat import repeat_command
from harness.report.tables import amount, with_interval
from harness.table import Table

NAMED_IN_A_CELL = 2


class Verdict(NamedTuple):
    comparison: Comparison
    sentence: str
    lead: Contrast | None = None
    """The best-placed strategy against the baseline."""
    winner: str | None = None
    """Only one that is shown to be faster than every other series."""
    caveats: tuple[str, ...] = ()
    command: str | None = None


def verdict(comparison: Comparison) -> Verdict:
    lead, winner = _lead(comparison), winner_of(comparison)
    sentence = _nothing_to_time(comparison) or (_compared(lead, winner) if lead else _alone(comparison))
    return Verdict(
        comparison, sentence, lead, winner, _caveats(comparison, lead, winner), repeat_command(comparison)
    )


def _lead(comparison: Comparison) -> Contrast | None:
    """A control leads only where there is no other rival."""
    names = [name for name in comparison.others if not comparison.first(name).control] or comparison.others
    return max(
        (Contrast(comparison, name, comparison.baseline) for name in names),
        key=lambda pair: pair.lead,
        default=None,
    )


def _nothing_to_time(comparison: Comparison) -> str | None:
    tried = list(filter(comparison.tried, comparison.runs))
    if not any(map(comparison.finished, tried)):
        reason = next((run.reason for name in tried for run in comparison.tried(name) if run.reason), None)
        what = (
            "diverged" if all(comparison.diverged(n) == len(comparison.tried(n)) for n in tried) else "failed"
        )
        return f"every run {what}" + (f" (the first: {reason.rstrip('.')})." if reason else ".")
    if not comparison.has_target:
        return (
            f"there is no target, since no run of the baseline {comparison.baseline} finished; "
            "choose another with `report --baseline`, or give `run --target`."
        )
    if not any(map(comparison.reached, tried)):
        results = {
            name: max(levels(run, comparison.crossing).max() for run in comparison.finished(name))
            for name in filter(comparison.finished, tried)
        }
        nearest = max(results, key=results.__getitem__)
        return f"no run reached {comparison.aim}; {nearest} came nearest, with {results[nearest]:.4f}."
    if {cost.most for name in tried for cost in comparison.costs(name).values()} == {0}:
        return f"{comparison.aim} is met before any training, so there is no time to compare."
    return None


def _count(comparison: Comparison, series: str) -> str:
    return f"{comparison.reached(series)} of {len(comparison.tried(series))}"


def _own_seconds(comparison: Comparison) -> str:
    return amount(
        Contrast(comparison, comparison.baseline, comparison.baseline).needs("train_seconds"), "{:.1f} s"
    )


def _alone(comparison: Comparison) -> str:
    count = _count(comparison, comparison.baseline)
    seconds = _own_seconds(comparison)
    return f"{comparison.baseline}, the only series, reached {comparison.aim} in {count} runs ({seconds})."


def _compared(pair: Contrast, winner: str | None) -> str:
    comparison, found = pair.comparison, pair.to_target
    seeds = "one seed" if found.seeds == 1 else f"{found.seeds} seeds"
    said = f"{pair.series} against the baseline {pair.rival}, to {comparison.aim}: {pair.finding}. "
    said += f"The speedup is {with_interval(found)}" + f" over {seeds}" * bool(found.seeds)
    if any(comparison.reached(name) < len(comparison.tried(name)) for name in (pair.series, pair.rival)):
        said += f", reaching it in {_count(comparison, pair.series)} runs against {_count(comparison, pair.rival)}"
    if pair.ratio("steps").seeds > 1 and (devices := pair.on_any_device):
        said += f". By steps and events: {devices}"
    if winner and len(comparison.others) > 1:
        said += f". {'The control ' if comparison.first(winner).control else ''}{winner} is faster than all others"
    return f"{said}."


def _under_floor(comparison: Comparison) -> str | None:
    if not comparison.target < comparison.floor:
        return None
    target, floor = comparison.target, comparison.floor
    return f"The target, {target:.3f}, is under the {floor:.3f} that the untrained recency model scores."


def _caveats(comparison: Comparison, lead: Contrast | None, winner: str | None) -> tuple[str, ...]:
    named = list(dict.fromkeys(filter(None, [lead.series if lead else None, winner, comparison.baseline])))
    warned = {
        warning: name for name in reversed(named) for run in comparison.runs[name] for warning in run.warnings
    }
    caveats = [f"Caveat on {name}: {warning}" for warning, name in warned.items()]
    for series in named:
        if edges := comparison.tuning.edges_of(comparison.first(series)):
            caveats.append(f"Tuning put {series} at the edge of the grid in {' and '.join(edges)}.")
    rising = sum(best_point(run) is run.curve[-1] for run in comparison.setters)
    if not comparison.given_target and 2 * rising > len(comparison.setters):
        caveats.append("The baseline was still improving, so a longer run would set a higher target.")
    if comparison.design.tune_epochs and comparison.tuning.goal.target < comparison.target - MARGIN:
        caveats.append(
            f"The tuning trials were too short to see the target, and went by {comparison.tuning.goal.target:.4f}."
        )
    caveats += filter(None, [_under_floor(comparison), busy_note(lead) if lead else None])
    return (*caveats, *limits(comparison))


def answers_table(verdicts: list[Verdict]) -> Table:
    """The one table that a report opens with."""
    comparisons = [each.comparison for each in verdicts]
    headings = ["dataset", "model", "comparison", "answer", "speedup to target", "other series"]
    rows = [
        [each.comparison.dataset, _model(each.comparison, comparisons), *_answer(each)] for each in verdicts
    ]
    notes = ["A speedup above 1 favours the first strategy named. Brackets hold its 95% interval."]
    if under := [comparison for comparison in comparisons if _under_floor(comparison)]:
        where = (
            "every row"
            if len(under) == len(comparisons) > 1
            else "; ".join(f"{g.model} on {g.dataset}" for g in under)
        )
        notes.append(f"The untrained recency model scores above the target in {where}.")
    for each in verdicts:
        warnings = (
            (text for run in each.comparison.runs[each.lead.series] for text in run.warnings)
            if each.lead
            else ()
        )
        notes += [f"{each.lead and each.lead.series}: {text}" for text in warnings]
    notes += _limits_by_row(comparisons)
    kept = len(headings) - (not any(row[-1] for row in rows))
    return Table(
        "Which is sooner at the target?",
        headings[:kept],
        [row[:kept] for row in rows],
        [*dict.fromkeys(notes)],
        kept,
    )


def _limits_by_row(comparisons: list[Comparison]) -> Iterator[str]:
    """Each sentence once, with the rows that it is about unless it is about all."""
    rows: dict[str, list[str]] = {}
    for each in comparisons:
        busy = (busy_note(Contrast(each, name, each.baseline)) for name in each.others)
        for text in (*limits(each), *filter(None, busy)):
            rows.setdefault(text, []).append(f"{_model(each, comparisons)} on {each.dataset}")
    for text, where in rows.items():
        named = "; ".join(where) if len(where) <= NAMED_IN_A_CELL else f"In {len(where)} of the rows"
        yield text if len(where) == len(comparisons) else f"{named}: {text}"


def _model(comparison: Comparison, comparisons: list[Comparison]) -> str:
    """With its protocol or engine, where rows differ in that."""
    varied = (
        key for key in ("protocol", "engine") if len({getattr(other, key) for other in comparisons}) > 1
    )
    return ", ".join([comparison.model, *(getattr(comparison, key) for key in varied)])


def _answer(found: Verdict) -> list[str]:
    comparison, lead = found.comparison, found.lead
    if lead is None:
        alone = Contrast(comparison, comparison.baseline, comparison.baseline)
        word = alone.answer if alone.answer in ("diverged", "failed") else "no rival"
        return [comparison.baseline, alone.with_count(word), _own_seconds(comparison), ""]
    others = {
        name: Contrast(comparison, name, comparison.baseline)
        for name in comparison.others
        if name != lead.series
    }
    if len(others) > NAMED_IN_A_CELL:
        words = Counter(pair.answer for pair in others.values())
        rest = ", ".join(f"{count} {word}" for word, count in words.most_common())
        if diverged := sum(map(comparison.diverged, others)):
            rest += f" ({diverged} of {sum(len(comparison.tried(name)) for name in others)} runs diverged)"
    else:
        rest = "; ".join(f"{comparison.brief(name)}: {pair.brief_finding}" for name, pair in others.items())
    return [f"{lead.series} vs {lead.rival}", lead.finding, with_interval(lead.to_target), rest]


def answers_data(verdicts: list[Verdict]) -> pd.DataFrame:
    return pd.DataFrame(
        each.comparison.cell()
        | {
            "baseline": each.comparison.baseline,
            "target": each.comparison.target,
            "floor": each.comparison.floor,
        }
        | (
            {"series": lead.series, "verdict": lead.answer, "seeds_needed": lead.seeds_needed}
            | lead.to_target.columns("speedup")
            | {"diverged": each.comparison.diverged(lead.series), "tuned": lead.is_tuned}
            | {"machine_busy": lead.machine_busy}
            if (lead := each.lead)
            else {}
        )
        for each in verdicts
    )


def verdicts_data(verdicts: list[Verdict]) -> pd.DataFrame:
    return pd.DataFrame(
        each.comparison.cell()
        | {
            "winner": each.winner,
            "verdict": each.sentence,
            "caveats": " ".join(each.caveats),
            "command": each.command,
        }
        for each in verdicts
    )
