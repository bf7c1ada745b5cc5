"""Choose the runs that stand beside a claim. The choice never looks at what they measured."""

import math
from itertools import product
from typing import Any, NamedTuple

from harness.analysis.claims.conditions import differences
from harness.analysis.claims.findings import Case, Difference, Finding, coverage, machine_of
from harness.analysis.claims.measures import MEASURES
from harness.analysis.claims.pairs import find_pairs, model_of, paper_dataset
from harness.analysis.claims.papers import RunClaim, Selector
from harness.analysis.comparison import Comparison
from harness.analysis.pairing import Paired


class Candidate(NamedTuple):
    pair: Paired
    case: Case

    @property
    def cell(self) -> tuple[str, str]:
        return paper_dataset(self.pair), model_of(self.pair)

    @property
    def rules(self) -> tuple[bool, bool]:
        return self.pair.first.evaluation_rules


def _candidates(claim: RunClaim, strategy: Selector, comparisons: list[Comparison]) -> list[Candidate]:
    """Nearest to the paper's experiment first."""
    measure, found = MEASURES[claim.measure], []
    own = [claim.metric, claim.least_epochs] if measure.of_metric else []
    for pair in find_pairs(comparisons, strategy, claim.against):
        value, run = measure.of(pair, *own), pair.first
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


def _distance(claim: RunClaim, pair: Paired, case: Case) -> tuple[Any, ...]:
    """The IDs are hashes of what was known before the runs, so they break ties blindly."""
    options = pair.first.options
    return (
        bool(pair.first.data.get("synthetic")),
        case.dataset not in claim.datasets,
        paper_dataset(pair) not in claim.datasets,
        model_of(pair) not in claim.models,
        -options.model.values.get("layers", 0) if claim.deepest else 0,
        len(case.differences),
        pair.first.evaluation_rules,
        -len(pair.runs),
        -options.settings.epochs,
        case.engine != "reference",
        case.ids,
    )


def run_finding(claim: RunClaim, comparisons: list[Comparison]) -> Finding:
    """The nearest runs in each of the claim's cells; or, if all are empty, the nearest of all.

    A claim's figures are read against each other, so they keep to the cells that all of them have, if there are any.
    """
    cells = list(product(claim.datasets, claim.models))
    rankings = [_candidates(claim, strategy, comparisons) for strategy in claim.strategies]
    # A figure is a mean over cells, so it takes all of them from runs that were evaluated as the nearest run was.
    rankings = [[each for each in ranked if each.rules == ranked[0].rules] for ranked in rankings]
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
