"""A strategy that uses the hooks of release 0.1.0, and dies after its second epoch while the file `stop` exists."""

import os
from pathlib import Path

from harness import Strategy


class Rule(Strategy):
    name = "rule"
    size: int = 40

    def why_not(self, model):
        return None if model.has_memory else "It watches memory."

    def caveat(self):
        return "A pinned example."

    def bytes_needed(self, nodes, events, model):
        return nodes

    def prepare(self, context):
        self._rng, self._written, self._loss = context.rng, 0, 0.0

    def begin_epoch(self, epoch):
        if epoch.number == 2 and Path("stop").exists():
            os._exit(1)

    def next_end(self, start):
        return start + self.size + int(self._rng.integers(20))

    def wants_memory(self):
        return True

    def observe(self, batch):
        self._written += sum(len(write.nodes) for write in batch.writes)
        self._loss = batch.loss

    def extra_loss(self, events, logits):
        return 0.01 * logits.square().mean()

    def metrics(self):
        return {"written": self._written}
