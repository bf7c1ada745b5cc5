"""The answer of each comparison: in one row of a table, and in a sentence with its caveats."""

from collections import Counter
from typing import NamedTuple

import pandas as pd

from harness.analysis.crossing import best_point, levels
from harness.report.contrast import Contrast
from harness.report.devices import on_any_device
from harness.report.groups import Group
from harness.report.rates import grid_edges
from harness.report.repeat import repeat_command
from harness.report.tables import amount, estimate_columns, with_interval
from harness.table import Table

NAMED_IN_A_CELL = 2


class Verdict(NamedTuple):
    group: Group
    sentence: str
    lead: Contrast | None = None
    """The best-placed strategy against the baseline."""
    winner: str | None = None
    """Only one that is shown to be faster than every other series."""
    caveats: tuple[str, ...] = ()
    command: str | None = None


def verdict(group: Group) -> Verdict:
    lead, winner = _lead(group), winner_of(group)
    sentence = _nothing_to_time(group) or (_compared(lead, winner) if lead else _alone(group))
    return Verdict(group, sentence, lead, winner, _caveats(group, lead, winner), repeat_command(group))


def _lead(group: Group) -> Contrast | None:
    """A control leads only where there is no other rival."""
    names = [name for name in group.rivals if not group.first(name).control] or group.rivals
    return max(
        (Contrast(group, name, group.baseline) for name in names), key=lambda pair: pair.lead, default=None
    )


def winner_of(group: Group) -> str | None:
    names = list(filter(group.finished, group.runs))

    def beats_all(name: str) -> bool:
        return all(Contrast(group, name, other).answer == "faster" for other in names if other != name)

    return next(filter(beats_all, names), None) if len(names) > 1 else None


def _nothing_to_time(group: Group) -> str | None:
    tried = list(filter(group.tried, group.runs))
    if not any(map(group.finished, tried)):
        reason = next((run.reason for name in tried for run in group.tried(name) if run.reason), None)
        return "every run failed" + (f" (the first: {reason.rstrip('.')})." if reason else ".")
    if not group.has_target:
        return (
            f"there is no target, since no run of the baseline {group.baseline} finished; "
            "choose another with `report --baseline`, or give `run --target`."
        )
    if not any(map(group.reached, tried)):
        results = {
            name: max(levels(run, group.crossing).max() for run in group.finished(name))
            for name in filter(group.finished, tried)
        }
        nearest = max(results, key=results.__getitem__)
        return f"no run reached {group.aim}; {nearest} came nearest, with {results[nearest]:.4f}."
    if all(cost.most == 0 for name in tried for cost in group.costs(name).values()):
        return f"{group.aim} is met before any training, so there is no time to compare."
    return None


def _count(group: Group, series: str) -> str:
    return f"{group.reached(series)} of {len(group.tried(series))}"


def _own_seconds(group: Group) -> str:
    return amount(Contrast(group, group.baseline, group.baseline).needs("train_seconds"), "{:.1f} s")


def _alone(group: Group) -> str:
    count = _count(group, group.baseline)
    return f"{group.baseline}, the only series, reached {group.aim} in {count} runs ({_own_seconds(group)})."


def _compared(pair: Contrast, winner: str | None) -> str:
    group, found = pair.group, pair.to_target
    seeds = "one seed" if found.seeds == 1 else f"{found.seeds} seeds"
    said = f"{pair.series} against the baseline {pair.rival}, to {group.aim}: {pair.finding}. "
    said += f"The speedup is {with_interval(found)} over {seeds}"
    if found.misses:
        said += f", reaching it in {_count(group, pair.series)} runs against {_count(group, pair.rival)}"
    if found.seeds > 1 and (devices := on_any_device(pair)):
        said += f". By steps and events: {devices}"
    if winner and len(group.rivals) > 1:
        said += f". {'The control ' if group.first(winner).control else ''}{winner} is faster than all others"
    return f"{said}."


