"""The commands on a pretend CUDA device: nothing mixes devices, and no step waits unless its strategy reads back."""

import json
from pathlib import Path

import pytest
import torch

from harness import Needs, Strategy
from harness.experiments import checking
from harness.experiments.run import warm_up
from harness.training import contract_check
from tests.gpu import pretend
from tests.gpu.cases import EVERY_MODEL, EVERY_STRATEGY, model_for
from tests.gpu.pretend import CUDA
from tests.in_process import InProcess
from tests.streams import DEVICE, MODELS, examples, plugins, random_stream, trainer_of

pytestmark = pytest.mark.skipif(DEVICE.type == "cuda", reason="there is a real device")


@pytest.fixture
def device(monkeypatch):
    with pretend.installed(monkeypatch.setattr) as installed:
        yield installed


@pytest.fixture
def unchecked(monkeypatch):
    """Leave out a run's check of its engine and its warm-up, which take most of a tiny run's time."""
    monkeypatch.setattr(warm_up, "self_check", lambda *_: None)
    monkeypatch.setattr("harness.experiments.run.setup.warm_up", lambda *_: None)


def records():
    return [json.loads(path.read_bytes()) for path in Path("results").glob("*/runs/*.json")]


def assert_sound(device):
    found = {(record["status"], record["reason"], record["device"], record["engine"]) for record in records()}
    assert not sorted(set(device.faults)) and found == {("ok", None, "cuda", "tuned")}


def run_and_predict(cli, model, strategy):
    """Two evaluations, the first of which starts from the memory of half an epoch."""
    flags = "--dataset events.txt --epochs 1 --evals-per-epoch 2 --eval-batch 45 --threads 1"
    assert cli(f"run --model {model} --strategy {strategy} {flags}")[0] == 0
    assert cli("predict results/adhoc --source 1")[0] == 0


@pytest.mark.parametrize("model", EVERY_MODEL.values(), ids=EVERY_MODEL)
def test_every_model_runs_and_predicts(workdir, cli, device, unchecked, model):
    run_and_predict(cli, model, "fixed:size=140")
    assert_sound(device)


@pytest.mark.parametrize("name", EVERY_STRATEGY)
def test_every_strategy_runs_and_predicts(workdir, cli, device, unchecked, name):
    run_and_predict(cli, model_for(name), EVERY_STRATEGY[name].format(size=140))
    assert_sound(device)


def test_a_checked_run_and_the_commands_that_restore_it(workdir, cli, device):
    run_and_predict(cli, MODELS["tgn"], "fixed:size=140")
    for flags in ("", "--protocol historical", "--task lists --top 2"):
        assert cli(f"evaluate results/adhoc {flags}")[0] == 0
    assert_sound(device)
    assert device.captures


def test_score(tiny, cli, device, unchecked, monkeypatch):
    checked_on = []  # the next test has the check itself
    monkeypatch.setattr(checking, "Process", InProcess)
    monkeypatch.setattr(
        contract_check.ContractCheck, "results", lambda check: checked_on.append(check._device) or ()
    )
    assert cli("score sprint --workload shallow --seeds 1 --threads 1")[0] == 0
    assert [each.type for each in checked_on] == ["cuda"]
    assert_sound(device)


def test_the_plugin_check_trains_on_the_device_that_it_is_given(device, monkeypatch):
    class HostOnly(Strategy):
        name = "host-only"

        def next_end(self, start):
            return start + 100

        def observe(self, batch):
            batch.logits.numpy()

    monkeypatch.setattr(contract_check, "STREAM", "synthetic:events=200,nodes=60")
    results = contract_check.ContractCheck(plugins().model(MODELS["jodie"]), HostOnly, "cuda").results()
    found = {name: (problem, bool(device.faults)) for name, problem in results}
    assert found.pop("runs on the GPU") == (None, True) and set(found.values()) == {(None, False)}


