import numpy as np
import pytest
import torch

from harness import InputError, RunError, Strategy
from harness.evaluation.negatives import other_destinations
from tests.streams import SMALL, random_stream, step_gradients, stream_of, train_epoch, trainer_of

STILL = f"tgn:{SMALL},dropout=0"


class Spy(Strategy):
    name = "spy"
    size: int = 20

    def prepare(self, context):
        self._context, self._negatives = context, []

    def begin_epoch(self, epoch):
        self._negatives.append(epoch.negatives)

    def next_end(self, start):
        return start + self.size


def test_seeds_are_paired_across_strategies():
    stream = random_stream(0)
    a, b, other = (
        trainer_of(stream, strategy=Spy(size=n), seed=seed) for n, seed in ((20, 1), (33, 1), (20, 2))
    )
    torch.testing.assert_close(a.network.state_dict(), b.network.state_dict(), rtol=0, atol=0)
    assert not a.network.scorer.out.weight.equal(other.network.scorer.out.weight)
    for trainer in (a, b, other):
        trainer.train_until(2 * len(stream))
    first, second = a.strategy._negatives
    assert np.array_equal(a.strategy._negatives, b.strategy._negatives)
    assert (first != second).mean() > 0.5 and (first != other.strategy._negatives[0]).mean() > 0.5


def test_a_strategy_cannot_write_to_the_events():
    with pytest.raises(ValueError, match="read-only"):
        trainer_of(random_stream(0), strategy=Spy()).strategy._context.events.src[0] = 1


def test_a_mark_never_forces_a_cut_and_the_last_end_is_clipped():
    trainer, batches = trainer_of(random_stream(0), strategy="fixed:size=50"), []
    trainer.train_until(60, batches.append)
    assert trainer.events == 100
    trainer.train_until(121, batches.append)
    assert [(b.start, b.end) for b in batches] == [(0, 50), (50, 100), (100, 120), (0, 50)]


@pytest.mark.parametrize(
    ("size", "message"), [(0, "must end after"), (-3, "must end after"), (2.5, "an integer")]
)
def test_a_bad_cut_is_an_error_and_no_hang(size, message):
    with pytest.raises(RunError, match=message):
        trainer_of(random_stream(0), strategy=Spy.model_construct(size=size)).train_until(1)


def test_each_epoch_starts_with_empty_memory():
    trainer = trainer_of(random_stream(0), STILL, lr=0)
    first, second = train_epoch(trainer)[1], train_epoch(trainer)[1]
    torch.testing.assert_close(first[0], second[0])


@pytest.mark.parametrize(("model", "cache"), [(STILL, ""), (f"{STILL},layers=2", "+orca")])
def test_a_step_in_slices_has_the_same_gradients(model, cache):
    results = []
    for slice_events in (1000, 17):
        trainer = trainer_of(
            random_stream(1), model, f"fixed:size=40{cache}", lr=0, slice_events=slice_events
        )
        gradients = step_gradients(trainer)
        batches, logits = train_epoch(trainer)
        results.append((gradients, logits, [batch.loss for batch in batches]))
    torch.testing.assert_close(*results, rtol=1e-4, atol=1e-5)


def test_refresh_has_the_memory_of_small_batches_and_the_steps_of_large_ones():
    stream = random_stream(1)
    specs = ("fixed:size=10", "fixed:size=40,refresh=10", "fixed:size=40")
    trainers = [trainer_of(stream, STILL, spec, lr=0) for spec in specs]
    small_steps, refreshed_steps = step_gradients(trainers[0]), step_gradients(trainers[1])
    small, refreshed, stale = (train_epoch(trainer)[1] for trainer in trainers)
    torch.testing.assert_close(refreshed, small)
    assert not torch.allclose(refreshed, stale, atol=1e-3) and len(refreshed_steps) == 3
    for name, gradient in refreshed_steps[1].items():
        torch.testing.assert_close(gradient, sum(step[name] for step in small_steps[4:8]) / 4)


@pytest.mark.parametrize(("rule", "factor"), [("none", 1), ("sqrt", 1 / 3), ("linear", 1 / 9)])
def test_lr_scale(rule, factor):
    trainer = trainer_of(random_stream(0), strategy=f"fixed:size=100,lr_scale={rule}", lr=0.09)
    before = trainer.network.scorer.out.bias.item()
    trainer.train_until(1)
    # Adam's first step moves each weight by the learning rate.
    assert abs(trainer.network.scorer.out.bias.item() - before) == pytest.approx(0.09 * factor, rel=1e-3)


def test_an_extra_loss_trains_but_is_not_reported():
    class Pushy(Spy):
        def extra_loss(self, events, logits):
            return 100 * logits.mean()

    plain, pushy = (trainer_of(random_stream(0), STILL, strategy, lr=0) for strategy in (Spy(), Pushy()))
    gradients = [step_gradients(plain), step_gradients(pushy)]
    assert train_epoch(plain)[0][0].loss == train_epoch(pushy)[0][0].loss
    assert (gradients[1][0]["scorer.out.bias"] - gradients[0][0]["scorer.out.bias"]).item() == pytest.approx(
        100
    )


def test_a_negative_is_never_the_true_destination():
    true = np.array([3, 8] * 50)
    assert np.array_equal(other_destinations(true, np.array([3, 8]), np.arange(100), 0), 11 - true)
    drawn = other_destinations(np.full(4000, 5), np.array([1, 2, 5, 7, 9]), np.arange(4000), 0)
    values, counts = np.unique(drawn, return_counts=True)
    assert values.tolist() == [1, 2, 7, 9] and counts.min() > 900


def test_one_destination_is_a_clear_error():
    with pytest.raises(InputError, match="same destination"):
        trainer_of(stream_of([(j + 1, 0, j) for j in range(9)])).train_until(1)
