"""From a file, a DataFrame or a TemporalData to a stream."""

import io
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from harness.data.ordering import time_order
from harness.data.read import numeric
from harness.data.read.columns import Roles, assign, distinct, key, time_parts
from harness.data.read.description import Description
from harness.data.read.files import DYGLIB, JSON_LINES, PARQUET, TGL, File, Files, opened, plain_name
from harness.data.read.ids import FILL_ID, node_codes
from harness.data.read.layout import DATE, find_layout
from harness.data.read.matrices import first_index, read_matrix, row_numbers, take_rows
from harness.data.read.reshaping import with_joined, without_missing_ids
from harness.data.read.spreadsheets import (
    require_exact_ids,
    require_no_totals,
    require_unrounded,
    without_thousands,
)
from harness.data.read.table import Block, Column, InputTable, cells_of, frame_table
from harness.data.read.text import FindLayout, text_table
from harness.data.read.time_column import require_no_better_time, require_time_last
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
    with opened_table(files, description, find_layout) as table:
        return _stream(table, description, files.edge_features, files.node_features, plain_name(files.table))


@contextmanager
def opened_table(files: Files, description: Description, layout_of_text: FindLayout) -> Iterator[InputTable]:
    """Open the table in whichever format it has. Its rows can be read until the context ends."""
    name, ending = str(files.table), Path(plain_name(files.table)).suffix.lower()
    with nullcontext(io.BytesIO()) if files.parts else opened(files.table) as raw:
        if not (files.parts or ending in PARQUET + JSON_LINES):
            yield text_table(raw, name, description, layout_of_text)
            return
        try:
            if ending in JSON_LINES:
                text = io.TextIOWrapper(raw, description.encoding)
                frame = pd.DataFrame([dict(json.loads(line)) for line in text if line.strip()])
            else:
                frame = pq.read_table([*map(str, files.parts)] or raw, partitioning="hive").to_pandas()
        except (pa.ArrowException, OSError, ValueError, TypeError, RecursionError) as error:
            kind = "JSON Lines, with an object on each line" if ending in JSON_LINES else "Parquet"
            raise InputError(f"{name} cannot be read as {kind}: {error}") from None
    yield frame_table(frame, name, description)


def read_frame(
    frame: pd.DataFrame, description: Description, name: str = "the DataFrame", x: np.ndarray | None = None
) -> EventStream:
    """`x` holds node features, which a file in the description replaces."""
    for setting in {"member", "encoding"} & description.model_fields_set:
        raise InputError(f"{name} is not a file, so `{setting}:` does not apply.")
    edges, nodes = (Path(p) if p else None for p in (description.edge_features, description.node_features))
    return _stream(frame_table(frame, name, description), description, edges, nodes or x)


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
    return read_frame(
        frame, description, name, held["x"].reshape(len(held["x"]), -1) if "x" in held else None
    )


