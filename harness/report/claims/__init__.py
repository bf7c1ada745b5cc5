"""The published claims of Cascade, Orca and the kernel study, beside what the records measure."""

import pandas as pd

from harness.report.claims.grid import grids
from harness.report.claims.kernels import kernel_finding
from harness.report.claims.papers import published
from harness.report.claims.runs import run_finding
from harness.report.claims.table import claims_data, claims_table
from harness.report.groups import Group
from harness.store.profile import Profile
from harness.table import Table

__all__ = ["claims_report"]


def claims_report(groups: list[Group], profiles: list[Profile]) -> list[tuple[str, Table, pd.DataFrame]]:
    """File stem, text and tidy data of the claims table and of Cascade's grids; nothing if no claim is measured.

    The groups may come from several suites. Runs are compared only within a group.
    """
    findings = [run_finding(claim, groups) for claim in published().run_claims]
    findings += [kernel_finding(claim, profiles) for claim in published().kernel_claims]
    measured = any(finding.all_cases for finding in findings)
    claims = [("claims", claims_table(findings), claims_data(findings))] if measured else []
    return [*claims, *grids(groups)]
