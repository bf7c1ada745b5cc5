"""Node ids of any kind as small integers."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from harness.data.ordering import are_dense
from harness.data.read.numeric import NUMBER
from harness.data.read.table import Column, cells_of

# Among names these are ids like any other: NA is Namibia.
MISSING = ["na", "n/a", "nan", "null", "none", "<na>", "\\n", "inf", "-inf", "-", "?"]
SPREADSHEET_ERRORS = ["#n/a", "#ref!", "#value!", "#name?", "#div/0!"]
COMMENTED = r"^[#%]\d+$"
FILL_ID = "Fill in the id, remove the row, or set `missing_ids: drop`."


def missing_ids(cells: pa.Array, are_names: bool) -> np.ndarray:
    names = pc.utf8_lower(pc.utf8_trim_whitespace(cells.fill_null("")))
    missing, marked = (
        np.asarray(pc.is_in(names, pa.array(each))) for each in (["", *SPREADSHEET_ERRORS], MISSING)
    )
    if are_names or not marked.any():
        return missing
    numeric = np.asarray(pc.match_substring_regex(names, f"{NUMBER}|{COMMENTED}"))
    return missing | (marked & (numeric.any() and (numeric | missing | marked).all()))


def node_codes(
    src: Column, dst: Column, bipartite: bool, has_names: tuple[bool, bool]
) -> tuple[np.ndarray, np.ndarray, pa.Array]:
    """A small code for each end, and each code's id. Some go unused. In bipartite data, each side has its own."""
    if bipartite:
        (sources, ours), (targets, theirs) = _codes([src], has_names[0]), _codes([dst], has_names[1])
        return sources, targets + len(ours), cells_of([replace(src, cells=ours), replace(dst, cells=theirs)])
    codes, ids = _codes([src, dst], any(has_names))
    return codes[: len(src.cells)], codes[len(src.cells) :], ids


def distinct_ids(column: Column, are_names: bool) -> pa.Array:
    """Return each id of a column once, in order of first appearance, and spelt as a log's ids are."""
    codes, ids = _codes([column], are_names)
    return ids.take(pd.unique(codes))


def _codes(columns: list[Column], are_names: bool) -> tuple[np.ndarray, pa.Array]:
    cells = cells_of(columns)
    if pa.types.is_integer(cells.type):
        ids = np.asarray(cells)
        codes, ids = (ids, np.arange(int(ids.max()) + 1)) if are_dense(ids) else pd.factorize(ids)
        return codes.astype(np.int64, copy=False), pa.array(ids)
    encoded = cells.dictionary_encode()
    codes = np.asarray(encoded.indices)
    if "binary" in str(cells.type):
        return codes, pa.array([each.hex() for each in encoded.dictionary.to_pylist()], pa.large_string())

    # From here on the work is on each distinct id, not on each event.
    names = pc.utf8_trim_whitespace(encoded.dictionary.cast(pa.large_string()))
    numeric = np.asarray(pc.match_substring_regex(names, NUMBER)) & (not are_names)
    missing = missing_ids(names, are_names)
    commented = np.asarray(pc.match_substring_regex(names, COMMENTED))
    for column, own in zip(columns, np.split(codes, len(columns)), strict=True):
        column.refuse(missing[own], "which marks a missing id", FILL_ID)
        if numeric.any() and (numeric | missing | commented).all():
            column.refuse(commented[own], "which could be an id or a comment", "Start a comment with '# '.")
    encoded = plain_names(_plain_integers(names) if numeric.all() else names).dictionary_encode()
    # A name keeps the first spelling that the file gave it, so that predictions can be joined to the file.
    first = np.unique(merged := np.asarray(encoded.indices), return_index=True)[1]
    return merged[codes], pc.if_else(numeric[first], encoded.dictionary, names.take(first))


def plain_names(names: pa.Array) -> pa.Array:
    """One spelling for each. 7.0 is 7 among names too."""
    names = pc.replace_substring_regex(
        pc.utf8_normalize(pc.utf8_trim_whitespace(names), "NFC"), r"\p{Zs}", " "
    )
    return pc.replace_substring_regex(names, r"^(-?[1-9]\d*|0)\.00?$", r"\1")


def _plain_integers(names: pa.Array) -> pa.Array:
    """7.0 and 7e0 are how some programs write 7. The id 007 stays itself, and so do 1.1 and 1.10."""
    values = np.asarray(names.cast(pa.float64()))
    if not (np.isfinite(values).all() and (values % 1 == 0).all()):
        return names
    exact = np.abs(values) < 2**53
    dressed = np.asarray(pc.match_substring_regex(names, "[.eE]")) & exact
    plain = pa.array(np.where(exact, values, 0).astype(np.int64)).cast(pa.large_string())
    return pc.if_else(dressed, plain, names)
