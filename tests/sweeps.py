"""Small sweeps over the `workdir` fixture's events."""

from torch.utils._pytree import tree_leaves

from harness.experiments.planning.suite import load_suite
from harness.experiments.sweep import Sweep
from harness.store.folders import Folders
from tests.streams import SMALL, plugins

CELL = {
    "datasets": ["events.txt"],
    "models": [f"tgn:{SMALL}"],
    "strategies": ["fixed:size=100"],
    "epochs": 2,
    "evals_per_epoch": 1,
    "threads": 1,
}


def sweep_of(workdir, known=None, launcher=None, **flags):
    folders = Folders.of_suite(workdir, "adhoc")
    return Sweep(load_suite(None, CELL | flags), known or plugins(), folders, workdir, {}, launcher)


def sweep(workdir, rerun=False, **flags):
    with sweep_of(workdir, **flags).swept(rerun, quiet=True) as records:
        return records


def without_seconds(record):
    return [point.model_dump(exclude={"train_seconds"}) for point in record.curve], record.test


def outcomes(records):
    """Their losses and accuracies as one list. A process that compiles a kernel may round otherwise than one that
    loads it, so compare the lists of two processes with `pytest.approx`."""
    return [value for value in tree_leaves([*map(without_seconds, records)]) if value is not None]
