"""What Cascade did over a run, for its record."""

from collections import Counter
from typing import Any

import numpy as np


class Trace:
    def __init__(self) -> None:
        self.epochs: list[Counter[str]] = []
        self.max_r: list[tuple[int, int]] = []
        """(events trained, Max_r) at each change."""
        self._events = 0

    def begin_epoch(self) -> None:
        self.epochs.append(Counter())

    def batch(self, events: int, max_r: int, floored: bool) -> None:
        if not self.max_r or self.max_r[-1][1] != max_r:
            self.max_r.append((self._events, max_r))
        self._events += events
        self.epochs[-1].update(batches=1, events=events, floored=int(floored))

    def writes(self, cosines: np.ndarray, threshold: float) -> None:
        """A cosine is NaN for a first write, which has no old memory to compare with."""
        stable, first = (int(np.count_nonzero(each)) for each in (cosines > threshold, np.isnan(cosines)))
        self.epochs[-1].update(writes=len(cosines), stable=stable, first=first)

    def metrics(self) -> dict[str, Any]:
        by_epoch = [_shares(counts) for counts in self.epochs]
        return {**_shares(sum(self.epochs, Counter())), "by_epoch": by_epoch, "max_r": self.max_r}


def _shares(counts: Counter[str]) -> dict[str, float]:
    return {
        "mean_batch": counts["events"] / max(counts["batches"], 1),
        "floor_share": counts["floored"] / max(counts["batches"], 1),
        "stable_share": counts["stable"] / max(counts["writes"], 1),
        "stable_share_of_rewrites": counts["stable"] / max(counts["writes"] - counts["first"], 1),
    }
