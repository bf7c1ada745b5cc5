"""The optimised engine of a CPU."""

import numpy as np
import torch
from torch import Tensor

from harness.kernels.cpu import (
    attention,
    dropout,
    layer,
    neighbours,
    positions,
    recurrent,
    scoring,
    tally,
    time_encoding,
)
from harness.kernels.cpu.adam import Adam
from harness.kernels.cpu.distinct import distinct_pairs
from harness.kernels.reference.engine import Engine
from harness.kernels.reference.neighbours import Queries


class TunedCpuEngine(Engine):
    fuses_adam = True
    find_neighbours = staticmethod(neighbours.find_neighbours)
    encode_time = staticmethod(time_encoding.encode_time)
    attend = staticmethod(attention.attend)
    apply_mail = staticmethod(recurrent.apply_mail)
    apply_layer = staticmethod(layer.apply_layer)
    post_mail = staticmethod(recurrent.post_mail)
    last_appearances = staticmethod(positions.last_appearances)
    find = staticmethod(positions.find)
    score = staticmethod(scoring.score)
    link_loss = staticmethod(scoring.link_loss)
    tally_counts = staticmethod(tally.tally_counts)
    dropout_factors = staticmethod(dropout.dropout_factors)

    def adam(self, weights: list[Tensor], lr: float) -> torch.optim.Adam:
        plain = all(weight.dtype == torch.float32 and weight.is_contiguous() for weight in weights)
        return Adam(weights, lr) if plain else super().adam(weights, lr)

    def distinct(self, nodes: Tensor, bound: int) -> tuple[Tensor, Tensor]:
        ids = nodes.numpy()
        firsts, ranks = distinct_pairs(ids, ids)
        return torch.from_numpy(ids[firsts]), torch.from_numpy(ranks)

    def shared_queries(self, queries: Queries) -> tuple[Queries, Tensor]:
        ids, times = queries.nodes.numpy(), queries.times.numpy()
        firsts, ranks = distinct_pairs(ids, times.view(np.int64))
        shared = Queries(torch.from_numpy(ids[firsts]), torch.from_numpy(times[firsts]))
        return shared, torch.from_numpy(ranks)
