"""All that a suite's report says, worked out once for the files, the terminal and the page."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from harness.analysis.comparison import Comparison, spanning
from harness.analysis.staleness import staleness_data
from harness.analysis.summary import accuracy_table, all_runs, summarise
from harness.report.accuracy import accuracy_text
from harness.report.across import across_data, across_table
from harness.report.claims import Section
from harness.report.controls import best_data, best_table, controls_data, controls_table
from harness.report.devices import devices_data, devices_table
from harness.report.hardware import hardware_data, hardware_table, machines
from harness.report.rates import tuning_data, tuning_table
from harness.report.speedups import factors_data, factors_table, speedup_table
from harness.report.staleness import staleness_table
from harness.report.verdict import Verdict, answers_table, verdict
from harness.store.profile import Profile
from harness.table import Table

PER_COMPARISON = {
    "speedups": (speedup_table, summarise),
    "controls": (controls_table, controls_data),
    "best_fixed": (best_table, best_data),
    "devices": (devices_table, devices_data),
    "factors": (factors_table, factors_data),
    "staleness": (staleness_table, staleness_data),
    "tuning": (tuning_table, tuning_data),
}
"""By file stem: the text table of one comparison, and the tidy data of all."""


@dataclass
class Contents:
    comparisons: list[Comparison]
    profiles: list[Profile]
    claims: list[Section]
    awaited: int
    """Runs that the manifest lists and that have no record yet."""

    @cached_property
    def explained(self) -> list[tuple[Verdict, dict[str, Table]]]:
        """Each verdict with the tables behind it, by file stem. Those with no rows are left out."""
        return [
            (
                verdict(comparison),
                {
                    stem: table
                    for stem, (text, _) in PER_COMPARISON.items()
                    if (table := text(comparison)).rows
                },
            )
            for comparison in self.comparisons
            if comparison.trained
        ]

    @property
    def verdicts(self) -> list[Verdict]:
        return [each for each, _ in self.explained]

    @cached_property
    def answers(self) -> list[Table]:
        return [answers_table(self.verdicts)] if self.verdicts else []

    @cached_property
    def across(self) -> tuple[list[Table], pd.DataFrame]:
        comparisons = spanning(self.comparisons)
        return [*map(across_table, comparisons)], across_data(comparisons)

    @cached_property
    def accuracy(self) -> list[Table]:
        return accuracy_text(accuracy_table(self.comparisons))

    @cached_property
    def hardware(self) -> tuple[list[Table], pd.DataFrame]:
        data = hardware_data([*all_runs(self.comparisons), *self.profiles])
        return [hardware_table(data)] if len(data) else [], data

    @property
    def unfinished(self) -> list[str]:
        if not self.awaited:
            return []
        return [f"The sweep is unfinished: no record yet of {self.awaited} of the runs that it lists."]

    @property
    def remarks(self) -> list[str]:
        key = (
            "Times and speedups are geometric means over paired seeds, with 95% intervals in brackets. A miss counts "
            "as a time beyond its run's end; where half the runs or more miss, only a bound is given. Accuracy at "
            "equal time is a mean with its interval, and other results are medians."
        )
        return [key, f"Measured on {machines(all_runs(self.comparisons))}.", *self.unfinished]
