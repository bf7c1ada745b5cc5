"""The four newer models as their papers define them, with no shortcut. They have the weights of the real ones."""

import numpy as np
import torch
from torch import nn
from torch.nn.functional import dropout, gelu, linear, multi_head_attention_forward, pad

from harness import Queries, Sampling, State
from harness.models.dygformer import DyGFormer, DyGFormerNetwork
from harness.models.graphmixer import GraphMixer, GraphMixerNetwork
from harness.models.tpnet import TPNet, TPNetNetwork
from harness.models.zebra import Zebra, ZebraNetwork


def feed(block, values):
    def drop(each):
        return dropout(each, block.drop.rate, block.training)

    return values + drop(block.out(drop(gelu(block.into(block.norm(values))))))


def mix(mixer, slots):
    for across, within in zip(mixer.across, [*mixer.within, mixer.last], strict=True):
        slots = feed(within, feed(across, slots.mT).mT)
    return slots.mean(dim=1)


def slots_of(graph, roots, size, left):
    """Nodes (-1 for padding), edge features, times (0 for padding), and which are real."""
    found = graph.neighbours(roots, Sampling(size))
    real = torch.arange(size) < found.counts[:, None]
    order = real.int().argsort(dim=1, stable=True) if left else torch.arange(size).expand_as(real)
    nodes, events, times, real = (each.gather(1, order) for each in (*found[:3], real))
    return nodes.where(real, -1), graph.edge_features.gather(events) * real[..., None], times * real, real


def features_of(graph, nodes):
    return graph.node_features.gather(nodes.clamp(min=0)) * (nodes >= 0)[..., None]


class PlainMixer(GraphMixerNetwork):
    def embed(self, roots, step):
        _, edges, times, real = slots_of(self.graph, roots, self.slots, left=True)
        slots = torch.cat([edges, self.time(roots.times[:, None] - times) * real[..., None]], dim=2)
        mixed = mix(self.mixer, self.project(slots))
        return self.out(torch.cat([mixed, features_of(self.graph, roots.nodes)], dim=1))


class EagerWalks(State):
    """Every row fades after every batch."""

    def __init__(self, lazy):
        super().__init__(lazy.graph)
        self.lazy = lazy
        lazy.update = lambda events: None

    def reset(self, contents=None):
        self.levels, self.now = None, 0.0

    def table(self):
        if self.levels is None:
            self.levels = list(self.lazy.rows.transpose(0, 1).clone())
        return self.levels

    def update(self, events):
        graph, decay, levels = self.graph, self.lazy.decay, self.table()
        src, dst, times = graph.src[events] + 1, graph.dst[events] + 1, graph.time[events]
        for level in (1, 2, 3):
            levels[level] *= np.exp(-decay * level * (times[-1].item() - self.now))
        self.now, weights = times[-1].item(), (-decay * (times[-1] - times)).exp().float()[:, None]
        for level in (3, 2, 1):
            levels[level].index_add_(0, src, weights * levels[level - 1][dst])
            levels[level].index_add_(0, dst, weights * levels[level - 1][src])


class PlainTPNet(TPNetNetwork):
    def __init__(self, graph, options):
        super().__init__(graph, options)
        self.eager = EagerWalks(self.walks)

    def _relations(self, first, second):
        ends = torch.broadcast_tensors(first, second)
        stacked = torch.stack([level[end] for end in ends for level in self.eager.table()], dim=-2)
        return self.relate((stacked @ stacked.mT).flatten(-2).clamp(min=0).log1p())

    def embed_pairs(self, pairs, step):
        graph, embedded = self.graph, []
        for end in pairs[:2]:
            nodes, edges, times, _ = slots_of(graph, end, self.slots, left=True)
            ages = ((end.times[:, None] - times) / graph.time_unit).log1p() * graph.time_unit
            related = [self._relations(nodes + 1, other.nodes[:, None] + 1) for other in pairs[:2]]
            slots = torch.cat([features_of(graph, nodes), self.time(ages), edges, *related], dim=2)
            embedded.append(mix(self.mixer, self.project(self.into(slots).relu())))
        return torch.stack(embedded)


