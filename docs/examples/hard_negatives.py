from typing import Literal

import numpy as np
import torch

from harness import Batch, Context, Epoch, Strategy


class HardNegatives(Strategy):
    """Make a share of the training negatives harder, and raise that share over the first epochs."""

    name = "hard-negatives"
    by: Literal["popularity", "score"] = "popularity"
    """Draw destinations by their number of events, or keep the last epoch's negatives that scored highest."""
    share: float = 0.5
    ramp: int = 3
    """The number of epochs until the share is reached."""

    def prepare(self, context: Context) -> None:
        self._destinations, self._rng = context.events.dst, context.rng
        self._last = None
        self._logits = torch.zeros(len(context.events), device=context.device)

    def choose_negatives(self, epoch: Epoch) -> np.ndarray:
        negatives = epoch.negatives.copy()
        count = int(len(negatives) * self.share * min(epoch.number / self.ramp, 1))
        if self.by == "popularity":
            events = self._rng.choice(len(negatives), count, replace=False)
            negatives[events] = self._rng.choice(self._destinations, count)
        elif self._last is not None:
            events = self._logits.topk(count).indices.cpu().numpy()
            negatives[events] = self._last[events]
        # A popular destination is sometimes the true one, which is no negative.
        self._last = np.where(negatives == self._destinations, epoch.negatives, negatives)
        return self._last

    def observe(self, batch: Batch) -> None:
        events = torch.tensor(batch.events).to(self._logits.device, non_blocking=True)
        self._logits[events] = batch.logits[1]
