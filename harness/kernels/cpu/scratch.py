"""Aligned float32 arrays whose memory is used again once nothing refers to it.

malloc hands large blocks back to the system, so that each step would fault their pages in anew.
"""

import math
import weakref
from dataclasses import dataclass

import numpy as np

_ALIGNMENT = 64
_SMALLEST, _LARGEST, _KEPT = 2**16, 2**24, 2**27
"""In bytes: the sizes of block that are kept, and the most that is kept in all."""


@dataclass(slots=True)
class _Block:
    memory: memoryview
    lent: weakref.ref[np.ndarray]
    """Every view of the lent array, and every tensor made from one, keeps it alive."""


_blocks: dict[int, list[_Block]] = {}


def empty(*shape: int) -> np.ndarray:
    count = math.prod(shape)
    if 4 * count < _SMALLEST:
        return np.empty(shape, np.float32)
    if 4 * count > _LARGEST:
        return np.frombuffer(_aligned(4 * count), np.float32).reshape(shape)
    size = 1 << (4 * count - 1).bit_length()
    for block in _blocks.get(size, ()):
        if block.lent() is None:
            array = np.frombuffer(block.memory, np.float32, count)
            block.lent = weakref.ref(array)
            return array.reshape(shape)
    if size + sum(each * len(blocks) for each, blocks in _blocks.items()) > _KEPT:
        _blocks.clear()
    memory = _aligned(size)
    array = np.frombuffer(memory, np.float32, count)
    _blocks.setdefault(size, []).append(_Block(memory, weakref.ref(array)))
    return array.reshape(shape)


def _aligned(size: int) -> memoryview:
    raw = np.empty(size + _ALIGNMENT, np.uint8)
    start = -raw.ctypes.data % _ALIGNMENT
    return raw[start : start + size].data
