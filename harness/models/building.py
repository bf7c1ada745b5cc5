"""From a model's options to its network, as the trainer and the evaluator use it."""

import copy
from typing import Any

import torch
from torch import Tensor

from harness.errors import InputError, RunError
from harness.models.parts.base import Model, Network
from harness.models.parts.graph import Graph
from harness.models.parts.memory import Memory, MemoryTransform
from harness.models.parts.time_encoding import TimeEncoding
from harness.models.tally import Tally


def network_of(model: Model, graph: Graph) -> Network:
    """Build the model's network on the graph's device, and in the graph's unit of time."""
    earlier, network = {*graph.states}, model.build(graph)
    if build_transform := model._memory_transform:  # noqa: SLF001  # private, so that it is no option
        if network.managed_memory is None:
            raise RunError(
                f"The strategy transforms node memory, but {model.name} has none of the harness's memory classes; "
                "say so in why_not."
            )
        network.memory.transform = build_transform(graph, network.memory.state.shape[1])
        if not isinstance(network.memory.transform, MemoryTransform):
            raise RunError("memory_transform must return a MemoryTransform.")
    for state in {*graph.states} - earlier - {*network.modules()}:
        if not isinstance(state, Memory):
            raise RunError(
                f"{type(state).__name__} would never be updated: "
                "make it an attribute of the network, or put it in an nn.ModuleList."
            )
    for module in network.modules():
        if isinstance(module, TimeEncoding):
            module.unit = graph.time_unit
    if model.tally:
        if not model.facts().trains:
            raise InputError(f"{model.name} has nothing to train, so tally cannot be trained with it.")
        network.added_tally = Tally().build(graph)
        network.register_forward_hook(with_tally)
    return network.to(graph.device)


def is_built_in(model: Model) -> bool:
    """Return whether the harness's own code builds the model's network."""
    return type(model).build.__module__.startswith("harness.models.")


def spare_network(model: Model, graph: Graph) -> Network:
    """Build a network that is not trained, in evaluation mode, without any effect on training.

    A plugin may keep what it computes in `build`. So a copy of the model builds the network, and what the copy keeps
    never reaches a network on another graph.
    """
    with torch.random.fork_rng(devices=[]):
        return network_of(copy.deepcopy(model), graph).eval()


def with_tally(network: Any, asked: tuple[Any, ...], logits: Tensor) -> Tensor:
    """Add the logits of a network's own `tally`, if it has one. `asked` are the arguments of `forward`."""
    return logits + network.added_tally(*asked) if hasattr(network, "added_tally") else logits
