"""Copying rows of a feature matrix that may be larger than memory."""

import tempfile
from collections.abc import Iterator

import numpy as np

from harness.data.limits import total_memory

RESIDENT_BYTES = total_memory() // 8
"""A larger matrix lives in a file, and is mapped."""
BLOCK_VALUES = 2**22


def is_large(size: int) -> bool:
    return size > RESIDENT_BYTES


def gather_rows(matrix: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """matrix[rows] as float32, a block at a time. A large result goes to an unnamed temporary file."""
    shape = (len(rows), matrix.shape[1])
    if is_large(4 * shape[0] * shape[1]):
        with tempfile.TemporaryFile() as scratch:
            gathered = np.asarray(np.memmap(scratch, np.float32, "w+", shape=shape))
    else:
        gathered = np.empty(shape, np.float32)
    with np.errstate(over="ignore"):
        for block in blocks(gathered):
            gathered[block] = matrix[rows[block]]
    return gathered


def first_not_finite(matrix: np.ndarray) -> int | None:
    for block in blocks(matrix):
        if (bad := ~np.isfinite(matrix[block]).all(axis=1)).any():
            return block.start + int(bad.argmax())
    return None


def blocks(matrix: np.ndarray) -> Iterator[slice]:
    length = max(1, BLOCK_VALUES // max(matrix.shape[1], 1))
    return (slice(start, start + length) for start in range(0, len(matrix) if matrix.size else 0, length))
