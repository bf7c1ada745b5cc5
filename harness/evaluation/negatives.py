"""Negatives: pure functions of a key and the event's position, whatever the batches."""

from collections.abc import Sequence

import numpy as np
from numba import njit

from harness.data.split import Split
from harness.data.stream import EventStream
from harness.errors import InputError
from harness.kernels.draws import draw

TRIES = 32


def any_of(candidates: np.ndarray, positions: np.ndarray, key: int) -> np.ndarray:
    return candidates[draw(key, positions) % len(candidates)]


def other_destinations(
    true: np.ndarray, candidates: np.ndarray, positions: np.ndarray, key: int
) -> np.ndarray:
    """For each event, one of the sorted `candidates` other than its `true` destination, uniformly."""
    _require_choice(candidates)
    picks = draw(key, positions) % (len(candidates) - 1)
    return candidates[picks + (picks >= np.searchsorted(candidates, true))]


class GrowingPool:
    """Training negatives that pose validation's task at every point of an epoch.

    Validation draws from the whole stream's destinations, a share of which have yet to appear. Drawn from any one
    set, that share falls through each epoch, and a model learns and unlearns it as a cue. Here an event draws from
    the destinations of a stretch of the stream that is as much longer than its past as validation's is.
    The stretch never reaches into the test events.
    """

    def __init__(self, stream: EventStream, split: Split) -> None:
        nodes, debuts = np.unique(stream.dst, return_index=True)
        order = np.argsort(debuts)
        self._nodes, self._rank = nodes[order], np.zeros(stream.num_nodes, np.int64)
        self._rank[self._nodes] = np.arange(len(nodes))
        horizons = np.arange(1, split.train_end + 1) * (2 * len(stream) / sum(split))
        self._sizes = np.searchsorted(debuts[order], horizons.clip(max=split.val_end)).clip(min=2)

    def draw(self, true: np.ndarray, key: int) -> np.ndarray:
        """For each training event, one other than its `true` destination."""
        _require_choice(self._nodes)
        picks = draw(key, np.arange(len(true))) % (self._sizes - 1)
        return self._nodes[picks + (picks >= self._rank[true])]


def is_sparse(stream: EventStream, split: Split) -> bool:
    """Whether most nodes of the training events appear once or twice, so that being unseen is the strongest cue."""
    counts = np.bincount(np.concatenate([stream.src[: split.train_end], stream.dst[: split.train_end]]))
    return bool(np.median(counts[counts > 0]) <= 2)


def _require_choice(candidates: np.ndarray) -> None:
    if len(candidates) < 2:
        raise InputError("Every event has the same destination, so no negative can be drawn.")


def earlier_pairs(stream: EventStream, first: int, key: int, since: Sequence[int]) -> np.ndarray:
    """For each event from `first` on, an event whose pair occurred earlier and does not occur at its time.

    The pair is new since the latest of the positions `since` that the event has passed. Distinct pairs are equally
    likely. -1 where none was found.
    """
    _, debuts, pair_of = np.unique(
        stream.src * stream.num_nodes + stream.dst, return_index=True, return_inverse=True
    )
    debuts, moment = np.sort(debuts), np.searchsorted(stream.time, stream.time)
    present = np.unique(pair_of * len(stream) + moment)
    found = np.full(len(stream), -1)
    low = np.searchsorted(debuts, since)[np.searchsorted(since, np.arange(len(stream)), "right") - 1]
    pool = np.searchsorted(debuts, moment) - low
    wanting = first + np.flatnonzero(pool[first:] > 0)
    for attempt in range(TRIES):
        picks = debuts[low[wanting] + draw(draw(key, attempt), wanting) % pool[wanting]]
        asked = pair_of[picks] * len(stream) + moment[wanting]
        absent = present.take(np.searchsorted(present, asked), mode="clip") != asked
        found[wanting[absent]], wanting = picks[absent], wanting[~absent]
    return found[first:]


def half_historical(stream: EventStream, random: np.ndarray, key: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each event's negative source and destination: by a coin's toss an earlier pair, or else the `random`."""
    earlier = earlier_pairs(stream, 0, key, (0,))
    taken = (earlier >= 0) & (draw(key + 1, np.arange(len(stream))) % 2 == 0)
    return np.where(taken, stream.src[earlier], stream.src), np.where(taken, stream.dst[earlier], random)


def rival_destinations(stream: EventStream, first: int, key: int, count: int) -> np.ndarray:
    """[count, events from `first` on]: distinct destinations that the source does not have at that time.

    The first half are ones that it had earlier, as far as there are any; the rest are random.
    """
    debuts = np.sort(np.unique(stream.src * stream.num_nodes + stream.dst, return_index=True)[1])
    debuts = debuts[np.argsort(stream.src[debuts], kind="stable")]
    offsets = np.searchsorted(stream.src[debuts], np.arange(stream.num_nodes + 1))
    order = first + np.lexsort((stream.src[first:], stream.time[first:]))
    past = (offsets, stream.dst[debuts], stream.time[debuts])
    rivals = _rivals(
        stream.src, stream.dst, stream.time, order, first, *past, stream.destinations, key, count
    )
    if (rivals < 0).any():
        raise InputError(
            f"The ranking protocol needs {count} false destinations per event, and this stream has too few."
        )
    return rivals


@njit(cache=True)
def _rivals(
    src: np.ndarray,
    dst: np.ndarray,
    time: np.ndarray,
    order: np.ndarray,
    first: int,
    offsets: np.ndarray,
    past: np.ndarray,
    past_times: np.ndarray,
    everyone: np.ndarray,
    key: int,
    count: int,
) -> np.ndarray:
    """`order` keeps together the events of one source and time, whose destinations are all barred."""
    rivals = np.full((count, len(order)), -1)
    barred = np.zeros(len(offsets), np.bool_)
    low = high = 0
    for place, event in enumerate(order):
        source, mine = src[event], rivals[:, event - first]
        if place == high:
            barred[dst[order[low:high]]] = False
            low = place
            while high < len(order) and src[order[high]] == source and time[order[high]] == time[event]:
                high += 1
            barred[dst[order[low:high]]] = True
        earlier = np.searchsorted(past_times[offsets[source] : offsets[source + 1]], time[event])
        taken = _take(
            past[offsets[source] :][:earlier], barred, mine[: count // 2], draw(draw(key, event), 0)
        )
        taken += _take(everyone, barred, mine[taken:], draw(draw(key, event), 1))
        barred[mine[:taken]] = False
    return rivals


@njit(cache=True)
def _take(pool: np.ndarray, barred: np.ndarray, out: np.ndarray, key: int) -> int:
    """Fill `out` from `pool`, barring each pick. Random tries give way to a scan, so that it always ends."""
    taken, tries = 0, TRIES * len(out) if len(pool) > len(out) else 0
    for attempt in range(tries + len(pool)):
        if taken == len(out):
            break
        pick = pool[draw(key, attempt) % len(pool) if attempt < tries else attempt - tries]
        if not barred[pick]:
            out[taken], barred[pick] = pick, True
            taken += 1
    return taken
