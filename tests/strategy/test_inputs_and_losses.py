"""The hooks that choose a step's negatives and neighbours, and that take a loss on what the step computed."""

import numpy as np
import pytest
import torch

from harness import MemoryTransform, Needs, NeighbourChoice, RunError
from harness.data import Split
from harness.evaluation.evaluator import Evaluator
from harness.evaluation.protocols import PROTOCOLS
from harness.evaluation.snapshot import Snapshot
from tests.strategy.test_hooks import ENGINES, joined, part
from tests.streams import (
    NEWER,
    STILL,
    examples,
    plugins,
    random_stream,
    step_gradients,
    train_epoch,
    trainer_of,
)

CHOSEN = np.arange(120) % 14
DEEP = f"{STILL['tgn']},layers=2"


def gradients_of(stream, model, strategy, engine, **more):
    trainer = trainer_of(stream, model, strategy, ENGINES[engine], lr=0, **more)
    gradients = step_gradients(trainer)
    trainer.train_until(len(stream))
    return gradients


def assert_same_gradients(found, expected):
    for ours, theirs in zip(found, expected, strict=True):
        torch.testing.assert_close({name: ours[name] for name in theirs}, theirs, rtol=1e-3, atol=2e-5)


# Negatives


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("form", [np.asarray, torch.tensor, list])
def test_the_chosen_negatives_are_trained_on_as_if_they_had_been_drawn(engine, form):
    stream = random_stream(0)
    plain = trainer_of(stream, STILL["tgn"], joined(), "reference", lr=0)
    plain.negatives, expected = lambda key: CHOSEN, step_gradients(plain)
    plain.train_until(120)
    strategy = joined(part(choose_negatives=lambda *_: form(CHOSEN)))
    assert_same_gradients(gradients_of(stream, STILL["tgn"], strategy, engine), expected)


def test_the_chooser_is_shown_the_drawn_negatives_and_every_part_then_the_chosen_ones():
    offered, begun = [], []
    orca = plugins().part("orca", {"budget": 5})
    strategy = joined(
        orca,
        part(begin_epoch=lambda _, epoch: begun.append(epoch.negatives)),
        part(choose_negatives=lambda _, epoch: offered.append(epoch.negatives) or CHOSEN),
    )
    trainer, plain = trainer_of(random_stream(0), DEEP, strategy), trainer_of(random_stream(0), DEEP)
    trainer.train_until(120)
    plain.begin_epoch()
    assert offered[0].tolist() == plain.nodes[-1].tolist()
    assert begun[0].tolist() == orca._layers[0]._policy._epoch.negatives.tolist() == CHOSEN.tolist()


def test_a_changed_negative_belongs_to_the_events_own_source_and_a_kept_one_to_its_earlier_pair():
    def change_odd_events(self, epoch):
        return np.where(np.arange(120) % 2, (epoch.negatives + 1) % 14, epoch.negatives)

    stream = random_stream(0)
    plain = trainer_of(stream, historical=True)
    trainer = trainer_of(stream, strategy=joined(part(choose_negatives=change_odd_events)), historical=True)
    plain.begin_epoch()
    trainer.begin_epoch()
    assert not plain.nodes[1, 1::2].equal(plain.nodes[0, 1::2])
    assert trainer.nodes[1, 1::2].equal(trainer.nodes[0, 1::2])
    assert trainer.nodes[:, ::2].equal(plain.nodes[:, ::2])


@pytest.mark.parametrize("by", ["popularity", "score"])
def test_the_example_makes_negatives_harder_and_never_takes_the_true_destination(by):
    stream = random_stream(0, events=600, nodes=60)
    strategy = examples().strategy(f"hard-negatives:by={by},ramp=1")
    trainer = trainer_of(stream, STILL["tgn"], strategy, lr=0)
    logits = train_epoch(trainer)[1][1]
    first = trainer.nodes[-1].clone()
    trainer.begin_epoch()
    second, popularity = trainer.nodes[-1], torch.tensor(np.bincount(stream.dst, minlength=60)).float()
    assert not (second == trainer.nodes[-2]).any()
    if by == "popularity":
        assert popularity[second].mean() > 1.15 * popularity[first].mean()
    else:
        assert (second == first)[logits > logits.median()].all() and not second.equal(first)


