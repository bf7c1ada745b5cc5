"""Read the published results, and write a Markdown table of them."""

import json
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from harness.analysis.comparison import Comparison
from harness.report.build import contents_of
from harness.report.contents import Contents
from harness.store.folders import Folders

ROOT = Path(__file__).parents[2]
PUBLISHED = ROOT / "results/published"


@cache
def report_of(suite: str) -> Contents:
    return contents_of(Folders.around(PUBLISHED / suite))


def comparisons_of(suite: str) -> list[Comparison]:
    return report_of(suite).recorded


def comparison_of(suite: str, dataset: str, protocol: str, model: str) -> Comparison:
    [found] = (
        each
        for each in comparisons_of(suite)
        if (each.dataset, each.protocol, each.model) == (dataset, protocol, model)
    )
    return found


def json_of(name: str) -> Any:
    return json.loads((PUBLISHED / name).read_bytes())


def json_lines_of(name: str) -> list[Any]:
    return [json.loads(line) for line in (PUBLISHED / name).read_bytes().splitlines()]


def table(headings: Sequence[str], sides: str, rows: Iterable[Sequence[object]]) -> str:
    """Return a Markdown table. `sides` has an l or an r for each column, which aligns it to the left or the right."""
    rule = "|" + "".join("---|" if side == "l" else "--:|" for side in sides)
    first, *lines = (f"| {' | '.join(map(str, row))} |" for row in [headings, *rows])
    return "\n".join([first, rule, *lines])
