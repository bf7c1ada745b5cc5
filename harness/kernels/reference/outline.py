"""A built-in network's parts, for an engine that runs them in one piece. Its own methods are the reference."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from torch import Tensor, nn

from harness.kernels.reference.layer import Layer
from harness.kernels.reference.neighbours import NeighbourIndex
from harness.kernels.reference.recurrent import Cell, Pending


class Events(NamedTuple):
    src: Tensor
    dst: Tensor
    time: Tensor
    features: Tensor
    neighbours: NeighbourIndex
    scratch: Tensor


class Timing(NamedTuple):
    frequency: Tensor
    phase: Tensor
    unit: float


class CellMemory(NamedTuple):
    """TGN's and JODIE's."""

    cell: Cell
    timing: Timing
    state: Tensor
    pending: Pending


class RingMemory(NamedTuple):
    """APAN's."""

    layer: Layer
    timing: Timing
    neighbours: int
    dropout: float
    state: Tensor
    mail: Tensor
    sent_at: Tensor
    received: Tensor
    now: Tensor


class Attends(NamedTuple):
    """One layer over the most recent neighbours, with the memory's time encoding."""

    layer: Layer
    neighbours: int
    dropout: float


class Scales(NamedTuple):
    """LayerNorm, and with a `drift`, JODIE's factors from the time since a node's last update."""

    norm: nn.LayerNorm
    drift: nn.Linear | None = None


Top = Attends | Scales
States = tuple[Tensor, Tensor]
"""Nodes, and their states with mail applied."""


class Outline(NamedTuple):
    """Without a `top`, it is of the memory alone."""

    events: Events
    memory: CellMemory | RingMemory
    top: Top | None = None
    scorer: tuple[nn.Linear, ...] = ()


class Fused(ABC):
    """A network's `forward`, `remember` and `catch_up`, under no in-batch rule. `training` turns dropout on."""

    scores: bool
    """Whether it has a top."""

    @abstractmethod
    def score(
        self, sources: Tensor, destinations: Tensor, events: Tensor, batch: Tensor | None, training: bool
    ) -> tuple[Tensor, States | None]:
        """The logits; and what it read, if that covers the batch."""

    @abstractmethod
    def remember(
        self, events: Tensor, recalled: States | None, report: bool, training: bool
    ) -> tuple[Tensor, Tensor, Tensor] | None:
        """With `report`: the nodes written, and their states before and after."""

    @abstractmethod
    def catch_up(self, events: Tensor, size: int, training: bool) -> None: ...