# Neighbours


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("model", "choice", "equal"),
    [
        (STILL["tgn"], NeighbourChoice(2), "neighbours=2"),
        (STILL["tgn"], NeighbourChoice(5), "neighbours=5"),
        (DEEP, NeighbourChoice(1), "neighbours=1"),
        (STILL["dysat"], NeighbourChoice(2), "neighbours=2"),
        (STILL["tgat"], NeighbourChoice(2, "recent"), "neighbours=2,sampling=recent"),
        (f"{STILL['tgat']},sampling=recent", NeighbourChoice(2, "uniform"), "neighbours=2,sampling=uniform"),
    ],
)
def test_a_choice_of_neighbours_trains_as_a_model_with_those_options(model, choice, equal, engine):
    stream, strategy = random_stream(0, edge_width=2), joined(part(choose_neighbours=lambda *_: choice))
    options = dict(option.split("=") for option in equal.split(","))
    expected = gradients_of(stream, plugins().model(model, options), joined(), "reference")
    assert_same_gradients(gradients_of(stream, model, strategy, engine), expected)


@pytest.mark.parametrize("engine", ["tuned", "padded"])
def test_the_choice_may_change_in_every_step(engine):
    choices = [NeighbourChoice(2, "uniform"), None, NeighbourChoice(1)]
    stream, strategy = random_stream(0), joined(part(choose_neighbours=lambda _, step: choices[step.number]))
    expected = gradients_of(stream, STILL["tgn"], strategy, "reference")
    plain = gradients_of(stream, STILL["tgn"], joined(), "reference")
    same = [
        ours["scorer.out.weight"].equal(theirs["scorer.out.weight"])
        for ours, theirs in zip(expected, plain, strict=True)
    ]
    assert same == [False, True, False]
    assert_same_gradients(gradients_of(stream, STILL["tgn"], strategy, engine), expected)


def test_evaluation_keeps_the_protocols_negatives_and_the_models_neighbours():
    stream, scores = random_stream(0), []
    chooser = part(choose_negatives=lambda *_: CHOSEN, choose_neighbours=lambda *_: NeighbourChoice(1))
    for strategy in (joined(), joined(chooser)):
        trainer = trainer_of(stream, STILL["tgn"], strategy, lr=0)
        trainer.train_until(120)
        evaluator = Evaluator(trainer.graph, trainer.model, Split(60, 119), PROTOCOLS["default"], 20)
        scores.append(evaluator.logits(Snapshot(trainer.evaluated_weights()), "val"))
    assert scores[0].equal(scores[1])


@pytest.mark.parametrize(
    ("model", "is_idle"), [(STILL["jodie"], True), (NEWER["zebra"], True), (STILL["tgn"], False)]
)
def test_a_run_says_if_the_model_has_no_neighbours_to_choose(model, is_idle):
    trainer = trainer_of(random_stream(0), model, examples().strategy("fewer-neighbours"))
    trainer.train_until(120)
    assert bool(trainer.idle_parts()) == is_idle
    assert all(
        "the choose_neighbours of fewer-neighbours had no effect" in each for each in trainer.idle_parts()
    )


# A loss on embeddings or memory


def penalty(self, computed):
    turn = (computed.updated_memory - computed.stored_memory).square().sum(dim=(0, 2))
    return turn + computed.embeddings.square().mean(dim=2).T @ computed.embeddings.new_tensor([1, 2, 3])


@pytest.mark.parametrize("historical", [False, True])
def test_the_loss_is_shown_the_embeddings_that_were_scored_and_the_memory_that_is_written(historical):
    seen = []
    strategy = joined(
        part(
            representation_loss=lambda _, c: seen.append(
                (c.nodes, c.embeddings, c.stored_memory, c.updated_memory)
            ),
            wants_memory=lambda _: True,
        )
    )
    trainer = trainer_of(random_stream(0), STILL["tgn"], strategy, lr=0, historical=historical)
    batches, logits = train_epoch(trainer)
    (nodes, embeddings, stored, updated), [write], events = seen[2], batches[2].writes, slice(80, 120)
    scores = trainer.network.scorer(embeddings[:1], embeddings[1:])
    own_source = trainer.nodes[0, events] == trainer.nodes[-3, events]
    torch.testing.assert_close(scores[0], logits[0, events])
    torch.testing.assert_close(scores[1, own_source], logits[1, events][own_source])
    rows = (trainer.nodes[[0, -2], events, None] == write.nodes).int().argmax(dim=2)
    torch.testing.assert_close((stored, updated), (write.before[rows], write.after[rows]))
    assert nodes.equal(trainer.nodes[[0, -2, -1], events])
    assert updated.requires_grad and embeddings.requires_grad and not stored.equal(updated)


