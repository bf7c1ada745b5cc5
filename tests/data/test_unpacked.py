"""Zip archives in Deflate64, which Python cannot decompress."""

import io
import re
import shlex
import shutil
import subprocess
import zipfile

import numpy as np
import pytest

from harness.data import catalogue, load
from harness.errors import InputError

pytestmark = pytest.mark.skipif(not shutil.which("unzip"), reason="needs unzip")
FEATURES = [[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]]


def deflate64_archive():
    """DGB's layout. Deflate's uncompressed blocks are valid Deflate64, so only the method's number is changed."""
    np.save(matrix := io.BytesIO(), [[0, 0], *FEATURES])
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=0) as archive:
        archive.writestr("toy/ml_toy.csv", ",u,i,ts,label,idx\n0,1,2,0,0,1\n1,2,3,10,0,2\n2,3,1,30,0,3\n")
        archive.writestr("toy/ml_toy.npy", matrix.getvalue())
    content = bytearray(packed.getvalue())
    for signature, method_at in ((b"PK\3\4", 8), (b"PK\1\2", 10)):
        for header in re.finditer(signature, packed.getvalue()):
            content[header.start() + method_at] = 9
    return bytes(content)


def follow_the_remedy(dataset, data_dir):
    with pytest.raises(InputError, match="Deflate64") as caught:
        load(dataset, data_dir)
    message = str(caught.value)
    subprocess.run(shlex.split(re.search("`(unzip .*?)`", message)[1]), check=True, capture_output=True)
    return message


def test_a_download_loads_by_its_name_once_it_is_unpacked(server, data_dir, monkeypatch):
    body = deflate64_archive()
    server.replies = [(200, body, len(body))]
    remote = {"name": "toy.zip", "url": f"{server.url}/toy.zip"}
    entry = catalogue.ListedDataset(
        source="test", citation="none", files=[remote], nodes=3, events=3, read={"member": "ml_toy.csv"}
    )
    monkeypatch.setattr(catalogue, "entries", lambda: {"toy": entry})
    assert "download it again" not in follow_the_remedy("toy", data_dir)
    assert load("toy", data_dir).edge_features.tolist() == FEATURES
    assert server.requests == ["/toy.zip"]


@pytest.mark.parametrize("fault", ["missing", "changed"])
def test_an_unpacked_file_must_be_the_archives_own(write, data_dir, fault):
    archive = write(deflate64_archive(), "my data/toy.zip")
    follow_the_remedy(archive, data_dir)
    copy = archive.with_name("toy.unpacked") / "toy/ml_toy.npy"
    copy.unlink()
    if fault == "changed":
        np.save(copy, np.array([[0, 0], *FEATURES]) * 2)
    assert "no exact copy of its file toy/ml_toy.npy" in follow_the_remedy(archive, data_dir)
    assert load(archive, data_dir).edge_features.tolist() == FEATURES
