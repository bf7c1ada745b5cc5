"""Compare the node memories that an evaluation inside an epoch could start from: `python -m tools.design.inside_epoch`.

One run of fixed batches is evaluated four times in each epoch, in each way. A curve's swing is the standard deviation
of the change from one evaluation to the next, over √2, in the last two thirds of the run. A way counts as steady if its
swing is at most 1.5 times that of the epochs' ends, on every dense stream.
"""

import json
from collections.abc import Sequence

import numpy as np

from harness.evaluation.snapshot import Snapshot
from harness.experiments.planning.job import Job
from harness.experiments.run.setup import set_up
from harness.store.settings import Settings
from tools.design.trials import load, plugins

CELLS = [
    ("email-eu", "tgn"),
    ("wikipedia-edges", "jodie"),
    ("wikipedia-edges", "apan"),
    ("enron", "tgn"),
    ("askubuntu-a2q", "jodie"),
]
EPOCHS, POINTS, SEED = 9, 4, 100


def curves(dataset: str, model: str) -> dict[str, list[float]]:
    """Return the validation AP at each evaluation, by the memory that the evaluation started from."""
    stream, settings = load(dataset), Settings(device="cpu", threads=1, eval_batch=900, epochs=EPOCHS)
    job = Job(dataset, model, "fixed", SEED, plugins().model(model), plugins().strategy("fixed"), settings)
    trainer, evaluator = set_up(job, stream, job.blank_record(stream))
    found: dict[str, list[float]] = {"replayed": [], "carried": [], "last epoch's": []}
    last_epoch = Snapshot({})
    for point in range(1, EPOCHS * POINTS + 1):
        trainer.train_until(point * len(trainer.graph.stream) // POINTS)
        carried = evaluator.snapshot(trainer.network, trainer.remembered)
        if point % POINTS == 0:
            last_epoch = carried
        starts = [Snapshot(carried.weights), carried, last_epoch._replace(weights=carried.weights)]
        for curve, snapshot in zip(found.values(), starts, strict=True):
            curve.append(round(evaluator.evaluate(snapshot, "val")["ap"] or 0, 4))
    found["epochs' ends"] = found["carried"][POINTS - 1 :: POINTS]
    return found


def summary(curve: Sequence[float]) -> dict[str, float]:
    """Return the mean AP and the swing, over the last two thirds of a curve."""
    late = curve[len(curve) // 3 :]
    return {"ap": round(float(np.mean(late)), 4), "swing": round(float(np.diff(late).std() / np.sqrt(2)), 4)}


def main() -> None:
    for dataset, model in CELLS:
        found = curves(dataset, model)
        summaries = {way: summary(curve) for way, curve in found.items()}
        print(json.dumps({"dataset": dataset, "model": model, **summaries, "curves": found}), flush=True)


if __name__ == "__main__":
    main()