def _stream(
    table: InputTable,
    description: Description,
    edge_file: File | None,
    nodes: File | np.ndarray | None,
    file_name: str = "",
) -> EventStream:
    described = description.model_dump(mode="json", exclude_defaults=True)
    layout, first_log = table.layout, description.first_log
    has_names = first_log.has_names if first_log else (False, False)
    if joined := time_parts(table.header, description):
        table = with_joined(table, *joined)
        description = description.model_copy(update={"columns": description.named | {"time": joined[0]}})
    roles, kept = assign(table.header, description, table.name), list[np.ndarray]()
    if description.missing_ids == "drop":
        table = without_missing_ids(table, {roles.src: has_names[0], roles.dst: has_names[1]}, kept)
    index = _edge_index(table.header, file_name) if edge_file else None
    wanted = [i for i in (roles.src, roles.dst, roles.time, roles.split, index) if i is not None]
    columns, edge_features, feature_names, labels, notes = _collect(table, wanted, roles, description)
    for column in columns.values():
        if pa.types.is_nested(column.cells.type):
            raise column.fault(0, "which is not one value", "Give each event a row of its own.")
    for end in (roles.src, roles.dst):
        require_exact_ids(columns[end])
    if not (are_dates := DATE.match(str(columns[roles.time].cells[0]))):
        require_unrounded(columns[roles.time])
    mark = description.decimal_between(layout.separator)
    for role, is_text in zip((roles.src, roles.dst, roles.time), (*has_names, are_dates), strict=True):
        columns[role] = columns[role] if is_text else without_thousands(columns[role], mark, layout.separator)
    src, dst = columns[roles.src], columns[roles.dst]
    if layout.positional and not first_log and description.features is None and (edge_features == 1).all():
        # KONECT and Network Repository write a weight of 1 where a graph has none.
        roles, edge_features, feature_names = replace(roles, features=[]), edge_features[:, :0], []
    if layout.konect == "bip" and description.bipartite is None:
        roles = replace(roles, bipartite=True)
    placeholders = [0, 0]
    if edge_file:
        rows = np.concatenate(kept) if kept else np.ones(len(src.cells), bool)
        stored = _edge_matrix(
            edge_file, None if index is None else columns[index], rows, description.rows_from
        )
        if _is_placeholder(stored, edge_file, description.edge_features, notes):
            placeholders[0], stored = stored.shape[1], stored[:, :0]
        edge_features = np.hstack([edge_features, stored]) if roles.features else stored
        feature_names += [f"{column + 1} of a feature file" for column in range(stored.shape[1])]

    sources, destinations, ids = node_codes(src, dst, roles.bipartite, has_names)
    codes = sources, destinations
    for column in (src, dst):
        require_no_totals(column)
    if not (roles.bipartite or layout.konect) and description.bipartite is None:
        notes += _on_shared_ids(src, *codes)
    usual, decimal = first_log.time_format if first_log else None, layout.decimal
    time, start, unit, dates, pattern, zoned = read_times(
        columns[roles.time], roles.time_unit, description.time_format, decimal, usual
    )
    has_fractions = (edge_features[:1000] % 1).any() or (not dates and (time[:1000] % 1).any())
    node_features = None
    if nodes is not None:
        node_features = _node_matrix(nodes, src, dst, np.concatenate(codes), description.rows_from or 0)
        if not isinstance(nodes, np.ndarray) and _is_placeholder(
            node_features, nodes, description.node_features, notes
        ):
            placeholders[1], node_features = node_features.shape[1], None
    stream = EventStream.from_events(*codes, time, edge_features, node_features)

    split: tuple[int, int] | None = None
    if roles.split is not None:
        split = _marked_split(columns[roles.split], time)
    elif isinstance(description.split, tuple):
        split = at_quantiles(stream.time, description.split[0], round(sum(description.split[:2]), 12))
    used = _used(table, roles, wanted + (joined[1] if joined else []), edge_file, nodes)
    notes += [f"{reason}: {count:,}." for reason, count in table.set_aside.items()]
    origin = Origin(
        table.name,
        bipartite=roles.bipartite,
        in_seconds=unit is not None,
        columns=used,
        own=True,
        notes=notes,
        placeholders=placeholders,
        start=start,
        unit=unit,
        dates=dates,
        feature_names=feature_names,
        header=layout.header,
        zoned=zoned if dates else None,
        decimals={layout.separator: decimal} if has_fractions or decimal == "," else {},
        described=described | ({"time_format": pattern} if pattern else {}),
    )
    labels = None if labels is None else labels.take(time_order(time))
    return replace(stream, split=split, origin=origin, ids=ids.take(stream.ids), labels=labels)


class _Collected(NamedTuple):
    columns: dict[int, Column]
    features: np.ndarray
    """float32 [events, width], with categories last."""
    feature_names: list[str]
    labels: pa.Array | None
    notes: list[str]


def _collect(table: InputTable, wanted: list[int], roles: Roles, description: Description) -> _Collected:
    def filled(block: Block, index: int) -> Column:
        column, is_id = block(index), index in (roles.src, roles.dst)
        if column.cells.null_count:
            column.refuse(column.cells.is_null(), "", FILL_ID if is_id else "Fill it in or remove the row.")
        return column

    first, first_log, layout = next(table.blocks), description.first_log, table.layout
    known, decimal = first_log.categories if first_log else {}, description.decimal_between(layout.separator)
    if layout.positional:
        require_time_last(table, [first(index) for index in range(len(table.header))])
    elif not (first_log or "time" in description.named or isinstance(description.columns, list)):
        unused = (i for i, name in enumerate(table.header) if name and i not in (*wanted, *roles.features))
        require_no_better_time(first(roles.time), map(first, unused))
    if first_log and first_log.features is not None:
        categories = [index for index in roles.features if key(table.header[index]) in known]
    else:
        categories = [index for index in roles.features if numeric.is_category(first(index))]
    numbers = [index for index in roles.features if index not in categories]
    parts: dict[int, list[Column]] = {index: [] for index in wanted + categories}
    matrices, labels = list[np.ndarray](), list[Column]()
    for block in chain([first], table.blocks):
        for index, part in parts.items():
            part.append(filled(block, index).compact())
        labels += [] if roles.label is None else [block(roles.label).compact()]
        nothing = np.zeros((len(parts[wanted[0]][-1].cells), 0), np.float32)
        given = (without_thousands(filled(block, index), decimal, layout.separator) for index in numbers)
        each = [numeric.features(column, layout.decimal) for column in given]
        matrices.append(np.hstack([nothing, *each]))
        if matrices[-1].shape[1] != matrices[0].shape[1]:
            raise block(numbers[0]).fault(0, "but the rows above have another width", numeric.FIX_FEATURE)
    columns = {index: Column.joined(parts.pop(index)) for index in list(parts)}
    features = np.concatenate(matrices)
    coded = {
        table.header[index]: numeric.one_hot(columns[index], known.get(key(table.header[index])))
        for index in categories
    }
    notes = [
        f"{name!r} is text, and gives a feature for each of its {len(values)} values."
        for name, (_, values) in coded.items()
    ]
    names = [
        repr(key(table.header[index])) + (f" {place + 1}" if part.shape[1] > 1 else "")
        for index, part in zip(numbers, each, strict=True)
        for place in range(part.shape[1])
    ]
    names += [f"{key(name)!r} is {value!r}" for name, (_, values) in coded.items() for value in values]
    features = np.hstack([features, *(matrix for matrix, _ in coded.values())]) if coded else features
    return _Collected(columns, features, names, cells_of(labels) if labels else None, notes)


