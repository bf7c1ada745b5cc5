import numpy as np
import pytest
import torch

from harness import Pass
from tests.streams import graph_of, plugins, random_stream


def plain(stream, event, source, destination, neighbours):
    def past(node):
        own = [
            e
            for e in range(event)
            if stream.time[e] < stream.time[event] and node in (stream.src[e], stream.dst[e])
        ]
        earlier = (stream.time < stream.time[event]).sum()
        return [(stream.src[e] + stream.dst[e] - node, (earlier - e) ** -0.5) for e in own[-neighbours:]]

    met = sum(weight for partner, weight in past(source) if partner == destination)
    return met + sum(weight for _, weight in past(destination)) / neighbours


@pytest.mark.parametrize("engine", ["reference", "tuned"])
@pytest.mark.parametrize("own_sources", [False, True])
def test_it_scores_from_all_strictly_earlier_events_those_of_its_batch_included(engine, own_sources):
    stream = random_stream(0)
    others = np.random.default_rng(0).integers(stream.num_nodes, size=(2, len(stream)))
    sources, destinations = (
        np.stack([stream.src, others[0]])[: 1 + own_sources],
        np.stack([stream.dst, others[1]]),
    )
    network = plugins().model("recency:neighbours=4").build(graph_of(stream, engine))
    found = network(torch.tensor(sources), torch.tensor(destinations), Pass(torch.arange(len(stream)), 0))
    expected = [
        [plain(stream, e, sources[row * own_sources, e], destinations[row, e], 4) for e in range(len(stream))]
        for row in range(2)
    ]
    assert found.numpy() == pytest.approx(np.array(expected), rel=1e-5)
