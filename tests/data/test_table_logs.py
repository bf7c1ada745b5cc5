"""Tables with a transaction log are refused by every route, and plain Parquet is not mistaken for one."""

import shutil

import pandas as pd
import pytest

from harness.data import load
from harness.errors import InputError

ROWS = pd.DataFrame({"src": [1, 2, 3], "dst": [2, 3, 1], "time": [0, 10, 30]}).to_parquet()
UUID = "8a14161c-65ad-45fc-b665-ec16dcbf647e"
LAYOUTS = [
    ("Delta Lake", "_delta_log/00000000000000000000.json", "region=north"),
    ("Iceberg", f"metadata/00001-{UUID}.metadata.json", "data/region=north"),
    ("Iceberg", "metadata/v2.gz.metadata.json", "data/region=north"),
    ("Hudi", ".hoodie/hoodie.properties", "2025/01"),
]


@pytest.mark.parametrize(("name", "log", "partition"), LAYOUTS)
def test_every_route_into_a_table_is_refused(write, tmp_path, data_dir, monkeypatch, name, log, partition):
    table = tmp_path / "lake/orders"
    write("{}", f"lake/orders/{log}")
    old = write(ROWS, f"lake/orders/{partition}/old.parquet")
    write(ROWS, f"lake/orders/{partition}/new.parquet")
    (tmp_path / "link").symlink_to(old.parent)
    (tmp_path / "link.parquet").symlink_to(old)
    archive = shutil.make_archive(str(tmp_path / "orders"), "zip", table)
    nested = shutil.make_archive(str(tmp_path / "lake"), "zip", table.parent)
    monkeypatch.chdir(old.parent)
    routes = [
        table,
        table.parent,
        old.parent,
        old.parent.parent,
        old,
        ".",
        "old.parquet",
        f"{old.parent}:member=old.parquet",
        tmp_path / "link",
        tmp_path / "link.parquet",
        write("file: lake/orders", "orders.yaml"),
        archive,
        f"{archive}:member=old.parquet",
        f"{nested}:member=old.parquet",
    ]
    for route in routes:
        with pytest.raises(InputError, match=f"{name} table.*Export the current rows"):
            load(route, data_dir)


def test_a_table_with_deletion_vectors_is_refused(write, data_dir):
    write("{}", "orders/_delta_log/00000000000000000000.json")
    write("", f"orders/deletion_vector_{UUID}.bin")
    for part in ("first", "second"):
        table = write(ROWS, f"orders/{part}.parquet").parent
        with pytest.raises(InputError, match="Delta Lake"):
            load(table, data_dir)


def test_a_folder_that_was_cached_before_it_became_a_table_is_refused(write, data_dir):
    folder = write(ROWS, "orders/part-0.parquet").parent
    assert len(load(folder, data_dir)) == 3
    write("{}", "orders/_delta_log/00000000000000000000.json")
    with pytest.raises(InputError, match="Delta Lake"):
        load(folder, data_dir)


def test_plain_files_near_a_table_or_near_other_metadata_are_read(write, tmp_path, data_dir):
    write("{}", "metadata/sales.metadata.json")
    write("{}", "orders/_delta_log/00000000000000000000.json")
    write(ROWS, "orders/part-0.parquet")
    write(ROWS, "data/part-0.parquet")
    write(ROWS, "data/part-1.parquet")
    write("", "data/_SUCCESS")
    assert len(load(tmp_path / "data", data_dir)) == 6
    assert len(load(write(ROWS, "export.parquet"), data_dir)) == 3
    assert len(load(tmp_path, data_dir)) == 3
    assert len(load(write("src,dst,time\n1,2,0\n2,1,5\n", "orders/export.csv"), data_dir)) == 2
