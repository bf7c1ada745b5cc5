"""A run is known by its data's content, and not by the path that was typed."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import harness
from harness.analysis.comparison import read_comparisons
from harness.experiments.machine import this_machine
from harness.experiments.planning.suite import load_suite
from harness.profiling import sweep as profiling
from harness.store.events import content_key
from harness.store.folders import Folders
from harness.store.record import Record, read
from tests.streams import plugins
from tests.sweeps import CELL, sweep, sweep_of

FOLDERS = Folders.of_suite(Path(), "adhoc")


def moved(workdir):
    (workdir / "elsewhere").mkdir()
    return str(Path("events.txt").rename(workdir / "elsewhere/renamed.txt"))


def written():
    return {path: path.stat().st_mtime_ns for path in FOLDERS.results.glob("[rw]*/*")}


def test_moved_data_trains_nothing_again_and_stays_one_comparison(workdir):
    [first] = sweep(workdir, epochs=1)
    before, path = written(), moved(workdir)
    [again] = sweep(workdir, epochs=1, datasets=[path])
    assert again == first and written() == before and not FOLDERS.earlier

    sweep(workdir, epochs=1, datasets=[path], seeds=2)
    [comparison] = read_comparisons(FOLDERS)
    assert comparison.dataset == path and len(FOLDERS.recorded()[1]) == 2
    assert before.items() < written().items()
    assert read(Record, FOLDERS.record(first.id)).dataset == "events.txt"


@pytest.mark.parametrize("lost", [".events", "elsewhere"], ids=["from the file", "from the copy"])
def test_a_reused_run_finds_its_events(workdir, lost):
    [record] = sweep(workdir, models=["edgebank"])
    expected = harness.restore(FOLDERS.results).top_k(1)
    sweep(workdir, models=["edgebank"], datasets=[moved(workdir)])
    assert len([*Path(".events").iterdir()]) == 1
    shutil.rmtree(lost)
    assert harness.restore(FOLDERS.record(record.id)).top_k(1).equals(expected)


def test_later_events_take_node_features_from_where_they_are_now(workdir):
    np.save("nodes.npy", np.random.default_rng(0).random((40, 2)))
    [first] = sweep(workdir, models=["edgebank"], datasets=["events.txt:node_features=nodes.npy"])
    Path("nodes.npy").rename("other.npy")
    [again] = sweep(workdir, models=["edgebank"], datasets=["events.txt:node_features=other.npy"])
    model = harness.restore(FOLDERS.results)
    model.update(pd.DataFrame({"src": [1], "dst": [35], "time": [50_000]}))
    assert again.id == first.id and np.allclose(model.events.node_features[-1], np.load("other.npy")[35])


def test_data_that_one_sweep_names_twice_is_run_once_under_its_first_name(workdir):
    shutil.copy("events.txt", "copy.txt")
    planned = sweep_of(workdir, datasets=["events.txt", "copy.txt"], seeds=2)
    runs = planned.plan(this_machine())
    assert [(run.job.dataset, run.job.seed) for run in runs] == [("events.txt", 0), ("events.txt", 1)]
    assert any("copy.txt" in line and "events.txt" in line for line in planned.datasets.readings)


def test_other_ids_labels_times_or_reading_are_other_content(workdir):
    log = pd.DataFrame({"src": [*"abab"], "dst": [*"xyyx"], "time": range(4), "label": [0, 1, 0, 1]})
    streams = [
        harness.load(log),
        harness.load(log.assign(src=[*"cdcd"])),
        harness.load(log.assign(label=[1, 1, 0, 1])),
        harness.load(log.assign(time=range(5, 9))),
        harness.load(log.rename(columns={"src": "source"})),
        harness.load(log, bipartite=True),
    ]
    assert len({stream.digest for stream in streams}) == 1
    assert len({*map(content_key, streams)}) == len(streams)


def test_a_profile_of_moved_data_is_reused_under_its_new_name(workdir, monkeypatch):
    def profiles(*datasets):
        suite = load_suite(None, CELL | {"datasets": datasets, "profile": True})
        return profiling.run(profiling.plan([suite], plugins(), workdir, {}), FOLDERS, False, quiet=True)

    monkeypatch.setattr(profiling, "_fill", lambda planned, _: planned.profile)
    shutil.copy("events.txt", "copy.txt")
    [first] = profiles("events.txt", "copy.txt")
    monkeypatch.setattr(profiling, "_fill", None)
    [again] = profiles("copy.txt")
    assert (first.dataset, again.dataset, again.id) == ("events.txt", "copy.txt", first.id)
    assert read(type(again), FOLDERS.profile(again.id)).dataset == "copy.txt"
