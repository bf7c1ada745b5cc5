"""When a benchmark's run stops: at its target, at its time limit, or with its epochs."""

from dataclasses import replace

import numpy as np
import pytest

from harness.analysis.crossing import Goal, Stop
from harness.experiments.planning.job import Job
from harness.experiments.run.execute import Run
from harness.experiments.run.load import OtherLoad
from harness.store.settings import Settings
from tests.streams import SMALL, plugins, random_stream

EPOCHS, POINTS = 6, 4


def trained(results, stop, seconds=0):
    """Run with an evaluator that gives these results, and a clock that goes up by one with each step."""
    settings = Settings(device="cpu", threads=1, epochs=EPOCHS, evals_per_epoch=POINTS, engine="reference")
    built = plugins().model(f"tgat:layers=1,{SMALL}"), plugins().strategy("fixed:size=7")
    job = Job("d", "m", "s", 1, *built, settings, stop_at=stop)
    stream = replace(random_stream(0, events=40), time=np.arange(40.0))
    run = Run(job, stream, job.blank_record(stream))
    trainer = run.trainer
    trainer.clock.__class__ = type(
        "Steps", (type(trainer.clock),), {"seconds": property(lambda _: trainer.steps)}
    )
    run.evaluator.snapshot = lambda *_: trainer.steps
    run.evaluator.evaluate = lambda steps, part: {"ap": results[steps - 1]}
    assert len(trainer.graph.stream) == 7 * POINTS
    run.train(seconds, lambda share: None)
    return run.record


@pytest.mark.parametrize(
    ("first_above", "in_full", "steps"),
    [
        (99, False, 30),  # past its epochs, to its limit
        (6, False, 10),  # an epoch after the crossing
        (6, True, 30),
        (29, False, 33),  # past its limit, to confirm the crossing
    ],
)
def test_a_run_ends_at_its_time_limit_unless_it_is_confirming_the_target(first_above, in_full, steps):
    results = [0.9 if step >= first_above else 0.6 for step in range(1, 70)]
    stop = Stop(Goal(0.8), 30 * in_full, 30)
    assert trained(results, stop, seconds=60).curve[-1].steps == steps


@pytest.mark.parametrize(
    ("first_above", "reference_steps", "steps"), [(99, 20, 30), (99, 45, 45), (38, 45, 42), (99, 500, 60)]
)
def test_a_run_goes_past_its_time_limit_while_it_may_still_win_in_steps(first_above, reference_steps, steps):
    results = [0.9 if step >= first_above else 0.6 for step in range(1, 70)]
    stop = Stop(Goal(0.8), 0, 30, steps=reference_steps)
    assert trained(results, stop, seconds=60).curve[-1].steps == steps


@pytest.mark.parametrize(("first_above", "steps"), [(99, EPOCHS * POINTS), (14, 18), (2, 6)])
def test_a_disturbed_run_has_no_time_limit_and_ends_at_the_target_or_with_its_epochs(
    monkeypatch, first_above, steps
):
    monkeypatch.setattr(OtherLoad, "share", lambda meter: 0.5)
    results = [0.9 if step >= first_above else 0.6 for step in range(1, 70)]
    assert trained(results, Stop(Goal(0.8), 8, 8), seconds=16).curve[-1].steps == steps


def test_a_run_is_cut_off_even_while_it_is_confirming_the_target():
    assert trained([0.9] * 9, Stop(Goal(0.8), 0, 1), seconds=2).curve[-1].steps == 2
