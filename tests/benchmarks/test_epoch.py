"""The speed of training, on a GPU if there is one."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from harness import Pass, Strategy, load
from harness.data import chronological_split
from harness.evaluation.evaluator import Evaluator
from harness.evaluation.protocols import PROTOCOLS
from harness.kernels.cpu import attention_loops, cell_loops
from harness.plugins import Plugins
from tests.streams import DEVICE, graph_of, plugins, trainer_of

sizes = pytest.mark.parametrize("size", [900, 200])


def epochs(stream, model, size):
    trainer = trainer_of(stream, model, f"fixed:size={size}", lr=1e-3, device=DEVICE)
    return lambda: trainer.train_until(trainer.events + len(stream))


def steps_from(position, stream, model, engine="tuned", steps=4, negatives=None):
    """A callable that trains a few more steps of 900, from memory as it is at `position`."""
    trainer = trainer_of(stream, model, "fixed", engine, lr=1e-3, device=DEVICE)
    if negatives is not None:
        trainer.negatives = lambda key: negatives
    trainer.begin_epoch()
    for events in torch.arange(position, device=DEVICE).split(900):
        trainer.network.remember(Pass(events, 0))
    trainer.position = position
    return lambda: trainer.train_until(trainer.events + 900 * steps)


@sizes
def test_against_pytorch_geometric(race, training_events, size):
    from tests.benchmarks.peer import PeerTGN

    def contenders(events):
        peer = PeerTGN(events, DEVICE)
        ours = {f"{time} time": epochs(events, f"tgn:time={time}", size) for time in ("learned", "frozen")}
        return {"PyG": lambda: peer.epoch(size), **ours}

    # A short epoch warms a CPU's libraries. On a GPU each trainer must capture its own graphs.
    for epoch in contenders(training_events.select(slice(5000))).values():
        epoch()
    race(contenders(training_events), warm=DEVICE.type == "cpu")


@pytest.mark.parametrize("model", ["tgn", "jodie", "apan", "tgn:layers=2", "tgat", "dysat"])
def test_against_the_reference(race, note, training_events, model):
    light = model in ("tgn", "jodie", "apan")
    steps = 1 if DEVICE.type == "cpu" and not light else 5
    middle = len(training_events) // 2
    engines = ("reference", "tuned")
    race(
        {engine: steps_from(middle, training_events, model, engine, steps) for engine in engines},
        rounds=9 if light else 3,
    )
    note("steps", steps)


class AtRandom(Strategy):
    name = "random-half"

    def prepare(self, context):
        self._rng = context.rng

    def scored_events(self, step):
        return self._rng.random(step.end - step.start) < 0.5


@sizes
def test_scoring_half_the_events(race, training_events, size):
    known = Plugins([Path(__file__).parents[2] / "docs/examples/half.py"])
    known.add(AtRandom)

    def under(part):
        strategy = known.strategy(f"fixed:size={size}{part}")
        trainer = trainer_of(training_events, "tgn", strategy, lr=1e-3, device=DEVICE)
        return lambda: trainer.train_until(trainer.events + len(training_events))

    race({"all": under(""), "first half": under("+half"), "random half": under("+random-half")}, rounds=7)


def test_evaluation_against_an_epoch(race, stream, training_events):
    graph = graph_of(stream, device=DEVICE)
    evaluator = Evaluator(graph, plugins().model("tgn"), chronological_split(stream), PROTOCOLS["default"])
    snapshot = evaluator.snapshot(evaluator.network, 0)
    race(
        {
            "epoch": epochs(training_events, "tgn", 200),
            "evaluation": lambda: evaluator.evaluate(snapshot, "val"),
        }
    )


@sizes
def test_distance_to_the_matrix_product_floor(race, note, training_events, size, monkeypatch):
    """The floor is the epoch's own multiplications, done by torch as a few large products."""
    if DEVICE.type == "cuda":
        pytest.skip("rows cannot be counted inside a CUDA graph")
    epoch, width, edges, terms = (
        epochs(training_events, "tgn", size),
        100,
        training_events.edge_features.shape[1],
        [],
    )

    def cell(mail, edge_at, merged, applied, *_):
        """Forward and for the weights' gradient: three gates over a message, and the hidden product."""
        terms.append(2 * len(applied.rows) * width * (3 * (3 * width + edges) + width))

    def layer(sources, shares, heads, _):
        """Forward and twice backward: a key or a value, and two square maps, for each query and root."""
        terms.append(3 * (len(heads.query) + len(shares.order)) * width * (4 * width + edges))

    with monkeypatch.context() as patch:
        for loops, count in ((cell_loops, cell), (attention_loops, layer)):
            patch.setattr(loops, "forward", lambda *a, run=loops.forward, count=count: count(*a) or run(*a))
        epoch()
    note("GFLOP", 2 * sum(terms) / 1e9)
    square, products = torch.randn(1000, 1000), round(sum(terms) / 1e9)
    race({"epoch": epoch, "floor": lambda: [(square @ square)[0, 0].item() for _ in range(products)]})


def test_a_step_on_two_million_nodes(race):
    """The same events twice: alone, and after events that bring in the other nodes, with ids spread among theirs."""
    small = load("synthetic:events=200000,nodes=20000,skew=0")
    others = np.flatnonzero(np.arange(2_000_000) % 100).reshape(2, -1)
    before = others.shape[1]
    large = replace(
        small,
        src=np.concatenate([others[0], small.src * 100]),
        dst=np.concatenate([others[1], small.dst * 100]),
        time=np.concatenate([np.zeros(before), small.time + 1]),
        edge_features=np.zeros((before + len(small), 0), "f"),
        node_features=np.zeros((2_000_000, 0), "f"),
    )
    negatives = np.random.default_rng(0).permutation(small.dst)
    spread = np.concatenate([others[1], negatives * 100])
    race(
        {
            "2,000,000 nodes": steps_from(before + 100_000, large, "tgn", steps=10, negatives=spread),
            "20,000 nodes": steps_from(100_000, small, "tgn", steps=10, negatives=negatives),
        },
        rounds=5,
    )
