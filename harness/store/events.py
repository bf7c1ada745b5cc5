"""A user's own events, with their ids and times, kept beside the weights that were trained on them."""

import json
import pickle
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch

from harness.data.stream import ARRAYS, EventStream, Origin, from_bytes
from harness.errors import InputError
from harness.store.files import is_whole, write_tensors
from harness.store.record import FORMAT


def save_events(stream: EventStream, path: Path) -> None:
    arrays = stream.arrays() | stream.columns_as_bytes()
    facts = {"format": FORMAT, "split": stream.split, "origin": json.dumps(asdict(stream.origin))}
    write_tensors(path, facts | {name: torch.from_numpy(np.array(array)) for name, array in arrays.items()})


def load_events(path: Path) -> EventStream:
    remedy = "Its sweep's command writes it again; or give the data with --dataset."
    if not is_whole(path):
        raise InputError(f"{path} is damaged. {remedy}")
    try:
        saved = torch.load(path, weights_only=True)
        held: dict[str, Any] = {name: saved[name].numpy() for name in ARRAYS}
        held |= {name: from_bytes(saved[name].numpy()) for name in ("ids", "labels") if name in saved}
        return EventStream(**held, split=saved["split"], origin=Origin(**json.loads(saved["origin"])))
    except (KeyError, RuntimeError, pickle.UnpicklingError):
        raise InputError(f"{path} does not hold a run's events. {remedy}") from None