def _under_floor(group: Group) -> str | None:
    if not group.target < group.floor:
        return None
    return f"The target, {group.target:.3f}, is under the {group.floor:.3f} that the untrained recency model scores."


def _caveats(group: Group, lead: Contrast | None, winner: str | None) -> tuple[str, ...]:
    named = list(dict.fromkeys(filter(None, [lead.series if lead else None, winner, group.baseline])))
    warned = {
        warning: name for name in reversed(named) for run in group.runs[name] for warning in run.warnings
    }
    caveats = [f"Caveat on {name}: {warning}" for warning, name in warned.items()]
    for series in named:
        if edges := grid_edges(group, series):
            caveats.append(f"Tuning put {series} at the edge of the grid in {' and '.join(edges)}.")
    rising = sum(best_point(run) is run.curve[-1] for run in group.setters)
    if not group.given_target and 2 * rising > len(group.setters):
        caveats.append("The baseline was still improving, so a longer run would set a higher target.")
    return (*caveats, *filter(None, [_under_floor(group)]))


def answers_table(verdicts: list[Verdict]) -> Table:
    """The one table that a report opens with."""
    groups = [each.group for each in verdicts]
    headings = ["dataset", "model", "comparison", "answer", "speedup to target", "other series"]
    rows = [[each.group.dataset, _model(each.group, groups), *_answer(each)] for each in verdicts]
    notes = ["A speedup above 1 favours the first strategy named. Brackets hold its 95% interval."]
    if under := [group for group in groups if _under_floor(group)]:
        where = (
            "every row"
            if len(under) == len(groups) > 1
            else "; ".join(f"{g.model} on {g.dataset}" for g in under)
        )
        notes.append(f"The untrained recency model scores above the target in {where}.")
    for each in verdicts:
        warnings = (
            (text for run in each.group.runs[each.lead.series] for text in run.warnings) if each.lead else ()
        )
        notes += [f"{each.lead and each.lead.series}: {text}" for text in warnings]
    kept = len(headings) - (not any(row[-1] for row in rows))
    return Table(
        "Which is sooner at the target?",
        headings[:kept],
        [row[:kept] for row in rows],
        [*dict.fromkeys(notes)],
        kept,
    )


def _model(group: Group, groups: list[Group]) -> str:
    """With its protocol or engine, where rows differ in that."""
    varied = (key for key in ("protocol", "engine") if len({getattr(other, key) for other in groups}) > 1)
    return ", ".join([group.model, *(getattr(group, key) for key in varied)])


def _answer(found: Verdict) -> list[str]:
    group, lead = found.group, found.lead
    if lead is None:
        timed = bool(group.costs(group.baseline))
        return [group.baseline, "no rival" if timed else "failed", _own_seconds(group), ""]
    others = {
        name: Contrast(group, name, group.baseline).answer for name in group.rivals if name != lead.series
    }
    if len(others) > NAMED_IN_A_CELL:
        rest = ", ".join(f"{count} {word}" for word, count in Counter(others.values()).most_common())
    else:
        rest = "; ".join(f"{group.brief(name)}: {word}" for name, word in others.items())
    return [f"{lead.series} vs {lead.rival}", lead.finding, with_interval(lead.to_target), rest]


def answers_data(verdicts: list[Verdict]) -> pd.DataFrame:
    return pd.DataFrame(
        each.group.cell()
        | {"baseline": each.group.baseline, "target": each.group.target, "floor": each.group.floor}
        | (
            {"series": lead.series, "verdict": lead.answer, "seeds_needed": lead.seeds_needed}
            | estimate_columns("speedup", lead.to_target)
            if (lead := each.lead)
            else {}
        )
        for each in verdicts
    )


def verdicts_data(verdicts: list[Verdict]) -> pd.DataFrame:
    return pd.DataFrame(
        each.group.cell()
        | {
            "winner": each.winner,
            "verdict": each.sentence,
            "caveats": " ".join(each.caveats),
            "command": each.command,
        }
        for each in verdicts
    )
