"""Feature matrices kept beside a table, in .npy or .pt files."""

import pickle
from pathlib import Path
from typing import Any

import numpy as np

from harness.data.read.files import File, opened, plain_name
from harness.data.read.numeric import integers
from harness.data.read.table import Column
from harness.data.rows import first_not_finite, gather_rows, is_large
from harness.errors import InputError


def read_matrix(file: File) -> np.ndarray:
    """[rows, width] as stored; mapped, if it is large and not compressed. Neither format is allowed to run code."""
    remedy = "Save one numeric array with numpy.save (.npy) or one tensor with torch.save (.pt)."
    mapped = isinstance(file, Path) and plain_name(file) == file.name and is_large(file.stat().st_size)
    with opened(file) as raw:
        source: Any = file if mapped else raw
        try:
            if Path(plain_name(file)).suffix.lower() == ".pt":
                import torch

                tensor = torch.load(source, map_location="cpu", weights_only=True, mmap=mapped).detach()
                matrix = (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy()
            elif mapped:
                matrix = np.lib.format.open_memmap(source, mode="r")
            else:
                matrix = np.lib.format.read_array(raw, allow_pickle=False)
        except (ValueError, TypeError, AttributeError, LookupError, RuntimeError, pickle.UnpicklingError):
            raise InputError(f"{file} does not hold a feature matrix. {remedy}") from None
    if matrix.ndim not in (1, 2) or matrix.dtype.kind not in "biuf":
        raise InputError(f"{file} holds {matrix.dtype} values of shape {matrix.shape}. {remedy}")
    return matrix[:, None] if matrix.ndim == 1 else matrix


def row_numbers(column: Column, matrix: np.ndarray, file: File, first: int) -> np.ndarray:
    """The row of the matrix that each cell of a column names, where `first` names its first row."""
    remedy = (
        f"It must name one of the {len(matrix):,} rows of {file}, counted from {first}; see `rows_from:`."
    )
    rows = integers(column, remedy) - first
    column.refuse(rows < 0, "which is before the first row", remedy)
    column.refuse(rows >= len(matrix), "which is past the last row", remedy)
    return rows


def first_index(index: Column, matrix: np.ndarray, file: File) -> int:
    """The `idx` of the matrix's first row. DyGLib counts from 1 and pads row 0 with zeros, and others do not pad."""
    rows = integers(index, "It must be a row number.")
    padded = not np.nan_to_num(matrix[:1], posinf=0, neginf=0).any()
    if rows.min() == 0 or (padded and len(matrix) > rows.max()):
        return 0
    if len(matrix) == rows.max() and (not padded or not matrix.any()):
        return 1
    raise InputError(
        f"{file} has {len(matrix):,} rows, and idx runs from {rows.min():,} to {rows.max():,}: its first row may be "
        "padding, or the first event's. Set `rows_from: 0` if idx 0 would name it, or `rows_from: 1`."
    )


def take_rows(matrix: np.ndarray, rows: np.ndarray, file: File) -> np.ndarray:
    """float32 [rows, width]. Rows that nothing uses, such as padding, may hold anything."""
    taken = gather_rows(matrix, rows)
    if (bad := first_not_finite(taken)) is not None:
        raise InputError(f"{file}, row {rows[bad]}: a feature is NaN or infinite. Replace it.")
    return taken
