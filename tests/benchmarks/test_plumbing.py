"""What each hand-written piece of plumbing is worth: its job, with the piece and with a library's call instead."""

import shutil
from contextlib import contextmanager

import numpy as np
import pytest
import torch

from harness import load
from harness.kernels.cpu.products import product
from harness.kernels.reference.engine import Engine
from tests.benchmarks.test_epoch import epochs
from tests.streams import DEVICE, plugins, trainer_of

LIBRARY = {
    "fusion": ("harness.training.trainer.fuse", lambda network, model: network),
    "Adam": ("harness.kernels.cpu.engine.TunedCpuEngine.adam", Engine.adam),
    "pool": ("harness.kernels.cpu.scratch._LARGEST", 0),
}


@pytest.mark.parametrize("size", [900, 200])
@pytest.mark.parametrize("model", ["tgn", "jodie"])
def test_an_epoch_without_each(race, training_events, model, size):
    def without(*pieces):
        @contextmanager
        def lacking():
            with pytest.MonkeyPatch.context() as patch:
                for piece in pieces:
                    patch.setattr(*LIBRARY[piece])
                yield

        return lacking()(lacking()(epochs)(training_events, model, size))

    race({"all": without()} | {f"no {piece}": without(piece) for piece in LIBRARY})


@pytest.mark.parametrize("sizes", [(2700, 100, 100), (900, 473, 300)], ids=["scorer", "cell"])
def test_a_product_against_torchs(race, sizes):
    """At a step's shapes. The loops around a product are in float32, so one in bfloat16 pays for its casts."""
    left, right, out = torch.randn(sizes[:2]), torch.randn(sizes[1:]), torch.empty(sizes[::2])
    arrays, halves = [each.numpy() for each in (left, right, out)], (left.bfloat16(), right.bfloat16())
    once = {
        "ours": lambda: product(*arrays[:2], out=arrays[2]),
        "torch": lambda: torch.mm(left, right, out=out),
        "bfloat16": lambda: out.copy_(left.bfloat16() @ right.bfloat16()),
        "bfloat16 with no casts": lambda: torch.mm(*halves),
    }
    race({name: lambda run=run: [run() is None for _ in range(20)] for name, run in once.items()}, rounds=9)


@pytest.mark.parametrize("model", ["tgn", "jodie"])
def test_sprint_with_a_librarys_soap(race, training_events, model, monkeypatch):
    library = pytest.importorskip("pytorch_optimizer")

    def theirs(self, weights, lr):
        optimiser = library.SOAP(weights, lr * self.boost, weight_decay=0, precondition_frequency=20)
        optimiser.adapt = lambda: None
        self._optimiser = optimiser
        return optimiser

    def epoch(from_library):
        trainer = trainer_of(training_events, model, "fixed+soap", lr=1e-3, device=DEVICE)
        assert isinstance(trainer.optimiser, library.SOAP) is from_library
        return lambda: trainer.train_until(trainer.events + len(training_events))

    ours = epoch(from_library=False)
    monkeypatch.setattr(plugins().strategies["soap"], "make_optimiser", theirs)
    race({"library": epoch(from_library=True), "ours": ours}, rounds=5)


def test_loading_without_the_tokeniser(race, tmp_path):
    path, rng = tmp_path / "events.csv", np.random.default_rng(0)
    rows = np.c_[rng.integers(200_000, size=(1_000_000, 2)), rng.integers(10**9, 2 * 10**9, 1_000_000)]
    np.savetxt(path, rows, fmt="%d", delimiter=",", header="src,dst,time", comments="")

    def parse():
        shutil.rmtree(tmp_path / "data", ignore_errors=True)
        load(path, tmp_path / "data")

    def by_csv():
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("harness.data.read.text._split", lambda *_: None)
            parse()

    race({"all": parse, "no tokeniser": by_csv}, rounds=5)
