"""The kernel study's data. Every download here is from the loopback server."""

import hashlib

import pytest

from harness.data import catalogue
from harness.data.catalogue.study import fetch, read_signal, read_triples
from harness.errors import InputError
from tests.profiling.study_data import write_signal, write_triples

BODY = b'{"edges": []}'
SHA256 = hashlib.sha256(BODY).hexdigest()


@pytest.fixture
def _toy(server, monkeypatch):
    file = {"name": "toy.json", "url": f"{server.url}/toy.json", "sha256": SHA256}
    entry = catalogue.StudyEntry(kind="signal", size="no nodes", citation="Nobody", file=file)
    monkeypatch.setattr(catalogue, "study_entries", lambda: {"toy": entry})


@pytest.mark.usefixtures("_toy")
def test_data_get_downloads_once_and_a_changed_file_is_refused(server, data_dir, cli):
    server.replies = [(200, BODY, len(BODY))]
    status, out, _ = cli(["data", "get", "toy", "--data-dir", str(data_dir)])
    assert status == 0 and SHA256 in out and "Cite: Nobody" in out
    assert fetch("toy", data_dir) == (data_dir / "toy.json", SHA256) and len(server.requests) == 1
    (data_dir / "toy.json").write_text("{}")
    with pytest.raises(InputError, match="not the published file"):
        fetch("toy", data_dir)


@pytest.mark.usefixtures("_toy")
def test_a_missing_dataset_is_one_line_that_says_how_to_get_it(server, workdir, cli):
    status, _, error = cli("profile --workload tgcn --dataset toy")
    assert status == 2 and error.count("\n") == 1 and not (workdir / "results").exists()
    assert f"Fetch {server.url}/toy.json by hand and save it as {workdir / 'datasets/toy.json'}" in error


def test_every_study_file_has_an_address_and_a_checksum():
    entries = catalogue.study_entries()
    assert len(entries) == 5 and not set(entries) & set(catalogue.entries())
    for entry in entries.values():
        assert entry.file.url.endswith(f"/{entry.file.name}") and len(bytes.fromhex(entry.file.sha256)) == 32


def test_triples_with_windows_line_ends(tmp_path):
    triples = read_triples(write_triples(tmp_path, "a\tlikes\tb\r\nb\tknows\tc\r\na\tlikes\ta\r\n"))
    assert (triples.ids.T.tolist(), triples.entities, triples.relations) == (
        [[0, 1, 0], [1, 2, 1], [0, 0, 0]],
        3,
        2,
    )


@pytest.mark.parametrize(
    "content",
    [
        "a\tr\tb\nb\ts\tc\n",
        '\ufeffHead,Relation,Tail\r\n"a,1",r,b\r\n\r\nb,s,c',
        "a r  b\nb s c\n",
        "2\n7\t8\t0\n8\t9\t1\n",
        "2\r\n7 8 0\r\n8 9 1\r\n",
    ],
)
def test_a_users_own_triples(write, data_dir, content):
    path, _ = fetch(str(write(content, "facts.txt")), data_dir)
    assert read_triples(path).ids.T.tolist() == [[0, 1, 0], [1, 2, 1]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a r b\nb c\n", "line 2"),
        ("head tail relation\na b r\n", "line 1"),
        ("", "no triples"),
        ("2\n7 8 0\n8 9\n", "line 3: a triple is a head, a tail and a relation"),
        ("3\n7 8 0\n8 9 1\n", "announces 3 triples on its first line, and has 2"),
    ],
)
def test_what_is_not_triples_is_refused(write, data_dir, content, message):
    with pytest.raises(InputError, match=message):
        fetch(str(write(content, "facts.txt")), data_dir)


def test_both_layouts_of_a_signal(tmp_path):
    stops = [{"bus_stop": 70, "y": [1, 5]}, {"bus_stop": 20, "y": [9, 3]}]
    for content, weight in (
        ({"nodes": stops, "links": [{"source": 20, "target": 70, "weight": 2.5}]}, 2.5),
        ({"edges": [[1, 0]], "FX": [[1, 9], [5, 3]]}, 1),
    ):
        signal = read_signal(write_signal(tmp_path, content))
        assert [array.tolist() for array in signal] == [[[1], [0]], [weight], [[-1, 1], [1, -1]]]
