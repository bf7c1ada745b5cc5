"""A paper's figures and conditions. papers.yaml has the tolerances, and a plugin's report has its own paper."""

from functools import cache
from pathlib import Path
from typing import Any, Literal, Self

import yaml
from pydantic import Field, field_validator, model_validator

from harness.analysis.claims.measures import MEASURES
from harness.errors import unknown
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

    name: str
    parts: dict[str, Values]
    """A run with other parts or values is another strategy, and is passed over."""
    expected: dict[str, Values] = Field(default_factory=dict)
    """A run with other values is shown, and not judged."""
    matched_to: "Selector | None" = None
    """Selects the matched control of this strategy. Otherwise controls are passed over."""


class Claim(Options):
    id: str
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
    settled_by: str = ""
    """The command or the data that would answer it. The tables show this while the claim is open."""

    @field_validator("quantity")
    @classmethod
    def _has_a_tolerance(cls, quantity: str) -> str:
        if quantity not in published().quantities:
            raise unknown("quantity", quantity, published().quantities)
        return quantity


class RunClaim(Claim):
    strategies: tuple[Selector, ...]
    """One for each published figure."""
    against: Selector | None = None
    setup: Setup = Setup()
    metric: str = ""
    """For the measures `metric` and `metric_gap`: a name among the strategy's own metrics."""
    ignores: tuple[str, ...] = ()
    """Conditions of the setup that cannot move this figure."""
    least_epochs: int = 0
    deepest: bool = False
    elsewhere: bool = True
    """Whether a figure from other data is worth showing."""

    @model_validator(mode="after")
    def _can_be_measured(self) -> Self:
        if self.measure not in MEASURES:
            raise unknown("measure", self.measure, MEASURES)
        if len(self.strategies) != len(self.published):
            raise ValueError("give one strategy for each published figure")
        return self


class KernelClaim(Claim):
    family: str


class Paper(Options):
    name: str
    source: str
    """The citation, and the paper's conditions in a sentence."""
    definitions: Any = Field(default=None, exclude=True)
    """A place for the YAML anchors that the claims refer to."""
    claims: list[RunClaim]


class KernelStudy(Options):
    name: str
    source: str
    claims: list[KernelClaim]
    top_three: dict[str, list[list[str]]]


class Published(Options):
    quantities: dict[str, Quantity]
    no_effect: dict[str, NoEffect]
    related: dict[str, str]
    same_events: tuple[str, ...]


@cache
def published() -> Published:
    return Published.model_validate(yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes()))


@cache
def kernel_study() -> KernelStudy:
    return KernelStudy.model_validate(yaml.safe_load(Path(__file__).with_name("kernels.yaml").read_bytes()))
