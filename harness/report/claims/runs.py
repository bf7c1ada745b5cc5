"""Choose the runs that stand beside a claim. The choice never looks at what they measured."""

import math
from itertools import product
from typing import Any, NamedTuple

from harness.report.claims.conditions import differences
from harness.report.claims.findings import Case, Difference, Finding, coverage, machine_of
from harness.report.claims.measures import MEASURES
from harness.report.claims.pairs import Pair, find_pairs
from harness.report.claims.papers import RunClaim, Selector, published
from harness.report.groups import Group


class Candidate(NamedTuple):
    pair: Pair
    case: Case

    @property
    def cell(self) -> tuple[str, str]:
        return self.pair.paper_dataset, self.pair.model


def candidates(claim: RunClaim, strategy: Selector, groups: list[Group]) -> list[Candidate]:
    """Nearest to the paper's experiment first."""
    against = published().strategies[claim.against] if claim.against else None
    measure, found = MEASURES[claim.measure], []
    for pair in find_pairs(groups, strategy, against):
        value, run = measure.of(pair), pair.first
        if not math.isnan(value):
            case = Case(
                value,
                run.dataset,
                run.model,
                run.engine,
                machine_of(run),
                len(pair.runs),
                tuple(each.id for each in pair.runs + pair.baseline),
                differences(claim, strategy, pair),
                measure.ceiling(pair),
            )
            found.append(Candidate(pair, case))
    return sorted(found, key=lambda candidate: _distance(claim, *candidate))


def _distance(claim: RunClaim, pair: Pair, case: Case) -> tuple[Any, ...]:
    """The IDs are hashes of what was known before the runs, so they break ties blindly."""
    options = pair.first.options
    return (
        bool(pair.first.data.get("synthetic")),
        case.dataset not in claim.datasets,
        pair.paper_dataset not in claim.datasets,
        pair.model not in claim.models,
        -options["model"].get("layers", 0) if claim.deepest else 0,
        len(case.differences),
        -len(pair.runs),
        -options["settings"]["epochs"],
        case.engine != "reference",
        case.ids,
    )


def run_finding(claim: RunClaim, groups: list[Group]) -> Finding:
    """The nearest runs in each of the claim's cells; or, if all are empty, the nearest of all.

    A claim's figures are read against each other, so they keep to the cells that all of them have, if there are any.
    """
    cells = list(product(claim.datasets, claim.models))
    rankings = [candidates(claim, published().strategies[name], groups) for name in claim.strategies]
    measured = [{candidate.cell for candidate in ranked} for ranked in rankings if ranked]
    shared = [cell for cell in cells if all(cell in own for own in measured)]
    cases: list[list[Case]] = []
    gaps: list[Difference] = []
    for ranked in rankings:
        nearest = {candidate.cell: candidate.case for candidate in reversed(ranked)}
        if chosen := [nearest[cell] for cell in shared or cells if cell in nearest]:
            gaps += coverage(len(chosen), len(cells), "cells")
        cases.append(chosen or [candidate.case for candidate in ranked[:1] if claim.elsewhere])
    gaps += coverage(sum(map(bool, cases)), len(cases), "figures")
    return Finding(claim, cases, tuple(dict.fromkeys(gaps)))
