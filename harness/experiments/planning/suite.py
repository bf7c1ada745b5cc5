"""A suite: comparisons of strategies, entries to score or workloads to profile, read from YAML or named by flags."""

import re
from collections.abc import Iterator, Mapping
from itertools import accumulate, chain, product
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from harness.choices import EngineName
from harness.documents import read_yaml
from harness.errors import InputError, unknown
from harness.experiments.planning.entries import BenchmarkSpec
from harness.options import Options, expand_lists
from harness.store.benchmark import Targets
from harness.store.command import ADHOC
from harness.store.design import FIRST_SEEDS, Design
from harness.store.folders import RESERVED
from harness.store.settings import HIGHEST_RATE, Settings
from harness.store.upgrade import upgrade_suite

BUILT_IN = Path(__file__).parents[2] / "suites"
DEFAULT_SUITE = "quick"
FOLDER_NAME = re.compile(r"\w([\w .-]{0,98}\w)?")
AXES = ("datasets", "models", "strategies", "workloads")
MOST_RUNS = 100_000
CELL_KEYS = ("datasets", "models", "protocol", "engine")
Names = Annotated[tuple[str, ...], Field(min_length=1)]
WITH_FIRST_CROSSING = {"train_negatives": "training"}
"""The defaults that go with `crossing: first`, which is the measure of most papers."""
WITH_MAKE_WORKLOADS = {
    "epochs": 50,
    "eval_batch": 900,
    "tune": True,
    "lr_grid": (0.001, 0.003, 0.01),
    "tune_seeds": 1,
    "controls": (),
    "pilots": 5,
}
"""The defaults that go with `make_workloads`. The standard benchmark was made with them."""
FEWEST_SURVEY_RUNS, FEWEST_SURVEY_EPOCHS = 3, 9
StepCount = Annotated[int, Field(ge=1, le=1000)]


class ComparisonSpec(Settings, Design):
    """What a suite asks for: every dataset and model under every strategy. The first strategy is the baseline."""

    datasets: Names = ("collegemsg-minutes",)
    models: Names = ("tgn",)
    strategies: Names = ("fixed",)
    seeds: Annotated[int, Field(ge=1, le=1000)] = 1
    target: Targets | None = None
    """One validation AP to time, or several, in place of the one that the baseline sets."""
    timeout: Annotated[float, Field(gt=0)] | None = None
    """Seconds that one attempt at a run may take, compilation aside."""
    profile: bool = False
    profile_steps: StepCount = 20
    """The events to profile, in steps of 900."""

    @model_validator(mode="before")
    @classmethod
    def _defaults_of_other_keys(cls, values: Any) -> Any:
        if values.get("make_workloads"):
            return {**WITH_MAKE_WORKLOADS, **values}
        return {**WITH_FIRST_CROSSING, **values} if values.get("crossing") == "first" else values

    @model_validator(mode="after")
    def _grid_fits_budget(self) -> Self:
        if self.tune and (highest := max(self.rates(self.lr))) > HIGHEST_RATE:
            raise ValueError(
                f"tuning around lr={self.lr:g} would try {highest:g}, and the highest learning rate is {HIGHEST_RATE}; "
                "lower lr, or set lr_grid"
            )
        if self.growth(self.lr) < 0:
            raise ValueError(
                f"tune_trials={self.tune_trials} is fewer than the {len(self.rates(self.lr))} rates of the grid"
            )
        for spec in self.strategies if self.tune else ():
            if (count := len(expand_lists(spec))) > (budget := self.trials(self.lr)):
                raise ValueError(
                    f"{spec} has {count} candidates, and every strategy gets {budget} trials; "
                    f"shorten its lists, or give all more with --set tune_trials={count + 4}"
                )
        return self

    @model_validator(mode="after")
    def _can_make_workloads(self) -> Self:
        if not self.make_workloads:
            return self
        needs = {
            "one strategy, the reference": len(self.strategies) == len(expand_lists(self.strategies[0])) == 1,
            f"at least {FEWEST_SURVEY_RUNS} pilots": self.pilots >= FEWEST_SURVEY_RUNS,
            f"at least {FEWEST_SURVEY_EPOCHS} epochs": self.epochs >= FEWEST_SURVEY_EPOCHS,
            "one evaluation at the end of each epoch": self.evals_per_epoch == 1 and not self.untrained,
            "runs of full length, with no patience": self.patience is None,
            "no target, since it sets the targets": self.target is None,
            "the crossing `held`": self.crossing == "held",
        }
        if lacking := [need for need, is_met in needs.items() if not is_met]:
            raise ValueError(f"make_workloads needs {lacking[0]}")
        return self

    @property
    def first_seeds(self) -> int:
        return max(self.seeds, FIRST_SEEDS) if self.precision else self.seeds

    @property
    def most_runs(self) -> int:
        """An upper limit on the number of runs, with tuning trials and target-setting runs, but without controls."""
        datasets = sum(
            len(expand_lists(name)) if name.startswith("synthetic:") else 1 for name in self.datasets
        )
        seeds = max(self.seeds, self.max_seeds if self.precision else 0)
        trials = self.trials(self.lr) + 2 * self.finalist_seeds if self.tune else 0
        each = len(self.series()) * (seeds + trials) + self.pilots
        return datasets * sum(len(expand_lists(name)) for name in self.models) * each

    def settings(self) -> Settings:
        return Settings(**self.model_dump(include=set(Settings.model_fields)))

    def design(self) -> Design:
        """With its grid spelt out, since tuning replaces the rate that the default one comes from."""
        grid = {"lr_grid": self.rates(self.lr)} if self.tune else {}
        return Design(**self.model_dump(include=set(Design.model_fields)) | grid)

    def cells(self) -> Iterator[tuple[str, str]]:
        datasets = (expand_lists(name) if name.startswith("synthetic:") else [name] for name in self.datasets)
        return product(dict.fromkeys(chain(*datasets)), dict.fromkeys(chain(*map(expand_lists, self.models))))

    def series(self) -> list[str]:
        """The strategies to compare. Under `tune`, a spec with lists stays one, and tuning chooses its values."""
        return [*self.strategies] if self.tune else [*chain(*map(expand_lists, self.strategies))]


