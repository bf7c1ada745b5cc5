"""From a file, a DataFrame or a TemporalData to a stream."""

from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from harness.data.read import numeric
from harness.data.read.columns import Roles, assign, key
from harness.data.read.description import Description
from harness.data.read.files import DYGLIB, TGL, File, Files, opened, plain_name
from harness.data.read.headerless import require_time_last
from harness.data.read.ids import node_codes
from harness.data.read.matrices import read_matrix, row_numbers, take_rows
from harness.data.read.table import Column, Table, frame_table
from harness.data.read.text import text_table
from harness.data.read.times import read_times
from harness.data.split import at_quantiles
from harness.data.stream import EventStream, Origin
from harness.errors import InputError

PARTS = {
    **{"0": 0, "train": 0, "training": 0},
    **{"1": 1, "val": 1, "valid": 1, "validation": 1},
    **{"2": 2, "test": 2},
}


def read_files(files: Files, description: Description) -> EventStream:
    """Parse a table and the matrices beside it."""
    name = str(files.table)
    with opened(files.table) as raw:
        if Path(plain_name(files.table)).suffix.lower() in (".parquet", ".pq"):
            try:
                table = frame_table(pd.read_parquet(raw), name, description)
            except pa.ArrowException as error:
                raise InputError(f"{name} cannot be read as Parquet: {error}") from None
        else:
            table = text_table(raw, name, description)
        return _stream(table, description, files.edge_features, files.node_features, plain_name(files.table))


def read_frame(frame: pd.DataFrame, description: Description, name: str = "the DataFrame") -> EventStream:
    if description.member:
        raise InputError(f"{name} is neither a zip archive nor a folder, so `member:` does not apply.")
    edges, nodes = (Path(p) if p else None for p in (description.edge_features, description.node_features))
    return _stream(frame_table(frame, name, description), description, edges, nodes)


def read_temporal_data(data: Any, description: Description) -> EventStream:
    """PyG's src, dst and t, with msg as edge features and x as node features."""
    name = "the TemporalData"
    held = {k: data[k].detach().cpu().numpy() for k in ("src", "dst", "t", "msg", "x") if k in data}
    lengths = {field: len(array) for field, array in held.items() if field != "x"}
    if not {"src", "dst", "t"} <= set(held) or len(set(lengths.values())) > 1:
        raise InputError(f"{name} needs src, dst, t and any msg of one length, but has {lengths}.")
    frame = pd.DataFrame({field: held[field] for field in ("src", "dst", "t")})
    if "msg" in held and held["msg"].size:
        width = held["msg"].size // len(frame)
        lists = pa.FixedSizeListArray.from_arrays(held["msg"].ravel(), width)
        frame["features"] = pd.arrays.ArrowExtensionArray(lists.cast(pa.large_list(lists.type.value_type)))
    if "x" not in held:
        return read_frame(frame, description, name)
    return _stream(
        frame_table(frame, name, description), description, None, held["x"].reshape(len(held["x"]), -1)
    )


def _stream(
    table: Table,
    description: Description,
    edge_file: File | None,
    nodes: File | np.ndarray | None,
    file_name: str = "",
) -> EventStream:
    roles = assign(table.header, description, table.name)
    index = _edge_index(table.header, file_name) if edge_file else None
    wanted = [i for i in (roles.src, roles.dst, roles.time, roles.split, index) if i is not None]
    columns, edge_features = _collect(table, wanted, roles.features)
    for column in columns.values():
        if pa.types.is_nested(column.cells.type):
            raise column.fault(0, "which is not one value", "Give each event a row of its own.")
    src, dst = columns[roles.src], columns[roles.dst]
    if table.positional and description.features is None and (edge_features == 1).all():
        # KONECT and Network Repository write a weight of 1 where a graph has none.
        roles, edge_features = replace(roles, features=[]), edge_features[:, :0]
    if table.konect == "bip" and description.bipartite is None:
        roles = replace(roles, bipartite=True)
    if edge_file:
        stored = _edge_matrix(edge_file, None if index is None else columns[index], len(src.cells))
        edge_features = np.hstack([edge_features, stored]) if roles.features else stored

    codes = node_codes(src, dst, roles.bipartite)
    time, in_seconds = read_times(
        columns[roles.time], roles.time_unit, description.time_format, table.decimal
    )
    node_features = None if nodes is None else _node_matrix(nodes, src, dst, np.concatenate(codes))
    stream = EventStream.from_events(*codes, time, edge_features, node_features)

    split: tuple[int, int] | None = None
    if roles.split is not None:
        split = _marked_split(columns[roles.split], time)
    elif isinstance(description.split, tuple):
        split = at_quantiles(stream.time, description.split[0], round(sum(description.split[:2]), 12))
    used = _used(table, roles, wanted, edge_file, nodes)
    origin = Origin(table.name, bipartite=roles.bipartite, in_seconds=in_seconds, columns=used)
    return replace(stream, split=split, origin=origin)


