import os
from dataclasses import replace

import numpy as np
import pytest

from harness.data import cache, load, stream

CONTENT = "src,dst,time,w,split\n1,2,0,5,train\n2,3,1,6,val\n3,1,2,7,test\n"


@pytest.fixture
def parses(monkeypatch):
    """Grows by one each time a file is parsed."""
    calls, parse = [], cache.read_files
    monkeypatch.setattr(cache, "read_files", lambda *args: calls.append(args) or parse(*args))
    return calls


def test_a_file_is_parsed_once_wherever_it_lies(read, parses, events):
    first, copy = read(CONTENT), read(CONTENT, "elsewhere/events.csv")
    assert len(parses) == 1
    assert (events(copy), copy.split, copy.origin.columns) == (events(first), (1, 2), first.origin.columns)
    assert "elsewhere" in copy.origin.name


def test_a_cached_digest_is_right_and_is_not_computed_again(read, monkeypatch):
    computed = replace(read(CONTENT)).digest
    monkeypatch.setattr(stream, "hashlib", None)
    assert read(CONTENT).digest == computed


def test_the_digest_follows_every_change(read):
    whole = read(CONTENT)
    changed = [whole.select(slice(2)), replace(whole, split=None), replace(whole, split=(1, 1))]
    changed += [replace(whole, time=whole.time * 2), whole.with_random_edge_features(1)]
    assert len({each.digest for each in [whole, *changed]}) == 6
    assert whole.read_only().digest == whole.digest
    assert whole.select(slice(2)).split is None


def test_arrays_are_mapped_and_writes_stay_private(read):
    first = read(CONTENT)
    assert isinstance(first.src.base, np.memmap)
    for array in first.arrays().values():
        assert type(array) is np.ndarray
        assert array.flags.c_contiguous and array.flags.writeable
    first.src[:] = 9
    assert read(CONTENT).src.tolist() == [0, 1, 2]


def test_an_edit_is_seen_even_with_the_same_size_and_date(write, data_dir):
    path = write(CONTENT)
    before, stat = load(path, data_dir), path.stat()
    write(CONTENT.replace("3,1,2", "3,2,2"))
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    after = load(path, data_dir)
    assert (before.dst.tolist(), after.dst.tolist()) == ([1, 2, 0], [1, 2, 1])
    assert before.digest != after.digest


def test_a_new_description_or_feature_file_is_seen(read, tmp_path):
    content = "u,i,ts,idx\n1,1,0,1\n"
    assert read(content, "ml_a.csv").edge_features.tolist() == [[]]
    for value in (5, 6):
        np.save(tmp_path / "ml_a.npy", [0, value])
        assert read(content, "ml_a.csv").edge_features.tolist() == [[value]]
    assert read(content, "ml_a.csv", bipartite=True).num_nodes == 2


@pytest.mark.parametrize("name", ["time.npy", "ids.arrow", "stream.json", "checksum"])
@pytest.mark.parametrize("damage", [lambda b: b"{}", lambda b: b[:-4], lambda b: b[:-4] + bytes(4)])
def test_a_damaged_entry_is_rebuilt(read, data_dir, parses, name, damage):
    read(CONTENT)
    (damaged,) = data_dir.glob(f".cache/*/{name}")
    damaged.write_bytes(damage(damaged.read_bytes()))
    assert read(CONTENT).time.tolist() == read(CONTENT).time.tolist() == [0, 1, 2]
    assert len(parses) == 2


def test_a_data_folder_that_cannot_be_written_does_not_stop_a_load(write):
    # Permissions do not bind root, but nobody can make a folder inside a file.
    assert len(load(write(CONTENT), write("", "blocked") / "datasets")) == 3


def test_a_refused_file_leaves_nothing(refusal, data_dir):
    refusal(CONTENT + "1,,3,8,test\n")
    assert not data_dir.exists()