class PlainDyGFormer(DyGFormerNetwork):
    def embed_pairs(self, pairs, step):
        sequences = [self._sequence(end) for end in pairs[:2]]
        ends = []
        for nodes, channels in sequences:
            counts = [
                (nodes[:, :, None] == other[:, None]).sum(dim=2) * (nodes >= 0) for other, _ in sequences
            ]
            shared = sum(self.count(each.float()[..., None]) for each in counts)
            patches = (
                each.reshape(len(nodes), self.length // self.patch, -1) for each in (*channels, shared)
            )
            ends.append(
                torch.cat([layer(each) for layer, each in zip(self.channels, patches, strict=True)], dim=2)
            )
        tokens = torch.cat(ends, dim=1)
        for layer, block in zip(self.attention, [*self.feed, self.last], strict=True):
            normed, rate = layer.norm(tokens).transpose(0, 1), layer.drop.rate
            weights = (
                layer.into.weight,
                layer.into.bias,
                None,
                None,
                False,
                rate,
                layer.out.weight,
                layer.out.bias,
            )
            mixed, _ = multi_head_attention_forward(
                normed,
                normed,
                normed,
                normed.shape[2],
                layer.heads,
                *weights,
                self.training,
                need_weights=False,
            )
            tokens = feed(block, tokens + dropout(mixed.transpose(0, 1), rate, self.training))
        return torch.stack([self.out(end.mean(dim=1)) for end in tokens.chunk(2, dim=1)])

    def _sequence(self, end):
        nodes, edges, times, _ = slots_of(self.graph, end, self.length - 1, left=False)
        nodes, times = (
            torch.cat([end.nodes[:, None], nodes], dim=1),
            torch.cat([end.times[:, None], times], dim=1),
        )
        ages = self.time(end.times[:, None] - times) * (nodes >= 0)[..., None]
        channels = features_of(self.graph, nodes), pad(edges, (0, 0, 1, 0)), ages
        return nodes, [each if each.shape[2] else pad(each, (0, 1)) for each in channels]


def plain_lists(stream, size, alpha, beta):
    """For each node, its (time, list) after each of its events. A list maps (event, node) to a weight."""
    history, mass = [[(-1, {})] for _ in range(stream.num_nodes)], np.zeros(stream.num_nodes)
    for event, (u, v, time) in enumerate(zip(stream.src, stream.dst, stream.time, strict=True)):
        old = {node: history[node][-1][1] for node in (u, v)}
        for own, other in {(u, v), (v, u)}:
            m, theirs = mass[own], old[other] | {(event, other): alpha or 1.0}
            sums = {
                key: np.float32(
                    m / (m + 1) * old[own].get(key, 0) + (1 - alpha) / (m + 1) * theirs.get(key, 0)
                )
                for key in old[own] | theirs
            }
            order = sorted(sums, key=lambda key: (sums[key], key[0], key[1] == stream.dst[key[0]]))
            history[own].append((time, {key: float(sums[key]) for key in order[-size:]}))
            mass[own] = beta * (m + 1)
    return history


class PlainZebra(ZebraNetwork):
    """It takes its lists from the real one, and a test of their own holds those to `plain_lists`."""

    def embed(self, roots, step):
        graph, (ends, entries, weights) = self.graph, self.lists
        last = graph.neighbours(roots, Sampling(1))
        row = 2 * last.events[:, 0] + (ends[2 * last.events[:, 0]] != roots.nodes)
        entries, weights = entries[row].long(), weights[row] * (last.counts > 0)[:, None, None]
        nodes = torch.cat([roots.nodes, ends[entries].flatten()])
        times = torch.cat([roots.times, roots.times.repeat_interleave(entries[0].numel())])
        own, others = (
            self.add_features(self.recall(Queries(nodes, times), step)).gather().tensor_split([len(row)])
        )
        ages = roots.times[:, None, None] - graph.time[entries // 2]
        inputs = [others.view(*entries.shape, -1), graph.edge_features.gather(entries // 2), self.time(ages)]
        hidden = nn.functional.relu(linear(torch.cat(inputs, dim=3), self.into.weight, self.into.bias))
        each = self.out(dropout(hidden, self.drop.rate, self.training))
        shares = (weights / weights.sum(dim=2, keepdim=True)).nan_to_num()
        return torch.cat([self.own(own), (shares[..., None] * each).sum(dim=2).flatten(1)], dim=1)


NETWORKS = {GraphMixer: PlainMixer, TPNet: PlainTPNet, DyGFormer: PlainDyGFormer, Zebra: PlainZebra}


def plain(model):
    class Plain(type(model)):
        def build(self, graph):
            return NETWORKS[type(model)](graph, self)

    return Plain(**model.model_dump())
