"""The Cascade paper's grid of datasets and models, ours beside the published, per variant and engine."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from harness.analysis.claims.findings import Case, Finding, differences_of
from harness.analysis.claims.pairs import model_of, paper_dataset
from harness.analysis.claims.papers import RunClaim, published
from harness.analysis.claims.runs import candidates
from harness.analysis.comparison import Comparison
from harness.report.claims.table import CEILING, Section, provenance, seeds_text
from harness.report.tables import number, ratio
from harness.table import Table

VARIANTS = {"paper": "cascade", "released": "released"}
SETUP = "cascade"


class Line(NamedTuple):
    """One of a dataset's rows. `key` names the published values."""

    key: str
    label: str
    measure: str
    quantity: str
    against: str | None = "fixed-900"


LINES = (
    Line("epoch_speedup", "epoch speedup", "epoch_speedup", "speedup"),
    Line("relative_loss", "relative loss", "relative_loss", "share"),
    Line("matched_loss", "matched fixed batch's loss", "relative_loss", "share"),
    Line("mean_batch", "mean batch", "mean_batch", "size", against=None),
)
Cells = dict[tuple[str, Line, str], Case]
"""By dataset, line and model."""


def grids(comparisons: list[Comparison]) -> Iterator[Section]:
    for variant in VARIANTS:
        for engine in sorted({comparison.engine for comparison in comparisons}):
            cells = _cells([comparison for comparison in comparisons if comparison.engine == engine], variant)
            if any(line.key == "epoch_speedup" for _, line, _ in cells):
                yield Section(
                    f"cascade_grid_{variant}_{engine}",
                    [_table(cells, variant, engine)],
                    _data(cells, variant),
                )


def _claim(line: Line, figure: float = math.inf) -> RunClaim:
    grid = published().grid
    return RunClaim.model_construct(
        id=line.key,
        source="Cascade",
        text=line.label,
        published=(figure,),
        quantity=line.quantity,
        measure=line.measure,
        datasets=grid.datasets,
        models=grid.models,
        strategies=(),
        against=line.against,
        setup=SETUP,
    )


def _cells(comparisons: list[Comparison], variant: str) -> Cells:
    """Other data has a row of its own if it was run under the paper's protocol, as the large streams are."""
    facts, cells = published(), Cells()
    for line in LINES:
        strategy = facts.strategies[VARIANTS[variant]]
        if line.key == "matched_loss":
            strategy = facts.strategies["matched"].model_copy(update={"matched_to": VARIANTS[variant]})
        for pair, case in candidates(_claim(line), strategy, comparisons):
            belongs = (
                paper_dataset(pair) in facts.grid.datasets
                or pair.first.protocol == facts.setups[SETUP].settings["protocol"]
            )
            if belongs and model_of(pair) in facts.grid.models:
                cells.setdefault((paper_dataset(pair), line, model_of(pair)), case)
    return cells


def _figure(dataset: str, line: Line, model: str) -> float:
    grid = published().grid
    row = getattr(grid, line.key).get(dataset)
    return row[grid.models.index(model)] if row else math.nan


def _rows(cells: Cells) -> list[tuple[str, Line]]:
    """Those with a published or a measured figure."""
    grid = published().grid
    measured = {(dataset, line) for dataset, line, _ in cells}
    datasets = [*grid.datasets, *sorted({dataset for dataset, _ in measured} - set(grid.datasets))]
    return [
        (dataset, line)
        for dataset in datasets
        for line in LINES
        if (dataset, line) in measured or dataset in getattr(grid, line.key)
    ]


def _table(cells: Cells, variant: str, engine: str) -> Table:
    models, cases = published().grid.models, list(cells.values())
    rows = []
    for dataset, line in _rows(cells):
        findings = [_finding(cells, dataset, line, model) for model in models]
        rows.append([dataset, line.label, *(_text(finding, variant) for finding in findings)])
        ceilings = [finding.ceilings[0] for finding in findings]
        if not all(map(math.isnan, ceilings)):
            rows.append([dataset, "on any device, at most", *map(ratio, ceilings)])
    notes = [
        "Ours, then the paper's in brackets; then whether its direction holds, where that can be judged.",
        CEILING,
        f"Measured on {', '.join(dict.fromkeys(case.dataset for case in cases))}; {seeds_text(cases)};"
        f" {'; '.join(dict.fromkeys(case.machine for case in cases))}.",
    ]
    if found := differences_of(cases):
        notes.append(f"† Not comparable: {'; '.join(difference.detail for difference in found)}.")
    title = f"Cascade's grid: {variant} variant, {engine} engine"
    return Table(title, ["dataset", "figure", *models], rows, notes, labels=2)


def _finding(cells: Cells, dataset: str, line: Line, model: str) -> Finding:
    case = cells.get((dataset, line, model))
    return Finding(_claim(line, _figure(dataset, line, model)), [[case] if case else []])


def _is_claimed(finding: Finding, variant: str) -> bool:
    """The paper's figures are claims about its own variant."""
    return variant == "paper" and not math.isnan(finding.claim.published[0])


def _text(finding: Finding, variant: str) -> str:
    form, [figure] = published().quantities[finding.claim.quantity].form, finding.claim.published
    text = number(finding.ours[0], form) + "†" * bool(finding.differences)
    if not math.isnan(figure):
        text += f" ({form.format(figure)})"
    return f"{text} {finding.direction}" if finding.direction and _is_claimed(finding, variant) else text


def _data(cells: Cells, variant: str) -> pd.DataFrame:
    rows = []
    for dataset, line in _rows(cells):
        for model in published().grid.models:
            finding = _finding(cells, dataset, line, model)
            claimed = _is_claimed(finding, variant)
            rows.append(
                {
                    "variant": variant,
                    "row": dataset,
                    "column": model,
                    "figure": line.key,
                    "published": finding.claim.published[0],
                    "ours": finding.ours[0],
                    "mark": finding.mark if claimed else "",
                    "differences": "; ".join(difference.detail for difference in finding.differences),
                    **provenance(finding.all_cases),
                    "direction": finding.direction if claimed else None,
                    "any_device_at_most": finding.ceilings[0],
                }
            )
    return pd.DataFrame(rows)
