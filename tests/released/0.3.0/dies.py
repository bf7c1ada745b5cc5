"""A strategy whose process dies after its second epoch while the file `stop` exists."""

import os
from pathlib import Path

from harness import Strategy


class Dies(Strategy):
    name = "dies"

    def begin_epoch(self, epoch):
        if epoch.number == 2 and Path("stop").exists():
            os._exit(1)

    def next_end(self, start):
        return start + 30
