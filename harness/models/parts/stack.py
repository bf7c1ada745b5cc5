"""Layers of temporal attention, each reading the one below at a node and at its neighbours."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Annotated, Any, Self

import torch
from pydantic import BeforeValidator, Field, model_validator
from torch import Tensor, nn

from harness.kernels.draws import draw
from harness.kernels.reference.attention import Neighbourhood, Rows
from harness.kernels.reference.neighbours import Neighbours, Queries, Sampling
from harness.models.parts.attention import TemporalAttention
from harness.models.parts.base import Model, ModelFacts, Pass
from harness.models.parts.graph import Graph
from harness.models.parts.reuse import EmbeddingCache, RowRequest
from harness.models.parts.time_encoding import TimeEncoding

Width = Annotated[int, Field(ge=1, le=4096)]
Layers = Annotated[int, Field(ge=1, le=5)]
Dropout = Annotated[float, Field(ge=0, lt=1)]
Inputs = Callable[[Queries, Pass], Rows]
"""The rows that the first layer reads."""


def slashed(value: Any) -> Any:
    """Several values for one option, as a spec gives them: 32/64."""
    return str(value).split("/") if isinstance(value, str | int | float) else value or ()


class AttentionModel(Model):
    """The options that all models with attention share."""

    width: Width = 100
    heads: Width = 2
    neighbours: Annotated[int, Field(ge=1, le=1000)] = 10
    dropout: Dropout = 0.1

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width {self.width} is not a multiple of heads {self.heads}")
        return self


class StackModel(AttentionModel):
    """The options of a model with layers of attention."""

    layers: Layers = 2
    lower: Annotated[tuple[Width, ...], BeforeValidator(slashed)] = ()
    """The widths of the layers below the last, from the lowest, such as 32/64; by default all are `width`."""

    @model_validator(mode="after")
    def _lower_widths_fit(self) -> Self:
        if self.lower and (len(self.lower) != self.layers - 1 or any(w % self.heads for w in self.lower)):
            raise ValueError(f"lower needs {self.layers - 1} widths, each a multiple of heads {self.heads}")
        return self

    @property
    def layer_widths(self) -> tuple[int, ...]:
        return (*(self.lower or [self.width] * (self.layers - 1)), self.width)

    def facts(self) -> ModelFacts:
        rows = sum((self.neighbours + 1) ** below for below in range(self.layers))
        return ModelFacts(
            self.name,
            self.width,
            layer_widths=self.layer_widths,
            neighbours=self.neighbours,
            rows_per_root=rows,
        )


class AttentionStack(nn.Module):
    def __init__(
        self,
        graph: Graph,
        options: StackModel,
        input_width: int,
        time: TimeEncoding,
        *,
        uniform: bool = False,
        at_edge_time: bool = False,
    ) -> None:
        """`uniform` draws neighbours at random; `at_edge_time` embeds one at its event's time, not the root's."""
        super().__init__()
        self.graph, self.time = graph, time
        self.size, self.uniform, self.at_edge_time = options.neighbours, uniform, at_edge_time
        self.window = math.inf
        """How far back neighbours are taken from."""
        self.layers = nn.ModuleList(
            TemporalAttention(below, graph.edge_width, time.width, width, options.heads, options.dropout)
            for below, width in pairwise((input_width, *options.layer_widths))
        )

    def neighbours(self, roots: Queries, layer: int, key: int | Tensor) -> Neighbours:
        return self.graph.neighbours(roots, self._sampling(layer, key))

    def _sampling(self, layer: int, key: int | Tensor) -> Sampling:
        return Sampling(self.size, draw(key, layer) if self.uniform else None, self.window)

    def _neighbours_in(self, step: Pass, roots: Queries, layer: int) -> Neighbours:
        """Return the neighbours that the strategy has chosen, or else `neighbours`, which a subclass may replace."""
        if step.neighbour_choice:
            return self.graph.neighbours(roots, step.sampling(self._sampling(layer, step.key), layer))
        step.used_choice = True
        return self.neighbours(roots, layer, step.key)

    def forward(self, roots: Queries, inputs: Inputs, step: Pass) -> Tensor:
        return self._embed(len(self.layers), roots, inputs, step)

    def _embed(self, layer: int, roots: Queries, inputs: Inputs, step: Pass) -> Tensor:
        graph, count = self.graph, len(roots.nodes)
        found = self._neighbours_in(step, roots, layer)
        if layer > 1 and step.cache is not None:
            own, others = self._reuse(step.cache, layer - 1, roots, found, inputs, step)
        else:
            times = self._times_of(roots, found) if layer > 1 else roots.times[:, None].expand_as(found.times)
            wanted = Queries(
                torch.cat([roots.nodes, found.nodes.flatten()]), torch.cat([roots.times, times.flatten()])
            )
            table, at = inputs(wanted, step) if layer == 1 else self._exact(layer - 1, wanted, inputs, step)
            own_rows, own_at = graph.distinct(at[:count], bound=len(table))
            own, others = (
                Rows(table.index_select(0, own_rows), own_at),
                Rows(table, at[count:].view_as(found.nodes)),
            )
        edges, ages = graph.edge_features.rows(found.events), roots.times[:, None] - found.times
        around = Neighbourhood(others, edges, ages, found.counts, self.time.rates, self.time.phase)
        return self.layers[layer - 1](own, around, graph.engine)

    def _times_of(self, roots: Queries, found: Neighbours) -> Tensor:
        """When each neighbour is embedded."""
        return found.times if self.at_edge_time else roots.times[:, None].expand_as(found.times)

    def _exact(self, layer: int, wanted: Queries, inputs: Inputs, step: Pass) -> Rows:
        queries, at = self.graph.engine.shared_queries(wanted)
        return Rows(self._embed(layer, queries, inputs, step), at)

    def _reuse(
        self, cache: EmbeddingCache, layer: int, roots: Queries, found: Neighbours, inputs: Inputs, step: Pass
    ) -> tuple[Rows, Rows]:
        def exact(targets: Tensor, slots: Tensor) -> Tensor:
            wanted = Queries(found.nodes[targets, slots], self._times_of(roots, found)[targets, slots])
            training = self.training
            self.eval()
            rows = self._exact(layer, wanted, inputs, replace(step, cache=None)).gather()
            self.train(training)
            return rows

        start, last = step.events[[0, -1]].tolist()
        compute = partial(self._embed, layer, inputs=inputs, step=step)
        reused = cache.rows(RowRequest(layer, start, last + 1, roots, found, compute, exact))
        return Rows(
            reused.targets, torch.arange(len(roots.nodes), device=roots.nodes.device)
        ), reused.neighbours
