"""The GPU's training step. With no GPU it runs on the CPU, with no graphs and the reference attention."""

from functools import partial

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

from harness import Graph, Pass, load
from harness.experiments.planning.job import expand
from harness.experiments.planning.suite import load_suite
from harness.experiments.run.execute import Run
from harness.kernels.engine import ENGINES
from harness.kernels.gpu.engine import StaticEngine, TunedGpuEngine
from harness.training.agreement import disagreement
from harness.training.padded import bucket
from tests.streams import (
    DEVICE,
    MODELS,
    NEWER,
    STILL,
    STILL_NEWER,
    examples,
    graph_of,
    plugins,
    random_stream,
    step_gradients,
    trainer_of,
)

ENGINE = TunedGpuEngine() if DEVICE.type == "cuda" else StaticEngine()
STRATEGIES = [
    "fixed:size=50,lr_scale=linear",
    "fixed:size=90,refresh=40",
    "cascade:size=20,threshold=0.5",
    "cascade:variant=released,floor=20,max_r=20",
    "etc:size=40",
    "chunks:size=64",
    "prism:size=50",
    "fixed:size=50+cosine+half+averaged",
    "fixed:size=90,refresh=40+half+rmsprop",
    "fixed:size=50+orca",
    "cascade:size=30+orca:budget=8",
]
PAIRS = [
    (model, strategy)
    for model in (*MODELS.values(), f"{MODELS['tgn']},layers=2,time=learned")
    for strategy in STRATEGIES
    if not examples().strategy(strategy).why_not(plugins().model(model).facts())
] + [(MODELS["tgn"], "independent"), *((model, "fixed:size=40") for model in NEWER.values())]


@pytest.mark.parametrize(("model", "strategy"), PAIRS)
def test_tuned_equals_reference(model, strategy):
    graph = graph_of(random_stream(0, events=150, nodes=120, edge_width=2), ENGINE, DEVICE)
    assert disagreement(graph, plugins().model(model), partial(examples().strategy, strategy)) is None


@pytest.mark.parametrize("nodes", [10, 2000], ids=["every node", "no sharing"])
@pytest.mark.parametrize("model", (STILL | STILL_NEWER).values())
def test_a_padded_step_equals_an_unpadded_one(model, nodes):
    stream, results = random_stream(1, events=170, nodes=nodes, edge_width=2, node_width=3), []
    for engine in ("reference", StaticEngine()):
        trainer = trainer_of(stream, model, "cascade:size=35,scheduler=false", engine, lr=0)
        gradients, batches = step_gradients(trainer), []
        trainer.train_until(170, batches.append)
        memory = trainer.network.memory.contents() if trainer.network.memory else {}
        writes = [[field[w.nodes.argsort()] for field in w] for batch in batches for w in batch.writes]
        results.append((gradients, [batch.loss for batch in batches], memory, writes))
    torch.testing.assert_close(*results, rtol=1e-4, atol=1e-5)


class Launches(TorchDispatchMode):
    """Every operator, with its numbers and its tensors' shapes: what a CUDA graph would freeze."""

    def __init__(self):
        super().__init__()
        self.seen = []

    def __torch_dispatch__(self, operator, types, arguments=(), keywords=None):
        self.seen.append(
            (str(operator), tree_map_only(torch.Tensor, lambda t: (t.shape, t.dtype), (arguments, keywords)))
        )
        return operator(*arguments, **keywords or {})


