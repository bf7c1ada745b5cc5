"""No unit of a time or of a feature reaches a model."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from harness.data.scale import LIMIT, Scale, Standard, usual_gap
from harness.kernels.engine import engine_for
from harness.models.parts.graph import Graph
from harness.store.settings import Settings
from harness.training.trainer import Trainer
from tests.streams import CPU, SMALL, plugins, random_stream, train_epoch
from tests.sweeps import sweep


def logits(stream, model, scaled):
    graph = Graph(stream, engine_for("tuned", CPU), CPU, scale=Scale.of(stream) if scaled else None)
    return train_epoch(Trainer(graph, plugins().model(model), plugins().strategy("fixed:size=40"), 0, 1e-3))[
        1
    ]


@pytest.mark.parametrize(
    "model",
    [
        f"tgn:{SMALL}",
        "jodie:width=8",
        f"apan:{SMALL}",
        f"tgat:{SMALL},sampling=recent",
        "dysat:width=8,neighbours=3",
    ],
)
@pytest.mark.parametrize("unit", [2.0**30, 2.0**-16])
def test_a_model_trains_alike_in_any_unit(model, unit):
    """A uniform draw of neighbours is keyed by a time's bits, so for it another unit is another seed."""
    stream = random_stream(0, edge_width=2, node_width=3)
    other = replace(
        stream,
        time=stream.time * unit,
        edge_features=(stream.edge_features * [unit, 1] + [0, 100]).astype("f"),
        node_features=stream.node_features * np.float32(unit),
    )
    torch.testing.assert_close(logits(other, model, True), logits(stream, model, True), atol=2e-3, rtol=0)
    assert not torch.allclose(logits(other, model, False), logits(stream, model, False), atol=2e-3)


def test_features_are_standardised_by_the_training_rows_and_then_limited():
    standard = Standard.of(np.array([[1, 7, 0], [3, 7, 0]], "f"))
    assert standard.apply(np.array([[1, 7, 0], [1e30, 9, 4]], "f")).tolist() == [[-1, 1, 0], [LIMIT, 1, 0]]


def test_the_unit_of_time_ignores_a_stray_time_and_survives_ties():
    assert usual_gap(np.array([0, *range(10**9, 10**9 + 300, 3)], float)) == 3
    assert (usual_gap(np.array([0, *[5] * 9, 10], float)), usual_gap(np.zeros(4))) == (1, 1)


def test_the_record_has_a_scale_that_later_events_do_not_move(workdir):
    [first] = sweep(workdir, epochs=1)
    with (workdir / "events.txt").open("r+") as file:
        *lines, last = file.readlines()
        file.seek(0)
        file.write("".join(lines) + last.strip() + "000\n")
    [moved], [raw] = sweep(workdir, epochs=1), sweep(workdir, epochs=1, scale=False)
    assert first.data["scale"] == moved.data["scale"] and first.data["sha256"] != moved.data["sha256"]
    assert first.data["scale"]["time_unit"] == pytest.approx(50, rel=0.15) and not raw.data.get("scale")
    assert "600 events" in first.read and "column 3" in first.read


def test_the_papers_protocols_keep_raw_values():
    assert [Settings(protocol=name).scales for name in ("default", "dyglib", "tgl")] == [True, False, False]
