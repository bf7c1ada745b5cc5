"""Small streams, and trainers over them, for tests."""

from functools import cache
from pathlib import Path

import numpy as np
import torch

from harness import EventStream
from harness.kernels.engine import engine_for
from harness.models.parts.graph import Graph
from harness.plugins import Plugins
from harness.training.trainer import Trainer

CPU = torch.device("cpu")
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
SMALL = "width=8,time_width=6,neighbours=3"
EXAMPLES = sorted((Path(__file__).parents[1] / "docs/examples").glob("*.py"))
plugins = cache(Plugins)
examples = cache(lambda: Plugins(EXAMPLES))


def stream_of(events, nodes=None, edge_features=None):
    """(src, dst, time) triples, under their own ids."""
    src, dst, time = (np.array(column) for column in zip(*events, strict=True))
    edges = np.zeros((len(src), 0)) if edge_features is None else edge_features
    nodes = nodes or max(src.max(), dst.max()) + 1
    return EventStream(src, dst, time.astype(float), edges.astype("f"), np.zeros((nodes, 0), "f"))


def random_stream(seed, events=120, nodes=14, edge_width=0, node_width=0, ties=True):
    """With hubs, repeats, self-loops and, unless told otherwise, tied times."""
    rng = np.random.default_rng(seed)
    src, dst = (nodes * rng.random((2, events)) ** 2).astype(int)
    time = rng.integers(0 if ties else 1, 3, events).cumsum() * 50
    edges, static = rng.normal(size=(events, edge_width)), rng.normal(size=(nodes, node_width))
    return EventStream.from_events(src, dst, time, edges, static)


def graph_of(stream, engine="tuned", device=CPU):
    return Graph(stream, engine_for(engine, device) if isinstance(engine, str) else engine, device)


def trainer_of(
    stream,
    model=f"tgn:{SMALL}",
    strategy="fixed:size=20",
    engine="tuned",
    seed=0,
    lr=0.01,
    device=CPU,
    **more,
):
    strategy = plugins().strategy(strategy) if isinstance(strategy, str) else strategy
    model = plugins().model(model) if isinstance(model, str) else model
    return Trainer(graph_of(stream, engine, device), model, strategy, seed, lr, **more)


def train_epoch(trainer):
    """The epoch's batches, and its logits [(true, negative), events]."""
    batches, logits = [], []
    with trainer.runner.register_forward_hook(lambda _, __, scores: logits.append(scores)):
        trainer.train_until(trainer.events + len(trainer.graph.stream), batches.append)
    return batches, torch.cat(logits, dim=1).detach()


def step_gradients(trainer):
    """A list that receives each step's gradients, by name, as the optimiser sees them."""
    seen = []

    def note(*_):
        weights = trainer.network.named_parameters()
        seen.append({name: weight.grad.clone() for name, weight in weights if weight.grad is not None})

    trainer.optimiser.register_step_pre_hook(note)
    return seen


def assert_alike(expected, found, floor=1e-6):
    """Each is an epoch's logits, and its steps' gradients."""
    torch.testing.assert_close(found[0], expected[0], rtol=1e-4, atol=1e-5)
    for step, expected_step in zip(found[1], expected[1], strict=True):
        assert step.keys() == expected_step.keys()
        for name, gradient in expected_step.items():
            assert (step[name] - gradient).norm() <= 1e-3 * gradient.norm() + floor, name


MODELS = {
    "tgn": f"tgn:{SMALL}",
    "jodie": "jodie:width=8,time_width=6",
    "apan": f"apan:{SMALL},mails=3",
    "tgat": f"tgat:{SMALL}",
    "dysat": "dysat:width=8,neighbours=3,window=600",
}
STILL = {name: spec if name == "jodie" else f"{spec},dropout=0" for name, spec in MODELS.items()}
"""With dropout off."""
NEWER = {
    "graphmixer": "graphmixer:width=8,time_width=6,neighbours=5",
    "tpnet": "tpnet:width=8,time_width=6,neighbours=5,dimensions=16,decay=0.001",
    "dygformer": "dygformer:width=8,time_width=6,length=6,channel_width=4",
    "zebra": f"zebra:{SMALL}",
}
TALLY = ["tally:width=8,transitions=true", "tally:width=8,horizon=700", f"{STILL['tgn']},tally=true"]
STILL_NEWER = {name: f"{spec},dropout=0" for name, spec in NEWER.items()}
