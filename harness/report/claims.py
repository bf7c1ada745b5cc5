"""The papers' claims as tables: a summary, and then the measured claims of each paper."""

from collections.abc import Iterable
from typing import get_args

import pandas as pd

from harness.analysis.claims.findings import Answer, Case, Mark
from harness.analysis.claims.papers import published
from harness.analysis.claims.table import FOR_READING
from harness.report.cells import number
from harness.report.labels import file_name
from harness.report.tables import Section
from harness.table import Table

MOST_NAMES = 3
KEY = [
    "A claim agrees or disagrees, within its tolerance, where our events, model and settings are the paper's and"
    " at most the features or the hardware differ. A time from another device is answered only if no device could"
    " reach it.",
    "Every other claim is open, and ours is then the nearest measurement, chosen without regard to its value.",
    "The column mark is stricter, and is judged only if no condition differs. The direction holds if the effect has"
    " the paper's sign, whatever its size; where the paper claims no loss of accuracy, if the loss is within the"
    " tolerance.",
    "A cell is one dataset with one model, and a figure over several is their mean. The CSV has each difference and"
    " the records' IDs.",
]
ANY_DEVICE = "On any device: the most that our counts of steps allow, since a larger step takes no less time."


def claims_section(figures: pd.DataFrame) -> Section:
    if figures.empty:
        return Section("claims", [], figures)
    claims, answers, marks = figures.drop_duplicates(["source", "id"]), get_args(Answer), get_args(Mark)
    counts = [
        [
            source,
            str(len(own)),
            *(str(sum(own.answer.eq(word) | own.mark.eq(word))) for word in answers + marks),
        ]
        for source, own in claims.groupby("source", sort=False)
    ]
    totals = ", ".join(f"{count} {word}" for word in answers if (count := sum(claims.answer == word)))
    totals = totals.replace("agrees", "agree")
    headings = ["paper", "claims", *answers, *marks]
    papers = [
        _paper(*each) for each in figures.groupby("source", sort=False) if any(each[1].mark != "not tested")
    ]
    tables = [Table(f"The papers' claims: {totals}", headings, counts, KEY), *papers]
    return Section("claims", tables, figures.drop(columns=FOR_READING))


def _paper(source: str, figures: pd.DataFrame) -> Table:
    """The table leaves out the columns that none of the paper's claims fills."""
    tested = figures[figures.mark != "not tested"]
    machines = list(dict.fromkeys(case.machine for cases in tested.cases for case in cases))
    rows = [_cells(own, machines) for _, own in tested.groupby("id", sort=False)]
    headings = [heading for heading in rows[0] if any(row[heading] for row in rows)]
    notes = [figures.citation.iloc[0], *[ANY_DEVICE] * ("on any device" in headings)]
    notes.append(f"Machines: {'; '.join(f'[{place}] {name}' for place, name in enumerate(machines, 1))}.")
    if untested := "; ".join(figures.claim.drop(tested.index).unique()):
        notes.append(f"Not tested: {untested}.")
    for remedy, own in figures[figures.settled_by != ""].groupby("settled_by", sort=False):
        notes.append(f"To settle {'; '.join(own.claim.unique())}: {remedy}")
    return Table(
        source, headings, [[row[key] for key in headings] for row in rows], notes, len(headings), source
    )


def _cells(figures: pd.DataFrame, machines: list[str]) -> dict[str, str]:
    claim = figures.iloc[0]
    quantity, at_least = published().quantities[claim.quantity], claim.bound == "at least"

    def shown(column: str) -> str:
        return " / ".join(number(value, quantity.form) for value in figures[column])

    tolerance = f"{quantity.shown} below" if at_least else f"±{quantity.shown}"
    up_to = f" to {shown('published_up_to')}" if pd.notna(claim.published_up_to) else ""
    return {
        "claim": claim.claim,
        "published": "at least " * at_least + shown("published") + up_to,
        "ours": shown("ours"),
        "tolerance": tolerance if quantity.tolerance else "none",
        "answer": claim.answer,
        "mark": claim.mark,
        "direction": claim.direction if pd.notna(claim.direction) else "",
        "on any device": f"at most {shown('any_device_at_most')}"
        if figures.any_device_at_most.count()
        else "",
        "differs in": claim.kinds,
        "measured on": _measured_on(claim.cases, machines),
    }


def _measured_on(cases: list[Case], machines: list[str]) -> str:
    models = _names((case.model for case in cases), "models")
    datasets = _names((file_name(case.dataset) for case in cases), "datasets")
    counts = sorted({case.seeds for case in cases if case.seeds})
    ends, unit = (
        (dict.fromkeys([counts[0], counts[-1]]), "seed") if counts else ({len(cases): None}, "profile")
    )
    places = ", ".join(sorted({str(machines.index(case.machine) + 1) for case in cases}))
    return f"{models} on {datasets}; {' to '.join(map(str, ends))} {unit}{'s' * (max(ends) > 1)} [{places}]"


def _names(names: Iterable[str], plural: str) -> str:
    distinct = list(dict.fromkeys(names))
    return ", ".join(distinct) if len(distinct) <= MOST_NAMES else f"{len(distinct)} {plural}"
