"""Tables made of tables: with a time joined from several columns, or without the rows that lack an id."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from harness.data.read.ids import missing_ids
from harness.data.read.table import Column, Table
from harness.errors import InputError

Block = Callable[[int], Column]


def with_joined(table: Table, name: str, parts: Sequence[int]) -> Table:
    """With a last column that holds the `parts` with spaces between them."""

    def column(block: Block, index: int) -> Column:
        if index < len(table.header):
            return block(index)
        texts = [block(part).text() for part in parts]
        return replace(
            block(parts[0]),
            name=name,
            cells=pc.binary_join_element_wise(*texts, pa.scalar(" ", pa.large_string())),
        )

    return replace(
        table, header=[*table.header, name], blocks=(partial(column, block) for block in table.blocks)
    )


def without_missing_ids(table: Table, ends: Sequence[int], kept: list[np.ndarray]) -> Table:
    """`kept` gets a mask for each block."""

    def column(block: Block, mask: np.ndarray, index: int) -> Column:
        whole = block(index)
        return replace(whole, cells=whole.cells.filter(mask), numbers=whole.numbers[mask])

    def blocks() -> Iterator[Block]:
        for block in table.blocks:
            kept.append(mask := ~np.any([missing_ids(block(end).text()) for end in ends], axis=0))
            table.set_aside["Rows dropped for a missing id"] += int((~mask).sum())
            if mask.any():
                yield partial(column, block, mask)
        if not any(mask.any() for mask in kept):
            raise InputError(f"{table.name}: every row lacks an id.")

    return replace(table, blocks=blocks())