def _on_shared_ids(src: Column, sources: np.ndarray, destinations: np.ndarray) -> list[str]:
    """Equal names are one thing; equal numbers need not be."""
    is_source = np.zeros(max(sources.max(), destinations.max()) + 1, bool)
    is_source[sources] = True
    shared = np.count_nonzero(np.bincount(destinations[is_source[destinations]]))
    if not shared or not re.match(numeric.NUMBER, str(src.cells[0])):
        return []
    return [
        f"One id space is assumed, so {shared:,} numbers are both a source and a destination; "
        "if these are two kinds of thing, such as users and items, set `bipartite: true` (FILE:bipartite=true)."
    ]


def _is_placeholder(matrix: np.ndarray, file: File, named: object, notes: list[str]) -> bool:
    """DGB and DyGLib write zeros where a dataset has no features. A file that a user names is kept as it is."""
    if named or matrix.any():
        return False
    notes.append(f"{file.name} holds only zeros, and is left out.")
    return True


def _edge_index(header: list[str], file_name: str) -> int | None:
    """The column that gives each event its row of features: DyGLib's `idx`, or TGL's unnamed first one."""
    keys = [key(name) for name in header]
    if DYGLIB.fullmatch(file_name) and "idx" in keys:
        return keys.index("idx")
    return 0 if TGL.fullmatch(file_name) and keys[0] in ("", "unnamed0") else None


def _edge_matrix(file: File, index: Column | None, kept: np.ndarray, first: int | None) -> np.ndarray:
    """`kept` marks the table's rows that are events."""
    matrix = read_matrix(file)
    # Only `idx` is written on purpose; pandas renumbers an unnamed index when rows are removed.
    if index is not None and key(index.name) == "idx":
        first = first_index(index, matrix, file) if first is None else first
        return take_rows(matrix, row_numbers(index, matrix, file, first), file)
    if len(matrix) != len(kept):
        raise InputError(f"{file} has {len(matrix):,} rows for {len(kept):,} events. It needs one for each.")
    return take_rows(
        matrix, np.flatnonzero(kept) if index is None else row_numbers(index, matrix, file, 0), file
    )


def _node_matrix(
    nodes: File | np.ndarray, src: Column, dst: Column, codes: np.ndarray, first: int
) -> np.ndarray:
    """One row for each code."""
    matrix, file = (nodes, Path("x")) if isinstance(nodes, np.ndarray) else (read_matrix(nodes), nodes)
    named = np.concatenate([row_numbers(column, matrix, file, first) for column in (src, dst)])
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
    table: InputTable, roles: Roles, wanted: list[int], edge_file: File | None, nodes: Any
) -> dict[str, str]:
    """What supplied each part of the stream, for `data info`."""

    def names(positions: Any) -> list[str]:
        if table.layout.positional:
            return [f"column {index + 1}" for index in positions]
        header = distinct(table.header) if len(positions) == 1 else table.header
        return list(dict.fromkeys(header[index] or f"column {index + 1}" for index in positions))

    named = [index for index, name in enumerate(table.header) if name or index == 0]
    used = {
        **{role: names([getattr(roles, role)]) for role in ("src", "dst", "time")},
        "edge features": names(roles.features) + ([edge_file.name] if edge_file else []),
        "node features": [] if nodes is None else [getattr(nodes, "name", "x")],
        "split": [] if roles.split is None else names([roles.split]),
        "label": [] if roles.label is None else names([roles.label]),
        "ignored": names([index for index in named if index not in [*wanted, *roles.features, roles.label]]),
        "above the table": [f"skipped to line {table.layout.above + 1}"] if table.layout.above else [],
    }
    return {part: ", ".join(sources) for part, sources in used.items() if sources}
