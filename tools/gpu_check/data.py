"""The check's data: packed small for a bundle, and made ready on the node. As a script, it does the second."""

import json
import math
import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from harness import EventStream, InputError, load
from harness.data.loading import DATA_DIR
from harness.experiments.machine import this_machine
from harness.store.benchmark import DEFINITION
from tools.gpu_check import Refused

DEFAULT = "wikipedia"
REHEARSED_EVENTS = 3000
"""So that a few cores get through every part."""
REHEARSED_TARGET = 0.5
"""The AP of chance."""


def read(dataset: str | None, data_dir: Path = DATA_DIR) -> EventStream:
    try:
        return load(dataset or DEFAULT, data_dir)
    except InputError as error:
        raise Refused(f"{error}\nGPU_DATASET names other data, such as a file of your own.") from None


def facts(stream: EventStream, dataset: str, random_features: int | None) -> dict[str, Any]:
    width = stream.edge_features.shape[1]
    features = f"{random_features} random" if random_features else f"its own {width}" if width else "no"
    events = "synthetic events" if stream.origin.synthetic else "events"
    size = f"{len(stream):,} {events} among {stream.num_nodes:,} nodes"
    about = f"`{Path(dataset).name}`: {size}, with {features} edge features"
    return {"dataset": dataset, "random_features": random_features, "about": about}


def pack(
    stream: EventStream, folder: Path, random_features: int | None, room: float = math.inf
) -> dict[str, Any]:
    """Write files that load as the same stream. Random edge features stand in for any that exceed `room`."""
    folder.mkdir(parents=True, exist_ok=True)
    table = pd.DataFrame({"src": stream.src, "dst": stream.dst, "time": stream.time})
    described: dict[str, Any] = {"file": "events.parquet", "bipartite": False}
    if stream.split:
        table["part"] = np.array(["train", "val", "test"])[np.digitize(table.index, stream.split)]
        described["split"] = "part"
    table.to_parquet(folder / "events.parquet", compression="zstd", index=False)
    room -= (folder / "events.parquet").stat().st_size + stream.node_features.nbytes
    if stream.edge_features.nbytes > room:
        random_features = random_features or stream.edge_features.shape[1]
    if random_features:
        stream = replace(stream, edge_features=stream.edge_features[:, :0])
    for name in ("edge_features", "node_features"):
        if (matrix := getattr(stream, name)).size:
            np.save(folder / f"{name}.npy", matrix)
            described[name] = f"{name}.npy"
    # The name is in every table of a report, so it says what stands in.
    stem = re.split(r"[.:]", Path(stream.origin.name).name)[0].removesuffix("-random-features")
    name = f"{stem}-random-features.yaml" if random_features else f"{stem}.yaml"
    (folder / name).write_text(yaml.safe_dump(described))
    return facts(stream, name, random_features)


def easy_workloads(folder: Path) -> str:
    """Write the benchmark's workloads with a target that every run passes at once, and return the file's path."""
    content = yaml.safe_load(DEFINITION.read_bytes())
    for workload in content["workloads"]:
        workload["targets"] = [REHEARSED_TARGET]
    (path := folder / "workloads.yaml").write_text(yaml.safe_dump(content))
    return str(path)


def ready(
    device: str, dataset: str | None, data_dir: str, random_features: int | None, scratch: str
) -> dict[str, Any]:
    """What the parts are to run on. A rehearsal gets only the first events, and easy targets."""
    machine = this_machine()
    if device not in machine.hardware:
        raise Refused("torch finds no CUDA device. GPU_DEVICE=cpu rehearses the check.")
    stream = read(dataset, Path(data_dir))
    data = facts(stream, dataset or DEFAULT, random_features)
    if device == "cpu":
        first, data_dir = stream.select(slice(REHEARSED_EVENTS)), str(Path(scratch, "rehearsal"))
        nodes = first.node_features[: max(first.src.max(), first.dst.max()) + 1]
        first = replace(first, node_features=nodes, origin=replace(first.origin, name=data["dataset"]))
        data = pack(first, Path(data_dir), random_features)
        data["workloads"] = easy_workloads(Path(data_dir))
    return {"hardware": machine.hardware[device], "versions": machine.versions, "data_dir": data_dir, **data}


if __name__ == "__main__":
    try:
        print(json.dumps(ready(**json.loads(sys.argv[1]))))
    except Refused as refusal:
        sys.exit(str(refusal))
