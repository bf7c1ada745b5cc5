"""Where nodes stand in a batch: the reference.

`scratch` has an entry per node of the graph. Only those of the batch's own nodes are touched.
"""

import torch
from torch import Tensor


def last_appearances(scratch: Tensor, nodes: Tensor, repeated: bool) -> Tensor:
    """The position at which each node last appears, ascending, or if `repeated` once for each appearance."""
    positions = torch.arange(len(nodes), device=nodes.device)
    scratch.index_fill_(0, nodes, 0).scatter_reduce_(0, nodes, positions, "amax")
    last = scratch.index_select(0, nodes)
    return last if repeated else (last == positions).nonzero()[:, 0]


def find(scratch: Tensor, nodes: Tensor, among: Tensor, unchecked: bool) -> Tensor | None:
    """Where each node stands in `among`. None if one is missing, unless `unchecked`."""
    scratch.index_copy_(0, among, torch.arange(len(among), device=among.device))
    at = scratch.index_select(0, nodes).clamp_(max=len(among) - 1)
    return at if unchecked or among.index_select(0, at).equal(nodes) else None
