"""The standard benchmark's workloads and entries, as workloads.yaml defines them and as a manifest stores them."""

import re
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Self

import yaml
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from harness.documents import read_yaml
from harness.errors import InputError
from harness.options import Options
from harness.store.settings import Rate, Settings

DEFINITION = Path(__file__).parents[1] / "suites" / "benchmark" / "workloads.yaml"
REFERENCE, BEST_FIXED = "fixed (reference)", "best fixed"
"""The names of two rows of the leaderboard. No plugin's name has a space."""
RATE_RULE = re.compile(r"([:,]lr_scale=\w+|\+scaled(:by=[^+,]+)?)$")
TIME_LIMIT = 3
"""A run counts as at most this multiple of the baseline's time to the target."""


Targets = Annotated[
    tuple[Annotated[float, Field(gt=0, le=1)], ...],
    Field(min_length=1, max_length=20),
    BeforeValidator(lambda given: given if isinstance(given, list | tuple) else [given]),
    AfterValidator(lambda targets: tuple(sorted(set(targets)))),
]
"""Validation accuracies, given as one number or as a list. They are kept in rising order."""


class Tuned(Options):
    strategy: str
    lr: Rate


class Workload(Options):
    name: Annotated[str, Field(pattern=r"^\S+$")]
    dataset: str
    model: str
    targets: Targets
    """The validation accuracies that runs are timed to, in rising order."""
    settings: Settings
    """The reference's tuned learning rate, its epochs, the protocol and the evaluation points."""
    best_fixed: Tuned | None = None
    """The batch size and the learning rate of the entry `best fixed`."""


class Benchmark(Options):
    version: int
    seeds: Annotated[int, Field(ge=1, le=1000)]
    reference: str
    workloads: Annotated[tuple[Workload, ...], Field(min_length=1, max_length=100)]
    file: str | None = None
    """The name of the user's file that holds these workloads, or None for the standard benchmark."""

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        names = [workload.name for workload in self.workloads]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"two workloads are named {repeated[0]}")
        return self

    @property
    def identity(self) -> object:
        """What two benchmarks must share for their scores to be ranked together."""
        return self.version if self.file is None else (self.reference, self.workloads)


class Entrant(Options):
    """An entry of the benchmark. An entry with a model of its own is on the open leaderboard."""

    strategy: str
    model: str | None = None
    lr: Rate | None = None
    """By default the reference's learning rate on each workload."""

    @model_validator(mode="before")
    @classmethod
    def _from_spec(cls, given: Any) -> Any:
        return {"strategy": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _rate_needs_model(self) -> "Entrant":
        if self.lr is not None and self.model is None:
            raise ValueError(
                "an entry without a model of its own gets the reference's learning rate; "
                "to scale that rate, add +scaled:by=3 to the strategy, or define rate_factor"
            )
        return self

    @property
    def name(self) -> str:
        rate = f", lr {self.lr:g}" if self.lr is not None else ""
        return f"{self.model} with {self.strategy}{rate}" if self.model else self.strategy


def short_name(entry: str) -> str:
    """Return an entry's second name: its own model, or else its strategy without a rule for the learning rate."""
    return RATE_RULE.sub("", entry.removesuffix(" (reference)").partition(" with ")[0])


class Scoring(Options):
    """What a sweep scored. The whole benchmark is stored, so that the records outlive its version."""

    benchmark: Benchmark
    entries: tuple[Entrant, ...]
    changing_evaluation: tuple[str, ...] = ()
    """The entries whose strategy changes what evaluation computes. Since version 2, those are open entries."""

    @property
    def open_entries(self) -> set[str]:
        return {each.name for each in self.entries if each.model} | {*self.changing_evaluation}


@cache
def current() -> Benchmark:
    return Benchmark.model_validate(yaml.safe_load(DEFINITION.read_bytes()))


def read_benchmark(path: Path) -> Benchmark:
    """Read a user's own file of workloads."""
    content = read_yaml(path)
    if not (isinstance(content, dict) and "workloads" in content):
        raise InputError(
            f"{path} lists no workloads. `cascade-bench run --make-workloads` writes such a file."
        )
    return Benchmark.checked(content | {"file": path.name}, str(path))
