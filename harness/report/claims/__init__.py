"""The published claims of Cascade, Orca and the kernel study, beside what the records measure."""

from harness.analysis.claims.kernels import kernel_finding
from harness.analysis.claims.papers import published
from harness.analysis.claims.runs import run_finding
from harness.analysis.comparison import Comparison
from harness.report.claims.grid import grids
from harness.report.claims.table import Section, claims_data, claims_tables
from harness.store.profile import Profile

__all__ = ["Section", "claims_report"]


def claims_report(comparisons: list[Comparison], profiles: list[Profile]) -> list[Section]:
    """The claims and Cascade's grids; nothing if no claim is measured.

    The comparisons may come from several suites. Runs are compared only within a comparison.
    """
    findings = [run_finding(claim, comparisons) for claim in published().run_claims]
    findings += [kernel_finding(claim, profiles) for claim in published().kernel_claims]
    measured = any(finding.all_cases for finding in findings)
    claims = [Section("claims", claims_tables(findings), claims_data(findings))] if measured else []
    return [*claims, *grids(comparisons)]
