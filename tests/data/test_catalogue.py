"""Loading by name. Every download here is from the loopback server."""

import hashlib
import io
import os
import socket
import zipfile
from pathlib import Path

import pytest

from harness.data import OFFLINE, catalogue, load
from harness.data.catalogue import download
from harness.errors import InputError

BODY = b"src,dst,time\n1,2,0\n2,3,10\n3,1,30\n"
SHA256 = hashlib.sha256(BODY).hexdigest()
GOOD = (200, BODY, len(BODY))
FAILURES = {
    "503": (503, b"busy", 4),
    "404": (404, b"", 0),
    "cut off": (200, BODY[:-7], len(BODY)),
    "cut off, with no length": (200, BODY[:-7], None),
    "web page": (200, b"\n<!DOCTYPE html><p>Sign in", None),
    "empty": (200, b"", 0),
    "other text": (200, b'{"error": "quota"}', None),
}


@pytest.fixture
def publish(server, monkeypatch):
    """Make `toy` the catalogue's only dataset."""

    def publish(*replies, sha256=SHA256, **changes):
        server.replies = replies
        remote = {"name": "TOY/toy.csv", "url": f"{server.url}/toy.csv", "sha256": sha256}
        values = {"source": "test", "citation": "none", "files": [remote], "nodes": 3, "events": 3}
        monkeypatch.setattr(
            catalogue, "entries", lambda: {"toy": catalogue.ListedDataset(**values | changes)}
        )

    return publish


@pytest.mark.parametrize("sha256", [SHA256, None])
def test_a_dataset_is_downloaded_once(publish, server, data_dir, sha256):
    publish(GOOD, sha256=sha256)
    first, again = load("toy", data_dir), load("Toy", data_dir)
    assert first.time.tolist() == again.time.tolist() == [0, 10, 30]
    assert (server.requests, again.origin.sha256) == (["/toy.csv"], {"toy.csv": SHA256})
    assert (data_dir / "TOY/toy.csv").read_bytes() == BODY


def test_a_download_names_its_client_and_follows_the_umask(publish, server, data_dir):
    publish(GOOD)
    earlier = os.umask(0o027)
    try:
        load("toy", data_dir)
    finally:
        os.umask(earlier)
    assert (
        server.agent.startswith("cascade-bench/")
        and (data_dir / "TOY/toy.csv").stat().st_mode & 0o777 == 0o640
    )


def test_idle_nodes_need_no_event(publish, data_dir):
    publish(GOOD, nodes=5, has_idle_nodes=True)
    assert load("toy", data_dir).num_nodes == 3


@pytest.mark.parametrize("name", ["gdelt", "mag"])
def test_tgls_count_of_nodes_is_only_a_bound(read, name):
    entry = catalogue.entries()[name].model_copy(update={"events": 3})
    entry.check_counts(read(BODY))
    with pytest.raises(InputError, match="has 3 nodes"):
        entry.model_copy(update={"nodes": 2}).check_counts(read(BODY))


def test_a_passing_failure_is_retried(publish, server, data_dir):
    publish(FAILURES["503"], FAILURES["cut off"], GOOD)
    assert (len(load("toy", data_dir)), len(server.requests)) == (3, 3)


@pytest.mark.parametrize("sha256", [SHA256, None])
@pytest.mark.parametrize("failure", FAILURES)
def test_a_failure_leaves_no_draft_and_says_where_to_put_the_file(publish, server, data_dir, failure, sha256):
    publish(FAILURES[failure], sha256=sha256)
    with pytest.raises(InputError) as caught:
        load("toy", data_dir)
    assert f"Fetch {server.url}/toy.csv by hand and save it as {data_dir / 'TOY/toy.csv'}" in str(
        caught.value
    )
    # With no checksum, a whole reply that does not parse may be sound and large.
    kept = sha256 is None and failure in ("cut off, with no length", "other text")
    assert [path.name for path in data_dir.rglob("*") if path.is_file()] == ["toy.csv"] * kept
    assert ("remove it to download it again" in str(caught.value)) == kept
    assert len(server.requests) <= 1 + download.RETRIES


