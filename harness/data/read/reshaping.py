"""Tables made of tables: with a time joined from several columns, or without the rows that lack an id."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from harness.data.read.ids import missing_ids
from harness.data.read.table import Block, Column, InputTable
from harness.errors import InputError


def with_joined(table: InputTable, name: str, parts: Sequence[int]) -> InputTable:
    """With a last column that holds the `parts` with spaces between them."""

    def column(block: Block, index: int) -> Column:
        if index < len(table.header):
            return block(index)
        texts = [*(block(part).text() for part in parts), pa.scalar(" ", pa.large_string())]
        return replace(block(parts[0]), name=name, cells=pc.binary_join_element_wise(*texts))

    layout = replace(table.layout, header=[*table.header, name])
    return replace(table, layout=layout, blocks=(partial(column, block) for block in table.blocks))


def without_missing_ids(table: InputTable, ends: Mapping[int, bool], kept: list[np.ndarray]) -> InputTable:
    """`ends` says of each column of ids whether it is known to hold names. `kept` gets a mask for each block."""

    def blocks() -> Iterator[Block]:
        for block in table.blocks:
            kept.append(mask := ~np.any([missing_ids(block(end).text(), ends[end]) for end in ends], axis=0))
            table.set_aside["Rows dropped for a missing id"] += int((~mask).sum())
            if mask.any():
                yield partial(lambda block, mask, index: block(index).only(mask), block, mask)
        if not any(mask.any() for mask in kept):
            raise InputError(f"{table.name}: every row lacks an id.")

    return replace(table, blocks=blocks())
