"""A run's best weights."""

import pickle
from pathlib import Path

import torch

from harness.errors import InputError
from harness.evaluation.evaluator import Snapshot
from harness.store.files import is_whole, write_tensors
from harness.store.record import FORMAT


def save_weights(snapshot: Snapshot, path: Path) -> None:
    write_tensors(path, {"format": FORMAT, **snapshot._asdict()})


def load_weights(path: Path) -> Snapshot:
    if path.exists() and not is_whole(path):
        raise InputError(
            f"{path} does not hold a run's weights, or is damaged. Its sweep's command repeats the run."
        )
    try:
        saved = torch.load(path, map_location="cpu", weights_only=True)
        return Snapshot(*(saved[field] for field in Snapshot._fields))
    except (OSError, EOFError, KeyError, RuntimeError, pickle.UnpicklingError) as error:
        raise InputError(
            f"{path} does not hold a run's weights: {str(error).partition(chr(10))[0]}"
        ) from None
