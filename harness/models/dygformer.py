"""DyGFormer (Yu et al., 2023): a transformer over both ends' latest events, told which partners they share.

Unlike DyGLib, it pads every sequence to its full length, so that no score depends on the rest of its batch.
"""

import math
from typing import Self

import torch
from pydantic import model_validator
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, pad

from harness.kernels.reference.attention import Rows
from harness.kernels.reference.neighbours import Queries
from harness.models.parts.base import Model, ModelFacts, Network, Pass
from harness.models.parts.dense import EXPANSION, Drop, FeedForward
from harness.models.parts.graph import Graph
from harness.models.parts.history import History, Slots
from harness.models.parts.pairs import PairNetwork, Pairs
from harness.models.parts.stack import Dropout, Layers, Width
from harness.models.parts.time_encoding import TimeEncoding, TimeMode

CHANNELS = 4
"""Node features, edge features, age, and how often each end has met the slot's node."""


class DyGFormer(Model):
    """A transformer over both ends' latest events, with counts of the partners that they share."""

    name = "dygformer"
    width: Width = 172
    length: Slots = 32
    """Of each end's sequence: itself, and its latest events."""
    patch: Width = 1
    """How many slots make one token."""
    channel_width: Width = 50
    heads: Width = 2
    layers: Layers = 2
    dropout: Dropout = 0.1
    time: TimeMode = "learned"
    time_width: Width = 100

    @model_validator(mode="after")
    def _divides(self) -> Self:
        if self.length % self.patch or CHANNELS * self.channel_width % self.heads:
            raise ValueError(f"patch must divide length, and heads must divide {CHANNELS} × channel_width")
        return self

    def build(self, graph: Graph) -> Network:
        return DyGFormerNetwork(graph, self)

    def facts(self) -> ModelFacts:
        tokens = self.length // self.patch
        layer = tokens * (48 * CHANNELS * self.channel_width + 12 * self.heads * tokens)
        facts = ModelFacts(self.name, self.width, time_width=self.time_width, neighbours=self.length - 1)
        return facts._replace(values_per_root=self.layers * layer + self.length * (8 * self.length + 1000))


class SelfAttention(nn.Module):
    def __init__(self, width: int, heads: int, drop: Drop) -> None:
        super().__init__()
        self.heads, self.drop, self.norm = heads, drop, nn.LayerNorm(width)
        self.into, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        nn.init.xavier_uniform_(self.into.weight)
        for bias in (self.into.bias, self.out.bias):
            nn.init.zeros_(bias)

    def forward(self, tokens: Rows, kept: Tensor) -> Tensor:
        """The table anew. `tokens.at` is [pairs, tokens], and `kept` is where in that each row stands."""
        laid_out = Rows(self.into(self.norm(tokens.table)), tokens.at).gather()
        query, key, value = laid_out.unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        weights = self.drop((query @ key.mT / math.sqrt(key.shape[3])).softmax(dim=3))
        mixed = (weights @ value).transpose(1, 2).reshape(-1, tokens.table.shape[1])
        return tokens.table + self.drop(self.out(mixed.index_select(0, kept)))


class DyGFormerNetwork(PairNetwork):
    def __init__(self, graph: Graph, options: DyGFormer) -> None:
        super().__init__(graph, options.width)
        self.length, self.patch, each = options.length, options.patch, options.channel_width
        self.time, drop = TimeEncoding(options.time_width, options.time), Drop(graph.engine, options.dropout)
        self.count = nn.Sequential(nn.Linear(1, each), nn.ReLU(), nn.Linear(each, each))
        widths, width = (
            (graph.node_width or 1, graph.edge_width or 1, options.time_width, each),
            CHANNELS * each,
        )
        self.channels = nn.ModuleList(nn.Linear(self.patch * given, each) for given in widths)
        self.attention = nn.ModuleList(
            SelfAttention(width, options.heads, drop) for _ in range(options.layers)
        )
        self.feed = nn.ModuleList(
            FeedForward(width, EXPANSION * width, drop) for _ in range(options.layers - 1)
        )
        self.last, self.out = FeedForward(width, EXPANSION * width, drop), nn.Linear(width, options.width)

    def score(self, pairs: Pairs, step: Pass) -> Tensor:
        return self.scorer(*self.embed_pairs(pairs, step))

    def embed_pairs(self, pairs: Pairs, step: Pass) -> Tensor:
        roots, ends = self.shared_ends(pairs)
        own, nodes = self._sequences(roots)
        nodes = nodes[ends.T]  # [pairs, 2, length]
        counts = (nodes[..., None, None] == nodes[:, None, None]).sum(dim=4) * (nodes >= 0)[..., None]
        of_count = self.count(torch.arange(self.length + 1.0, device=nodes.device)[:, None])
        shared = self.channels[3](self._patches(Rows(of_count, counts).gather().sum(dim=3)))
        tokens = torch.cat([Rows(own, ends.T).gather(), shared], dim=3)

        # Tokens have no positions, so all the padding of a pair is alike at every layer, and is done once.
        real = (nodes[..., :: self.patch] >= 0).flatten(1)
        places = torch.arange(real.numel(), device=real.device).view_as(real)
        padding = places.gather(1, real.int().argmin(dim=1, keepdim=True))
        kept, at = self.graph.distinct(torch.where(real, places, padding).flatten(), real.numel())
        table, at = tokens.flatten(0, 2).index_select(0, kept), at.view_as(real)
        for attention, feed in zip(self.attention, [*self.feed, nn.Identity()], strict=True):
            table = feed(attention(Rows(table, at), kept))
        # As in a Mixer, the last linear map comes after the mean.
        bags = at.view(-1, self.length // self.patch)
        means = embedding_bag(bags, table) + self.last.out(embedding_bag(bags, self.last.hidden(table)))
        return self.out(means).unflatten(0, (-1, 2)).transpose(0, 1)

    def _sequences(self, roots: Queries) -> tuple[Tensor, Tensor]:
        """The three channels that do not depend on the pair, and each slot's node, which is -1 for padding."""
        graph, past = self.graph, History.of(self.graph, roots, self.length - 1)
        nodes, real = torch.cat([roots.nodes[:, None], past.nodes], dim=1), pad(past.real, (1, 0), value=True)
        inputs = (
            graph.node_features.gather(nodes) * real[..., None],
            pad(past.masked(graph.edge_features.gather(past.events)), (0, 0, 1, 0)),
            self.time(pad(past.ages, (1, 0)), graph.engine) * real[..., None],
        )
        own = [
            channel(self._patches(values if values.shape[2] else values.new_zeros(*real.shape, 1)))
            for channel, values in zip(self.channels, inputs, strict=False)
        ]
        return torch.cat(own, dim=2), torch.where(real, nodes, -1)

    def _patches(self, slots: Tensor) -> Tensor:
        return slots.unflatten(-2, (-1, self.patch)).flatten(-2)
