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
    """Keep one row for each node in a memory update. A GPU's engine reports a node once for each appearance."""
    with clock.phase("feedback"):
        nodes, order = write.nodes.sort()
        is_first = nodes.diff(prepend=nodes[:1] - 1) > 0
        clock.wait()  # the number of distinct nodes is a shape, which the host must know
        once = order[is_first]
        return MemoryWrite(*(field.index_select(0, once) for field in write))