def _collect(table: Table, wanted: list[int], features: list[int]) -> tuple[dict[int, Column], np.ndarray]:
    """The wanted columns whole, and the features as float32 [events, width]."""
    first = next(table.blocks)
    if table.positional:
        require_time_last(table, [first(index) for index in range(len(table.header))])
    parts: dict[int, list[Column]] = {index: [] for index in wanted}
    matrices: list[np.ndarray] = []
    for block in chain([first], table.blocks):
        for index, part in parts.items():
            part.append(block(index).compact())
        nothing = np.zeros((len(parts[wanted[0]][-1].cells), 0), np.float32)
        matrices.append(np.hstack([nothing, *(numeric.features(block(i), table.decimal) for i in features)]))
        if matrices[-1].shape[1] != matrices[0].shape[1]:
            raise block(features[0]).fault(0, "but the rows above have another width", numeric.FIX_FEATURE)
    return {index: Column.joined(parts.pop(index)) for index in list(parts)}, np.concatenate(matrices)


def _edge_index(header: list[str], file_name: str) -> int | None:
    """The column that gives each event its row of features: DyGLib's `idx`, or TGL's unnamed first one."""
    keys = [key(name) for name in header]
    if DYGLIB.fullmatch(file_name) and "idx" in keys:
        return keys.index("idx")
    return 0 if TGL.fullmatch(file_name) and keys[0] in ("", "unnamed0") else None


def _edge_matrix(file: File, index: Column | None, events: int) -> np.ndarray:
    matrix = read_matrix(file)
    # Only `idx` is written on purpose; pandas renumbers an unnamed index when rows are removed.
    if len(matrix) != events and (index is None or key(index.name) != "idx"):
        raise InputError(f"{file} has {len(matrix):,} rows for {events:,} events. It needs one for each.")
    return take_rows(matrix, np.arange(events) if index is None else row_numbers(index, matrix, file), file)


def _node_matrix(nodes: File | np.ndarray, src: Column, dst: Column, codes: np.ndarray) -> np.ndarray:
    """One row for each code."""
    matrix, file = (nodes, Path("x")) if isinstance(nodes, np.ndarray) else (read_matrix(nodes), nodes)
    named = np.concatenate([row_numbers(column, matrix, file) for column in (src, dst)])
    # An unused code borrows a row in use, since row 0 may be padding that is not finite.
    rows = np.full(codes.max() + 1, named[0])
    rows[codes] = named
    if np.count_nonzero(np.bincount(named)) < np.count_nonzero(np.bincount(codes)):
        raise InputError(
            f"{file}: two nodes would share a row, as a user and an item with one id do. "
            "Number the items after the users, or set `node_features: false` in a description."
        )
    return take_rows(matrix, rows, file)


def _marked_split(column: Column, time: np.ndarray) -> tuple[int, int]:
    remedy = "Correct it, or set `split: [0.7, 0.15, 0.15]` in a description to cut by time instead."
    marks = pc.utf8_lower(column.cells.cast(pa.large_string()))
    found = pc.index_in(pc.replace_substring_regex(marks, r"\.0$", ""), pa.array(list(PARTS)))
    column.refuse(found.is_null(), "which is not train, val or test (0, 1 or 2)", remedy)
    order = np.argsort(time, kind="stable")
    parts = np.array(list(PARTS.values()), np.int8)[np.asarray(found)][order]
    if (back := np.flatnonzero(np.diff(parts) < 0)).size:
        raise column.fault(order[back[0] + 1], "but an earlier event is in a later part", remedy)
    return int((parts < 1).sum()), int((parts < 2).sum())


def _used(
    table: Table, roles: Roles, wanted: list[int], edge_file: File | None, nodes: Any
) -> dict[str, str]:
    """What supplied each part of the stream, for `data info`."""

    def names(positions: Any) -> list[str]:
        if table.positional:
            return [f"column {index + 1}" for index in positions]
        return list(dict.fromkeys(table.header[index] or f"column {index + 1}" for index in positions))

    named = [index for index, name in enumerate(table.header) if name or index == 0]
    used = {
        **{role: names([getattr(roles, role)]) for role in ("src", "dst", "time")},
        "edge features": names(roles.features) + ([edge_file.name] if edge_file else []),
        "node features": [] if nodes is None else [getattr(nodes, "name", "x")],
        "split": [] if roles.split is None else names([roles.split]),
        "ignored": names([index for index in named if index not in wanted + roles.features]),
        "above the table": [f"skipped to line {table.lines_above + 1}"] if table.lines_above else [],
    }
    return {part: ", ".join(sources) for part, sources in used.items() if sources}
