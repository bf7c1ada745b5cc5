"""The hooks that shape a step: its rate, its scored events, its optimiser and its evaluated weights."""

import inspect
import re
from pathlib import Path

import numpy as np
import pytest
import torch

from harness import InputError, Needs, RunError, Strategy
from harness.data import Split
from harness.evaluation.evaluator import Evaluator
from harness.evaluation.protocols import PROTOCOLS
from harness.evaluation.snapshot import Snapshot
from harness.kernels.gpu.engine import StaticEngine
from harness.kernels.reference.scoring import event_losses
from harness.strategy.combined import combine
from harness.strategy.hooks import HOOKS, near_misses
from tests.streams import (
    STILL,
    examples,
    graph_of,
    plugins,
    random_stream,
    step_gradients,
    train_epoch,
    trainer_of,
)

ENGINES = {"reference": "reference", "tuned": "tuned", "padded": StaticEngine()}


def part(name="part", **hooks):
    return type("Part", (Strategy,), {"name": name, "__module__": __name__, **hooks})()


def joined(*parts, cut="fixed:size=40"):
    return combine([plugins().strategy(cut), *parts])


def sgd(self, weights, lr):
    return torch.optim.SGD([{"params": weights[:1], "lr": 2 * lr}, {"params": weights[1:]}], lr)


def test_every_public_method_of_a_strategy_is_a_hook():
    methods = {
        name for name, member in vars(Strategy).items() if inspect.isfunction(member) and name[0] != "_"
    }
    assert methods - {"defines", "model_post_init"} == set(HOOKS)
    page = (Path(__file__).parents[2] / "docs/plugins.md").read_text(encoding="utf-8")
    assert not [name for name in HOOKS if f"`{name}(" not in page]


@pytest.mark.parametrize("engine", ENGINES)
def test_rate_factors_multiply_the_rate_of_each_group_of_a_supplied_optimiser(engine):
    halved, rising = part(rate_factor=lambda *_: 0.5), part(rate_factor=lambda _, step: step.number + 1)
    strategy = joined(halved, rising, part(make_optimiser=sgd), cut="fixed:size=45,lr_scale=linear")
    trainer = trainer_of(random_stream(0), STILL["jodie"], strategy, ENGINES[engine], lr=2.0)
    gradients = step_gradients(trainer)
    for number, size in enumerate([45, 45, 30]):
        before = {name: weight.detach().clone() for name, weight in trainer.weights.items()}
        trainer.train_until(trainer.events + 1)
        for place, (name, weight) in enumerate(trainer.weights.items()):
            rate = (2.0 if place else 4.0) * 0.5 * (number + 1) * size / 900
            torch.testing.assert_close(weight, before[name] - rate * gradients[-1].get(name, 0))


