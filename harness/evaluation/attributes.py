"""Find the attributes in which a network may keep past events, and copy their values as plain data.

A plugin can keep its state in buffers, in tensors, in NumPy arrays or in Python containers, on the network itself or on
any object that the network holds. Plain data is what `torch.load` reads without running code.
"""

import copy
import inspect
from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from harness.models.parts.graph import Graph
from harness.options import Options

MODULE_INTERNALS = frozenset(vars(nn.Module()))
SEQUENCES = {kind.__name__: kind for kind in (list, tuple, set)}


class Attribute(NamedTuple):
    owner: object
    name: str

    def get(self) -> Any:
        return getattr(self.owner, self.name, None)

    def assign(self, value: Any, empty: Any, new_nodes: range) -> None:
        """Set the attribute to `value`, which comes from a graph that may have fewer events, and lacks `new_nodes`.

        `empty` is the attribute's value before the first event. It supplies the entries that `value` lacks.
        """
        if fits_into(value, empty):
            # In place, since CUDA graphs and the fused network hold the addresses of tensors.
            target = self.get() if fits_into(empty, self.get()) else copy.deepcopy(empty)
            target[...] = empty
            target[corner(value)] = value
            value = target
        elif isinstance(value, dict) and isinstance(empty, dict):
            entries = value | {node: empty[node] for node in new_nodes if node in empty}
            value = copy.copy(empty)  # of the plugin's own class of dict
            value.clear()
            value.update(entries)
        elif (
            isinstance(value, list) and isinstance(empty, list) and len(empty) == len(value) + len(new_nodes)
        ):
            value = value + empty[len(value) :]
        if value is not self.get():
            setattr(self.owner, self.name, value)


def attributes_of(network: nn.Module) -> dict[str, Attribute]:
    """Return the attributes of the network and of the objects that it holds, by path, without the trained weights."""
    seen, found = {id(module) for module in network.modules()}, dict[str, Attribute]()
    for path, module in network.named_modules():
        found.update(_walk(module, f"{path}." if path else "", seen))
    return found


def _walk(owner: object, prefix: str, seen: set[int]) -> Iterator[tuple[str, Attribute]]:
    members = dict(vars(owner))
    if isinstance(owner, nn.Module):
        members = {name: value for name, value in members.items() if name not in MODULE_INTERNALS}
        members |= dict(owner.named_buffers(recurse=False))
        members |= {
            name: each for name, each in owner.named_parameters(recurse=False) if not each.requires_grad
        }
    for name, value in members.items():
        if inner := _objects_in(value, prefix + name):
            for path, member in inner.items():
                if id(member) not in seen:
                    seen.add(id(member))
                    yield from _walk(member, f"{path}.", seen)
        elif not _is_shared(value):
            yield prefix + name, Attribute(owner, name)


def _objects_in(value: Any, path: str) -> dict[str, object]:
    """Return the value if it has attributes of its own, or else such objects among its items, by their paths."""
    candidates = {path: value}
    if isinstance(value, dict):
        candidates = {f"{path}.{key}": item for key, item in value.items()}
    elif isinstance(value, list | tuple):
        candidates = {f"{path}.{index}": item for index, item in enumerate(value)}
    return {
        name: item
        for name, item in candidates.items()
        if hasattr(item, "__dict__") and not isinstance(item, Tensor | dict) and not _is_shared(item)
    }


def _is_shared(value: Any) -> bool:
    """Return whether a value is code, the graph or a plugin's options, none of which is a network's own state."""
    is_code = inspect.isroutine(value) or inspect.isclass(value) or inspect.ismodule(value)
    return is_code or isinstance(value, Graph | Options)


def fits_into(small: Any, large: Any) -> bool:
    """Return whether both are tensors or both are arrays, and no dimension of `small` is the longer."""
    if not any(isinstance(small, kind) and isinstance(large, kind) for kind in (Tensor, np.ndarray)):
        return False
    if small.ndim != large.ndim or small.dtype != large.dtype:
        return False
    return all(ours <= theirs for ours, theirs in zip(small.shape, large.shape, strict=True))


def corner(table: Tensor | np.ndarray) -> tuple[slice, ...]:
    """Return the index of the first entries of a larger table, which have the shape of `table`."""
    return tuple(slice(size) for size in table.shape)


def packed(value: Any) -> Any:
    """Return a copy of an attribute's value as plain data on the CPU. Raise TypeError if there is no such copy."""
    # `Attribute.assign` restores the class of a dict, such as a defaultdict's factory, but not of a dict inside it.
    return _packed(dict(value) if isinstance(value, dict) else value)


def _packed(value: Any) -> Any:
    if isinstance(value, Tensor):
        return value.detach().to("cpu", copy=True)
    if isinstance(value, np.ndarray):
        return "array", torch.from_numpy(value.copy())
    if isinstance(value, np.number | np.bool_):
        return value.item()
    if value is None or type(value) in (bool, int, float, str):
        return value
    if type(value) is dict:
        return "dict", [_packed(item) for item in value.items()]
    if type(value) is deque:
        return "deque", [_packed(item) for item in value], value.maxlen
    if type(value) in SEQUENCES.values():
        return type(value).__name__, [_packed(item) for item in value]
    raise TypeError(f"A {type(value).__name__} is not plain data.")


def unpacked(data: Any, device: torch.device) -> Any:
    """Return a new copy of the value that `packed` was given, with its tensors on `device`."""
    match data:
        case Tensor():
            return data.to(device, copy=True)
        case ("array", tensor):
            return tensor.numpy().copy()
        case ("dict", items):
            return dict(unpacked(item, device) for item in items)
        case ("deque", items, longest):
            return deque((unpacked(item, device) for item in items), longest)
        case (kind, items):
            return SEQUENCES[kind](unpacked(item, device) for item in items)
    return data
