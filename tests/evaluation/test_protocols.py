import numpy as np
import pytest
import torch

from harness import InputError
from harness.data import Split, chronological_split
from harness.evaluation import metrics
from harness.evaluation.negatives import GrowingPool
from harness.evaluation.protocols import PROTOCOLS
from harness.experiments.run.setup import negative_pool
from harness.store.settings import Settings
from tests.streams import random_stream, stream_of

STREAM = random_stream(0, events=600, nodes=60)


def pairs_when(condition):
    return set(zip(STREAM.src[condition], STREAM.dst[condition], strict=True))


def test_metrics_of_known_scores():
    assert metrics.pooled(torch.zeros(2, 50)) == pytest.approx({"ap": 0.5, "auc": 0.5, "loss": 1.386294})
    logits = torch.tensor([[3.0, 1.0], [2.0, 0.0]])
    found = metrics.pooled(logits)
    assert (found["ap"], found["auc"]) == pytest.approx(((1 + 2 / 3) / 2, 0.75))
    assert metrics.mean_over_batches(logits, 1)["ap"] == 1


def test_ties_take_their_mean_rank():
    assert metrics.reciprocal_ranks(torch.zeros(21, 5)).mean().item() == pytest.approx(1 / 11)
    logits = torch.tensor([[5.0, 1], [4, 1], [3, 2]])
    assert metrics.reciprocal_ranks(logits).mean().item() == pytest.approx((1 + 1 / 2.5) / 2)


@pytest.mark.parametrize("name", PROTOCOLS)
def test_negatives_depend_on_the_event_and_not_on_where_a_part_starts(name):
    first, later = (np.searchsorted(STREAM.time, STREAM.time[at]) for at in (300, 450))
    for long, short in zip(
        *(PROTOCOLS[name].pairs(STREAM, start, 0) for start in (first, later)), strict=True
    ):
        assert np.array_equal(long[:, later - first :], short)


def test_historical_negatives_occurred_earlier_and_not_now():
    sources, destinations = PROTOCOLS["historical"].pairs(STREAM, 300, 0)
    for time, pair in zip(STREAM.time[300:], zip(sources[1], destinations[1], strict=True), strict=True):
        assert pair in pairs_when(STREAM.time < time) - pairs_when(STREAM.time == time)


def test_with_no_absent_pair_a_historical_negative_is_a_random_one():
    stream = stream_of([(0, 1, 0), (0, 1, 1), (2, 3, 2)])
    assert np.stack(PROTOCOLS["historical"].pairs(stream, 0, 0))[:, 1].T.tolist() == [[0, 3], [0, 3], [0, 1]]


def test_ranked_negatives_are_distinct_false_and_half_historical():
    first = np.searchsorted(STREAM.time, STREAM.time[300])
    destinations = PROTOCOLS["ranking"].pairs(STREAM, first, 0)[1]
    for event, rivals in enumerate(destinations[1:].T, first):
        mine, time = STREAM.src == STREAM.src[event], STREAM.time[event]
        true = set(STREAM.dst[mine & (STREAM.time == time)])
        earlier = set(STREAM.dst[mine & (STREAM.time < time)]) - true
        assert len(set(rivals)) == 20 and set(rivals) <= set(STREAM.dst) - true
        assert set(rivals[: min(10, len(earlier))]) <= earlier


def test_too_few_destinations_to_rank_is_an_error_and_no_hang():
    with pytest.raises(InputError, match="20 false destinations"):
        PROTOCOLS["ranking"].pairs(random_stream(0, nodes=10), 60, 0)


def test_only_tgl_draws_from_all_nodes_and_only_default_checks_for_collisions():
    stream = stream_of([(j % 3, 3 + j % 2, j) for j in range(200)])
    drawn = {name: PROTOCOLS[name].random_destinations(stream, 0, 0) for name in ("default", "dyglib", "tgl")}
    assert [set(negatives) for negatives in drawn.values()] == [{3, 4}, {3, 4}, {0, 1, 2, 3, 4}]
    assert [(negatives == stream.dst).any() for negatives in drawn.values()] == [False, True, True]


def test_dyglib_holds_out_a_tenth_of_the_nodes():
    kept = PROTOCOLS["dyglib"].training_events(STREAM, Split(500, 550))
    held_out = {*STREAM.src[:500], *STREAM.dst[:500]} - {*STREAM.src[kept], *STREAM.dst[kept]}
    assert len(held_out) == 6 and held_out <= {*STREAM.src[500:], *STREAM.dst[500:]}
    assert kept.tolist() == [e for e in range(500) if not {STREAM.src[e], STREAM.dst[e]} & held_out]


def test_the_growing_pool_holds_as_many_unseen_negatives_at_every_point_as_validation_has():
    """Each destination has two events, so new ones arrive throughout."""
    stream = stream_of([(0, 1 + event // 2, event) for event in range(20_000)])
    split = chronological_split(stream)
    true = stream.dst[: split.train_end]

    def unseen(negatives, true):
        assert (negatives != true).all()
        return [part.mean() for part in np.array_split(negatives > true, 4)]

    validation = PROTOCOLS["default"].random_destinations(stream, split.train_end, 0)[
        : split.val_end - len(true)
    ]
    share = np.mean(unseen(validation, stream.dst[slice(*split)]))
    *before, last = unseen(GrowingPool(stream, split).draw(true, 0), true)
    assert before == pytest.approx([share] * 3, abs=0.03) and share - 0.05 < last < share
    early, *_, late = unseen(
        PROTOCOLS["default"].random_destinations(stream.select(slice(len(true))), 0, 0), true
    )
    assert early > 0.8 and late < 0.2
    assert GrowingPool(stream, split).draw(true, 0).max() <= stream.dst[split.val_end - 1]


@pytest.mark.parametrize(
    ("settings", "grows"),
    [
        ({}, [True, False]),
        ({"protocol": "ranking", "train_negatives": "growing"}, [True, True]),
        ({"protocol": "dyglib", "train_negatives": "growing"}, [False, False]),
        ({"protocol": "tgl"}, [False, False]),
        ({"train_negatives": "training"}, [False, False]),
    ],
)
def test_the_pool_grows_on_a_sparse_stream_or_on_request_but_never_under_a_papers_protocol(settings, grows):
    streams = random_stream(0, nodes=2000), STREAM
    assert [negative_pool(stream, Settings(**settings)) is not None for stream in streams] == grows
