"""The papers' figures and conditions, read from papers.yaml."""

from functools import cache
from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic import Field

from harness.options import Options

Values = dict[str, Any]


class Quantity(Options):
    form: str
    tolerance: float
    relative: bool = False
    """Whether the tolerance is a share of the published figure."""
    shown: str


class NoEffect(Options):
    value: float
    worse: Literal["above", "below"] | None = None
    """For a measure of accuracy. A published figure within the tolerance of `value` then claims only no harm."""


class Setup(Options):
    """How a paper trained. A model option that a model does not have is no condition on it."""

    gpu: str | None = None
    """Part of the device's name. It binds only measures of time."""
    until_early_stop: bool = False
    settings: Values = Field(default_factory=dict)
    by_dataset: dict[str, Values] = Field(default_factory=dict)
    model: Values = Field(default_factory=dict)
    by_model: dict[str, Values] = Field(default_factory=dict)


class Selector(Options):
    """A strategy, by the resolved options of its parts."""

    parts: dict[str, Values]
    """A run with other parts or values is another strategy, and is passed over."""
    expected: dict[str, Values] = Field(default_factory=dict)
    """A run with other values is shown, and not judged."""
    matched_to: str | None = None
    """Selects the matched control of this strategy. Otherwise controls are passed over."""


class Claim(Options):
    id: str
    source: str
    text: str
    published: tuple[float, ...]
    up_to: float | None = None
    """The upper end, where the published figure is a range."""
    bound: Literal["about", "at least"] = "about"
    quantity: str
    measure: str
    datasets: tuple[str, ...] = ()
    """A figure is the mean over these and the models. With none, the claim is about any."""
    models: tuple[str, ...] = ()
    obstacle: str | None = None
    """Why no run of this harness can be compared with it."""


class RunClaim(Claim):
    strategies: tuple[str, ...]
    """One for each published figure."""
    against: str | None = None
    setup: str
    ignores: tuple[str, ...] = ()
    """Conditions of the setup that cannot move this figure."""
    least_epochs: int = 0
    deepest: bool = False
    elsewhere: bool = True
    """Whether a figure from other data is worth showing."""


class KernelClaim(Claim):
    family: str


class Grid(Options):
    """Cascade's results, with a value for each model in a dataset's row."""

    datasets: tuple[str, ...]
    models: tuple[str, ...]
    epoch_speedup: dict[str, list[float]]
    relative_loss: dict[str, list[float]]
    matched_loss: dict[str, list[float]]
    mean_batch: dict[str, list[float]]


class Published(Options):
    sources: dict[str, str]
    quantities: dict[str, Quantity]
    no_effect: dict[str, NoEffect]
    related: dict[str, str]
    same_events: tuple[str, ...]
    setups: dict[str, Setup]
    strategies: dict[str, Selector]
    grid: Grid
    run_claims: list[RunClaim]
    kernel_claims: list[KernelClaim]
    top_three: dict[str, list[list[str]]]


@cache
def published() -> Published:
    return Published.model_validate(yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes()))
