"""Rows of delimited text as fields. Arrow splits them; this module only prepares the rows for it."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv


def open_quote(separator: str) -> str:
    """A pattern for a row that ends inside a quoted field."""
    mark = re.escape(separator[0])
    return rf'^(( *"([^"]|"")*"([^"{mark}][^{mark}]*)?| *([^" {mark}][^{mark}]*)?){mark})* *"([^"]|"")*$'


def normalised(lines: list[str], separator: str) -> tuple[pa.Array, str]:
    """Return the lines with a separator of one character, and that character. Any run of blanks is one space."""
    rows, text = pc.ascii_rtrim(pa.array(lines, pa.large_string()), "\n"), "".join(lines)
    if separator == "::":
        return pc.replace_substring(rows, "::", "\x1f"), "\x1f"
    if separator == " ":
        rows = pc.ascii_trim_whitespace(pc.replace_substring(rows, "\t", " ") if "\t" in text else rows)
        return pc.replace_substring_regex(rows, "  +", " ") if "  " in text.replace("\t", " ") else rows, " "
    if '"' in text and ' "' in text:  # Arrow takes a quote for text unless the field starts with it
        rows = pc.replace_substring_regex(rows, f'(^|{re.escape(separator)}) +"([^"])', r'\1"\2')
    return rows, separator


def counted(rows: pa.Array, separator: str, quoted: bool = True) -> np.ndarray:
    """The number of fields in each row."""
    if quoted:
        rows = pc.replace_substring_regex(rows, f'(^|{re.escape(separator)})("[^"]*")+', r"\1")
    return np.asarray(pc.count_substring(rows, separator)) + 1


def split(rows: pa.Array, separator: str, width: int, quoted: bool = True) -> pa.Table:
    """Return the fields of the rows. A row that does not have `width` fields is left out."""
    text = pc.binary_join(pa.LargeListArray.from_arrays([0, len(rows)], rows), pa.scalar("\n", rows.type))[0]
    names = [*map(str, range(width))]
    return csv.read_csv(
        pa.BufferReader(text.as_buffer().to_pybytes() + b"\n"),
        csv.ReadOptions(column_names=names, block_size=text.as_buffer().size + 2, use_threads=False),
        csv.ParseOptions(
            delimiter=separator,
            quote_char=quoted and '"',
            newlines_in_values=True,
            invalid_row_handler=lambda _: "skip",
        ),
        csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False),
    )


def cells(line: str, separator: str) -> list[str]:
    """The fields of one line. A quote that the line leaves open ends with it."""
    if separator not in line.replace("\t", " " if separator == " " else "\t"):
        return [line.strip().strip('"')]
    row, mark = normalised([line], separator)
    row = pc.replace_substring_regex(row, open_quote(mark), r'\0"') if '"' in line else row
    return [
        cell.strip() for each in split(row, mark, counted(row, mark)[0]).to_pylist() for cell in each.values()
    ]
