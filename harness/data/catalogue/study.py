"""The kernel study's data: knowledge graphs and signals on graphs. Only the published files are read."""

import json
import tarfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from harness.data import catalogue
from harness.data.cache import sha256
from harness.data.catalogue.download import download
from harness.data.read.description import expanded


class Triples(NamedTuple):
    """The training triples."""

    ids: np.ndarray  # [(head, tail, relation), triples]
    entities: int
    relations: int


class Signal(NamedTuple):
    edges: np.ndarray  # [(from, to), edges]
    weights: np.ndarray  # [edges]
    values: np.ndarray  # [times, nodes], with mean 0 and deviation 1 at each node


def fetch(name: str, data_dir: Path) -> tuple[Path, str]:
    """The verified file and its hash. It is downloaded if it is missing."""
    remote, folder = catalogue.study_entries()[name].file, expanded(data_dir)
    path = folder / remote.name
    if not path.is_file():
        download(remote, folder)
    found = sha256(path)
    remote.check(path, found, "Move it away to download it again.")
    return path, found


@cache
def read_triples(path: Path) -> Triples:
    with tarfile.open(path) as archive:
        train = archive.extractfile("train.txt")
        assert train is not None
        words = train.read().split()
    entities: dict[bytes, int] = {}
    relations: dict[bytes, int] = {}
    ids = [
        [known.setdefault(word, len(known)) for word in words[column::3]]
        for column, known in ((0, entities), (2, entities), (1, relations))
    ]
    return Triples(np.array(ids), len(entities), len(relations))


def read_signal(path: Path) -> Signal:
    """Montevideo's file is a node-link graph with a series per node; Hungary's has edges and a matrix."""
    content = json.loads(path.read_bytes())
    if "links" in content:
        stops = {node["bus_stop"]: index for index, node in enumerate(content["nodes"])}
        edges = [(stops[link["source"]], stops[link["target"]]) for link in content["links"]]
        weights = [link["weight"] for link in content["links"]]
        values = np.array([node["y"] for node in content["nodes"]]).T
    else:
        edges, weights, values = content["edges"], [1] * len(content["edges"]), np.array(content["FX"])
    standard = (values - values.mean(axis=0)) / values.std(axis=0)
    return Signal(
        np.array(edges).T.copy(), np.array(weights, np.float32), standard.astype(np.float32, order="C")
    )
