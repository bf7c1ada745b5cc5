"""What a strategy learns of a finished step.

A GPU runs behind the host. A strategy waits for the step only if it reads a result back: the loss as a number, or
the updates of node memory. That wait is the step's time, and the rest is charged to the strategy as `feedback`.
"""

from harness.models.parts.memory import MemoryWrite
from harness.strategy import shown
from harness.strategy.contract import Batch, Strategy
from harness.training.clock import Clock


def give(strategy: Strategy, batch: Batch, clock: Clock) -> None:
    with clock.phase("feedback"):
        shown.show(strategy, batch)


def without_repeats(write: MemoryWrite, clock: Clock) -> MemoryWrite:
    """Keep one row for each node in a GPU's update of memory."""
    clock.wait()  # the number of distinct nodes is a shape, which the host must know
    with clock.phase("feedback"):
        return write.without_repeats()
