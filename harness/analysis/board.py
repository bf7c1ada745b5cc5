"""The leaderboard: a folder's entries, ranked among the published entries on the same workloads."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal

import pandas as pd

from harness.analysis.comparison import Comparison
from harness.analysis.exports import scored_runs_table
from harness.analysis.runs import Row, rows_of
from harness.analysis.score import Estimate, difference_in_test, score
from harness.analysis.summary import counts, peak_memory, tidy
from harness.errors import InputError
from harness.store.benchmark import DEFINITION, REFERENCE, Scoring

PUBLISHED = DEFINITION.parent
"""Holds cpu.csv and, once a GPU's board is published, cuda.csv. Each is a copy of that board's scored_runs.csv."""
BESIDE_THE_SCORE = ("steps_ratio", "events_ratio", "epoch_speedup", "relative_loss")
Unranked = Literal["applies to none", "refused", "incomplete", "disturbed", "unwatched", "unknown"]
"""Why an entry has no place."""


class Board:
    """The scores of the entries that `scorings` list, from the comparisons of their workloads."""

    def __init__(self, scorings: Sequence[Scoring], comparisons: Sequence[Comparison]) -> None:
        self.comparisons = [each for each in comparisons if each.workload]
        self.benchmark = scorings[0].benchmark
        entries = [entry for each in scorings for entry in each.entries]
        runs = [run for comparison in self.comparisons for run in comparison.all_runs]
        versions = {each.benchmark.identity for each in scorings}
        kinds = {(run.device, run.evaluation_rules) for run in runs}
        if len(versions) > 1 or len(kinds) > 1 or len(entries) > len({*entries}):
            raise InputError(
                "These folders cannot share a leaderboard: they score the same entry twice, "
                "or differ in the device, in the benchmark or its version, or in how their release evaluated runs."
            )
        self.device = runs[0].device
        self.entries = [each.name for each in entries]
        self.own: dict[str, list[Row]] = {name: [] for name in [REFERENCE, *self.entries]}
        """The rows of each of the folder's entries."""
        for comparison in self.comparisons:
            for name in comparison.runs:
                self.own[name] += rows_of(comparison, name, REFERENCE)
        self._open = {name for each in scorings for name in each.open_entries}
        self.published: dict[str, list[Row]] = {}
        self._read_published({run.id for run in runs})

    def _read_published(self, own_runs: set[str]) -> None:
        path = PUBLISHED / f"{self.device}.csv"
        if self.benchmark.file or not path.exists():
            return
        table = pd.read_csv(path, dtype={"run": str, "baseline_run": str, "series": str})
        table = table[table.version == self.benchmark.version]
        if {*table.run} <= own_runs:  # the published board's own folder is compared with nothing
            return
        for columns in table.to_dict("records"):
            self.published.setdefault(columns["series"], []).append(Row.from_flat(columns))
        self._open |= {*table.series[table.board == "open"]}

    def board_of(self, entry: str) -> str:
        return "open" if entry in self._open else "closed"

    def scored_runs(self) -> pd.DataFrame:
        """Return the folder's rows, with all that is needed to rank other entries against them."""
        table = scored_runs_table(row for rows in self.own.values() for row in rows)
        boards = [*map(self.board_of, table.series)]
        return table.assign(
            version=None if self.benchmark.file else self.benchmark.version, device=self.device, board=boards
        )

    @cached_property
    def workloads(self) -> list[str]:
        """The workloads that all scores go by: an entry of the folder has a result there, or no entry applies."""
        found = []
        for workload in self.benchmark.workloads:
            each = [_on(self.own[entry], workload.name) for entry in self.entries]
            if any(score(rows, "steps_ratio").seeds for rows in each) or all(map(_is_skipped, each)):
                found.append(workload.name)
        return found

    @property
    def is_partial(self) -> bool:
        return len(self.workloads) < len(self.benchmark.workloads)

    @property
    def seeds(self) -> int:
        """The most seeds that any entry of the folder has on all of its workloads."""
        return max(self.score(self.own[entry], "steps_ratio").seeds for entry in self.entries)

    def _applied(self, rows: list[Row]) -> dict[str, list[Row]]:
        """Return an entry's rows on each of `workloads` that the entry applies to."""
        by_workload = {name: _on(rows, name) for name in self.workloads}
        return {name: own for name, own in by_workload.items() if not _is_skipped(own)}

    def score(self, rows: list[Row], quantity: str = "speedup") -> Estimate:
        """Return an entry's mean over the workloads that it applies to. It is unknown if any of those has no result."""
        applied = self._applied(rows).values()
        if not all(score(own, quantity).seeds for own in applied):
            return Estimate()
        return score([row for own in applied for row in own], quantity)

    def overall(self, rows: list[Row], quantity: str = "speedup") -> Estimate:
        """Return the leaderboard's score, in which a workload that the entry does not apply to counts as 1."""
        applied = self._applied(rows)
        return self.score(rows, quantity).power(len(applied) / len(self.workloads)) if applied else Estimate()

    @cached_property
    def ranking(self) -> list[dict[str, Any]]:
        """A row for each entry, best first. An entry of the folder replaces a published entry of the same name."""
        if not self.workloads:
            return []
        own = [self._row(entry, rows, "this run") for entry, rows in self.own.items() if entry != REFERENCE]
        others = [entry for entry in self.published if entry not in self.own]
        published = [self._row(entry, self.published[entry], "published") for entry in others]
        rows = [row for row in published if not row["unranked"]]
        rows += [self._reference(), *own]
        rows.sort(key=_order)
        for row in rows:
            rivals = [other for other in rows if other["board"] == row["board"] and not other["unranked"]]
            ahead = sum(other["score"].value > row["score"].value for other in rivals)
            row["place"] = None if row["unranked"] else ahead + 1
        return rows

    def _reference(self) -> dict[str, Any]:
        """Return the reference's row. Its score is 1 by definition, even where the reference did not need to run."""
        row = self._row(REFERENCE, self.own[REFERENCE], "this run")
        return row | {
            "score": Estimate(1, 1, 1),
            "score_in_steps": Estimate(1, 1, 1),
            "last_target_speedup": Estimate(1, 1, 1),
            "score_where_it_applies": 1,
            "bound": None,
            "unranked": None,
        }

    def _row(self, entry: str, rows: list[Row], source: str) -> dict[str, Any]:
        applied, overall = self._applied(rows), self.overall(rows)
        counted = [row for own in applied.values() for row in own]
        speedup = self.score(rows)
        beside = {quantity: self.score(rows, quantity) for quantity in BESIDE_THE_SCORE}
        unranked = _why_unranked(counted, speedup, beside["steps_ratio"]) if applied else "applies to none"
        if any(row.own.outcome == "refused" for row in rows):  # on any workload, whether or not it is scored
            unranked, overall = "refused", Estimate()
        return {
            "board": self.board_of(entry),
            "place": None,
            "entry": entry,
            "score": overall,
            "bound": overall.bound,
            "unranked": unranked,
            "score_in_steps": self.overall(rows, "steps_ratio"),
            "last_target_speedup": self.overall(_to_last_targets(rows)),
            "test_difference": difference_in_test(counted),
            "partial": self.is_partial,
            "seeds": beside["steps_ratio"].seeds,
            "applies_to": " ".join(applied),
            "score_where_it_applies": speedup.value,
            **counts(counted),
            "slow_path": any(row.own.slow_path for row in counted),
            "peak_memory": peak_memory(counted),
            **beside,
            **{f"speedup.{name}": score(applied.get(name, [])).value for name in self.workloads},
            "source": source,
        }

    def table(self, rows: Sequence[dict[str, Any]] | None = None) -> pd.DataFrame:
        """Return the ranking, or some of its rows, as plain numbers. A score that is only a limit keeps its value."""
        rows = self.ranking if rows is None else rows
        if not rows:
            return pd.DataFrame(
                columns=["board", "place", "entry", "score", "score_low", "score_high", "source"]
            )
        return tidy(rows).assign(score=[row["score"].value for row in rows]).astype({"place": "Int64"})

    @cached_property
    def agreement(self) -> list[dict[str, Any]]:
        """Compare each entry of the folder with its published row. The reference, whose score is 1, goes by epochs."""
        rows = []
        for entry in self.own:
            own, published = self.own[entry], self.published.get(entry, [])
            if entry == REFERENCE:
                measure = "epochs_to_target"
                here, there = self.score(own, measure), self.score(published, measure)
            else:
                measure = "score"
                here, there = self.overall(own), self.overall(published)
            if here.seeds and there.seeds:
                row = {"entry": entry, "measure": measure, "result": here, "published": there}
                rows.append(row | {"agree": here.agrees_with(there), "partial": self.is_partial})
        return rows if any(row["entry"] != REFERENCE for row in rows) else []


