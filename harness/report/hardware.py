"""What the measurements were made on."""

from collections.abc import Sequence

import pandas as pd

from harness.store.profile import Profile
from harness.store.record import Record
from harness.table import Table

Measured = Sequence[Record | Profile]


def machines(measured: Measured) -> str:
    found = {
        f"{each.hardware.get('gpu') or each.hardware.get('cpu')}, "
        f"{each.threads} thread{'s' * (each.threads > 1)}, torch {each.versions.get('torch')}"
        for each in measured
    }
    return "; ".join(sorted(found))


def hardware_data(measured: Measured) -> pd.DataFrame:
    """A row for each different set-up."""
    rows = [each.hardware | {"threads": each.threads} | each.versions for each in measured]
    return pd.DataFrame(rows, dtype=object).drop_duplicates().dropna(axis="columns", how="all")


def hardware_table(data: pd.DataFrame) -> Table:
    headings = ["", *(f"set-up {number}" for number in range(1, len(data) + 1))]
    rows = [
        [
            name.replace("memory_gib", "memory, GiB"),
            *map(str, data[name].dropna().reindex(data.index, fill_value="–")),
        ]
        for name in data
    ]
    return Table("Hardware and versions", headings, rows, [], labels=len(headings))
