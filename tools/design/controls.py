"""Two entries whose true scores are known, 1 and 0.5. controls.yaml scores them."""

import time

from harness import Batch, Strategy


class Copy(Strategy):
    """The reference under another name."""

    name = "copy"

    def next_end(self, start: int) -> int:
        return start + 900


class HalfSpeed(Copy):
    """The reference, which waits after each step for as long as the step took."""

    name = "half-speed"

    def next_end(self, start: int) -> int:
        self._began = time.perf_counter()
        return super().next_end(start)

    def observe(self, batch: Batch) -> None:
        end = 2 * time.perf_counter() - self._began
        while time.perf_counter() < end:  # a sleep would let the cores go idle, and slow the next step
            pass
