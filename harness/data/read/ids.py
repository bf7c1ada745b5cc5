"""Node ids of any kind as small integers."""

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


def missing_ids(cells: pa.Array) -> np.ndarray:
    names = pc.utf8_lower(pc.utf8_trim_whitespace(cells.fill_null("")))
    missing, marked = (
        np.asarray(pc.is_in(names, pa.array(each))) for each in (["", *SPREADSHEET_ERRORS], MISSING)
    )
    if not marked.any():
        return missing
    numeric = np.asarray(pc.match_substring_regex(names, f"{NUMBER}|{COMMENTED}"))
    return missing | (marked & (numeric.any() and (numeric | missing | marked).all()))


def node_codes(src: Column, dst: Column, bipartite: bool) -> tuple[np.ndarray, np.ndarray]:
    """A small code for each node; some may go unused. In bipartite data, one id on both sides is two nodes."""
    if bipartite:
        sources, targets = _codes([src]), _codes([dst])
        return sources, targets + sources.max() + 1
    codes = _codes([src, dst])
    return codes[: len(src.cells)], codes[len(src.cells) :]


def _codes(columns: list[Column]) -> np.ndarray:
    cells = cells_of(columns)
    if pa.types.is_integer(cells.type):
        ids = np.asarray(cells)
        return ids.astype(np.int64, copy=False) if are_dense(ids) else pd.factorize(ids)[0]
    encoded = cells.dictionary_encode()
    codes = np.asarray(encoded.indices)
    if "binary" in str(cells.type):
        return codes

    # From here on the work is on each distinct id, not on each event.
    names = pc.utf8_trim_whitespace(encoded.dictionary.cast(pa.large_string()))
    numeric, missing = np.asarray(pc.match_substring_regex(names, NUMBER)), missing_ids(names)
    commented = np.asarray(pc.match_substring_regex(names, COMMENTED))
    for column, own in zip(columns, np.split(codes, len(columns)), strict=True):
        column.refuse(missing[own], "which marks a missing id", FILL_ID)
        if numeric.any() and (numeric | missing | commented).all():
            column.refuse(commented[own], "which could be an id or a comment", "Start a comment with '# '.")
    names = _plain_integers(names) if numeric.all() else pc.utf8_normalize(names, "NFC")
    names = pc.replace_substring_regex(names, r"^(-?[1-9]\d*|0)\.00?$", r"\1")  # 7.0 is 7 among names too
    return np.asarray(names.dictionary_encode().indices)[codes]


def _plain_integers(names: pa.Array) -> pa.Array:
    """7.0 and 7e0 are how some programs write 7. The id 007 stays itself, and so do 1.1 and 1.10."""
    values = np.asarray(names.cast(pa.float64()))
    if not (np.isfinite(values).all() and (values % 1 == 0).all()):
        return names
    exact = np.abs(values) < 2**53
    dressed = np.asarray(pc.match_substring_regex(names, "[.eE]")) & exact
    plain = pa.array(np.where(exact, values, 0).astype(np.int64)).cast(pa.large_string())
    return pc.if_else(dressed, plain, names)
