import math

import numpy as np
import pytest
import torch

from harness.kernels.draws import draw
from harness.kernels.engine import ENGINES
from harness.kernels.reference.neighbours import Queries, Sampling
from tests.streams import graph_of, random_stream, stream_of

engines = pytest.mark.parametrize("engine", ENGINES)


def queries(nodes, times):
    return Queries(torch.tensor(nodes), torch.tensor(times, dtype=torch.float64))


def history(stream, node, time, window=math.inf):
    events = enumerate(zip(stream.src, stream.dst, stream.time, strict=True))
    return [
        (d if s == node else s, e, t)
        for e, (s, d, t) in events
        if node in (s, d) and time - window <= t < time
    ]


def listed(found, root):
    return list(zip(*(field[root, : found.counts[root]].tolist() for field in found[:3]), strict=True))


def random_queries(stream, seed):
    rng = np.random.default_rng(seed)
    return queries(
        rng.integers(stream.num_nodes, size=60), rng.choice(stream.time, 60) + rng.integers(2, size=60)
    )


@engines
@pytest.mark.parametrize("window", [math.inf, 800])
@pytest.mark.parametrize("seed", range(4))
def test_most_recent_equal_brute_force(engine, window, seed):
    stream = random_stream(seed)
    roots = random_queries(stream, seed)
    found = graph_of(stream, engine).neighbours(roots, Sampling(5, window=window))
    for root, (node, time) in enumerate(zip(roots.nodes.tolist(), roots.times.tolist(), strict=True)):
        assert listed(found, root) == history(stream, node, time, window)[-5:]


@pytest.mark.parametrize("sampling", [Sampling(4), Sampling(4, key=7), Sampling(4, key=0, window=1500)])
def test_engines_agree_padding_included(sampling):
    stream = random_stream(1)
    tuned, reference = (graph_of(stream, e).neighbours(random_queries(stream, 1), sampling) for e in ENGINES)
    torch.testing.assert_close(tuned, reference, rtol=0, atol=0)


@engines
def test_a_tied_event_is_no_neighbour(engine):
    found = graph_of(stream_of([(0, 1, 5), (0, 2, 5)]), engine).neighbours(
        queries([0, 0], [5, 6]), Sampling(10)
    )
    assert [listed(found, 0), listed(found, 1)] == [[], [(1, 0, 5), (2, 1, 5)]]


@engines
def test_a_busy_node_sees_the_earlier_events_of_its_batch(engine):
    stream = stream_of([(0, j + 1, j) for j in range(25)])
    found = graph_of(stream, engine).neighbours(queries([0] * 25, range(25)), Sampling(10))
    assert [listed(found, j) for j in range(25)] == [history(stream, 0, j)[-10:] for j in range(25)]


@engines
def test_uniform_draws_cover_the_past_evenly_whatever_else_is_asked(engine):
    graph = graph_of(stream_of([(0, j + 1, j) for j in range(30)]), engine)
    times = np.linspace(19.1, 19.9, 1000)
    found = graph.neighbours(queries([0] * 1000, times), Sampling(10, key=3))
    counts = found.events.flatten().bincount()
    assert len(counts) == 20 and counts.min() > 400 and counts.max() < 600
    alone = [graph.neighbours(queries([0], times[5:6]), Sampling(10, key=key)).events[0] for key in (3, 4)]
    assert alone[0].equal(found.events[5]) and not alone[1].equal(found.events[5])


def test_draws_are_the_same_for_ints_arrays_and_tensors():
    coordinates = [0, 1, 2**40, 2**62 + 5]
    expected = [draw(9, c) for c in coordinates]
    assert draw(9, np.array(coordinates)).tolist() == draw(9, torch.tensor(coordinates)).tolist() == expected
    assert len(set(expected)) == 4


@pytest.mark.parametrize("size", [0, 1, 500])
def test_distinct_values_rebuild_their_input(size):
    rng, engine = np.random.default_rng(0), ENGINES["tuned"]
    asked = Queries(
        torch.tensor(rng.integers(20, size=size) * 2**33), torch.tensor(rng.integers(5, size=size) * 1.0)
    )
    nodes, at = engine.distinct(asked.nodes, 2**40)
    assert nodes[at].equal(asked.nodes) and len(nodes) == len(asked.nodes.unique())
    shared, at = engine.shared_queries(asked)
    assert shared.nodes[at].equal(asked.nodes) and shared.times[at].equal(asked.times)
    assert len(shared.nodes) == len(set(zip(asked.nodes.tolist(), asked.times.tolist(), strict=True)))
