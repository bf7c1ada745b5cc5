from collections import Counter

from pydantic import PositiveInt

from harness import Context, Strategy


class Busiest(Strategy):
    """End a batch when one source has sent `limit` events in it."""

    name = "busiest"
    limit: PositiveInt = 60
    """The most events of one source in a batch."""

    def prepare(self, context: Context) -> None:
        self._sources = context.events.src

    def next_end(self, start: int) -> int:
        sent = Counter()
        for event in range(start, len(self._sources)):
            sent[self._sources[event]] += 1
            if sent[self._sources[event]] == self.limit:
                break
        return event + 1