def _to_last_targets(rows: list[Row]) -> list[Row]:
    """Return the rows of each workload's highest target."""
    highest: dict[str, float] = {}
    for row in rows:
        highest[row.workload] = max(row.target, highest.get(row.workload, 0))
    return [row for row in rows if row.target == highest[row.workload]]


def _why_unranked(rows: list[Row], speedup: Estimate, steps_ratio: Estimate) -> Unranked | None:
    """Return why an entry has no place, from its rows on the workloads that it applies to."""
    runs = [run for row in rows for run in (row.own, row.baseline)]
    if not speedup.seeds:
        was_busy = any(run.disturbed for run in runs)
        return "disturbed" if was_busy and steps_ratio.seeds else "incomplete"
    if any(run.unwatched for run in runs):
        return "unwatched"
    return "unknown" if math.isnan(speedup.value) else None


def _order(row: dict[str, Any]) -> tuple[str, float]:
    """Sort by board and then by falling score, with the entries that have no place last."""
    return row["board"], math.inf if row["unranked"] else -row["score"].value


def _on(rows: list[Row], workload: str) -> list[Row]:
    return [row for row in rows if row.workload == workload]


def _is_skipped(rows: list[Row]) -> bool:
    return bool(rows) and all(row.own.outcome == "skipped" for row in rows)
