"""What a comparison adds to the runs that it names: tuning, target-setting runs, controls and further seeds."""

from typing import Annotated, Any, Literal, get_args

from pydantic import Field, PositiveInt, field_validator

from harness.options import Options
from harness.store.settings import Rate

ControlKind = Literal["matched", "fresh", "best"]
Crossing = Literal["held", "first"]
FIRST_SEEDS = 5
"""The fewest seeds whose spread is a fair guide to how many more are needed."""
ALL_CONTROLS: tuple[ControlKind, ...] = get_args(ControlKind)
GRID_FACTORS = (0.3, 1, 3, 10)
GROWTH = 3
TUNE_SEEDS = 3
TUNED_SIZES = (200, 900, 3600)
FRONTIER_SIZES = (200, 450, 900, 1800, 3600, 7200)


class Design(Options):
    crossing: Crossing = "held"
    tune: bool = False
    lr_grid: Annotated[tuple[Rate, ...], Field(min_length=1, max_length=20)] | None = None
    """By default `lr` times each of GRID_FACTORS."""
    size_grid: Annotated[tuple[PositiveInt, ...], Field(min_length=1, max_length=20)] | None = None
    """Among which the best fixed batch is sought, and which the frontier runs."""
    tune_trials: Annotated[int, Field(ge=1, le=40)] | None = None
    """The most that a strategy gets. By default GROWTH more than the grid has."""
    tune_epochs: Annotated[int, Field(ge=1, le=100_000)] | None = None
    """Ends every trial after so many epochs. By default a trial is as long as the run that it tunes."""
    tune_seeds: Annotated[int, Field(ge=1, le=100)] | None = None
    """The seeds on which each strategy's two best candidates are tried. By default TUNE_SEEDS."""
    controls: tuple[ControlKind, ...] = ALL_CONTROLS
    frontier: bool = False
    pilots: Annotated[int, Field(ge=0, le=1000)] = 0
    """Runs of the baseline that fix the target beforehand, so that all others can stop once they reach it."""
    precision: Annotated[float, Field(gt=0, le=1)] | None = None
    """Add the seeds that intervals need to lie within this share of their estimates."""
    max_seeds: Annotated[int, Field(ge=FIRST_SEEDS, le=1000)] = 30
    make_workloads: bool = False
    """Turn the target-setting runs into a file of workloads, on which `score` can rank entries."""

    @field_validator("controls", mode="before")
    @classmethod
    def _all_or_none(cls, value: Any) -> Any:
        if isinstance(value, bool):
            return ALL_CONTROLS if value else ()
        return [value] if isinstance(value, str) else value

    @property
    def seeks_best(self) -> bool:
        """Whether tuning looks for the best fixed batch size."""
        return self.tune and "best" in self.controls

    def rates(self, lr: float) -> list[float]:
        return sorted({*(self.lr_grid or (float(f"{lr * factor:.6g}") for factor in GRID_FACTORS))})

    def growth(self, lr: float) -> int:
        """The trials that are left for rates beyond the grid."""
        if self.tune_trials is None:
            return GROWTH if self.crossing == "held" else 0
        return self.tune_trials - len(self.rates(lr))

    def trials(self, lr: float) -> int:
        """The number of candidates that every strategy may try."""
        return len(self.rates(lr)) + self.growth(lr)

    @property
    def finalist_seeds(self) -> int:
        return self.tune_seeds or (TUNE_SEEDS if self.crossing == "held" else 1)

    @property
    def sizes(self) -> list[int]:
        return sorted({*(self.size_grid or (FRONTIER_SIZES if self.frontier else TUNED_SIZES))})
