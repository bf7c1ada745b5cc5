"""One stream in other units, and with a column of huge noise: TGN's test AP, as a mean and a deviation over seeds."""

import numpy as np
import pandas as pd

import harness

UNITS = {"nanoseconds": 1e9, "seconds": 1, "days": 1 / 86400}


def test_accuracy_by_unit(benchmark, note, stream, tmp_path):
    frames = {
        name: pd.DataFrame({"src": stream.src, "dst": stream.dst, "time": stream.time * per})
        for name, per in UNITS.items()
    }
    noise = 1e15 * np.random.default_rng(0).lognormal(sigma=2, size=len(stream))
    frames["seconds, with noise"] = frames["seconds"].assign(amount=noise)

    def train():
        for name, frame in frames.items():
            for scale in (True, False):
                harness.run(
                    datasets=frame,
                    seeds=3,
                    epochs=3,
                    evals_per_epoch=1,
                    eval_batch=900,
                    scale=scale,
                    out=tmp_path,
                    name="units",
                    quiet=True,
                )
                found = pd.read_csv(tmp_path / "results/units/runs.csv").test_ap
                note(f"{name}, {'scaled' if scale else 'raw'}, mean", found.mean())
                note(f"{name}, {'scaled' if scale else 'raw'}, deviation", found.std())

    benchmark.pedantic(train, rounds=1)
