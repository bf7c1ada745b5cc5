"""What a profile stores. Times are seconds over all the profiled steps."""

from typing import Any

from pydantic import Field

from harness.store.record import FORMAT, Inputs, Stored

UNATTRIBUTED = "unattributed"
KEPT_ROWS = 15


class Lap(Stored):
    """Consecutive steps. `events` is set where a step's size can vary."""

    seconds: float
    steps: int
    events: int | None = None

    @property
    def work(self) -> float:
        """In the unit that times are compared by: 1,000 events, or else a step."""
        return self.steps if self.events is None else self.events / 1000


class OperationTime(Stored):
    name: str
    calls: int
    seconds: float
    phase: str | None = None
    """The phase in which most of its time falls."""


class PhaseTime(Stored):
    """Host time, but for `device`."""

    forward: float = 0
    backward: float = 0
    outside: float = 0
    """The part that is in no operator: Python, NumPy, unnamed numba loops and autograd's bookkeeping."""
    device: float = 0

    @property
    def seconds(self) -> float:
        return self.forward + self.backward


class DeviceWork(Stored):
    kernels: list[OperationTime]
    launches: int
    busy_seconds: float


class Breakdown(Stored):
    """One kind of step under the profiler. Every ranking is longest first, and its rows do not overlap."""

    profiled: Lap
    timed: list[Lap] = Field(default_factory=list)
    """The same steps with the profiler off."""
    phases: dict[str, PhaseTime]
    operators: list[OperationTime]
    """By self time on the host."""
    functions: list[OperationTime]
    """Autograd nodes and outermost operators, by inclusive time on the host."""
    device: DeviceWork | None = None

    @property
    def unit(self) -> str:
        return "step" if self.profiled.events is None else "1,000 events"

    @property
    def unit_seconds(self) -> float:
        """With the profiler off."""
        return sum(lap.seconds for lap in self.timed) / sum(lap.work for lap in self.timed)

    @property
    def overhead(self) -> float:
        return self.profiled.seconds / self.profiled.work / self.unit_seconds - 1

    @property
    def dominant(self) -> list[OperationTime]:
        return self.device.kernels if self.device else self.operators

    def saving_over(self, other: "Breakdown") -> float:
        return 1 - self.unit_seconds / other.unit_seconds

    def share(self, seconds: float) -> float:
        return seconds / self.profiled.seconds

    def bound(self, top: int, rows: list[OperationTime] | None = None) -> float:
        """The share of the profiled time that would go if the first `top` rows took none."""
        return self.share(sum(row.seconds for row in (self.dominant if rows is None else rows)[:top]))


class Side(Stored):
    strategy: str | None = None
    engine: str
    breakdown: Breakdown

    @property
    def label(self) -> str:
        return ", ".join(filter(None, [self.strategy, self.engine]))


class Profile(Stored):
    """Strategies and engines on one model and dataset, whose timings alternated in one process."""

    format: int = FORMAT
    id: str
    dataset: str
    model: str
    family: str | None = None
    """Set for the kernel study's workloads."""
    device: str
    threads: int
    options: dict[str, Any]
    hardware: dict[str, Any]
    versions: dict[str, str]
    inputs: Inputs = Field(default_factory=dict)
    sides: list[Side] = Field(default_factory=list)
    notes: list[str] = Field(default_factory=list)
    failure: str | None = None

    @property
    def title(self) -> str:
        return f"{self.model} on {self.dataset}"
