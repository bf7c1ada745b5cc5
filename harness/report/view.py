"""What a user asks a report to show: its baseline, its series and their labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from harness.analysis.comparison import Comparison
from harness.errors import InputError, unknown
from harness.report.maths import formulas_of
from harness.store.design import Crossing
from harness.store.record import Record


def _names(run: Record) -> list[str]:
    """A control also answers to its purpose, since its size differs from one comparison to the next."""
    return [run.series, *([str(run.control)] if run.control else [])]


@dataclass(frozen=True)
class View:
    """All names are those of the records, before relabelling."""

    baseline: str | None = None
    series: Sequence[str] = ()
    """By default all. The baseline is always kept, since it sets the target."""
    labels: Sequence[str] = ()
    """Each is NAME=LABEL."""
    crossing: Crossing | None = None
    """By default each comparison's own."""
    math: bool = False
    """Whether what stands between dollar signs in a label is mathematics."""

    @property
    def formulas(self) -> list[str]:
        return [formula for label in self.labels for formula in formulas_of(label)] if self.math else []

    def apply(self, comparisons: list[Comparison], among: list[Comparison] | None = None) -> list[Comparison]:
        """Each name must occur somewhere in `among`, which is by default these comparisons."""
        known = {
            name
            for comparison in among or comparisons
            for runs in comparison.runs.values()
            for name in _names(runs[0])
        }
        for name in (*self.series, *([] if self.baseline is None else [self.baseline])):
            if name not in known:
                raise unknown("series", name, known)
        labels = dict(_split(text, known) for text in self.labels)
        return [self._shown(comparison, labels) for comparison in comparisons]

    def _shown(self, comparison: Comparison, labels: Mapping[str, str]) -> Comparison:
        """A comparison in which the chosen baseline did not run keeps its own."""
        chosen = (
            name
            for name in filter(comparison.tried, comparison.runs)
            if self.baseline in _names(comparison.first(name))
        )
        baseline = next(chosen, comparison.baseline)
        runs: dict[str, list[Record]] = {}
        for name in dict.fromkeys([*([baseline] if self.baseline else []), *comparison.runs]):
            if (
                self.series
                and name != baseline
                and not set(self.series) & set(_names(comparison.first(name)))
            ):
                continue
            label = _label(comparison.first(name), labels)
            if label in runs:
                raise InputError(f"--label: two series of {comparison.title} would both be called {label!r}.")
            runs[label] = [_renamed(run, labels) for run in comparison.runs[name]]
        baseline = _label(comparison.first(baseline), labels)
        return replace(comparison, runs=runs, chosen_baseline=baseline, chosen_crossing=self.crossing)


def _split(text: str, known: set[str]) -> tuple[str, str]:
    """Both a spec and a label may hold `=`, so the longest known name decides where to split."""
    name = max((name for name in known if text.startswith(f"{name}=")), key=len, default=None)
    if name is None and "=" in text:
        raise unknown("series", text.rpartition("=")[0], known)
    if name is None or text in known or not (label := text[len(name) + 1 :].strip()):
        raise InputError(f"--label {text!r} must be NAME=LABEL, as in fixed:size=200=Small.")
    return name, label


def _renamed(run: Record, labels: Mapping[str, str]) -> Record:
    """A control follows the strategy that it is for."""
    if not (run.control and run.control.of and run.control.of in labels):
        return run
    return run.model_copy(update={"control": run.control.labelled(labels[run.control.of])})


def _label(run: Record, labels: Mapping[str, str]) -> str:
    return next((labels[name] for name in _names(run) if name in labels), _renamed(run, labels).series)