def test_a_file_put_there_by_hand_needs_no_network(publish, server, write, data_dir):
    publish(FAILURES["503"])
    write(BODY, "datasets/TOY/toy.csv")
    assert (len(load("toy", data_dir)), server.requests) == (3, [])


@pytest.mark.parametrize(("sha256", "message"), [(SHA256, "not the published file"), (None, "4 events, but")])
def test_a_wrong_file_put_there_by_hand_is_refused_and_kept(
    publish, server, write, data_dir, sha256, message
):
    publish(GOOD, sha256=sha256)
    path = write(BODY + b"1,2,40\n", "datasets/TOY/toy.csv")
    # Nor does a cache entry vouch for it.
    load(path, data_dir, time_unit="s")
    with pytest.raises(InputError, match=message):
        load("toy", data_dir)
    assert (path.read_bytes(), server.requests) == (BODY + b"1,2,40\n", [])


def test_a_data_folder_that_cannot_be_made_is_reported(publish, write):
    publish(GOOD)
    with pytest.raises(InputError, match=r"Could not download .*blocked"):
        load("toy", write("", "blocked") / "datasets")


def test_a_dataset_beyond_memory_is_refused_before_its_download(publish, server, data_dir):
    publish(GOOD, events=10**13)
    with pytest.raises(InputError, match=r"needs about [\d,]+ GiB"):
        load("toy", data_dir)
    assert server.requests == []


def test_the_offline_default_writes_nothing_and_opens_no_socket(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(socket, "socket", None)
    stream = load(OFFLINE)
    # 4/15/04 2:56 PM to 10/26/04 7:52 AM
    assert (stream.num_nodes, len(stream), stream.time[-1]) == (1899, 59_835, 194 * 86400 - 424 * 60)
    assert list(tmp_path.iterdir()) == []


def test_the_catalogue_is_complete_and_consistent():
    entries = catalogue.entries()
    assert {"wikipedia", "reddit", "mooc", "wiki-talk", "stackoverflow", "gdelt", "mag", "lastfm"} < set(
        entries
    )
    by_name = {}
    for remote in (remote for entry in entries.values() if not entry.package for remote in entry.files):
        assert remote.url.startswith("https://") and remote.url.partition("?")[0].endswith(
            f"/{Path(remote.name).name}"
        )
        assert by_name.setdefault(remote.name.lower(), remote) == remote
        assert remote.sha256 is None or len(bytes.fromhex(remote.sha256)) == 32


def test_names_and_paths(write, data_dir):
    write(BODY, "datasets/mine.csv")
    stream = load("mine.csv", data_dir)
    assert len(stream) == 3
    assert load(stream) is stream
    for dataset, message in [
        ("wikipeda", "Did you mean 'wikipedia'"),
        ("~$mine.csv", "There is no file"),
        ("", "Unknown"),
    ]:
        with pytest.raises(InputError, match=message):
            load(dataset, data_dir)
    with pytest.raises(InputError, match="takes a description"):
        load(OFFLINE, time_unit="ms")


def test_tgbs_download_is_retried_and_appears_only_when_whole(server, data_dir, monkeypatch):
    info = pytest.importorskip("tgb.utils.info")
    monkeypatch.setitem(info.DATA_URL_DICT, "tgbl-uci", f"{server.url}/uci.zip")
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        rows = "".join(f"{i % 5},{i % 7},{i},0,0.5\n" for i in range(40))
        archive.writestr("tgbl-uci_edgelist.csv", f"user,item,t,label,f\n{rows}")
    body = packed.getvalue()
    server.replies = [
        (503, b"busy", 4),
        (200, body[:50], len(body)),
        (200, b"<html>", 6),
        (200, body, len(body)),
    ]
    with pytest.raises(InputError, match="by hand"):
        load("tgbl-uci", data_dir)
    assert len(server.requests) == 3 and not [*data_dir.glob("tgbl*")]
    assert len(load("tgbl-uci", data_dir)) == 40
