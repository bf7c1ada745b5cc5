"""A stream as a network sees it: on a device, indexed, with an engine to search it."""

import warnings
from typing import Any
from weakref import WeakSet

import torch
from torch import Tensor

from harness.data.scale import Scale
from harness.data.stream import EventStream
from harness.kernels.reference.attention import Rows
from harness.kernels.reference.engine import Engine
from harness.kernels.reference.neighbours import NeighbourIndex, Neighbours, Queries, Sampling
from harness.models.parts.features import Features
from harness.models.parts.read_only import ReadOnly


class Graph:
    """A feature matrix of more than `feature_bytes` stays on the host.

    With a `scale`, features are standardised and `time_unit` is set. Times themselves stay as the stream has them.
    """

    def __init__(
        self,
        stream: EventStream,
        engine: Engine,
        device: torch.device,
        feature_bytes: int | None = None,
        scale: Scale | None = None,
    ) -> None:
        self.stream, self.engine, self.device = stream.read_only(), engine, device
        self.scale, self.time_unit = scale, scale.time_unit if scale else 1.0
        edges, nodes = stream.edge_features, stream.node_features
        if scale:
            edges, nodes = scale.edges.apply(edges), scale.nodes.apply(nodes)
        # torch warns of an array that is read-only, as a part of another graph's stream is.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            self.src = torch.as_tensor(stream.src, device=device)
            self.dst = torch.as_tensor(stream.dst, device=device)
            self.time = torch.as_tensor(stream.time, device=device)
        self.edge_features = Features(edges, device, feature_bytes)
        self.node_features = Features(nodes, device, feature_bytes)
        self.num_nodes = stream.num_nodes
        self.node_width, self.edge_width = self.node_features.width, self.edge_features.width
        self.states: WeakSet[Any] = WeakSet()
        """Every `State` that lives on this graph."""
        self.index = NeighbourIndex(stream, device)
        # Only the entries of a batch's own nodes are ever touched, so no step costs time in the node count.
        self.scratch = torch.zeros(self.num_nodes, dtype=torch.int64, device=device)
        shared = {
            "graph.src": self.src,
            "graph.dst": self.dst,
            "graph.time": self.time,
            "graph.edge_features": self.edge_features.table,
            "graph.node_features": self.node_features.table,
        }
        self.shared = ReadOnly("The model or the strategy", shared)
        """The tensors of the events, which every network of the graph reads."""

    def neighbours(self, roots: Queries, sampling: Sampling) -> Neighbours:
        """Return each root's events from strictly before its time, those of its own batch included."""
        return self.engine.find_neighbours(self.index, roots, sampling)

    def endpoints(self, events: Tensor) -> Tensor:
        """Return the events' nodes, [2 · events]: src, dst, src, dst, ..."""
        return torch.stack(
            [self.src.index_select(0, events), self.dst.index_select(0, events)], dim=1
        ).flatten()

    def distinct(self, nodes: Tensor, bound: int | None = None) -> tuple[Tensor, Tensor]:
        """Return the ids to compute, and each input's position among them. Ids are nodes, or are below `bound`."""
        return self.engine.distinct(nodes, bound or self.num_nodes)

    def rows_of(self, features: Features, nodes: Tensor) -> Rows:
        """Return the nodes' features, in a table of the batch's size."""
        distinct, at = self.distinct(nodes)
        return Rows(features.gather(distinct), at)

    def last_appearances(self, nodes: Tensor) -> Tensor:
        """Return the position at which each node last appears; under a static engine, once for each appearance.

        Assigning through repeated indices has no defined winner. Through these, any repeats carry equal values.
        """
        return self.engine.last_appearances(self.scratch, nodes, self.engine.static)

    def find(self, nodes: Tensor, among: Tensor) -> Tensor | None:
        """Return each node's position in `among`; or None if one is missing, which a static engine cannot tell."""
        return self.engine.find(self.scratch, nodes, among, self.engine.static)
