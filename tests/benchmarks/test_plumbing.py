"""What each hand-written piece of plumbing is worth: its job, with the piece and with a library's call instead."""

import shutil

import numpy as np
import pytest

from harness import load
from tests.benchmarks.test_epoch import epochs
from tests.streams import DEVICE, plugins, trainer_of

LIBRARY = {
    "product": ("harness.kernels.cpu.products.WIDEST", 0),
    "pool": ("harness.kernels.cpu.scratch._LARGEST", 0),
}


@pytest.mark.parametrize("size", [900, 200])
@pytest.mark.parametrize("model", ["tgn", "jodie"])
def test_an_epoch_without_each(race, training_events, model, size):
    def without(piece):
        epoch = epochs(training_events, model, size)

        def run():
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(*LIBRARY[piece])
                epoch()

        return run

    race({"all": epochs(training_events, model, size)} | {f"no {p}": without(p) for p in LIBRARY}, rounds=7)


@pytest.mark.parametrize("model", ["tgn", "jodie"])
def test_sprint_with_a_librarys_soap(race, training_events, model, monkeypatch):
    library = pytest.importorskip("pytorch_optimizer")

    def theirs(self, weights, lr):
        optimiser = library.SOAP(weights, lr * self.boost, weight_decay=0, precondition_frequency=20)
        optimiser.turn = lambda exactly: None
        self._optimiser = optimiser
        return optimiser

    def epoch(from_library):
        trainer = trainer_of(training_events, model, "sprint", lr=1e-3, device=DEVICE)
        assert isinstance(trainer.optimiser, library.SOAP) is from_library
        return lambda: trainer.train_until(trainer.events + len(training_events))

    ours = epoch(from_library=False)
    monkeypatch.setattr(type(plugins().strategy("sprint")), "make_optimiser", theirs)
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
