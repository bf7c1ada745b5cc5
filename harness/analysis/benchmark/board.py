"""A folder's entries, ranked among the published entries on the same workloads."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from harness.analysis.benchmark.pairs import COLUMNS, NOT_APPLICABLE, scored_runs
from harness.analysis.benchmark.scores import score_of
from harness.errors import InputError
from harness.store.benchmark import REFERENCE, Scoring
from harness.store.folders import Folders
from harness.store.record import Entry, Record

PUBLISHED = Path(__file__).parent
"""Holds cpu.csv and, once a GPU's board is published, cuda.csv. Each is a copy of that board's scored_runs.csv."""
BESIDE_THE_SCORE = ("epoch_speedup", "relative_loss", "step_ratio", "event_ratio")


class Board:
    def __init__(self, scoring: Scoring, runs: Sequence[tuple[Entry, Record]]) -> None:
        self.scoring, self.runs, self.own = scoring, runs, scored_runs(scoring, runs)
        self.device, self.entries = runs[0][1].device, [each.name for each in scoring.entries]
        path = PUBLISHED / f"{self.device}.csv"
        known = pd.read_csv(path) if path.exists() else pd.DataFrame(columns=COLUMNS)
        # The published board's own folder is compared with nothing.
        is_itself = {*known.run} == {*self.own.run}
        self.published = known[(known.version == scoring.benchmark.version) & (not is_itself)]

    @classmethod
    def of(cls, folders: Sequence[Folders]) -> "Board | None":
        """Join the scored runs of several folders. Return None if the folders have no such runs."""
        found = [each.recorded() for each in folders if each.manifest.exists()]
        scored = [(manifest.scoring, runs) for manifest, runs in found if manifest.scoring and runs]
        if not scored:
            return None
        entries = [entry for scoring, _ in scored for entry in scoring.entries]
        kinds = {
            (scoring.benchmark.version, run.device, run.evaluation_rules)
            for scoring, runs in scored
            for _, run in runs
        }
        if len(kinds) > 1 or len(entries) > len({*entries}):
            raise InputError(
                "These folders cannot share a leaderboard: they score the same entry twice, "
                "or differ in the device, in the benchmark's version or in how their release evaluated runs."
            )
        joined = scored[0][0].model_copy(update={"entries": tuple(entries)})
        return cls(joined, [run for _, runs in scored for run in runs])

    @cached_property
    def workloads(self) -> list[str]:
        """The workloads on which every entry of the folder has a run that counts. All scores go by these alone."""
        counted = self.own.dropna(subset="speedup").groupby("workload").entry.agg(set)
        names = (each.name for each in self.scoring.benchmark.workloads)
        return [name for name in names if {*self.entries} <= counted.get(name, set())]

    @property
    def is_partial(self) -> bool:
        return len(self.workloads) < len(self.scoring.benchmark.workloads)

    def _by_entry(self, runs: pd.DataFrame) -> dict[str, pd.DataFrame]:
        """Return the runs that count, of the entries that have such runs on all of `workloads`."""
        counted = runs[runs.workload.isin(self.workloads)].dropna(subset="speedup")
        groups = counted.groupby("entry", sort=False)
        return {entry: own for entry, own in groups if own.workload.nunique() == len(self.workloads)}

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """A row for each entry, best first. An entry of the folder replaces a published entry of the same name."""
        own = self._by_entry(self.own)
        rows = [
            self._row(entry, runs) | {"source": "this run" if entry in own else "published"}
            for entry, runs in (self._by_entry(self.published) | own).items()
        ]
        if not rows:
            return pd.DataFrame(columns=["board", "entry", "score", "score_low", "score_high", "source"])
        table = pd.DataFrame(rows).sort_values(["board", "score"], ascending=[True, False], kind="stable")
        table.insert(1, "place", table.groupby("board").score.rank(method="min", ascending=False).astype(int))
        return table.reset_index(drop=True)

    def _row(self, entry: str, runs: pd.DataFrame) -> dict[str, Any]:
        applied, score = runs[runs.outcome != NOT_APPLICABLE], score_of(runs)
        names = [name for name in self.workloads if name in {*applied.workload}]
        return {
            "board": runs.board.iloc[0],
            "entry": entry,
            **dict(zip(("score", "score_low", "score_high"), score, strict=True)),
            "partial": self.is_partial,
            "applies_to": " ".join(names),
            "score_where_it_applies": score_of(applied).value,
            "runs": len(applied),
            "reached": int((applied.outcome == "reached").sum()),
            "diverged": int((applied.outcome == "diverged").sum()),
            "trained_in_full": int(applied.lasted.count()),
            "lasted": int(applied.lasted.sum()),
            "at_first_evaluation": int(applied.at_first_evaluation.eq(True).sum()),
            "slow_path": bool(applied.slow_path.any()),
            **{column: score_of(applied, column).value for column in BESIDE_THE_SCORE},
            **{
                f"speedup.{name}": score_of(applied[applied.workload == name]).value
                for name in self.workloads
            },
        }

    @cached_property
    def agreement(self) -> pd.DataFrame:
        """Compare each entry of the folder with its published row. The reference, whose score is 1, goes by epochs."""
        own, published, rows = self._by_entry(self.own), self._by_entry(self.published), []
        for entry in (name for name in [REFERENCE, *self.entries] if name in own.keys() & published.keys()):
            column, measure = ("epochs", "epochs to target") if entry == REFERENCE else ("speedup", "score")
            here, there = score_of(own[entry], column, published[entry]), score_of(published[entry], column)
            rows.append([entry, measure, *here, *there, here.overlaps(there)])
        sides = [side + end for side in ("result", "published") for end in ("", "_low", "_high")]
        # The reference alone is no comparison of entries.
        has_entry = any(entry != REFERENCE for entry, *_ in rows)
        return pd.DataFrame(rows if has_entry else [], columns=["entry", "measure", *sides, "agree"])
