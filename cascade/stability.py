"""The stability filter (the paper's SG-Filter): a node whose memory has settled stops limiting batches."""

import numpy as np
import torch

from harness import MemoryWrite


class StabilityFilter:
    """`allowance` multiplies Max_r for each node: here 1, or infinity while the node is stable."""

    least = 1.0
    """No allowance is lower."""

    def __init__(self, nodes: int, threshold: float) -> None:
        self.threshold = threshold
        self.allowance = np.ones(nodes, np.float32)

    def reset(self) -> None:
        self.allowance[:] = 1

    def update(self, write: MemoryWrite) -> np.ndarray:
        """Follow a memory write, and return each node's cosine between old and new memory."""
        lengths = write.before.norm(dim=1) * write.after.norm(dim=1)
        # A zero memory gives NaN, which is above no threshold.
        cosines = (torch.linalg.vecdot(write.before, write.after) / lengths).clamp_(max=1).cpu().numpy()
        self._set(write.nodes.cpu().numpy(), cosines)
        return cosines

    def _set(self, nodes: np.ndarray, cosines: np.ndarray) -> None:
        self.allowance[nodes] = np.where(cosines > self.threshold, np.inf, 1)
