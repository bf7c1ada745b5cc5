"""Carry node memory, and any other state, from the network that trained to a network that evaluates.

The two networks have different graphs: training's graph holds the training events alone. The built-in states mean the
same on both. A plugin's own state may not, if it is indexed by something that the plugin derived from the graph. So a
trial finds which of a plugin's attributes can be carried, and the others are rebuilt from the events.
"""

import copy
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, get_type_hints

import numpy as np
import torch
from torch import Tensor
from torch.utils._pytree import tree_flatten, tree_leaves

from harness.errors import InputError
from harness.evaluation.attributes import Attribute, attributes_of, corner, fits_into, packed, unpacked
from harness.evaluation.batches import KEY
from harness.models.parts.base import Network, Pass
from harness.models.parts.mailbox_memory import MailboxMemory
from harness.models.parts.recurrent_memory import RecurrentMemory
from harness.models.parts.state import State
from harness.models.parts.walks import Walks

BUILT_IN = (RecurrentMemory, MailboxMemory, Walks)
NOT_PLAIN = object()
"""Stands for a value that cannot be copied as plain data."""


class Carried(NamedTuple):
    """How each attribute that holds past events gets to evaluation. An attribute is named by its path."""

    paths: set[str]
    """The attributes that are copied from training."""
    rebuilt: list[str]
    """The attributes that are rebuilt from the events, although they may depend on the weights."""


def has_own_state(network: Network) -> bool:
    """Return whether the network keeps past events anywhere but in the built-in states."""
    if type(network).remember is not Network.remember:
        return True
    return any(isinstance(module, State) and type(module) not in BUILT_IN for module in network.modules())


def built_in_paths(network: Network) -> set[str]:
    """Return the buffers of the built-in states, without any that a plugin's subclass has added."""
    paths = set()
    for path, module in network.named_modules():
        for kind in BUILT_IN:
            if isinstance(module, kind):
                paths |= {f"{path}.{name}" for name in module.contents().keys() & get_type_hints(kind)}
    return paths


@torch.no_grad()
def find_carried(on_training_graph: Network, on_whole_graph: Network, trained: Tensor, size: int) -> Carried:
    """Give two spare networks the same weights and the training events, and compare what they then hold.

    `trained` has the positions of the training events in the whole graph.
    """
    for weight in on_training_graph.parameters():
        if weight.requires_grad:  # state that is written through a layer of zeros would look constant
            weight.add_(torch.randn_like(weight), alpha=0.01)
    on_whole_graph.load_state_dict(on_training_graph.state_dict())
    # `forget` may draw random numbers for each epoch. Those are state too, although no event changes them.
    on_training_graph.train().forget()
    empty_in_training = _values(on_training_graph)
    on_training_graph.eval().forget()
    empty = _values(on_training_graph)
    ours = _values_after(on_training_graph, torch.arange(len(trained)).to(trained), size)
    on_whole_graph.forget()
    theirs = _values_after(on_whole_graph, trained, size)
    found = Carried(built_in_paths(on_whole_graph), [])
    for path, value in ours.items():
        is_constant = _same(value, empty.get(path)) and _same(value, empty_in_training.get(path))
        if is_constant or path in found.paths:
            continue
        if value is not NOT_PLAIN and _means_the_same(value, theirs.get(path, NOT_PLAIN)):
            found.paths.add(path)
        elif value is NOT_PLAIN or any(map(_is_real_valued, tree_leaves(value))):
            found.rebuilt.append(path)
    return found


def _values(network: Network) -> dict[str, Any]:
    return {path: _plain(attribute) for path, attribute in attributes_of(network).items()}


def _values_after(network: Network, events: Tensor, size: int) -> dict[str, Any]:
    torch.default_generator.manual_seed(KEY)  # a state may sample which events it keeps
    network.catch_up(Pass(events, KEY), size)
    return _values(network)


def _plain(attribute: Attribute) -> Any:
    try:
        return packed(attribute.get())
    except TypeError:
        return NOT_PLAIN


def _means_the_same(ours: Any, theirs: Any) -> bool:
    """Return whether a packed value from the training graph can stand in for the value from the whole graph."""
    match ours, theirs:
        case ("array", ours), ("array", theirs):
            return _means_the_same(ours, theirs)
        case Tensor(), Tensor() if ours.is_floating_point() and ours.shape == theirs.shape:
            # Such as a vector for each node. The values may differ, since `dyglib` hides neighbours from training.
            return True
        case Tensor(), Tensor():
            return fits_into(ours, theirs) and _same(ours, theirs[corner(ours)])
    return _same(ours, theirs)


def _same(first: Any, second: Any) -> bool:
    (ours, our_structure), (theirs, their_structure) = tree_flatten(first), tree_flatten(second)
    return our_structure == their_structure and all(map(_same_leaf, ours, theirs))


def _same_leaf(ours: Any, theirs: Any) -> bool:
    if isinstance(ours, Tensor) != isinstance(theirs, Tensor):
        return False
    if not _is_real_valued(ours):
        return ours.equal(theirs) if isinstance(ours, Tensor) else ours == theirs
    if not _is_real_valued(theirs) or np.shape(ours) != np.shape(theirs):
        return False
    ours, theirs = (torch.as_tensor(each, dtype=torch.float64) for each in (ours, theirs))
    return ours.allclose(theirs, rtol=0, atol=1e-4, equal_nan=True)


def _is_real_valued(leaf: Any) -> bool:
    return leaf.is_floating_point() if isinstance(leaf, Tensor) else isinstance(leaf, float)


def memory_of(network: Network, paths: set[str], trained: Tensor) -> dict[str, Any]:
    """Copy these attributes of a network on the training graph. `trained` is as in `find_carried`."""
    attributes, memory = attributes_of(network), {}
    for path in attributes.keys() & paths:
        attribute = attributes[path]
        if isinstance(attribute.owner, RecurrentMemory) and attribute.name == "event":
            memory[path] = packed(trained[attribute.get()])
        else:
            memory[path] = packed(attribute.get())
    return memory


def give_memory(network: Network, memory: Mapping[str, Any], nodes: int, replay: Callable[[], None]) -> None:
    """Put the result of `memory_of`, from a graph of so many `nodes`, into an empty network.

    `replay` writes the events that the memory holds to the network, to rebuild the attributes that are not carried.
    """
    attributes, device = attributes_of(network), network.graph.device
    if not has_own_state(network):
        for path, table in memory.items():
            _attribute(attributes, path).get()[corner(table)].copy_(table)
        return
    empty = {path: _copy_of(attribute) for path, attribute in attributes.items() if path in memory}
    replay()
    # The memory is as training left it. A module may convert it on leaving training mode, as PyG's TGNMemory does.
    network.train()
    attributes, new_nodes = attributes_of(network), range(nodes, network.graph.num_nodes)
    for path, data in memory.items():
        _attribute(attributes, path).assign(unpacked(data, device), empty.get(path), new_nodes)
    network.eval()


def _copy_of(attribute: Attribute) -> Any:
    value = attribute.get()
    return value.detach().clone() if isinstance(value, Tensor) else copy.deepcopy(value)


def _attribute(attributes: Mapping[str, Attribute], path: str) -> Attribute:
    if path not in attributes:
        raise InputError(f"The saved memory does not fit the model, which no longer has {path}.")
    return attributes[path]
