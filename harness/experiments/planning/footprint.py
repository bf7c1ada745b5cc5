"""An estimate of a run's memory: it sizes the slices of a large step, and refuses a run that cannot fit."""

import math
from dataclasses import replace
from typing import NamedTuple

import torch

from harness.data import EventStream
from harness.data.limits import total_memory
from harness.data.rows import is_large
from harness.errors import InputError
from harness.kernels.engine import ENGINES
from harness.models.building import is_built_in
from harness.models.parts.base import Model
from harness.models.parts.graph import Graph
from harness.models.tally import Tally
from harness.store.settings import Settings
from harness.strategy.contract import BASE_SIZE, Strategy

BYTES_PER_EVENT = 260
"""The stream, its negatives and the neighbour index, once for training and once for evaluation."""
LIBRARY_BYTES = 500 * 2**20
"""Python, torch and the compiled kernels, on the host."""
COPIES_OF_MEMORY = {"cpu": 6, "cuda": 2}
"""Training and evaluation each have node memory. The host also holds two snapshots, and two copies for saving one."""
STEP_SHARE = 0.25
"""How much of the device's memory the activations of one slice may take."""
CPU_SLICE_BYTES = 384 * 2**20
"""For models with wide activations. Larger tensors come as fresh pages from the system at every step, which is slow."""
FEATURE_SHARE = 0.25
"""A feature matrix larger than this share of a GPU's memory stays on the host."""


class Footprint(NamedTuple):
    """The memory that a run needs, and that its device has, in bytes."""

    capacity: int
    resting: dict[str, int]
    """What the run holds between steps, by the name that a refusal gives each part."""
    per_event: int
    """The activations of one event in a step."""
    slice_bytes: float

    def peak(self) -> int:
        return sum(self.resting.values()) + self.per_event * self.slice_events(BASE_SIZE)

    def require_fit(self, label: str) -> None:
        parts = self.resting | {"a step of one event": self.per_event}
        if sum(parts.values()) > self.capacity:
            largest = ", ".join(
                f"{_gib(size)} for {part}" for part, size in parts.items() if size > self.capacity / 100
            )
            raise InputError(
                f"{label} needs about {_gib(sum(parts.values()))} ({largest}), and the device has "
                f"{_gib(self.capacity)}. Use a narrower or shallower model, fewer neighbours, or a larger machine."
            )

    def slice_events(self, most: int) -> int:
        spare = self.capacity - sum(self.resting.values())
        return max(
            1, min(most, int(min(spare / 2, self.capacity * STEP_SHARE, self.slice_bytes) / self.per_event))
        )


def capacity(device: str) -> int:
    """The total and not what is free now, so that a machine slices the same run in the same way."""
    return torch.cuda.get_device_properties().total_memory if device == "cuda" else total_memory()


def feature_budget(settings: Settings) -> int | None:
    if settings.feature_bytes is None and settings.device == "cuda":
        return int(capacity("cuda") * FEATURE_SHARE)
    return settings.feature_bytes


def estimate(stream: EventStream, model: Model, strategy: Strategy, settings: Settings) -> Footprint:
    facts, edge_width = model.facts(), stream.edge_features.shape[1]
    memory, weights = _network_bytes(stream, model)
    copies = COPIES_OF_MEMORY["cuda" if settings.device == "cuda" else "cpu"]
    # Raw features on a CPU are mapped from the cache, and need not all be resident. Nor are large scaled ones.
    sizes, budget = (stream.edge_features.nbytes, stream.node_features.nbytes), feature_budget(settings) or 0
    on_host = settings.scales and settings.device != "cuda"
    features = sum(
        3 * size if on_host and not is_large(size) else 2 * size * (size <= budget) for size in sizes
    )

    width = max(facts.layer_widths or [facts.width])
    inputs = 2 * width + edge_width + facts.time_width
    # The reference holds every neighbour's inputs, keys and values; a GPU, a memory cell's work for each.
    fused = settings.engine == "tuned" and settings.device == "cpu"
    row = 4 * (10 * width + 6 * inputs + facts.neighbours * (24 if fused else 5 * inputs))
    rows = facts.layers**2 if strategy.defines("embedding_cache") else facts.rows_per_root
    event_bytes = BYTES_PER_EVENT + 2 * (
        facts.bytes_per_event + model.tally * Tally().facts().bytes_per_event
    )
    return Footprint(
        capacity=capacity(settings.device),
        resting={
            "the libraries": LIBRARY_BYTES * (settings.device != "cuda"),
            "node memory": stream.num_nodes * (copies * memory + 40),
            "the stream and its index": len(stream) * event_bytes + features,
            "weights": 7 * weights,
            "the strategy": strategy.bytes_needed(stream.num_nodes, len(stream), facts),
        },
        slice_bytes=CPU_SLICE_BYTES if facts.values_per_root and settings.device == "cpu" else math.inf,
        per_event=3 * (max(rows, 1) * row + 4 * facts.values_per_root),
    )


def _network_bytes(stream: EventStream, model: Model) -> tuple[int, int]:
    """Return the bytes of one node's memory, and the bytes of the weights."""
    if not is_built_in(model):
        # A plugin could mistake a graph of two nodes for its data, so it is taken to have TGN's memory.
        facts = model.facts()
        return (8 * facts.width + 25 if facts.has_memory else 0), 0
    two_nodes = EventStream.from_events([0], [1], [0], stream.edge_features[:1], stream.node_features[[0, 0]])
    graph = Graph(replace(two_nodes, origin=stream.origin), ENGINES["reference"], torch.device("cpu"))
    with torch.random.fork_rng(devices=[]):
        network = model.build(graph)
    memory = sum(buffer.nbytes for buffer in network.state_buffers().values()) // 2
    return memory, sum(weight.nbytes for weight in network.parameters())


def _gib(size: int) -> str:
    return f"{size / 2**30:,.1f} GiB"
