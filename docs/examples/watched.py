from statistics import fmean

from harness import Strategy


class Watched(Strategy):
    """Fixed batches that record each epoch's mean loss and each step's size."""

    name = "watched"
    size: int = 900

    def prepare(self, context):
        self._losses, self._sizes = [], []

    def begin_epoch(self, epoch):
        self._losses.append([])

    def next_end(self, start):
        return start + self.size

    def observe(self, batch):
        self._losses[-1].append(batch.loss)
        self._sizes.append(batch.end - batch.start)

    def metrics(self):
        return {
            "loss_by_epoch": [fmean(losses) for losses in self._losses],
            "size_by_step": self._sizes,
            "last_loss": self._losses[-1][-1],
        }