@pytest.mark.parametrize("parts", ["", "+half+cosine"])
@pytest.mark.parametrize("model", [spec for name, spec in (MODELS | NEWER).items() if name != "tpnet"])
def test_steps_of_one_bucket_launch_the_same_work_and_read_nothing_back(model, parts):
    strategy = examples().strategy(f"cascade:size=40,scheduler=false{parts}")
    trainer, steps = (
        trainer_of(random_stream(0, events=155), model, strategy, StaticEngine()),
        [],
    )

    def run(name, work):
        with Launches() as launches:
            result = work()
        steps.extend([launches.seen] * (name != "update"))
        return result

    trainer.execution.replays.run = run
    trainer.train_until(310)
    assert len(steps) == 8 and all(step == steps[1] for step in steps[2:])
    waits = (
        "_local_scalar_dense",
        "nonzero",
        "unique",
        "aten.equal",
        "masked_select",
        "lift_fresh",
        "repeat_interleave",
    )
    assert not [name for name, _ in steps[1] if any(wait in name for wait in waits)]
    masks = [
        given for name, given in steps[1] if name.startswith("aten.index") and "bool" in str(given[0][1:2])
    ]
    assert not masks


def test_sprints_update_is_the_same_work_on_the_same_tensors_whether_or_not_its_axes_have_turned():
    trainer, updates = trainer_of(random_stream(0), STILL["tgn"], "sprint:size=20", StaticEngine()), []

    def run(name, work):
        with Launches() as launches:
            result = work()
        held = [each.data_ptr() for state in trainer.optimiser.state.values() for each in state.values()]
        seen = [launch for launch in launches.seen if not launch[0].startswith("profiler")]
        updates.extend([(seen, held)] * (name == "update"))
        return result

    trainer.execution.replays.run = run
    trainer.train_until(120)
    assert len(updates) == 6 and all(update == updates[0] for update in updates) and not trainer.warnings()
    assert not [name for name, _ in updates[0][0] if "_local_scalar_dense" in name or "linalg" in name]


def test_buckets_are_few_and_waste_little():
    sizes = range(64, 20_001)
    assert all(size <= bucket(size) <= 1.25 * size for size in sizes) and len(set(map(bucket, sizes))) < 40


@pytest.mark.parametrize("name", MODELS)
def test_features_over_the_budget_stay_on_the_host(name):
    stream, logits = random_stream(0, edge_width=3, node_width=2), []
    for budget in (None, 100):
        graph = Graph(stream, ENGINE, DEVICE, feature_bytes=budget)
        assert disagreement(graph, plugins().model(MODELS[name])) is None
        torch.manual_seed(0)
        network, events = (
            plugins().model(STILL[name]).build(graph).to(DEVICE),
            torch.arange(80, device=DEVICE),
        )
        network.remember(Pass(events[:60], 0))
        logits.append(network(graph.src[None, 60:80], graph.dst[None, 60:80], Pass(events[60:], 0)))
    torch.testing.assert_close(*logits)
    assert graph.edge_features._table.data_ptr() == stream.edge_features.ctypes.data
    assert graph.node_features.on_host and len(graph.edge_features.rows(events[:5].repeat(3)).table) == 5


class Faulty(StaticEngine):
    @staticmethod
    def attend(*arguments):
        out = StaticEngine.attend(*arguments)
        return out + 0.1 * (out - out.detach())


@pytest.mark.parametrize(
    ("engine", "strategy", "used", "warning"),
    [
        (StaticEngine(), "fixed", "tuned", None),
        (StaticEngine(), "prism", "tuned", "not replayed"),
        (Faulty(), "fixed", "reference", "differs from the reference in the gradient"),
    ],
)
def test_a_run_checks_its_engine_and_records_a_fall_back(
    workdir, monkeypatch, engine, strategy, used, warning
):
    monkeypatch.setitem(ENGINES, "tuned", engine)
    flags = {"models": [MODELS["tgn"]], "strategies": [strategy], "epochs": 1, "threads": 1, "device": "cpu"}
    [[job]], stream = expand(load_suite(None, flags), plugins()), load("events.txt")
    record = job.blank_record(stream)
    Run(job, stream, record).train(0, lambda share: None)
    assert (record.engine, bool(record.warnings), len(record.curve)) == (used, warning is not None, 1)
    assert warning is None or warning in record.warnings[-1]
