"""Logits, gradients, lag, transforms of memory and a strategy's own weights; and the plugins that use them."""

import json
import textwrap
from pathlib import Path

import numpy as np
import pytest
import torch

import harness
from harness import InputError, Needs, Pass, RunError, Step, Strategy
from harness.evaluation.evaluator import Evaluator
from harness.evaluation.protocols import PROTOCOLS
from harness.kernels.gpu.engine import StaticEngine
from harness.strategy.combined import combine, parts_of
from tests.streams import (
    EXAMPLES,
    STILL,
    assert_alike,
    examples,
    graph_of,
    plugins,
    random_stream,
    step_gradients,
    stream_of,
    train_epoch,
    trainer_of,
)

STREAM = random_stream(0, edge_width=2)
ENGINES = ["reference", "tuned", StaticEngine()]


class Watching(Strategy):
    name = "watching"

    def observe(self, batch):
        pass


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("spec", "slices"), [("fixed:size=25", 99), ("fixed:size=25", 7), ("fixed:size=50,refresh=20+half", 99)]
)
def test_a_batch_has_the_logits_of_its_scored_events(spec, slices, engine):
    def trainer(engine):
        strategy = combine([*parts_of(examples().strategy(spec)), Watching()])
        return trainer_of(STREAM, STILL["tgn"], strategy, engine, lr=0, slice_events=slices)

    expected, batches = train_epoch(trainer("reference"))[1], []
    trainer(engine).train_until(120, batches.append)
    torch.testing.assert_close(torch.cat([batch.logits for batch in batches], 1), expected, atol=1e-5, rtol=0)
    assert all(
        batch.logits.shape == (2, len(batch.events)) and batch.events[0] == batch.start for batch in batches
    )


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("spec", ["fixed:size=30", "sprint:size=30"])
def test_clip_scales_the_gradients_that_the_optimiser_sees(spec, engine):
    def gradients(more):
        trainer = trainer_of(STREAM, STILL["tgn"], spec + more, engine, lr=0)
        steps = step_gradients(trainer)
        trainer.train_until(120)
        assert trainer.strategy.step_needs() == Needs.NOTHING
        return [torch.cat([each.flatten() for each in step.values()]) for step in steps]

    for plain, clipped in zip(gradients(""), gradients("+clip:norm=0.001"), strict=True):
        assert plain.norm() > 0.002
        torch.testing.assert_close(clipped, plain * 0.001 / plain.norm(), atol=1e-7, rtol=1e-3)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("model", ["tgn", "jodie", "apan"])
@pytest.mark.parametrize("spec", ["fixed:size=10,lag=2", "fixed:size=10+mspipe"])
def test_under_lag_a_step_reads_the_memory_of_two_batches_ago(spec, model, engine):
    trainer = trainer_of(STREAM, STILL[model], spec, engine, lr=0)
    found = train_epoch(trainer)[1]
    plain = trainer_of(STREAM, STILL[model], "fixed:size=10", "reference", lr=0)
    for start in range(0, 120, 10):
        plain.network.forget()
        plain.network.catch_up(Pass(torch.arange(max(start - 20, 0)), 0), 10)
        events = torch.arange(start, start + 10)
        expected = plain.network(trainer.nodes[:1, events], trainer.nodes[1:, events], Pass(events, 0))
        torch.testing.assert_close(found[:, events], expected.detach(), atol=1e-5, rtol=0)
    assert trainer.remembered == 100


def test_carried_memory_catches_up_on_the_batches_that_lag():
    def validation(spec):
        trainer = trainer_of(STREAM.select(slice(80)), STILL["tgn"], spec, lr=0)
        trainer.train_until(80)
        evaluator = Evaluator(
            graph_of(STREAM), trainer.model, harness.data.Split(80, 110), PROTOCOLS["tgl"], 10
        )
        return evaluator.logits(evaluator.snapshot(trainer.network, trainer.remembered), "val")

    torch.testing.assert_close(validation("fixed:size=10,lag=3"), validation("fixed:size=10"))


def test_lag_is_an_option_of_any_part_and_excludes_fresher_memory():
    assert [
        plugins().strategy(spec).lag
        for spec in ("cascade+mspipe", "cascade:lag=1+mspipe", "mspipe:lag=3", "etc+clip")
    ] == [2, 1, 3, None]
    for spec in ("fixed:lag=1,refresh=5", "prism:lag=1", "prism+mspipe", "fixed:refresh=5+mspipe"):
        with pytest.raises(InputError, match="lag makes memory older"):
            plugins().strategy(spec)


