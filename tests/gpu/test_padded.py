"""The padded step, on a CPU with no graphs."""

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

from harness.kernels.gpu.engine import StaticEngine
from harness.training.padded import bucket
from tests.streams import (
    MODELS,
    NEWER,
    STILL,
    STILL_NEWER,
    TALLY,
    examples,
    random_stream,
    step_gradients,
    trainer_of,
)


@pytest.mark.parametrize("nodes", [10, 2000], ids=["every node", "no sharing"])
@pytest.mark.parametrize("model", [*STILL.values(), *STILL_NEWER.values(), *TALLY])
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
@pytest.mark.parametrize(
    "model", [spec for name, spec in (MODELS | NEWER).items() if name != "tpnet"] + TALLY
)
def test_steps_of_one_bucket_launch_the_same_work(model, parts):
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

    trainer.graphs.replays.run = run
    trainer.train_until(310)
    assert len(steps) == 8 and all(step == steps[1] for step in steps[2:])


@pytest.mark.parametrize("spec", ["sprint:size=20", "sprint:size=20,rotate=true"])
def test_sprints_update_is_the_same_work_on_the_same_tensors_whether_or_not_its_optimiser_has_adapted(spec):
    trainer, updates = trainer_of(random_stream(0), STILL["tgn"], spec, StaticEngine()), []

    def run(name, work):
        with Launches() as launches:
            result = work()
        held = [each.data_ptr() for state in trainer.optimiser.state.values() for each in state.values()]
        seen = [launch for launch in launches.seen if not launch[0].startswith("profiler")]
        updates.extend([(seen, held)] * (name == "update"))
        return result

    trainer.graphs.replays.run = run
    trainer.train_until(120)
    assert len(updates) == 6 and all(update == updates[0] for update in updates) and not trainer.warnings()
    waits = ("_local_scalar_dense", "linalg_inv", "linalg_qr", "linalg_eigh")
    assert not [name for name, _ in updates[0][0] if any(wait in name for wait in waits)]


def test_buckets_are_few_and_waste_little():
    sizes = range(64, 20_001)
    assert all(size <= bucket(size) <= 1.25 * size for size in sizes) and len(set(map(bucket, sizes))) < 40