def test_a_part_knows_where_the_run_stands():
    seen = []
    strategy = joined(
        part(prepare=lambda _, c: seen.append((c.epochs, c.lr)), rate_factor=lambda _, s: seen.append(s) or 1)
    )
    trainer_of(random_stream(0), strategy=strategy, lr=0.02, planned_epochs=2).train_until(320)
    assert seen[0] == (2, 0.02) and [step.number for step in seen[1:]] == list(range(8))
    assert [(step.start, step.end, step.epoch) for step in seen[3:5]] == [(80, 120, 0), (0, 40, 1)]
    assert [6 * step.progress for step in seen[1:]] == pytest.approx([0, 1, 2, 3, 4, 5, 6, 6])


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("slice_events", [1000, 9])
@pytest.mark.parametrize(
    ("model", "cut"),
    [
        *((model, "fixed:size=40") for model in STILL),
        ("tgn", "fixed:size=40,refresh=7"),
        ("tgn", "prism:size=40"),
        ("jodie", "prism:size=40"),
    ],
)
def test_scoring_some_events_equals_scoring_all_and_weighing_the_rest_by_zero(
    model, cut, slice_events, engine
):
    stream, mask = random_stream(0, edge_width=2), np.random.default_rng(0).random(120) < 0.4
    mask[7:14] = False
    weights = torch.tensor(mask.reshape(3, 40) / mask.reshape(3, 40).sum(axis=1, keepdims=True)).flatten()

    def weighed(self, events, logits):
        return (event_losses(logits) * (40 * weights[events].float() - 1)).mean()

    plain = trainer_of(stream, STILL[model], joined(part(extra_loss=weighed), cut=cut), "reference", lr=0)
    strategy = joined(part(scored_events=lambda _, step: mask[step.start : step.end]), cut=cut)
    some = trainer_of(stream, STILL[model], strategy, ENGINES[engine], lr=0, slice_events=slice_events)
    expected, found, forwarded = step_gradients(plain), step_gradients(some), []
    some.runner.register_forward_hook(lambda _, given, __: forwarded.extend(given[-1].events.tolist()))
    logits, batches = train_epoch(plain)[1], train_epoch(some)[0]
    assert sorted(set(forwarded)) == np.flatnonzero(mask).tolist()
    losses = (event_losses(logits) * weights).reshape(3, 40).sum(dim=1)
    assert [batch.loss for batch in batches] == pytest.approx(losses.tolist(), abs=1e-5)
    for ours, theirs in zip(found, expected, strict=True):
        torch.testing.assert_close({name: ours[name] for name in theirs}, theirs, rtol=1e-3, atol=2e-5)
    torch.testing.assert_close(
        some.network.state_buffers(), plain.network.state_buffers(), rtol=1e-4, atol=1e-5
    )


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("cut", ["cascade:size=40,scheduler=false", "prism:size=40"])
def test_a_step_that_scores_nothing_fills_memory_and_moves_no_weight(cut, engine):
    strategy = joined(part(scored_events=lambda _, step: [] if step.number else None), cut=cut)
    trainer = trainer_of(random_stream(0), STILL["tgn"], strategy, ENGINES[engine])
    trainer.train_until(40)
    before = [weight.detach().clone() for weight in trainer.weights.values()]
    batches = []
    trainer.train_until(120, batches.append)
    assert [(batch.scored, batch.loss) for batch in batches] == [(0, 0), (0, 0)]
    assert (
        all(map(torch.equal, before, trainer.weights.values())) and trainer.network.memory.event.max() == 119
    )


@pytest.mark.parametrize(
    ("hook", "answer"),
    [
        *(("scored_events", answer) for answer in ([40], [-1], [3, 3], [0.5], [True], [[1]], 3, "all")),
        *(("rate_factor", answer) for answer in (None, -1, float("nan"), float("inf"), "1")),
        ("make_optimiser", None),
        ("make_optimiser", torch.optim.SGD([torch.zeros(1)], 1)),
        ("make_optimiser", torch.optim.SGD),
        ("evaluated_weights", {"nothing": torch.zeros(1)}),
        ("evaluated_weights", None),
    ],
)
def test_a_bad_answer_is_an_error_that_names_its_hook(hook, answer):
    with pytest.raises(RunError, match=hook):
        trainer = trainer_of(random_stream(0), strategy=joined(part(**{hook: lambda *_: answer})))
        trainer.train_until(1)
        trainer.evaluated_weights()


def test_evaluated_weights_replace_a_shared_weight_everywhere_and_leave_the_live_ones():
    strategy = joined(part(evaluated_weights=lambda _: {"memory.time.phase": torch.full((6,), 7.0)}))
    trainer = trainer_of(random_stream(0), f"{STILL['tgn']},time=learned", strategy)
    found, live = trainer.evaluated_weights(), trainer.network.state_dict()
    assert {name for name in live if not found[name].equal(live[name])} == {
        "memory.time.phase",
        "stack.time.phase",
    }


@pytest.mark.parametrize("hook", [name for name in HOOKS if HOOKS[name].role])
def test_two_parts_that_claim_one_role_are_refused_by_name(hook):
    with pytest.raises(InputError, match=f"one and other both {HOOKS[hook].role}"):
        combine([part(name, **{hook: lambda *_: None}) for name in ("one", "other")])