@pytest.mark.parametrize("model", ["tgn", "jodie"])
def test_a_transform_changes_what_is_read_and_stored_and_its_weights_learn(model):
    def trained(engine, gate=None):
        trainer = trainer_of(STREAM, STILL[model], examples().strategy("fixed:size=20+blend"), engine, lr=0)
        if gate is not None:
            trainer.weights["memory.transform.gate"].data.fill_(gate)
        gradients = step_gradients(trainer)
        return train_epoch(trainer)[1], gradients, trainer.network.memory.state

    assert_alike(usual := trained("reference"), trained("tuned"))
    assert (
        usual[1][-1]["memory.transform.gate"].any() and usual[2].any() and not trained("tuned", -200)[2].any()
    )
    plain = train_epoch(trainer_of(STREAM, STILL[model], "fixed:size=20", lr=0))[1]
    torch.testing.assert_close(trained("tuned", 200)[0], plain, atol=1e-5, rtol=0)
    with pytest.raises(RunError, match="tgat has none of the harness's memory classes"):
        trainer_of(STREAM, STILL["tgat"], examples().strategy("blend"))


def test_mspipe_blends_a_long_idle_node_with_the_fresh_partners_of_its_partners():
    events = [(0, 1, 0), (1, 2, 1), *((2, 3, time) for time in range(2, 40))]
    transform = plugins().part("mspipe", {"mitigate": True}).memory_transform(graph_of(stream_of(events)), 1)
    for event in torch.arange(40):
        transform.update(event[None])
    stored, new = torch.tensor([[100.0], [200], [300], [400]]), torch.tensor([[10.0], [20]])
    assert transform(torch.tensor([0, 3]), new, stored)[:, 0].tolist() == pytest.approx(
        [0.9 * 10 + 0.1 * 300, 20]
    )


def test_taser_draws_in_proportion_to_the_last_scores_after_a_whole_first_epoch():
    trainer = trainer_of(STREAM, STILL["tgn"], "fixed:size=40+taser:share=0.025")
    batches, logits = train_epoch(trainer)
    taser = trainer.strategy.parts[1]
    assert [batch.scored for batch in batches] == [None] * 3
    trainer.begin_epoch()
    np.testing.assert_allclose(taser._weights, 0.1 + logits[0].sigmoid(), rtol=1e-6)
    taser._weights[40:80] = [0.1] * 20 + [0.9] * 20
    drawn = np.concatenate([taser.scored_events(Step(40, 80, 1, 0, 0)) for _ in range(2000)])
    assert len(drawn) == 2000 and drawn.min() >= 40 and (drawn >= 60).mean() == pytest.approx(0.9, abs=0.02)


LEARNING = """
    import torch
    from harness import Strategy

    class Learning(Strategy):
        name = "learning"

        def prepare(self, context):
            self._mix = torch.nn.Linear(context.model.width, context.model.width)
            self._scales = [torch.ones(1, requires_grad=True)]

        def make_optimiser(self, weights, lr):
            return torch.optim.Adam([*weights, *self._mix.parameters(), *self._scales], lr)

        def memory_versions(self, batch):
            return self._mix(batch.update(batch.before, batch.before)).tanh() * self._scales[0]
"""


@pytest.mark.parametrize("strategy", ["learning", "blend+ema", "mspipe:mitigate=true", "learning+blend"])
def test_what_a_strategy_learns_is_saved_with_the_best_weights(workdir, cli, strategy):
    Path("learning.py").write_text(textwrap.dedent(LEARNING))
    files = [word for path in (*EXAMPLES, "learning.py") for word in ("--plugin", str(path))]
    line = f"run --dataset events.txt --model jodie:width=8 --strategy fixed:size=50+{strategy} --lr 0.05 --epochs 4"
    assert cli([*line.split(), "--threads=1", *files])[0] == 0
    [path] = (workdir / "results/adhoc/runs").iterdir()
    record, found = json.loads(path.read_text()), json.loads(cli(["evaluate", str(path), *files])[1])
    assert record["best"] < len(record["curve"]) - 1 and "warning" not in found
    for part, recorded in (("test", record["test"]), ("val", record["curve"][record["best"]]["val"])):
        assert found[part] == pytest.approx(recorded, abs=1e-5)
    assert "mspipe" in strategy or "--plugin" in cli(["evaluate", str(path)])[2]


def test_a_strategy_with_weights_of_its_own_resumes_and_passes_the_check(workdir, cli):
    Path("learning.py").write_text(textwrap.dedent(LEARNING))
    status, output, _ = cli("check learning.py --model jodie:width=8,time_width=6")
    assert status == 0, output


@pytest.mark.parametrize("name", ["TGN", "JODIE", "APAN", "TGAT", "DySAT"])
def test_a_plugin_extends_a_built_in_model(name):
    class Doubled(getattr(harness, f"{name}Network")):
        def embed(self, roots, step):
            return 2 * super().embed(roots, step)

    class Mine(getattr(harness, name)):
        def build(self, graph):
            return Doubled(graph, self)

    usual = plugins().model(STILL[name.lower()])
    trainer, doubled = (trainer_of(STREAM, model, lr=0) for model in (usual, Mine(**usual.model_dump())))
    for layer in (trainer.network.scorer.source, trainer.network.scorer.destination):
        layer.weight.data *= 2
    torch.testing.assert_close(train_epoch(doubled)[1], train_epoch(trainer)[1], atol=1e-5, rtol=0)
