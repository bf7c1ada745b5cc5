"""What each source has had so far, and the lists that simple rules make of that."""

import numpy as np
import pandas as pd

from harness.data import EventStream


class Habits:
    """The destinations of a log: `destinations` are all of them in order, and `popular` by their number of events."""

    def __init__(self, events: EventStream) -> None:
        self._events, self._by_source = events, np.argsort(events.src, kind="stable")
        self._starts = np.searchsorted(events.src[self._by_source], np.arange(events.num_nodes + 1))
        self._counts, self.destinations = np.bincount(events.dst), events.destinations
        self.popular = self.popular_since(-np.inf)

    def popular_since(self, time: float) -> np.ndarray:
        """Order all destinations by their events after `time`, and then by all their events."""
        lately = np.bincount(self._events.dst[self._events.time > time], minlength=len(self._counts))
        return self.destinations[np.lexsort((-self._counts[self.destinations], -lately[self.destinations]))]

    def events_of(self, source: int) -> np.ndarray:
        return self._by_source[self._starts[source] : self._starts[source + 1]]

    def barred(self, source: int, new_only: bool) -> np.ndarray:
        """Return what a source's list may not hold. That is the source itself, unless it has had a self-loop."""
        had = self._events.dst[self.events_of(source)]
        return np.union1d(had, [source]) if new_only else np.setdiff1d([source], had)

    def own_orders(self, source: int) -> tuple[np.ndarray, np.ndarray]:
        """Order the source's destinations by frequency and by recency. Ties go by the other, then by popularity."""
        latest_first = self.events_of(source)[::-1]
        had, last, counts = np.unique(self._events.dst[latest_first], return_index=True, return_counts=True)
        times, popularity = self._events.time[latest_first[last]], self._counts[had]
        return had[np.lexsort((-popularity, -times, -counts))], had[
            np.lexsort((-popularity, -counts, -times))
        ]


def first_allowed(k: int, barred: np.ndarray, *orders: np.ndarray) -> np.ndarray:
    """Return the first `k` destinations that are not barred. Each order fills up what those before it left."""
    listed = pd.unique(np.concatenate([order[: k + len(barred)] for order in orders]))
    return listed[~np.isin(listed, barred)][:k]
