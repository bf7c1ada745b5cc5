"""The table of a survey's candidate workloads, and the file of those that qualify."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import yaml

from harness.analysis import survey as rules
from harness.analysis.survey import Problem, Survey
from harness.report.cells import number
from harness.report.labels import Labels
from harness.report.tables import Section
from harness.store.benchmark import Benchmark
from harness.table import Table

FILE = "workloads.yaml"
PROBLEMS: dict[Problem, str] = {
    "unfinished": "some of its runs failed or are missing. Give the same command again",
    "unstable": "a run of the reference diverged. Try lower learning rates, as with --set lr_grid=[0.0001,0.0003]",
    "still rising": "the accuracy was still rising when the runs ended. Give more --epochs",
    "noisy": f"its rise is less than {rules.LEAST_RISE_IN_SWINGS} times its swing between epochs",
    "too quick": f"the reference reaches the last target in fewer than {rules.FEWEST_EPOCHS} epochs",
    "equal targets": "the reference does not improve between two of the targets",
    "unreliable": "too few runs of the reference reached the last target. Give more --epochs",
}
KEY = (
    "The rise is from the first epoch to the plateau, and the budget is the epochs for nine tenths of that rise. "
    "The targets are the reference's median best accuracy after a quarter, a half and all of the budget."
)


def survey_row(name: str, survey: Survey) -> dict[str, Any]:
    row = {"workload": name, **survey.comparison.cell(), "problem": survey.problem}
    if not survey.is_complete:
        return row
    return row | {
        "lr": survey.runs[0].lr,
        "budget": survey.budget,
        **{f"target_{place}": target for place, target in enumerate(survey.targets, 1)},
        "plateau": survey.plateau,
        "rise": survey.rise,
        "swing": survey.swing,
        "epochs_to_last_target": survey.epochs_to_last_target,
        "reached": survey.reached,
        "heuristic": survey.comparison.floor,
    }


def survey_section(surveys: Mapping[str, Survey], labels: Labels) -> Section:
    headings = ["workload", "qualifies", "lr", "budget", "targets", "plateau", "rise", "swing", "heuristic"]
    cells, notes = [], [KEY]
    for name, survey in surveys.items():
        numbers = ["–"] * (len(headings) - 2)
        if survey.is_complete:
            targets = " ".join(f"{target:.4f}" for target in survey.targets)
            accuracies = (survey.plateau, survey.rise, survey.swing, survey.comparison.floor)
            numbers = [f"{survey.runs[0].lr:g}", str(survey.budget), targets]
            numbers += [number(each, "{:.4f}") for each in accuracies]
        cells.append([labels(name), "no" if survey.problem else "yes", *numbers])
        if survey.problem:
            notes.append(f"{labels(name)} is left out, because {PROBLEMS[survey.problem]}.")
    tables = [Table("Candidate workloads", headings, cells, notes, labels=2)] if cells else []
    return Section("survey", tables, pd.DataFrame(survey_row(*each) for each in surveys.items()))


def as_yaml(benchmark: Benchmark) -> str:
    content = benchmark.model_dump(mode="json", exclude_unset=True)
    listed = yaml.safe_dump(content, sort_keys=False, default_flow_style=None, allow_unicode=True, width=120)
    return f"# Score an entry on these workloads with `cascade-bench score ENTRY --benchmark FILE`.\n{listed}"
