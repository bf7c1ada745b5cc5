import re
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import torch

from baselines.sprint.adam import WIDEST
from baselines.sprint.preconditioner import Preconditioned
from baselines.sprint.soap import RotatedAdam
from harness import InputError, Needs, Step
from harness.plugins import Plugins
from tests.streams import STILL, plugins, random_stream, trainer_of


def gradients(count, *shape):
    generator = torch.Generator().manual_seed(0)
    mixing = torch.randn(shape[-1], shape[-1], generator=generator, dtype=torch.float64)
    return torch.randn(count, *shape, generator=generator, dtype=torch.float64) @ mixing


def after_adam(steps, momentum):
    weight = torch.zeros_like(steps[0], requires_grad=True)
    adam = torch.optim.Adam([weight], 0.01, (momentum, 0.99))
    for weight.grad in steps:
        adam.step()
    return weight.detach()


def optimised(steps, turns=(), **options):
    weight = torch.zeros_like(steps[0], requires_grad=True)
    optimiser = RotatedAdam([{"params": [weight], "lr": 0.01}], 0.7, **options)
    for number, weight.grad in enumerate(steps, 1):
        optimiser.step()
        if number in turns:
            optimiser.turn(exactly=True)
    return weight.detach(), optimiser


@pytest.mark.parametrize(("shape", "rotate"), [((5,), True), ((7, 5), False)])
def test_what_is_not_turned_takes_adams_steps(shape, rotate):
    steps = gradients(6, *shape)
    torch.testing.assert_close(optimised(steps, (1, 3), rotate=rotate)[0], after_adam(steps, 0.7))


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


def preconditioned(steps, adaptations=(), **group):
    weight = torch.zeros_like(steps[0], requires_grad=True)
    optimiser = Preconditioned([{"params": [weight], "lr": 0.01, **group}], 0.5)
    for number, weight.grad in enumerate(steps, 1):
        optimiser.step()
        if number in adaptations:
            optimiser.adapt()
    return weight.detach()


@pytest.mark.parametrize("shape", [(7, 5), (WIDEST + 1, 3), (3, WIDEST + 1)])
def test_preconditioned_steps_equal_the_formula(shape):
    steps, adaptations = gradients(9, *shape), (1, 2, 6)
    weight, mean = np.zeros((2, *shape))
    left, right = (np.zeros((length, length)) for length in shape)

    def solved(covariance, rows):
        if len(covariance) > WIDEST or not covariance.any():
            return rows
        return np.linalg.solve(
            covariance * len(covariance) / covariance.trace() + np.eye(len(covariance)), rows
        )

    for number, gradient in enumerate(steps.numpy(), 1):
        mean = (mean + gradient) / 2
        move = solved(right, solved(left, mean).T).T
        weight = weight - 0.01 * move / np.sqrt(np.mean(move**2, axis=1, keepdims=True))
        if number in adaptations:
            left = 0.9 * left + mean @ mean.T / np.sum(mean**2)
            right = 0.9 * right + mean.T @ mean / np.sum(mean**2)
    np.testing.assert_allclose(preconditioned(steps, adaptations), weight, atol=1e-9)


@pytest.mark.parametrize(
    ("shape", "is_memory"), [((5,), False), ((1, 5), False), ((2, 3, 4), False), ((7, 5), True)]
)
def test_memory_and_all_but_matrices_take_adams_steps(shape, is_memory):
    steps = gradients(6, *shape)
    torch.testing.assert_close(preconditioned(steps, (1, 3), is_memory=is_memory), after_adam(steps, 0.5))


def test_a_matrix_with_no_gradient_stays_where_it_is_and_learns_later():
    steps = gradients(5, 7, 5).float()
    steps[:3] = 0
    assert not preconditioned(steps[:3], (1, 2)).any()
    torch.testing.assert_close(preconditioned(steps, (1, 2)), preconditioned(steps[3:]))


def trained(spec, model="tgn", events=400):
    trainer = trainer_of(random_stream(0, events=200), STILL[model], spec, lr=0.001)
    trainer.train_until(events)
    return trainer


@pytest.mark.parametrize(("lr", "rate"), [(0.0001, 0.001), (0.001, 0.003), (10, 0.003), (0, 0)])
def test_sprints_rate_is_a_bounded_multiple_of_the_runs(lr, rate):
    trainer = trainer_of(random_stream(0), STILL["tgat"], "sprint", lr=lr)
    [group] = trainer.optimiser.param_groups
    assert group["lr"] * trainer.strategy.rate_factor(Step(0, 9, 0, 9900, 0)) == pytest.approx(rate)


def test_sprint_is_its_two_parts():
    whole, joined = trained("sprint:size=9"), trained("fixed:size=9+precondition+ema")
    torch.testing.assert_close(whole.evaluated_weights(), joined.evaluated_weights(), rtol=0, atol=0)
    assert any("left" in state for state in whole.optimiser.state.values())
    assert whole.strategy.step_needs() == Needs.NOTHING


@pytest.mark.parametrize(("lr", "first"), [(0.001, 0.003), (0.003, 0.009), (0.03, 0.01)])
def test_the_upgrade_notes_spell_adam_at_a_bounded_and_falling_rate(lr, first):
    notes = (Path(__file__).parents[2] / "docs" / "upgrading.md").read_text(encoding="utf-8")
    [spec] = re.findall(r"`(sprint:precondition=false[^`]*)`", notes)
    trainer = trainer_of(random_stream(0), STILL["tgat"], spec, lr=lr)
    [group] = trainer.optimiser.param_groups
    rates = [
        group["lr"] * trainer.strategy.rate_factor(Step(0, 9, 0, number, 0)) for number in (0, 300, 9900)
    ]
    assert rates == pytest.approx([first, first / 2, first / 10])
    assert (group["momentum"], trainer.strategy.stride) == (0.7, 2)
    assert all(state.keys() == {"step", "mean", "square"} for state in trainer.optimiser.state.values())


def test_sprint_can_train_with_soap():
    whole = trained("sprint:size=9,stride=2,rotate=true,momentum=0.7,highest=null")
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


def test_a_stride_of_one_lists_no_events():
    assert plugins().strategy("sprint").scored_events(Step(0, 900, 0, 0, 0)) is None


@pytest.mark.parametrize("stride", [2, 3])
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
