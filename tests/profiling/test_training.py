import pytest
import torch

from harness.experiments.planning.job import expand
from harness.experiments.planning.suite import load_suite
from harness.profiling.capture import measure
from harness.profiling.training import TrainingSteps
from tests.streams import CPU, MODELS, SMALL, plugins, random_stream


def steps_of(model, strategy, events=600, nodes=30):
    flags = {"models": [model], "strategies": [strategy], "device": "cpu"}
    [[job]] = expand(load_suite(None, flags), plugins())
    return lambda: TrainingSteps(job, lambda: random_stream(0, events, nodes), 4)


def test_under_a_tenth_of_tgn_is_unattributed():
    """On the tuned engine, whose short steps make the loop's own share largest."""
    [found] = measure([steps_of("tgn", "fixed", events=9000, nodes=2000)], CPU, [None])
    assert found.share(found.phases["unattributed"].seconds) < 0.1
    assert {name for name, time in found.phases.items() if time.backward} - {"unattributed"} == {
        "memory",
        "embed",
        "score",
    }
    assert {"schedule", "sample", "optimiser"} < set(found.phases)
    assert found.profiled.events == sum(lap.events for lap in found.timed) == 900 * found.profiled.steps


@pytest.mark.parametrize(
    ("model", "strategy", "expected"),
    [
        *((MODELS[name], "fixed:size=50", "score") for name in ("jodie", "apan", "tgat", "dysat")),
        (MODELS["tgn"], "cascade:size=20", "feedback"),
        (MODELS["tgn"], "prism:size=50", "memory"),
        (f"tgn:{SMALL},layers=2", "fixed:size=50+orca:budget=5", "cache"),
    ],
)
def test_ranges_change_no_weight_and_stay_off_other_trainers(model, strategy, expected):
    start, trained = steps_of(model, strategy), []

    def remembered():
        trained.append(start())
        return trained[-1]

    [found] = measure([remembered], CPU, [None])
    plain, marked = (steps.trainer for steps in trained)
    assert expected in found.phases and "audit" not in found.phases
    assert (
        plain.events == marked.events and plain.events - found.profiled.events >= len(plain.graph.stream) // 2
    )
    torch.testing.assert_close(marked.network.state_dict(), plain.network.state_dict(), rtol=0, atol=0)
    assert "find_neighbours" in vars(marked.graph.engine)
    assert not vars(start().trainer.graph.engine)
