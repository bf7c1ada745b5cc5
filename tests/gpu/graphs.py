"""CUDA graphs for a CPU, as strict as the real ones where that can be told from the operators.

A capture notes each operator with the very tensors and numbers that it was given, and leaves no effect.
A replay runs those operators on those tensors, and no Python of the work.
"""

import gc
from contextlib import contextmanager, nullcontext

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

WAITS = (
    "_local_scalar_dense",
    "nonzero",
    "unique",
    "aten.equal",
    "masked_select",
    "lift_fresh",
    "repeat_interleave",
)
"""On a GPU these read back, or copy from the host."""


def tensors(tree):
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


def pinned(tree):
    """The same memory in its present shape, whatever becomes of the tensors."""
    return tree_map_only(torch.Tensor, torch.Tensor.detach, tree)


class Graph(TorchDispatchMode):
    on_replay = staticmethod(lambda: None)

    def __init__(self):
        super().__init__()
        self.operators, self.overwritten = [], []

    def __torch_dispatch__(self, operator, types, arguments=(), keywords=None):
        name, keywords = str(operator), keywords or {}
        masked = name.startswith("aten.index.") and any(t.dtype == torch.bool for t in tensors(arguments[1]))
        if masked or any(wait in name for wait in WAITS):
            raise RuntimeError(f"{name} is not permitted when a stream is capturing")
        if gc.isenabled():
            raise RuntimeError("the collector could free a graph during the capture")
        if operator.is_view or torch.Tag.inplace_view in operator.tags or operator.namespace == "profiler":
            return operator(*arguments, **keywords)
        given = (
            dict(zip((each.name for each in operator._schema.arguments), arguments, strict=False)) | keywords
        )
        for each in operator._schema.arguments:
            if each.alias_info and each.alias_info.is_write:
                self.overwritten += [(t.detach(), t.clone()) for t in tensors(given[each.name])]
        result = operator(*arguments, **keywords)
        self.operators.append((operator, *pinned((arguments, keywords, tensors(result)))))
        return result

    @torch.no_grad()
    def replay(self):
        self.on_replay()
        for operator, arguments, keywords, results in self.operators:
            for held, found in zip(results, tensors(operator(*arguments, **keywords)), strict=True):
                held.copy_(found)


@contextmanager
def capture(graph, pool, stream):
    with torch.random.fork_rng(devices=[]), graph:
        yield
    for tensor, values in reversed(graph.overwritten):
        tensor.copy_(values)


def install(setattr=setattr):
    from harness.kernels.gpu import replays

    setattr(replays, "HAVE_GRAPHS", {"cpu"})
    stand_ins = {"CUDAGraph": Graph, "graph": capture, "stream": nullcontext}
    for name in ("Stream", "graph_pool_handle", "synchronize", *stand_ins):
        setattr(torch.cuda, name, stand_ins.get(name, lambda: None))