class Study(Options):
    """Workloads of the kernel study. They are profiled, and never trained to accuracy."""

    workloads: Names
    datasets: tuple[str, ...] = ()
    """By default each workload's own."""
    engine: EngineName | None = None
    """By default the library's model, and beside it the rewrite if there is one."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    threads: Annotated[int, Field(ge=1)] | None = None
    profile: Literal[True] = True
    profile_steps: StepCount = 10


class Suite(NamedTuple):
    name: str
    comparisons: tuple[ComparisonSpec, ...]
    studies: tuple[Study, ...] = ()
    source: str | None = None
    """As it was named; None where flags name the cells."""
    flags: Mapping[str, Any] = {}
    benchmark: BenchmarkSpec | None = None
    """The entries to score, if the suite runs the standard benchmark. Its `comparisons` then serve only profiles."""


def built_in_suites() -> dict[str, Path]:
    return {path.stem: path for path in sorted(BUILT_IN.glob("*.yaml"))}


def load_suite(suite: str | Path | None, flags: Mapping[str, Any], name: str | None = None) -> Suite:
    """`flags` override the suite, and `name` its name. With no suite, flags that name cells make the suite `adhoc`.

    That has no controls unless it is tuned, and a rate given as a flag is not tuned away.
    """
    if name is not None and (name.lower() == RESERVED or not FOLDER_NAME.fullmatch(name)):
        raise InputError(
            f"--name {name!r}: give up to 100 letters, digits, spaces, dots, - and _, and not {RESERVED!r}."
        )
    found = _load(suite, flags)
    for runs in accumulate(comparison.most_runs for comparison in found.comparisons):
        if runs > MOST_RUNS:
            raise InputError(f"These lists and seeds make at least {runs:,} runs; the most is {MOST_RUNS:,}.")
    return found._replace(name=name or found.name, flags=flags)


def _load(suite: str | Path | None, flags: Mapping[str, Any]) -> Suite:
    if suite is None and "entries" in flags:
        return _scoring("score", BenchmarkSpec.checked(flags, "score"))
    if suite is None and "workloads" in flags:
        return Suite("profile", (), (Study.checked(flags, "kernel study"),))
    if suite is None and flags.get("make_workloads"):
        own_rate = {"tune": False} if "lr" in flags else {}
        return Suite(ADHOC, (ComparisonSpec.checked({**own_rate, **flags}, "run"),))
    if suite is None and any(axis in flags for axis in AXES):
        return Suite(ADHOC, (ComparisonSpec.checked({"controls": flags.get("tune", False), **flags}, "run"),))
    name = str(suite or DEFAULT_SUITE)
    path = built_in_suites().get(name, Path(name))
    if not path.is_file():
        raise InputError(f"{unknown('suite', name, built_in_suites())} Or give the path of a YAML file.")
    if path.stem == RESERVED or not path.stem.strip("."):
        raise InputError(f"A suite cannot be named {path.stem!r}; rename {path}.")
    shared = _read(path)
    shared.pop("description", None)
    if "entries" in shared:
        own = {key: value for key, value in flags.items() if key in BenchmarkSpec.model_fields}
        spec = BenchmarkSpec.checked(shared | own, f"suite {path.name}")
        if own == flags:
            return _scoring(path.stem, spec)._replace(source=name)
        if spec.offline or spec.first_seed:
            other = min(flags.keys() - own.keys())
            raise InputError(
                f"Setting {other} turns the benchmark off, so offline and first_seed cannot be used."
            )
        # The other flags change what is measured, so the workloads become ordinary comparisons, with no score.
        shared, flags = (
            {"comparisons": [*spec.as_comparisons()]},
            {k: v for k, v in flags.items() if k not in own},
        )
    key = "studies" if {"studies", "workloads"} & shared.keys() else "comparisons"
    listed = shared.pop(key, [{}])
    if not (listed and isinstance(listed, list) and all(isinstance(own, dict) for own in listed)):
        raise InputError(f"{path}: `{key}` must be a list of mappings.")
    if "lr" in flags and key == "comparisons":
        flags = {"tune": False, **flags}
    merged, owner = [_as_lists({**shared, **own, **flags}) for own in listed], f"suite {path.name}"
    if key == "studies":
        return Suite(path.stem, (), tuple(Study.checked(values, owner) for values in merged), name)
    ComparisonSpec.checked({key: value for key, value in flags.items() if key != "tune_trials"}, "run")
    comparisons = [ComparisonSpec.checked(values, owner) for values in merged]
    if len({each.strategies for each in comparisons if each.make_workloads}) > 1:
        raise InputError(f"{path}: the workloads of one file need the same strategy as their reference.")
    if flags.keys() & CELL_KEYS:
        comparisons = _joined(comparisons)
    return Suite(path.stem, tuple(dict.fromkeys(comparisons)), source=name)


def _scoring(name: str, spec: BenchmarkSpec) -> Suite:
    return Suite(name, tuple(ComparisonSpec(**values) for values in spec.as_comparisons()), benchmark=spec)


def _joined(comparisons: list[ComparisonSpec]) -> list[ComparisonSpec]:
    """Flags can turn comparisons into the same cells. Their strategies then run under the first one's settings."""
    joined: dict[tuple[Any, ...], ComparisonSpec] = {}
    for comparison in comparisons:
        cells = tuple(getattr(comparison, key) for key in CELL_KEYS)
        first = joined.get(cells, comparison)
        strategies = tuple(dict.fromkeys(first.strategies + comparison.strategies))
        joined[cells] = first.model_copy(update={"strategies": strategies})
    return list(joined.values())


def _read(path: Path) -> dict[str, Any]:
    content = read_yaml(path)
    if not isinstance(content, dict):
        raise InputError(f"{path} must be a mapping with keys such as datasets, models and strategies.")
    return upgrade_suite(content)


def parse_key(text: str) -> tuple[str, Any]:
    """`KEY=VALUE`, with the value as a suite's file would have it."""
    key, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"--set {text!r} must be KEY=VALUE, as in lr_grid=[0.001,0.01].")
    key = key.strip()
    return key, _as_lists({key: read_yaml(value, f"In --set KEY=VALUE, the value of {key}")})[key]


def _as_lists(values: dict[str, Any]) -> dict[str, Any]:
    return {
        key: [value] if key in AXES and isinstance(value, str) else value for key, value in values.items()
    }
