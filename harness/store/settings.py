"""The settings of a run, which a suite or a flag may set."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import ByteSize, Field

from harness.choices import PAPER_PROTOCOLS, SLICE_EVENTS, EngineName, ProtocolName
from harness.data.limits import require_memory
from harness.options import Options

if TYPE_CHECKING:
    from harness.data import EventStream

HIGHEST_RATE = 10
Rate = Annotated[float, Field(ge=0, le=HIGHEST_RATE)]


class Settings(Options):
    epochs: Annotated[int, Field(ge=0, le=100_000)] = 10
    lr: Rate = 1e-3
    protocol: ProtocolName = "default"
    engine: EngineName = "tuned"
    device: Literal["auto", "cpu", "cuda"] = "auto"
    threads: Annotated[int, Field(ge=1)] | None = None
    train_negatives: Literal["auto", "growing", "training", "historical"] = "auto"
    """From a pool that grows with the stream, from the training events' destinations, or half from earlier pairs."""
    scale: bool = True
    """Show models times and features in units that come from the training events."""
    evals_per_epoch: Annotated[int, Field(ge=1, le=1000)] | None = 1
    """Only at an epoch's end has training left a whole node memory, so further evaluations are less steady."""
    eval_batch: Annotated[int, Field(ge=1, le=100_000)] | None = None
    """By default the protocol's."""
    untrained: bool = False
    """Also evaluate before the first step."""
    patience: Annotated[int, Field(ge=1)] | None = None
    """Stop after so many epochs with no better validation result."""
    equal_time: bool = False
    """Let a strategy that is faster than the baseline go on past `epochs`, until it has used the same time."""
    random_edge_features: Annotated[int, Field(ge=0, le=4096)] | None = None
    slice_events: Annotated[int, Field(ge=1)] = SLICE_EVENTS
    """A longer step runs in slices. The estimate of a run's memory may lower it."""
    feature_bytes: ByteSize | None = None
    """A larger feature matrix stays on the host; by default a quarter of a GPU's memory."""
    tf32: bool = False
    """Let a GPU round the inputs of its matrix products to 10 bits, which is faster."""
    equal_replay: bool = True
    """If one strategy cannot use CUDA graphs or the CPU's fused network, the whole comparison goes without."""

    @property
    def scales(self) -> bool:
        return self.scale and self.protocol not in PAPER_PROTOCOLS

    def next_evaluation(self, events: int, per_epoch: int) -> int:
        """The count of events at which the next evaluation is due. Every epoch ends on one."""
        points = self.evals_per_epoch or 1
        return -(-(events * points // per_epoch + 1) * per_epoch // points)

    def with_features(self, stream: "EventStream") -> "EventStream":
        width = self.random_edge_features
        if width is None:
            return stream
        require_memory(f"The stream with {width} random edge features", len(stream), len(stream) * width)
        return stream.with_random_edge_features(width)


def plain_size(parts: Sequence[Mapping[str, Any]]) -> int | None:
    """Return the size of plain fixed batches, and None for any other strategy. Each part is its name and options."""
    first, *others = parts
    plain = (
        first["name"] == "fixed"
        and not (others or first["refresh"] or first.get("lag"))
        and first["lr_scale"] == "none"
    )
    return first["size"] if plain else None
