"""The values that a class takes from the script which defines it.

A script reads its files before the harness can watch, and a run's process does not execute the script again. So
the values that the class uses stand for whatever they were read from.
"""

import inspect
import pickle
import uuid
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from types import CodeType, FunctionType, SimpleNamespace
from typing import Any

import torch

from harness.sources import digest


def script_values(plugin: type) -> bytes:
    """Hash a class's attributes, and the globals that its methods use, through the script's functions and classes."""
    chunks: list[bytes] = []
    try:
        _Pickler(SimpleNamespace(write=lambda chunk: chunks.append(digest([chunk]).encode()))).dump(plugin)
    except (pickle.PicklingError, TypeError, AttributeError, RecursionError):
        return uuid.uuid4().bytes  # values that cannot be compared are never taken to be equal
    return b"".join(chunks)


class _Pickler(pickle.Pickler):
    """Writes equal bytes for equal values in every process. The result is only hashed, and never unpickled."""

    def __init__(self, file: Any) -> None:
        super().__init__(file, protocol=4)
        self._seen: set[object] = set()

    def persistent_id(self, value: Any) -> Any:
        if inspect.ismodule(value):
            return value.__name__
        if isinstance(value, set | frozenset):
            return sorted(value, key=repr)
        if isinstance(value, torch.Tensor):
            with suppress(TypeError, RuntimeError):  # NumPy lacks some of torch's types and layouts
                return [value.numpy(force=True)]
        if isinstance(value, property | cached_property | staticmethod | classmethod):
            return [getattr(value, name, None) for name in ("fget", "func", "__func__")]
        if not (callable(value) and hasattr(value, "__qualname__")) or inspect.ismethod(value):
            return None
        value = inspect.unwrap(value)
        if value in self._seen or getattr(value, "__module__", None) != "__main__":
            return value.__qualname__
        self._seen.add(value)
        return _used_by_function(value) if isinstance(value, FunctionType) else _used_by_class(value)


def _used_by_class(kind: type) -> list[Any]:
    """Pydantic keeps the defaults of a plugin's run state apart, and the ID has its options already."""
    machinery = ("__", "_abc_", "model_config", "_field")
    members = [
        member
        for name, member in vars(kind).items()
        if isinstance(member, FunctionType) or not name.startswith(machinery)
    ]
    private = getattr(kind, "__private_attributes__", {}).values()
    defaults = [(each.default, each.default_factory) for each in private]
    return [members, defaults, kind.__bases__]


def _used_by_function(function: FunctionType) -> list[Any]:
    known = function.__globals__
    used = {name: known[name] for name in _names(function.__code__) if name in known and name != "__file__"}
    enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
    return [used, enclosed, function.__defaults__, function.__kwdefaults__]


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
