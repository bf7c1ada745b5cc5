"""What surrounds a capture: the clock, the check of a run, the fall-back and equal terms. All with stand-ins."""

import gc
import os
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest
import torch

from harness import Needs, Strategy, load
from harness.evaluation.evaluator import Evaluator
from harness.experiments.launch import process
from harness.experiments.machine import this_machine
from harness.experiments.planning import footprint
from harness.experiments.run import setup, warm_up
from harness.kernels.engine import ENGINES
from harness.kernels.gpu.engine import StaticEngine
from harness.kernels.gpu.replays import EngineFailed, Replays
from harness.plugins import Plugins
from harness.training.agreement import self_check
from tests.gpu import graphs
from tests.streams import CPU, MODELS, graph_of, plugins, random_stream, trainer_of
from tests.sweeps import sweep, sweep_of

ROOT = Path(__file__).parents[2]


def test_the_clock_has_the_first_step_whole_and_one_replay_of_every_other(cpu_graphs, monkeypatch):
    now = [0]

    def spend(seconds):
        now[0] += seconds

    trainer = trainer_of(random_stream(0), strategy="fixed:size=50", engine=StaticEngine())
    trainer.clock._now, before = lambda: now[0], trainer.clock.seconds
    monkeypatch.setattr(graphs.Graph, "on_replay", staticmethod(lambda: spend(1)))
    trainer.network.register_forward_hook(lambda *_: spend(1000))
    trainer.optimiser.register_step_pre_hook(lambda *_: spend(1000))
    trainer.train_until(240)
    assert trainer.steps == 6 and trainer.clock.seconds - before == pytest.approx(2 * 1000 + 2 * 5)
    assert {int(state["step"]) for state in trainer.optimiser.state.values()} == {6}
    # Two sizes and the update are each run, captured and uploaded.
    assert trainer.clock.off_clock["compilation"] == pytest.approx(3 * 2001)


def test_a_failed_capture_names_its_cause_and_leaves_the_collector_on(cpu_graphs):
    with pytest.raises(EngineFailed, match=r"could not be captured.*_local_scalar_dense"):
        Replays(CPU).run("work", lambda: torch.ones(()).item())
    assert gc.isenabled()


class WrongGradient(StaticEngine):
    @staticmethod
    def attend(*arguments):
        out = StaticEngine.attend(*arguments)
        return out + 0.1 * (out - out.detach())


class FrozenDropout(StaticEngine):
    def dropout_factors(self, like, shape, rate):
        return (torch.arange(torch.Size(shape).numel()).view(shape) % 2).float()


class WaitsInDropout(StaticEngine):
    def dropout_factors(self, like, shape, rate):
        return super().dropout_factors(like, shape, rate + 0 * like.sum().item())


class CountsPadding(Strategy):
    name = "counts-padding"

    def extra_loss(self, events, logits):
        return logits.square().sum()

    def step_needs(self):
        return Needs.NOTHING


class CountsUpdates(Strategy):
    name = "counts-updates"

    def prepare(self, context):
        self._updates = 0

    def edit_gradients(self, weights):
        self._updates += 1
        for weight in weights:
            weight.grad.mul_(self._updates % 2)

    def step_needs(self):
        return Needs.NOTHING


@pytest.mark.parametrize(
    ("engine", "part", "problem"),
    [
        (WrongGradient(), None, "in the gradient"),
        (FrozenDropout(), None, "whether dropout draws anew"),
        (WaitsInDropout(), None, "could not be captured"),
        (StaticEngine(), CountsPadding(), "in the gradient"),
        (StaticEngine(), CountsUpdates(), "how far the weights moved"),
    ],
)
def test_the_check_of_a_run_finds_a_planted_fault(cpu_graphs, engine, part, problem):
    graph = graph_of(random_stream(0, events=250), engine)
    assert problem in self_check(graph, plugins().model(MODELS["tgn"]), part or plugins().strategy("fixed"))


def test_the_check_of_a_run_finds_an_evaluation_that_keeps_old_weights(cpu_graphs, monkeypatch):
    usual = Evaluator._go_to

    def moving_the_weights(self, *given):
        self.network.scorer.out.weight.data = self.network.scorer.out.weight.data.clone()
        return usual(self, *given)

    monkeypatch.setattr(Evaluator, "_go_to", moving_the_weights)
    graph = graph_of(random_stream(0, events=250), StaticEngine())
    assert "evaluation" in self_check(graph, plugins().model(MODELS["tgn"]), plugins().strategy("fixed"))