@pytest.mark.parametrize(("engine", "slice_events"), [("tuned", 1000), ("tuned", 9), ("padded", 1000)])
@pytest.mark.parametrize("model", ["tgn", "jodie", "apan"])
def test_the_loss_is_the_same_whole_in_slices_and_padded(model, engine, slice_events):
    def strategy():
        return joined(part(representation_loss=penalty, step_needs=lambda _: Needs.NOTHING))

    stream = random_stream(0)
    expected = gradients_of(stream, STILL[model], strategy(), "reference")
    plain = gradients_of(stream, STILL[model], joined(), "reference")
    assert any(
        not plain[1][name].allclose(expected[1][name]) for name in plain[1] if name.startswith("memory.")
    )
    assert_same_gradients(
        gradients_of(stream, STILL[model], strategy(), engine, slice_events=slice_events), expected
    )


@pytest.mark.parametrize("engine", ENGINES)
def test_a_transform_is_shown_each_written_node_once(engine):
    seen = []

    class Watching(MemoryTransform):
        def forward(self, nodes, new, stored):
            return 2 * new

        def after_write(self, write):
            seen.append(write)

    strategy = joined(part(memory_transform=lambda _, graph, width: Watching(graph)))
    trainer = trainer_of(random_stream(0), STILL["jodie"], strategy, ENGINES[engine])
    trainer.train_until(80)
    before = trainer.network.memory.state.clone()
    trainer.train_until(120)
    nodes = trainer.nodes[:2, 80:].unique()
    torch.testing.assert_close(tuple(seen[2]), (nodes, before[nodes], trainer.network.memory.state[nodes]))


# Mistakes


@pytest.mark.parametrize(
    ("hooks", "message"),
    [
        ({"representation_loss": lambda *_: None}, "representation_loss of part returned no loss"),
        ({"representation_loss": lambda _, c: c.stored_memory.sum(dim=(0, 2))}, "no loss with a gradient"),
        ({"extra_loss": lambda _, events, logits: logits.detach().mean()}, "extra_loss of part"),
        (
            {
                "prepare": lambda self, _: setattr(self, "_head", torch.nn.Linear(8, 1)),
                "representation_loss": lambda self, c: self._head(c.embeddings[0])[:, 0],
            },
            "weights of its own that the run's optimiser does not train",
        ),
    ],
)
def test_a_run_says_if_a_loss_trained_nothing(hooks, message):
    trainer = trainer_of(random_stream(0), STILL["tgn"], joined(part(**hooks)))
    trainer.train_until(120)
    [said] = trainer.idle_parts()
    assert message in said


@pytest.mark.parametrize(
    ("model", "hook", "answer", "message"),
    [
        ("tgn", "choose_negatives", lambda _: CHOSEN[:5], "one node id for each of the 120"),
        ("tgn", "choose_negatives", lambda _: CHOSEN / 1, "as integers"),
        ("tgn", "choose_negatives", lambda _: CHOSEN - 1, "the node -1; the ids go from 0 to 13"),
        ("tgn", "choose_negatives", lambda _: CHOSEN + 1, "the node 14"),
        ("tgn", "choose_neighbours", lambda _: 3, "returned 3; it must return None, or a NeighbourChoice"),
        ("tgn", "choose_neighbours", lambda _: NeighbourChoice(0), "from 1 to 1000"),
        ("tgn", "choose_neighbours", lambda _: NeighbourChoice(2.5), "integer"),
        ("tgn", "choose_neighbours", lambda _: NeighbourChoice(2, "latest"), "'recent', 'uniform'"),
        ("tgn", "representation_loss", lambda c: c.embeddings.sum(), r"shape \(\).*each of the 40 scored"),
        ("tgn", "representation_loss", lambda c: 0.5, "returned 0.5"),
        ("tgn", "representation_loss", lambda c: c.stored_memory.zero_()[0, :, 0], "wrote to stored_memory"),
        ("tgat", "representation_loss", lambda c: c.updated_memory, "TGATNetwork has none.*why_not"),
        ("dygformer", "representation_loss", lambda c: c.embeddings, "scores pairs"),
    ],
)
def test_a_mistake_is_named(model, hook, answer, message):
    strategy = joined(part(**{hook: lambda _, given: answer(given)}))
    with pytest.raises(RunError, match=message):
        trainer_of(random_stream(0), (STILL | NEWER)[model], strategy).train_until(40)
