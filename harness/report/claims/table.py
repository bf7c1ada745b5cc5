"""Findings as the claims' tables."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, get_args

import pandas as pd

from harness.analysis.claims.findings import Case, Direction, Finding, Mark, accepted
from harness.analysis.claims.papers import Claim, RunClaim, published
from harness.report.tables import number
from harness.table import Table

MOST_NAMES = 3
MARKS: tuple[Mark, ...] = get_args(Mark)
DIRECTIONS: tuple[Direction, ...] = get_args(Direction)
HEADINGS = [
    "claim",
    "published",
    "ours",
    "tolerance",
    "mark",
    "direction",
    "on any device",
    "differs in",
    "measured on",
]
KEY = (
    "A claim is reproduced or not only on its paper's data and settings, and a time only on its hardware. Otherwise it"
    " is not comparable, and ours is the nearest measurement, chosen without regard to its value.",
    "The direction holds if the effect has the paper's sign, whatever its size; where the paper claims no loss of"
    " accuracy, if the loss is within the tolerance. It is judged where at most the features or the hardware differ.",
    "A cell is one dataset with one model, and a figure over several is their mean. The CSV has each difference and"
    " the records' IDs.",
)
CEILING = (
    "Speedups and validation losses are against fixed batches of 900. On any device: the most that our counts of"
    " steps allow, since a larger step takes no less time."
)


class Section(NamedTuple):
    """What is written under one file stem."""

    stem: str
    tables: list[Table]
    data: pd.DataFrame


def claims_tables(findings: list[Finding]) -> list[Table]:
    """A summary with a line for each paper, and then each paper's claims."""
    papers = {
        source: [finding for finding in findings if finding.claim.source == source]
        for source in published().sources
    }
    marks = Counter(finding.mark for finding in findings)
    summary = Table(
        "Published claims: " + ", ".join(f"{marks[mark]} {mark}" for mark in MARKS if marks[mark]),
        ["paper", "claims", *MARKS, *(f"direction {direction}" for direction in DIRECTIONS)],
        [[source, *map(str, _counts(own))] for source, own in papers.items()],
        list(KEY),
    )
    return [summary, *(_paper_table(source, own) for source, own in papers.items())]


def _counts(findings: list[Finding]) -> list[int]:
    found = Counter(outcome for finding in findings for outcome in (finding.mark, finding.direction))
    return [len(findings), *(found[outcome] for outcome in (*MARKS, *DIRECTIONS))]


def _paper_table(source: str, findings: list[Finding]) -> Table:
    """Without the columns that none of its claims fills."""
    machines = list(dict.fromkeys(case.machine for finding in findings for case in finding.all_cases))
    rows = [dict(zip(HEADINGS, _cells(finding, machines), strict=True)) for finding in findings]
    headings = [heading for heading in HEADINGS if any(row[heading] for row in rows)]
    notes = [published().sources[source], *[CEILING] * ("on any device" in headings)]
    if machines:
        notes.append(f"Machines: {'; '.join(f'[{place}] {name}' for place, name in enumerate(machines, 1))}.")
    shown = [[row[heading] for heading in headings] for row in rows]
    return Table(source, headings, shown, notes, len(headings), key=source)


def _cells(finding: Finding, machines: list[str]) -> list[str]:
    claim = finding.claim
    form = published().quantities[claim.quantity].form
    stated = " / ".join(map(form.format, claim.published))
    if claim.up_to is not None:
        stated += f" to {form.format(claim.up_to)}"
    ceilings = " / ".join(number(value, form) for value in finding.ceilings)
    return [
        claim.text,
        f"at least {stated}" if claim.bound == "at least" else stated,
        " / ".join(number(value, form) for value in finding.ours) if finding.all_cases else "–",
        _tolerance(claim),
        finding.mark,
        finding.direction or "",
        "" if all(map(math.isnan, finding.ceilings)) else f"at most {ceilings}",
        ", ".join(dict.fromkeys(difference.kind for difference in finding.differences)),
        _measured_on(finding.all_cases, machines),
    ]


def _tolerance(claim: Claim) -> str:
    quantity = published().quantities[claim.quantity]
    if not quantity.tolerance:
        return "none"
    return f"{quantity.shown} below" if claim.bound == "at least" else f"±{quantity.shown}"


def _measured_on(cases: list[Case], machines: list[str]) -> str:
    if not cases:
        return ""
    models = _names((case.model for case in cases), "models")
    datasets = _names((case.dataset for case in cases), "datasets")
    places = ", ".join(
        str(place) for place, name in enumerate(machines, 1) if name in {c.machine for c in cases}
    )
    return f"{models} on {datasets}; {seeds_text(cases)} [{places}]"


def _names(names: Iterable[str], plural: str) -> str:
    distinct = list(dict.fromkeys(names))
    return ", ".join(distinct) if len(distinct) <= MOST_NAMES else f"{len(distinct)} {plural}"


def seeds_text(cases: Sequence[Case]) -> str:
    counts = [case.seeds for case in cases if case.seeds]
    if not counts:
        return f"{len(cases)} profile{'s' * (len(cases) > 1)}"
    fewest, most = min(counts), max(counts)
    return f"{most} seed{'s' * (most > 1)}" if fewest == most else f"{fewest} to {most} seeds"


def provenance(cases: Sequence[Case]) -> dict[str, Any]:
    """The columns that say what a figure was measured on."""
    columns = {
        field: "; ".join(dict.fromkeys(getattr(case, field) for case in cases))
        for field in ("dataset", "model", "engine", "machine")
    }
    seeds = min((case.seeds for case in cases if case.seeds), default=None)
    return {**columns, "seeds": seeds, "records": " ".join(each for case in cases for each in case.ids)}


def claims_data(findings: list[Finding]) -> pd.DataFrame:
    """A row for each published figure. The figures of one claim share its mark and direction."""
    rows = []
    for finding in findings:
        claim = finding.claim
        for place, (figure, ours) in enumerate(zip(claim.published, finding.ours, strict=True)):
            low, high = accepted(claim, figure)
            rows.append(
                {
                    "id": claim.id,
                    "source": claim.source,
                    "claim": claim.text,
                    "strategy": claim.strategies[place] if isinstance(claim, RunClaim) else "",
                    "published": figure,
                    "published_up_to": claim.up_to,
                    "accepted_from": low,
                    "accepted_to": high,
                    "ours": ours,
                    "mark": finding.mark,
                    "differences": "; ".join(difference.detail for difference in finding.differences),
                    **provenance(finding.cases[place]),
                    "direction": finding.direction,
                    "any_device_at_most": finding.ceilings[place],
                }
            )
    return pd.DataFrame(rows)
