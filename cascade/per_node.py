"""`endurance=per-node`, which is ours and not the paper's: each node's limit follows its memory's drift."""

import numpy as np

from .stability import StabilityFilter

LEAST, MOST = 1 / 4, 16


class DriftAllowance(StabilityFilter):
    """Drift is 1 - cosine(old, new), averaged over a node's writes with half the weight on the latest.

    A node that drifts by 1 - threshold gets Max_r; one that drifts half as much gets twice that.
    """

    least = LEAST

    def _set(self, nodes: np.ndarray, cosines: np.ndarray) -> None:
        measured = ~np.isnan(cosines)
        nodes, relative = nodes[measured], (1 - cosines[measured]) / (1 - self.threshold)
        self.allowance[nodes] = 1 / np.clip((1 / self.allowance[nodes] + relative) / 2, 1 / MOST, 1 / LEAST)
