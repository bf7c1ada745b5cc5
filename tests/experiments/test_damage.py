"""A damaged file is never trusted, and a failure never costs finished work."""

import errno
import os
import zipfile
from pathlib import Path

import pytest

from harness.errors import InputError
from harness.experiments.planning.suite import load_suite
from harness.plugins import Plugins
from harness.store.files import write_atomically
from harness.store.folders import Folders
from harness.store.record import Record, read
from tests.experiments.test_survival import PLUGIN
from tests.sweeps import sweep, without_seconds


@pytest.fixture
def flags(workdir):
    Path("logged.py").write_text(PLUGIN)
    return {"known": Plugins([Path("logged.py")]), "strategies": ["logged"], "epochs": 3}


def zero_a_block(path):
    """In a file of tensors, within the largest of them: torch would load it."""
    content, start = bytearray(path.read_bytes()), 200
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            tensors = [member for member in archive.infolist() if "/data/" in member.filename]
        start += max(tensors, key=lambda member: member.file_size).header_offset
    content[start : start + 256] = bytes(256)
    path.write_bytes(content)
    return content


@pytest.mark.usefixtures("processes")
def test_a_failed_rerun_keeps_the_finished_record_and_its_weights(workdir, flags):
    # The plugin's inputs stay the same, or the rerun would be another run. Its second try raises, and its third dies.
    Path("trouble").write_text(
        "with open('tries', 'a') as file: file.write('x'); tries = file.tell()\n"
        "if tries == 2: 1 / 0\n"
        "if tries == 3: os._exit(1)\n"
    )
    [first], folders = sweep(workdir, **flags), Folders.of_suite(workdir, "adhoc")
    weights = folders.weights(first.id).read_bytes()
    for _ in range(2):
        [failed] = sweep(workdir, rerun=True, **flags)
        assert failed.status == "failed" and "kept" in failed.reason
        assert (read(Record, folders.record(first.id)), folders.weights(first.id).read_bytes()) == (
            first,
            weights,
        )


@pytest.mark.parametrize("kind", ["record", "weights", "checkpoint"])
@pytest.mark.usefixtures("processes")
def test_a_damaged_file_is_set_aside_by_name_and_its_run_repeated(workdir, flags, kind):
    [sound], folders = sweep(workdir, **flags), Folders.of_suite(workdir, "adhoc")
    if kind == "checkpoint":
        folders.record(sound.id).unlink()
        Path("trouble").write_text("os._exit(1)")
        sweep(workdir, **flags)
        Path("trouble").unlink()
    content = zero_a_block(path := getattr(folders, kind)(sound.id))
    [again] = sweep(workdir, **flags)
    [kept] = folders.state.glob("set-aside/*")
    assert kept.read_bytes() == content and path.name in again.warnings[0] and kept.name in again.warnings[0]
    assert (without_seconds(again), again.resumed_at) == (without_seconds(sound), [])


def test_evaluate_refuses_damaged_weights_and_names_the_data_that_differs(workdir, cli):
    [record], folders = sweep(workdir), Folders.of_suite(workdir, "adhoc")
    Path("other.txt").write_text(Path("events.txt").read_text() + "1 2 999999\n")
    assert "other.txt" in cli(f"evaluate {folders.record(record.id)} --dataset other.txt")[2]
    zero_a_block(folders.weights(record.id))
    assert "is damaged" in cli(f"evaluate {folders.record(record.id)}")[2]


def test_a_failed_write_names_its_file_and_leaves_the_old_one_alone(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    write_atomically(path := tmp_path / "record.json", b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space left.*record\.json'"):
        write_atomically(path, b"new")
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], b"old")


@pytest.mark.parametrize(
    "content", [None, "src,dst,time\n1,2,0\n", "src,dst,time\n" + "".join(f"{i},0,{i}\n" for i in range(40))]
)
def test_an_unusable_dataset_fails_by_name_and_the_suite_goes_on(workdir, cli, content):
    if content:
        Path("bad.csv").write_text(content)
    Path("two.yaml").write_text('{datasets: [bad.csv, events.txt], models: ["jodie:width=8"], epochs: 1}')
    assert any(
        line.startswith("fail") and "bad.csv" in line
        for line in cli("run two.yaml --dry-run")[1].splitlines()
    )
    status, _, said = cli("run two.yaml --threads 1")
    found = {
        record.dataset: record for record in (read(Record, p) for p in Path("results/two/runs").iterdir())
    }
    assert (status, found["events.txt"].status) == (1, "ok") and "bad.csv" in found["bad.csv"].reason
    assert "events.txt: 600 events among" in said and "[2/2]" in said


def test_a_dataset_that_vanishes_fails_only_its_later_runs(workdir, flags):
    Path("second.txt").write_text(Path("events.txt").read_text() + "1 2 999999\n")
    Path("trouble").write_text("Path('second.txt').unlink(missing_ok=True)")
    first, second = sweep(workdir, datasets=["events.txt", "second.txt"], **flags)
    assert (first.status, second.status) == ("ok", "failed") and "second.txt" in second.reason


def test_a_repeated_key_in_a_suite_is_refused(workdir):
    Path("mine.yaml").write_text("comparisons:\n  - seeds: 5\n    epochs: 1\n    seeds: 1\n")
    with pytest.raises(InputError, match="line 4 sets 'seeds' a second time"):
        load_suite("mine.yaml", {})


def test_skipped_cells_are_not_counted(workdir, cli):
    said = cli(
        "run --dataset events.txt --model jodie:width=8 --strategy fixed --strategy orca --seeds 2 --epochs 1"
    )[2]
    assert [line.split("]")[0] for line in said.splitlines() if line.startswith("[")] == ["[1/2", "[2/2"]
