"""The scheduler, the stability filter and the batch sensor, joined as one strategy."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from harness import BASE_SIZE, Batch, Context, Epoch, Strategy

from . import released
from .per_node import DriftAllowance
from .scheduler import Scheduler
from .sensor import BatchSensor, Logarithm, Plateau, sample_endurances
from .stability import StabilityFilter
from .trace import Trace

Count = Annotated[int, Field(ge=1, le=10**12)]


class Cascade(Strategy):
    """Grow each batch until an unstable node has too many relevant events."""

    name = "cascade"
    variant: Literal["paper", "released"] = "paper"
    """The paper, or the authors' later code, under which lr_scale defaults to linear."""
    size: Count = BASE_SIZE
    """The base batch size, at which the sensor samples the stream."""
    floor: Count | None = None
    """The shortest batch; by default `size`."""
    ceiling: Count | None = None
    """The longest batch; by default none, or 8000 if released."""
    max_r: Count | None = None
    """The most relevant events of an unstable node. It replaces the sensor, or starts the released decay."""
    scheduler: bool = True
    """If false, every batch is as long as the floor, and the other parts only measure."""
    filter: bool = True
    """Let nodes whose memory has settled stop limiting batches."""
    sensor: bool = True
    """If false, Max_r stays at its first value."""
    threshold: Annotated[float, Field(ge=-1, lt=1)] = 0.9
    """The cosine between old and new memory above which a node is stable."""
    endurance: Literal["shared", "per-node"] = "shared"
    """One Max_r and a stable flag, or our limit per node that follows its memory's drift."""
    log: Logarithm = "natural"
    """The logarithm in the sensor's decay."""
    plateau: Plateau = "lowest"
    """Which loss of the last ten batches must be below that of the ten before."""
    restart: bool = True
    """Restart the sensor's decay each epoch."""

    @model_validator(mode="before")
    @classmethod
    def _released_defaults(cls, values: dict[str, Any]) -> dict[str, Any]:
        defaults = {"lr_scale": "linear", "ceiling": released.CEILING, "max_r": released.FIRST_MAX_R}
        if values.get("variant") == "released":
            return values | {key: value for key, value in defaults.items() if values.get(key) is None}
        return values

    @model_validator(mode="after")
    def _every_option_acts(self) -> Self:
        idle: dict[str, str] = {}
        if not self.filter:
            idle |= dict.fromkeys(["threshold", "endurance"], "filter=false")
        if self.max_r or not self.sensor:
            idle |= dict.fromkeys(["log", "plateau", "restart"], "the paper's sensor off")
        for option, reason in idle.items():
            if getattr(self, option) != type(self).model_fields[option].default:
                raise ValueError(f"{option} has no effect with {reason}")
        if self.ceiling and self.ceiling < (self.floor or self.size):
            raise ValueError(f"the ceiling of {self.ceiling} is below the floor")
        return self

    def prepare(self, context: Context) -> None:
        events = context.events
        self._events, self._trace = len(events), Trace()
        kind = DriftAllowance if self.endurance == "per-node" else StabilityFilter
        self._filter = kind(events.num_nodes, self.threshold)
        self._scheduler: Scheduler | released.ReleasedScheduler
        self._sensor: BatchSensor | released.ReleasedSchedule | None = None
        if self.variant == "released":
            self._scheduler = released.ReleasedScheduler(events, self.ceiling or released.CEILING)
            self._sensor = released.ReleasedSchedule(self.max_r or released.FIRST_MAX_R)
            return
        self._scheduler = Scheduler(events, self.ceiling, self._filter.least)
        if self.max_r is None:
            endurances = sample_endurances(self._scheduler, len(events), self.size, context.rng)
            self._sensor = BatchSensor(endurances, self.log, self.plateau, self.restart)

    def begin_epoch(self, epoch: Epoch) -> None:
        self._trace.begin_epoch()
        self._filter.reset()
        if self._sensor:
            self._sensor.begin_epoch()

    def next_end(self, start: int) -> int:
        max_r = self._sensor.max_r if self._sensor else self.max_r
        assert max_r is not None
        wanted = self._scheduler.next_end(start, max_r, self._filter.allowance) if self.scheduler else start
        end = max(wanted, min(start + (self.floor or self.size), self._events))
        self._trace.batch(end - start, max_r, floored=wanted < end)
        if isinstance(self._sensor, released.ReleasedSchedule) and self.sensor:
            self._sensor.advance()
        return end

    def wants_memory(self) -> bool:
        return self.filter

    def observe(self, batch: Batch) -> None:
        for write in batch.writes if self.filter else ():
            self._trace.writes(self._filter.update(write), self.threshold)
        if isinstance(self._sensor, BatchSensor) and self.sensor and batch.scored != 0:
            self._sensor.observe(batch.loss)

    def save_state(self) -> dict[str, Any]:
        return {"_sensor": self._sensor, "_trace": self._trace}

    def metrics(self) -> Mapping[str, Any]:
        found = self._trace.metrics()
        if isinstance(self._sensor, BatchSensor):
            found |= {"endurances": self._sensor.endurances._asdict(), "decays": self._sensor.decays}
        return found
