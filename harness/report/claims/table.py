"""Findings as the claims table."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from harness.report.claims.findings import Case, Finding, accepted
from harness.report.claims.papers import Claim, RunClaim, published
from harness.report.tables import number
from harness.table import Table

HEADINGS = ["claim", "published", "ours", "tolerance", "mark", "differs in", "measured on"]
MOST_NAMES = 3
KEY = (
    "A claim is judged only on its paper's data and settings, and a time only on its hardware. Otherwise ours is the"
    " nearest measurement, chosen without regard to its value; the CSV has each difference and the records' IDs."
    " Over several datasets or models it is the mean. Cascade's speedups and losses are against fixed batches of 900."
)


def claims_table(findings: list[Finding]) -> Table:
    machines = list(dict.fromkeys(case.machine for finding in findings for case in finding.all_cases))
    marks = Counter(finding.mark for finding in findings)
    notes = [
        KEY,
        "Machines: " + "; ".join(f"[{place}] {name}" for place, name in enumerate(machines, 1)) + ".",
        *(f"{source}: {text}" for source, text in published().sources.items()),
    ]
    title = "Published claims: " + ", ".join(
        f"{count} {mark}" for mark, count in sorted(marks.items(), reverse=True)
    )
    return Table(title, HEADINGS, [_cells(finding, machines) for finding in findings], notes, len(HEADINGS))


def _cells(finding: Finding, machines: list[str]) -> list[str]:
    claim = finding.claim
    form = published().quantities[claim.quantity].form
    stated = " / ".join(map(form.format, claim.published))
    if claim.up_to is not None:
        stated += f" to {form.format(claim.up_to)}"
    return [
        f"{claim.source}: {claim.text}",
        f"at least {stated}" if claim.bound == "at least" else stated,
        " / ".join(number(value, form) for value in finding.ours) if finding.all_cases else "–",
        _tolerance(claim),
        finding.mark,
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
    """A row for each published figure. The figures of one claim share its mark."""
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
                }
            )
    return pd.DataFrame(rows)
