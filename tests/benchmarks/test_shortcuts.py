"""What the newer models' shortcuts save: steps of 200 events from the middle of an epoch, beside the plain form."""

import pytest
import torch

from harness import Pass
from harness.experiments.run.setup import exact_slice
from harness.store.settings import Settings
from tests.models.plain import plain
from tests.streams import plugins, trainer_of

SIZE, STEPS = 200, 2


@pytest.mark.parametrize("name", ["graphmixer", "tpnet", "dygformer", "zebra"])
def test_steps_against_the_plain_form(race, training_events, name):
    def steps(model, engine, size=SIZE):
        trainer = trainer_of(training_events, model, f"fixed:size={SIZE}", engine, lr=1e-4, slice_events=size)
        trainer.begin_epoch()
        trainer.position = len(training_events) // 2
        for events in torch.arange(trainer.position).split(SIZE):
            trainer.network.remember(Pass(events, 0))
        return lambda: trainer.train_until(trainer.events + STEPS * SIZE)

    model = plugins().model(name)
    forms = {
        "plain": (plain(model), "reference"),
        "reference engine": (model, "reference"),
        "tuned": (model, "tuned"),
        "sliced": (model, "tuned", exact_slice(training_events, model, Settings(device="cpu"))),
    }
    race({form: steps(*each) for form, each in forms.items()}, rounds=3)