PLUGIN = """
import multiprocessing, os, sys
from harness import Strategy
from harness.kernels.engine import ENGINES
from harness.kernels.gpu.engine import StaticEngine

class Planted(StaticEngine):
    def apply_layer(self, layer, own, *rest):
        open("tuned.pid", "w").write(str(os.getpid()))
        {fault}
        return super().apply_layer(layer, own, *rest)

class Where(Strategy):
    name = "where"
    def next_end(self, start): return start + 200
    def metrics(self): return {{"pid": os.getpid()}}

class Penalty(Strategy):
    name = "penalty"
    def extra_loss(self, events, logits): return logits.square().mean()

ENGINES["tuned"] = Planted()
if multiprocessing.parent_process():
    sys.path.append({root!r})
    from tests.gpu import graphs
    graphs.install()
"""


@pytest.fixture
def static_sweep(workdir, monkeypatch, processes):
    """A sweep whose processes have the static engine, with a fault of the test's choice."""
    monkeypatch.setitem(ENGINES, "tuned", ENGINES["tuned"])

    def run(strategies, fault="", **flags):
        Path("planted.py").write_text(PLUGIN.format(fault=fault, root=str(ROOT)))
        known = Plugins([Path("planted.py")])
        return sweep(workdir, strategies=strategies, known=known, epochs=1, device="cpu", **flags)

    return run


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("own.table.sum().item()", "could not be captured"),
        ("len(own.at) > 500 and own.table.sum().item()", "could not be captured"),
        ("os._exit(7)", "status 7"),
    ],
    ids=["in the check", "in training", "a crash"],
)
def test_a_failed_engine_gives_way_to_the_reference_in_a_new_process(static_sweep, fault, cause):
    [record] = static_sweep(["where"], fault)
    assert (record.status, record.engine) == ("ok", "reference") and cause in record.warnings[0]
    assert record.strategy_metrics["pid"] != int(Path("tuned.pid").read_text())


@pytest.mark.parametrize(
    ("rival", "flags", "unreplayed"),
    [
        ("prism", {}, [None, None]),
        ("penalty", {}, ["another strategy", "penalty"]),
        ("penalty", {"equal_replay": False}, [None, "penalty"]),
        ("orca", {}, [None, None]),  # it is skipped, for want of a second layer
    ],
)
def test_what_one_strategy_cannot_have_replayed_none_has(static_sweep, rival, flags, unreplayed):
    for record, who in zip(static_sweep(["where", rival], **flags), unreplayed, strict=True):
        assert record.engine == "tuned" and record.status != "failed"
        assert [who in warning for warning in record.warnings] == [True] * bool(who)


@pytest.mark.parametrize("asked", [True, False])
def test_a_gpu_is_checked_without_tf32_and_then_trains_as_its_settings_ask(
    workdir, monkeypatch, request, asked
):
    """The run is told that it has a GPU, but its graphs lie on the CPU. Some containers start with TF32 on."""
    backends, seen = (torch.backends.cuda.matmul, torch.backends.cudnn), {"check": set(), "run": set()}

    def note(stage):
        seen[stage] |= {backend.allow_tf32 for backend in backends}

    class Watched(StaticEngine):
        def apply_layer(self, *given):
            note("run")
            return super().apply_layer(*given)

    job, stream = sweep_of(workdir, device="cpu").plan(this_machine())[0].job, load("events.txt")
    record = job.blank_record(stream)
    for backend in backends:
        request.addfinalizer(partial(setattr, backend, "allow_tf32", backend.allow_tf32))
        backend.allow_tf32 = True
    monkeypatch.setattr(setup, "Graph", lambda shown, *_: graph_of(shown, Watched()))
    monkeypatch.setattr(warm_up, "self_check", lambda *_: note("check"))
    monkeypatch.setattr(footprint, "capacity", lambda device: 2**34)
    monkeypatch.setattr(torch.cuda, "reset_peak_memory_stats", lambda: None)
    settings = job.settings.model_copy(update={"device": "cuda", "tf32": asked})
    trainer, _ = setup.set_up(replace(job, settings=settings), stream, record)
    trainer.train_until(100)
    assert seen == {"check": {False}, "run": {asked}} and record.tf32 is asked


@pytest.mark.skipif(
    sys.platform != "linux" or torch.cuda.is_available(), reason="needs a fork that has no CUDA"
)
def test_runs_start_afresh_where_a_forked_process_cannot_use_cuda(monkeypatch):
    assert process._context.__wrapped__(os.getpid()).get_start_method() == "forkserver"
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert process._context.__wrapped__(os.getpid()).get_start_method() == "spawn"
