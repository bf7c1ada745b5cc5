"""The names under which a report shows datasets, models and series. Analysis knows only the records' names."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import PurePath

import pandas as pd
from matplotlib.mathtext import MathTextParser

from harness.analysis.comparison import Comparison
from harness.errors import InputError, unknown
from harness.store.benchmark import short_name

NAME_COLUMNS = ("entry", "dataset", "model", "series", "method", "baseline", "control", "fresh")
USUAL = {"protocol": "default", "engine": "tuned"}


def file_name(dataset: str) -> str:
    """The dataset without its folders. Any keys that follow a file's name stay."""
    path, *keys = re.split(r"(?=:\w+=)", dataset, maxsplit=1)
    return "".join([PurePath(path).name or path, *keys])


def names_of(comparison: Comparison, series: str) -> list[str]:
    """Return the series' own name, and the other names that it stands for, such as `best fixed`."""
    names = [series, *(method for method, own in comparison.methods.items() if own == series)]
    return [*names, short_name(series)] if comparison.workload else names


class Labels:
    """Call it with a name to get that name's label. `given` holds the user's NAME=LABEL."""

    def __init__(
        self,
        comparisons: Sequence[Comparison],
        given: Iterable[str] = (),
        math: bool = False,
        datasets: Iterable[str] = (),
        entries: Sequence[str] = (),
    ) -> None:
        datasets = [*dict.fromkeys([*(each.dataset for each in comparisons), *datasets])]
        known = {name for each in comparisons for series in each.runs for name in names_of(each, series)}
        self._files = _distinct_file_names(datasets)
        known |= {each.model for each in comparisons} | {*datasets, *self._files.values()}
        known |= {*entries, *map(short_name, entries)}
        known |= {each.workload for each in comparisons if each.workload}
        self._chosen = dict(_split(text, known) for text in given)
        shorter = self._files | {
            name: short_name(name) for name in entries if short_name(name) not in entries
        }
        by_shorter = {name: self._chosen[short] for name, short in shorter.items() if short in self._chosen}
        self._given = by_shorter | self._chosen
        self._require_distinct(datasets, "datasets")
        self._require_distinct({*entries}, "entries")
        self._formulas = [formula for label in self._chosen.values() if math for formula in _formulas(label)]
        for each in comparisons:
            self._label_controls(each)
            # Where several models share a target, a series is named by its model too.
            self._given |= {
                f"{each.model} · {name}": f"{self(each.model)} · {self(name)}" for name in each.runs
            }
            self._require_distinct(each.runs, f"series of {self.title(each)}")

    def _require_distinct(self, names: Iterable[str], kind: str) -> None:
        for label, count in Counter(map(self, names)).items():
            if count > 1:
                raise InputError(f"--label: two {kind} would both be called {label!r}.")

    def _label_controls(self, comparison: Comparison) -> None:
        """A control takes the label of its purpose, or else follows the label of the strategy that it is for."""
        for series, (run, *_) in comparison.runs.items():
            method = comparison.method(series)
            if run.control and run.control.kind != "frontier" and method in self._chosen:
                self._given.setdefault(series, self._given[method])
            elif run.control and run.control.of in self._given:
                self._given[method] = str(run.control.model_copy(update={"of": self(run.control.of)}))
                self._given.setdefault(series, f"{comparison.spec(series)} ({self._given[method]})")

    def __call__(self, name: str) -> str:
        return self._given.get(name) or self._files.get(name, name)

    def method(self, comparison: Comparison, series: str) -> str:
        """A series' short label, in which a control has only its purpose."""
        return self(series if series in self._chosen else comparison.method(series))

    def title(self, comparison: Comparison) -> str:
        return f"{self.model(comparison.cell())} on {self(comparison.dataset)}"

    def model(self, cell: dict[str, str], named: Iterable[str] = USUAL) -> str:
        """The model, with whichever of the `named` protocol and engine is unusual."""
        unusual = [f"{cell[key]} {key}" for key in named if cell[key] != USUAL[key]]
        return self(cell["model"]) + (f" ({', '.join(unusual)})" if unusual else "")

    def in_csv(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Apply the user's labels alone. Programs read a CSV, so a file keeps the path that it was given by."""
        columns = frame.columns.intersection(NAME_COLUMNS)
        return frame.assign(**{key: [self._given.get(name, name) for name in frame[key]] for key in columns})

    def split_math(self, text: str) -> list[str]:
        """Split a text into plain parts and the labels' formulas, by turns. Any other dollar sign is plain."""
        return re.split(f"({'|'.join(map(re.escape, self._formulas))})", text) if self._formulas else [text]


def _distinct_file_names(datasets: list[str]) -> dict[str, str]:
    """Files of one name are told apart by their folder's name, or else by a number."""
    found = {name: file_name(name) for name in datasets}
    for suffix in (lambda name: PurePath(name).parent.name, lambda name: datasets.index(name) + 1):
        counts = Counter(found.values())
        found |= {
            name: f"{file_name(name)} ({suffix(name) or '.'})" for name in found if counts[found[name]] > 1
        }
    return found


def _split(text: str, known: set[str]) -> tuple[str, str]:
    """Both a spec and a label may hold `=`, so the longest known name decides where to split."""
    name = max((name for name in known if text.startswith(f"{name}=")), key=len, default=None)
    if name is None and "=" in text:
        raise unknown("dataset, model or series", text.rpartition("=")[0], known)
    if name is None or text in known or not (label := " ".join(text[len(name) + 1 :].split())):
        raise InputError(f"--label {text!r} must be NAME=LABEL, as in fixed:size=200=Small.")
    return name, label


def _formulas(label: str) -> list[str]:
    """Each with its dollar signs. What Matplotlib can draw holds no command that does more than set mathematics."""
    found = re.findall(r"\$[^$]+\$", label)
    for formula in found:
        try:
            MathTextParser("path").parse(formula)
        except ValueError as error:
            cause = str(error).strip().splitlines()[-1]
            raise InputError(f"--label: {formula} cannot be set as mathematics ({cause}).") from None
        if not formula.isascii() or re.search(r"(?<!\\)[%#&]", formula):
            raise InputError(f"--label: write {formula} in ASCII, with a backslash before any %, # or &.")
    return found