def waits_in_each_step(device, strategy):
    """Return the waits between one step's end and the next's, in an epoch whose graphs are all captured."""
    trainer = trainer_of(random_stream(0), MODELS["tgn"], strategy, device=CUDA)
    trainer.train_until(2 * 120)
    steps = []

    def note(batch):
        steps.append(device.waits)
        device.waits = []

    trainer.train_until(3 * 120, note)
    return steps[1:]


@pytest.mark.parametrize("name", sorted(EVERY_STRATEGY.keys() - {"cascade", "independent", "orca"}))
def test_a_strategy_that_reads_nothing_back_never_waits(device, name):
    steps = waits_in_each_step(device, EVERY_STRATEGY[name].format(size=32))
    assert steps and not any(steps), steps


@pytest.mark.parametrize("example", ["hard-negatives:by=score", "fewer-neighbours:until=2,sampling=uniform"])
def test_chosen_negatives_and_neighbours_run_as_graphs_and_never_wait(device, example):
    steps = waits_in_each_step(device, examples().strategy(f"fixed:size=32+{example}"))
    assert steps and not any(steps), steps
    assert device.captures and not device.faults


@pytest.mark.parametrize("options", ["", ",filter=false"])
def test_cascade_waits_only_for_its_feedback(device, options):
    steps = waits_in_each_step(device, f"cascade:size=32,scheduler=false{options}")
    places = {wait.split()[-1].split(":")[0] for step in steps for wait in step}
    assert all(steps) and places <= {"clock.py", "memory.py", "stability.py", "contract.py"}


@pytest.mark.parametrize("strategy", ["cascade:size=32", "cascade:size=32,filter=false", "sprint:size=32"])
def test_waiting_for_a_step_is_not_charged_as_the_strategys_feedback(device, monkeypatch, strategy):
    """Each step leaves a second of work on the device, and the hook `observe` takes a thousandth."""
    trainer, now, queued = trainer_of(random_stream(0), strategy=strategy, device=CUDA), [0.0], []
    trainer.train_until(2 * 120)

    def finish_queued_work(_):
        now[0] += sum(queued)
        queued.clear()

    def slow_observe(self, batch):
        now[0] += 0.001
        observe(self, batch)

    observe = type(trainer.strategy).observe
    monkeypatch.setattr(type(trainer.strategy), "observe", slow_observe)
    monkeypatch.setattr(device, "wait", finish_queued_work)
    trainer.clock.phases.clear()
    trainer.clock._now, before = lambda: now[0], trainer.steps
    trainer.train_until(3 * 120, before_step=lambda step: queued.append(1))
    steps = trainer.steps - before
    assert trainer.clock.phases["feedback"] == pytest.approx(0.001 * steps)
    assert trainer.clock.seconds == pytest.approx(1.001 * steps)


@pytest.mark.parametrize(
    ("term", "fault"),
    [
        (lambda logits: (logits[:, 0] * torch.ones(2)).sum(), "mul mixes devices"),
        (lambda logits: logits.sum() * logits.detach().numpy().max(), "NumPy reads a tensor on the device"),
        (lambda logits: logits.sum() * torch.rand(()), "mul reads a number on the host inside a capture"),
        (lambda logits: logits.sum() * logits.tolist()[0][0], "tolist inside a capture"),
        (lambda logits: logits.sum() * torch.ones(()).to(CUDA), "a copy to cuda inside a capture"),
    ],
    ids=["mixed devices", "NumPy", "a host's number", "a read", "a copy"],
)
def test_a_planted_fault_is_found(device, term, fault):
    class Planted(Strategy):
        name = "planted"

        def next_end(self, start):
            return start + 32

        def extra_loss(self, events, logits):
            return term(logits)

        def step_needs(self):
            return Needs.NOTHING

    trainer_of(random_stream(0), strategy=Planted(), device=CUDA).train_until(64)
    assert any(found.startswith(f"{fault} at test_pretend.py") for found in device.faults)
