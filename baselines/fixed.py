"""Fixed batches: the baseline of every comparison."""

from pydantic import PositiveInt

from harness import Strategy


class Fixed(Strategy):
    """End a batch every `size` events."""

    name = "fixed"
    size: PositiveInt = 900
    """Events per step."""

    def needs_control(self) -> bool:
        return False

    def next_end(self, start: int) -> int:
        return start + self.size
