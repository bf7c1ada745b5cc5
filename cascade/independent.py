"""The lossless end of the scheduler, after NeutronStream (Chen et al., VLDB 2024)."""

import numpy as np

from harness import Context, Strategy

from .scheduler import Scheduler


class Independent(Strategy):
    """Batch only events that cannot affect each other: Max_r = 1, with no floor and no filter."""

    name = "independent"

    def prepare(self, context: Context) -> None:
        self._scheduler = Scheduler(context.events, least=1)
        self._allowance = np.ones(context.events.num_nodes, np.float32)

    def next_end(self, start: int) -> int:
        return self._scheduler.next_end(start, 1, self._allowance)

    def save_state(self) -> dict[str, object]:
        return {}
