"""The kernel study's data: knowledge graphs and signals on graphs."""

import csv
import io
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
from harness.data.read.files import opened, plain_name, reading
from harness.errors import InputError

HEADERS = (["head", "relation", "tail"], ["subject", "predicate", "object"])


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
    """The verified file and its hash. One of the catalogue is downloaded if it is missing."""
    if name not in catalogue.study_entries():
        read_triples.cache_clear()
        read_triples(expanded(name))  # so that a bad file is refused before any profile
        return expanded(name), sha256(expanded(name))
    remote, folder = catalogue.study_entries()[name].file, expanded(data_dir)
    path = folder / remote.name
    if not path.is_file():
        download(remote, folder)
    found = sha256(path)
    remote.check(path, found, "Move it away to download it again.")
    return path, found


@cache
def read_triples(path: Path) -> Triples:
    """Lines of head, relation and tail; in a tar archive, those of its train.txt.

    A file that opens with the count of its triples is in OpenKE's layout, where the relation comes last.
    """
    if plain_name(path).endswith((".tar", ".tgz")):
        try:
            with reading(path), tarfile.open(path) as archive:
                content = (archive.extractfile("train.txt") or io.BytesIO()).read()
        except (KeyError, tarfile.TarError) as error:
            raise InputError(f"{path} is no archive with a train.txt: {error}") from None
    else:
        with opened(path) as file:
            content = file.read()
    lines = content.decode("utf-8-sig", "backslashreplace").splitlines()
    count = int(lines[0]) if lines and lines[0].strip().isdecimal() else None
    if count is None:
        order, head_tail_relation = "a head, a relation and a tail", (0, 2, 1)
    else:
        order, head_tail_relation, lines[0] = "a head, a tail and a relation", (0, 1, 2), ""
    separator = next((mark for mark in "\t;," if mark in next(filter(str.strip, lines), "")), " ")
    words: list[str] = []
    for number, row in enumerate(
        csv.reader(
            map(str.strip, lines),
            delimiter=separator,
            quoting=csv.QUOTE_NONE if separator == "\t" else csv.QUOTE_MINIMAL,
            skipinitialspace=True,
        ),
        1,
    ):
        cells = [cell.strip() for cell in row]
        if not any(cells) or (not words and [cell.lower() for cell in cells] in HEADERS):
            continue
        if (
            len(cells) != 3
            or not all(cells)
            or (not words and {cell.lower() for cell in cells} in map(set, HEADERS))
        ):
            raise InputError(f"{path}, line {number}: a triple is {order}, in that order.")
        words += cells
    if not words:
        raise InputError(f"{path} has no triples.")
    if count is not None and count != len(words) // 3:
        raise InputError(
            f"{path} announces {count:,} triples on its first line, and has {len(words) // 3:,}."
        )
    entities: dict[str, int] = {}
    relations: dict[str, int] = {}
    ids = [
        [known.setdefault(word, len(known)) for word in words[column::3]]
        for column, known in zip(head_tail_relation, (entities, entities, relations), strict=True)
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
