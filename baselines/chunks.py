"""TGL's random chunk scheduling (Zhou et al., VLDB 2022). TGL pairs it with `lr_scale=linear`."""

from pydantic import PositiveInt

from harness import BASE_SIZE, Context, Epoch, Strategy


class Chunks(Strategy):
    """Fixed batches whose first boundary moves each epoch, so that no two events always share a batch."""

    name = "chunks"
    size: PositiveInt = BASE_SIZE
    """Events per step."""
    chunks: PositiveInt = 16
    """The first batch is a random number of these parts of `size`."""

    def prepare(self, context: Context) -> None:
        self._rng = context.rng

    def begin_epoch(self, epoch: Epoch) -> None:
        self._first = max(1, self.size * (int(self._rng.integers(self.chunks)) + 1) // self.chunks)

    def needs_control(self) -> bool:
        return False

    def next_end(self, start: int) -> int:
        return start + self.size if start else self._first