@pytest.mark.parametrize(
    ("hook", "calls"), [("rate_factor", 3), ("scored_events", 3), ("evaluated_weights", 1)]
)
def test_a_hook_is_on_the_clock(hook, calls):
    now = [0]

    def slow(self, *given):
        now[0] += 100
        return getattr(Strategy, hook)(self, *given)

    trainer = trainer_of(random_stream(0), strategy=joined(part(**{hook: slow})))
    trainer.clock._now, before = lambda: now[0], trainer.clock.seconds
    trainer.train_until(120)
    trainer.evaluated_weights()
    assert trainer.clock.seconds - before == pytest.approx(100 * calls)


@pytest.mark.parametrize(
    ("model", "spec", "replayed", "warned"),
    [
        ("tgn", "cosine+half+averaged", {"pass", "update"}, None),
        ("tgn", "rmsprop", {"pass"}, "^Updates .* rmsprop "),
        ("tgn", "prism", {"pass", "update"}, None),
        ("tgn", part(extra_loss=lambda *_: None), {"update"}, "^Steps .* part"),
        ("familiar", "fixed", {"update"}, "^Steps .* the model"),
        ("tgn", part(make_optimiser=sgd, step_needs=lambda _: Needs.NOTHING), {"pass", "update"}, None),
        (
            "tgn",
            part(observe=lambda *_: None, step_needs=lambda _: ~Needs.NOTHING),
            set(),
            "since part needs",
        ),
    ],
)
def test_replay_follows_from_what_the_parts_need(model, spec, replayed, warned):
    strategy = examples().strategy(spec) if isinstance(spec, str) else joined(spec)
    trainer = trainer_of(
        random_stream(0), examples().model(STILL.get(model, model)), strategy, StaticEngine()
    )
    seen = set()
    trainer.graphs.replays.run = lambda name, work: seen.add(name if name == "update" else "pass") or work()
    trainer.train_until(1)
    assert seen == replayed
    assert re.search(warned, trainer.warnings()[0]) if warned else not trainer.warnings()


@pytest.mark.parametrize("slice_events", [1000, 6])
@pytest.mark.parametrize("model", ["tgn", "jodie"])
def test_an_in_batch_rule_is_evaluated_as_it_was_trained(model, slice_events):
    stream = random_stream(0, edge_width=2)
    trainer = trainer_of(stream, STILL[model], "prism:size=20", lr=0)
    trained = train_epoch(trainer)[1][0, 80:100]
    model = plugins().model(STILL[model])
    evaluator = Evaluator(graph_of(stream), model, Split(80, 100), PROTOCOLS["default"], 20, slice_events)
    snapshot = Snapshot(trainer.evaluated_weights())
    assert not evaluator.logits(snapshot, "val")[0].allclose(trained, atol=1e-3)
    evaluator.rule = trainer.rule
    torch.testing.assert_close(evaluator.logits(snapshot, "val")[0], trained)


def test_prism_cuts_only_if_it_is_given_a_size():
    def ends(spec):
        return [batch.end for batch in train_epoch(trainer_of(random_stream(0), strategy=spec))[0]]

    assert ends("prism") == [120] and ends("prism:size=50") == ends("prism+fixed:size=50") == [50, 100, 120]
    assert plugins().recut("cascade+prism+orca", "fixed:size=7") == "fixed:size=7+prism+orca"
    with pytest.raises(InputError, match=r"cascade and prism.*boundaries"):
        plugins().strategy("cascade+prism:size=50")


@pytest.mark.parametrize(
    ("method", "meant"),
    [
        ("extra_losses", "extra_loss"),
        ("on_epoch_begin", "begin_epoch"),
        ("make_optimizer", "make_optimiser"),
        ("get_metrics", "metrics"),
        ("nextEnd", "next_end"),
        ("_extra_losses", None),
        ("budget", None),
        ("longest_run", None),
    ],
)
def test_a_method_that_is_nearly_a_hook_is_named(method, meant):
    found = near_misses(type(part(**{method: lambda *_: None})))
    assert [f"Part.{method} " in each and f"mean {meant}?" in each for each in found] == [True] * bool(meant)
