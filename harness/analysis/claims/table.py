"""Every published figure beside ours, as one DataFrame."""

from collections.abc import Sequence

import pandas as pd

from harness.analysis.claims.findings import accepted
from harness.analysis.claims.kernels import kernel_finding
from harness.analysis.claims.papers import Paper, RunClaim, kernel_study
from harness.analysis.claims.runs import run_finding
from harness.analysis.comparison import Comparison
from harness.store.profile import Profile

FOR_READING = ["citation", "quantity", "bound", "kinds", "cases"]
"""The columns that only the tables for reading need."""


def judged_claims(
    papers: Sequence[Paper], comparisons: list[Comparison], profiles: list[Profile]
) -> pd.DataFrame:
    """A row for each published figure; no row if no claim is measured. A claim's figures share its mark.

    The comparisons may come from several suites. Runs are compared only within a comparison.
    """
    study = kernel_study()
    findings = [
        (paper.name, paper.source, run_finding(c, comparisons)) for paper in papers for c in paper.claims
    ]
    findings += [(study.name, study.source, kernel_finding(claim, profiles)) for claim in study.claims]
    rows = []
    for paper, citation, finding in findings if any(each.all_cases for *_, each in findings) else ():
        claim = finding.claim
        for place, (figure, cases) in enumerate(zip(claim.published, finding.cases, strict=True)):
            low, high = accepted(claim, figure)
            rows.append(
                {
                    "id": claim.id,
                    "source": paper,
                    "claim": claim.text,
                    "strategy": claim.strategies[place].name if isinstance(claim, RunClaim) else "",
                    "published": figure,
                    "published_up_to": claim.up_to,
                    "accepted_from": low,
                    "accepted_to": high,
                    "ours": finding.ours[place],
                    "mark": finding.mark,
                    "differences": "; ".join(difference.detail for difference in finding.differences),
                    **{
                        field: "; ".join(dict.fromkeys(getattr(case, field) for case in cases))
                        for field in ("dataset", "model", "engine", "machine")
                    },
                    "seeds": min((case.seeds for case in cases if case.seeds), default=None),
                    "records": " ".join(each for case in cases for each in case.ids),
                    "direction": finding.direction,
                    "any_device_at_most": finding.ceilings[place],
                    "answer": finding.answer,
                    "settled_by": claim.settled_by if finding.answer == "open" else "",
                    "citation": citation,
                    "quantity": claim.quantity,
                    "bound": claim.bound,
                    "kinds": ", ".join(dict.fromkeys(difference.kind for difference in finding.differences)),
                    "cases": finding.all_cases,
                }
            )
    return pd.DataFrame(rows)
