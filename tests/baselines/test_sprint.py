from itertools import pairwise

import numpy as np
import pytest
import torch

from baselines.sprint.optimiser import RotatedAdam
from harness import InputError, Needs, Step
from harness.plugins import Plugins
from tests.streams import STILL, plugins, random_stream, trainer_of


def gradients(count, *shape):
    generator = torch.Generator().manual_seed(0)
    mixing = torch.randn(shape[-1], shape[-1], generator=generator, dtype=torch.float64)
    return torch.randn(count, *shape, generator=generator, dtype=torch.float64) @ mixing


def optimised(steps, turns=(), **options):
    weight = torch.zeros_like(steps[0], requires_grad=True)
    optimiser = RotatedAdam([{"params": [weight], "lr": 0.01}], (0.7, 0.99), **options)
    for number, weight.grad in enumerate(steps, 1):
        optimiser.step()
        if number in turns:
            optimiser.turn(exactly=True)
    return weight.detach(), optimiser


@pytest.mark.parametrize(("shape", "rotate"), [((5,), True), ((7, 5), False)])
def test_what_is_not_turned_takes_adams_steps(shape, rotate):
    steps = gradients(6, *shape)
    weight = torch.zeros_like(steps[0], requires_grad=True)
    adam = torch.optim.Adam([weight], 0.01, (0.7, 0.99))
    for weight.grad in steps:
        adam.step()
    torch.testing.assert_close(optimised(steps, (1, 3), rotate=rotate)[0], weight.detach())


def test_steps_equal_the_formula_with_momentum_kept_unturned():
    steps, turns = gradients(9, 7, 5), (1, 2, 6)
    weight, mean, square = np.zeros((3, 7, 5))
    covariance, axes = np.zeros((5, 5)), np.eye(5)
    for number, gradient in enumerate(steps.numpy(), 1):
        covariance = 0.95 * covariance + gradient.T @ gradient
        mean, square = 0.7 * mean + 0.3 * gradient, 0.99 * square + 0.01 * (gradient @ axes) ** 2
        move = mean @ axes / (1 - 0.7**number) / (np.sqrt(square / (1 - 0.99**number)) + 1e-8)
        weight = weight - 0.01 * move @ axes.T
        if number in turns:
            new = np.linalg.eigh(covariance)[1]
            square, axes = square @ (axes.T @ new) ** 2, new
    np.testing.assert_allclose(optimised(steps, turns)[0], weight, atol=1e-9)


def test_power_iterations_reach_the_eigenvectors_and_survive_unused_inputs():
    steps = gradients(4, 7, 5)
    steps[..., 2] = 0
    _, optimiser = optimised(steps)
    for _ in range(200):
        optimiser.turn(exactly=False)
    [state] = optimiser.state.values()
    axes, covariance = state["axes"], state["covariance"]
    torch.testing.assert_close(axes.T @ axes, torch.eye(5, dtype=axes.dtype))
    torch.testing.assert_close(axes.T @ covariance @ axes, torch.linalg.eigvalsh(covariance).flip(0).diag())


def trained(spec, model="tgn", events=400):
    trainer = trainer_of(random_stream(0, events=200), STILL[model], spec, lr=0.001)
    trainer.train_until(events)
    return trainer


@pytest.mark.parametrize(("lr", "first"), [(0.001, 0.003), (0.003, 0.009), (0.03, 0.01), (10, 0.01), (0, 0)])
def test_sprints_rate_starts_at_a_bounded_multiple_of_the_runs_and_falls(lr, first):
    trainer = trainer_of(random_stream(0), STILL["tgat"], "sprint", lr=lr)
    [group] = trainer.optimiser.param_groups
    rates = [
        group["lr"] * trainer.strategy.rate_factor(Step(0, 9, 0, number, 0)) for number in (0, 300, 9900)
    ]
    assert rates == pytest.approx([first, first / 2, first / 10])


def test_options_give_the_sprint_of_the_last_release():
    whole = trained("sprint:size=9,boost=10,rotate=true,decay=null,highest=null")
    joined = trained("fixed:size=9+soap+ema+alternate")
    torch.testing.assert_close(whole.evaluated_weights(), joined.evaluated_weights(), rtol=0, atol=0)
    assert whole.strategy.step_needs() == joined.strategy.step_needs() == Needs.NOTHING


@pytest.mark.parametrize(("model", "rates"), [("jodie", [0.01, 0.003]), ("tgat", [0.01])])
def test_memory_learns_at_a_rate_of_its_own(model, rates):
    trainer = trained("fixed:size=50+soap", model)
    groups = trainer.optimiser.param_groups
    assert [group["lr"] for group in groups] == pytest.approx(rates)
    assert {*(groups[1]["params"] if groups[1:] else ())} == {
        *(trainer.network.memory.parameters() if trainer.network.memory else ())
    } & {*trainer.weights.values()}


def test_the_average_starts_at_the_first_step_and_then_lags():
    trainer = trained("fixed:size=50+ema", events=50)
    first = {name: weight.detach().clone() for name, weight in trainer.weights.items()}
    trainer.train_until(100)
    for name, weight in trainer.weights.items():
        torch.testing.assert_close(trainer.evaluated_weights()[name], 0.1 * first[name] + 0.9 * weight)


@pytest.mark.parametrize("stride", [1, 2, 3])
def test_every_event_is_scored_once_in_a_strides_epochs_wherever_the_cuts_fall(stride):
    part, rng, scored = plugins().part("alternate", {"stride": stride}), np.random.default_rng(0), []
    for epoch in range(stride):
        cuts = [0, *sorted(rng.choice(np.arange(1, 40), 12, replace=False)), 40]
        scored += [part.scored_events(Step(a, b, epoch, 0, 0)) for a, b in pairwise(cuts)]
    assert sorted(np.concatenate(scored)) == [*range(40)]


def test_a_users_plugin_keeps_a_name_that_a_built_in_took_later(tmp_path):
    def plugin(file, name):
        text = f"from harness import Strategy\nclass {file}(Strategy):\n    name = {name!r}\n"
        (tmp_path / f"{file}.py").write_text(text)
        return tmp_path / f"{file}.py"

    assert Plugins([plugin("Mine", "sprint")]).strategies["sprint"].__name__ == "Mine"
    for files in ([plugin("Mine", "ema"), plugin("Other", "ema")], [plugin("Third", "fixed")]):
        with pytest.raises(InputError, match="Two plugins are named"):
            Plugins(files)
