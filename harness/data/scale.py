"""What a model sees in place of the file's units. All of it comes from the training events."""

from typing import NamedTuple, Self

import numpy as np

from harness.data.rows import blocks, gather_rows
from harness.data.stream import EventStream

LIMIT = 5.0
"""In standard deviations. A later event may lie far outside all that training saw."""


class Standard(NamedTuple):
    """Each column as (value - mean) · factor + constant."""

    mean: np.ndarray
    factor: np.ndarray
    constant: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray) -> Self:
        """A column that does not vary in `rows` keeps only its sign, since nothing was learned of its values."""
        first, shift, squares = rows[0].astype(np.float64), np.zeros(rows.shape[1]), np.zeros(rows.shape[1])
        for block in blocks(rows):
            centred = rows[block] - first
            shift += centred.sum(axis=0) / len(rows)
            squares += np.einsum("ij,ij->j", centred, centred) / len(rows)
        deviation = np.sqrt((squares - shift**2).clip(min=0))
        factor = np.divide(1, deviation, out=np.zeros_like(first), where=deviation > 0)
        return cls(first + shift, factor, np.sign(first) * (deviation == 0))

    def apply(self, matrix: np.ndarray) -> np.ndarray:
        scaled = gather_rows(matrix, np.arange(len(matrix))) if matrix.size else matrix
        for block in blocks(scaled):
            scaled[block] = ((scaled[block] - self.mean) * self.factor + self.constant).clip(-LIMIT, LIMIT)
        return scaled


class Scale(NamedTuple):
    time_unit: float
    edges: Standard
    nodes: Standard

    @classmethod
    def of(cls, training: EventStream) -> Self:
        nodes = training.node_features
        seen = np.union1d(training.src, training.dst) if nodes.size else np.zeros(1, np.int64)
        return cls(
            usual_gap(training.time),
            Standard.of(training.edge_features),
            Standard.of(gather_rows(nodes, seen)),
        )

    def recorded(self) -> dict[str, float]:
        return {"time_unit": self.time_unit, "feature_limit": LIMIT}


def usual_gap(time: np.ndarray) -> float:
    """Return the mean gap between the middle half of the events, which no stray time moves; or else between all."""
    for first in (len(time) // 4, 0):
        last = len(time) - 1 - first
        if time[last] > time[first]:
            return float(time[last] - time[first]) / (last - first)
    return 1.0
