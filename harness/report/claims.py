"""The papers' claims as tables: the count of each answer, and then the measured claims of each paper."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, get_args

import pandas as pd

from harness.analysis.claims import FLAGS, HARDWARE, Claim, ClaimAnswer, Finding, Paper
from harness.report.cells import number, plural
from harness.report.notes import machines
from harness.report.tables import Section
from harness.table import Table

FORMS = {
    "speedup": "{:.2f}×",
    "epoch_speedup": "{:.2f}×",
    "relative_loss": "{:.3f}",
    "mean_batch": "{:,.0f}",
    "val_ap": "{:z.4f}",
    "test_ap": "{:z.4f}",
    "test": "{:z.4f}",
    "top_three_share": "{:.0%}",
    "top_three_in_common": "{:.0%}",
    "saving": "{:.0%}",
}
"""How the figures of a column are written. Any other column gets three significant digits."""
KEY = [
    "A claim agrees or disagrees, within its tolerance, if our events, model and settings are the paper's and at most "
    "the features or the hardware differ. A time from another device disagrees only if no device could reach the "
    "claim. Every other claim is open.",
    "A figure over several datasets or models is their arithmetic mean, as in the papers. The CSV names each claim's "
    "rows and records.",
]
ANY_DEVICE = "On any device: the most that our counts of steps allow, since a larger step takes no less time."
CHANGED_BY_FLAGS = (
    "Flags: the suite was run with flags that can change its data or settings, so it answers no claim."
)


def claims_section(findings: Sequence[Finding]) -> Section:
    if not findings:
        return Section("claims", [], pd.DataFrame())
    by_paper: dict[str, list[Finding]] = {}
    for finding in findings:
        by_paper.setdefault(finding.paper.name, []).append(finding)
    answers, counts = get_args(ClaimAnswer), []
    for name, own in by_paper.items():
        found = Counter(finding.answer for finding in own)
        counts.append([name, str(len(own)), *(str(found[answer]) for answer in answers)])
    totals = Counter(finding.answer for finding in findings)
    title = (
        f"The papers' claims: {totals['agrees']} agree, {totals['disagrees']} disagree, {totals['open']} open"
    )
    tables = [Table(title, ["paper", "claims", *answers], counts, KEY)]
    tables += [_paper_table(own[0].paper, own) for own in by_paper.values()]
    return Section("claims", tables, pd.DataFrame(map(_csv_row, findings)))


def _paper_table(paper: Paper, findings: Sequence[Finding]) -> Table:
    """The table has the measured claims, or all claims if none was measured. Empty columns are left out."""
    measured = [finding for finding in findings if finding.readings]
    rows = [_cells(finding) for finding in measured or findings]
    headings = [heading for heading in rows[0] if any(row[heading] for row in rows)]
    notes = [paper.source]
    if "on any device" in headings:
        notes.append(ANY_DEVICE)
    if any(FLAGS in finding.differences for finding in measured):
        notes.append(CHANGED_BY_FLAGS)
    for suite in dict.fromkeys(finding.looked_up.suite for finding in measured):
        records = [record for each in measured if each.looked_up.suite == suite for record in each.records]
        notes.append(f"The suite {suite} ran on {machines(records)}.")
    notes += _how_to_settle(findings)
    shown = [[row[heading] for heading in headings] for row in rows]
    return Table(paper.name, headings, shown, notes, len(headings), paper.name)


def _cells(finding: Finding) -> dict[str, str]:
    """Return a claim's cells, by their headings."""
    claim = finding.claim
    form = "{:.0%}" if claim.share_above is not None else FORMS.get(claim.column, "{:z.3g}")
    published = form.format(claim.published)
    if claim.up_to is not None:
        published += f" to {form.format(claim.up_to)}"
    if claim.bound != "about":
        published = f"{claim.bound} {published}"
    is_limited = HARDWARE in finding.differences and math.isfinite(finding.ceiling)
    measured_in = finding.looked_up.suite if finding.readings else ""
    if seeds := _seeds(finding):
        measured_in += f", {plural(seeds, 'seed')}"
    return {
        "claim": claim.text,
        "published": published,
        "ours": number(finding.ours, form),
        "tolerance": _tolerance(claim, form),
        "answer": finding.answer,
        "on any device": f"at most {form.format(finding.ceiling)}" if is_limited else "",
        "differs in": ", ".join(finding.differences),
        "measured in": measured_in,
    }


def _tolerance(claim: Claim, form: str) -> str:
    if not claim.tolerance:
        return "none"
    if claim.relative:
        size = f"{100 * claim.tolerance:g}%"
    elif "%" in form:
        size = f"{100 * claim.tolerance:g} points"
    else:
        size = f"{claim.tolerance:g}"
    return {"about": f"±{size}", "at least": f"{size} below", "at most": f"{size} above"}[claim.bound]


def _seeds(finding: Finding) -> int | None:
    return min((reading.seeds for reading in finding.readings if reading.seeds), default=None)


def _settled_by(finding: Finding) -> str:
    """Return the command that would answer an open claim, or nothing if the claim's own suite cannot answer it."""
    claim, hardware = finding.claim, finding.paper.hardware
    if finding.answer != "open" or not claim.can_be_answered:
        return ""
    command = f"cascade-bench run {claim.suite}"
    return f"{command}, on the paper's {hardware}" if hardware and claim.is_timed else command


def _how_to_settle(findings: Sequence[Finding]) -> list[str]:
    by_command: dict[str, list[str]] = {}
    for finding in findings:
        if finding.answer == "open":
            by_command.setdefault(_settled_by(finding), []).append(finding.claim.text)
    beyond = by_command.pop("", [])
    notes = [f"To settle {'; '.join(texts)}: {command}" for command, texts in by_command.items()]
    if beyond:
        notes.append(f"No suite has the paper's conditions for {'; '.join(beyond)}.")
    return notes


def _csv_row(finding: Finding) -> dict[str, Any]:
    claim = finding.looked_up
    low, high = claim.accepted
    return {
        "id": claim.id,
        "source": finding.paper.name,
        "claim": claim.text,
        "published": claim.published,
        "published_up_to": claim.up_to,
        "accepted_from": low,
        "accepted_to": high,
        "ours": finding.ours,
        "answer": finding.answer,
        "differences": "; ".join(finding.differences),
        "any_device_at_most": finding.ceiling,
        "suite": claim.suite,
        "dataset": "; ".join(claim.datasets),
        "model": "; ".join(claim.models),
        "engine": claim.engine if claim.series else None,
        "strategy": claim.series,
        "column": claim.column,
        "machine": machines(finding.records),
        "seeds": _seeds(finding),
        "records": " ".join(record.id for record in finding.records),
        "settled_by": _settled_by(finding),
    }
