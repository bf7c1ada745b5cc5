"""`make gpu-bundle`, `gpu-check` and `gpu-publish`, with no network and with stand-ins for the long parts."""

import json
import os
import re
import shutil
import signal
import sys
import sysconfig
import tarfile
import time
import tomllib
import zipfile
from dataclasses import replace
from importlib.metadata import requires
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from harness import load
from harness.analysis.comparison import read_comparisons
from harness.experiments.planning.suite import load_suite
from harness.store.folders import Folders
from tests.streams import random_stream
from tests.sweeps import sweep
from tools.gpu_check import FINDINGS, RECORDS, ROOT, Refused, bundle, data, page, run
from tools.gpu_check.publish import publish
from tools.gpu_check.sweep import train

FOR_DOWNLOADS = {"pooch", "aiohttp"}
FACTS = {
    "date": "2030-01-02",
    "device": "cuda",
    "data": "some events",
    "hardware": {"gpu": "a stand-in", "cpu": "another"},
    "versions": {"python": "3.12.3", "torch": "2.11.0"},
}


def names(requirements):
    parsed = map(Requirement, requirements or ())
    return {canonicalize_name(r.name) for r in parsed if not r.marker or r.marker.evaluate({"extra": ""})}


@pytest.mark.skipif(sys.platform != "linux", reason="a node runs Linux")
def test_the_wheels_and_a_node_hold_all_that_the_project_requires():
    wheels = names(line for line in bundle.WHEELS.read_text().splitlines() if not line.startswith("#"))
    own = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    needed = names(own).union(*(names(requires(name)) for name in wheels))
    # The manual's list is what a user puts on the node, so it must supply all that the bundle lacks.
    [listed] = re.findall(r"node's Python needs (.*)", (ROOT / "docs/gpu.md").read_text(encoding="utf-8"))
    on_the_node = needed & {*re.findall(r"[\w-]+", listed.lower())}
    present = on_the_node.union(*(names(requires(name)) for name in on_the_node))
    assert needed - wheels - present == FOR_DOWNLOADS and not on_the_node & wheels


def test_no_module_imports_at_its_top_what_only_downloads_need():
    """A node has none of those packages."""
    imported = set()
    for package in ("harness", "baselines", "cascade", "tools/gpu_check"):
        for path in (ROOT / package).rglob("*.py"):
            imported |= {
                *re.findall(r"^(?:from|import) (\w+)", path.read_text(encoding="utf-8"), re.MULTILINE)
            }
    assert "torch" in imported and not {*map(canonicalize_name, imported)} & FOR_DOWNLOADS


@pytest.mark.parametrize("split", [None, (70, 100)])
def test_packed_data_loads_as_the_same_stream(tmp_path, split):
    stream = replace(random_stream(0, edge_width=3, node_width=2, ties=False), split=split)
    packed = data.pack(stream, tmp_path, None)
    assert load(packed["dataset"], tmp_path).digest == stream.digest and "its own 3" in packed["about"]


@pytest.fixture
def bundled(tmp_path, monkeypatch):
    def download(folder, python, processor):
        folder.mkdir(parents=True)
        with zipfile.ZipFile(folder / "lacking.whl", "w") as wheel:
            wheel.writestr("lacking.py", "")

    def make(most, python=None):
        monkeypatch.setattr(bundle, "MOST_BYTES", most)
        version, processor = python or sysconfig.get_python_version(), sysconfig.get_platform().split("-")[-1]
        bundle.bundle(tmp_path / "bundle", "synthetic:events=2000,edge_features=50", None, version, processor)
        return bundle.unpack(tmp_path / "bundle", tmp_path / "node")

    monkeypatch.setattr(bundle, "download", download)
    return make


@pytest.mark.skipif(sys.platform != "linux", reason="a node runs Linux")
def test_random_features_stand_in_for_those_that_do_not_fit_and_the_name_says_so(bundled, tmp_path):
    facts = bundled(100_000)
    assert (facts["dataset"], facts["random_features"]) == ("synthetic-random-features.yaml", 50)
    assert "50 random edge features" in facts["about"] and bundle.size(tmp_path / "bundle") < 100_000
    assert len(load(facts["dataset"], tmp_path / "node/data")) == 2000
    assert (tmp_path / "node/site/lacking.py").exists()


def test_wheels_for_another_python_are_left_out(bundled, tmp_path, capsys):
    assert bundled(10**6, "3.99")["random_features"] is None
    assert not (tmp_path / "node/site").exists() and "for Python 3.99" in capsys.readouterr().out


def test_a_bundle_that_is_too_large_or_in_a_used_folder_is_refused(bundled, tmp_path):
    with pytest.raises(Refused, match="Choose a smaller dataset"):
        bundled(1000)
    (tmp_path / "bundle").mkdir()
    (tmp_path / "bundle/notes.txt").touch()
    with pytest.raises(Refused, match="holds other files"):
        bundled(10**6)


def test_a_part_that_fails_or_runs_out_of_time_loses_only_its_own_rest(tmp_path, request):
    # As `run` does: if these tests were started in the background, the parts would ignore an interrupt.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    out, archive, tests = tmp_path / "out", tmp_path / "kept/check.tar.gz", tmp_path / "test_some.py"
    tests.write_text(
        "import os, signal\ndef test_good(): pass\ndef test_bad(): assert False\n"
        "def test_cut_short(): os.kill(os.getpid(), signal.SIGINT); signal.pause()\n"
    )
    pytests = [*run.PYTEST, f"--junitxml={out}/some.xml", f"--rootdir={tmp_path}", str(tests)]
    planned = [
        run.Part("endless", 2, ["-c", "import signal; signal.pause()"]),
        run.Part("some", 120, pytests),
        # It has only the time that is left over.
        run.Part("copies", 0, ["-c", f"import shutil; shutil.copy({str(archive)!r}, {str(tmp_path)!r})"]),
    ]
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    assert not run.carry_out(planned, FACTS, environment, out, archive, time.monotonic())

    def parts_in(path):
        with tarfile.open(path) as packed:
            return json.load(packed.extractfile(f"gpu-check/{RECORDS}/{FINDINGS}"))["parts"]

    early, last = parts_in(tmp_path / "check.tar.gz"), parts_in(archive)
    assert [part["outcome"] for part in last.values()] == ["out of time", "failed", "passed"]
    assert (early["some"]["passed"], early["some"]["failed"]) == (1, ["test_bad"])
    assert not run.carry_out(planned, FACTS, environment, tmp_path / "late", archive, time.monotonic() - 200)
    assert {part["outcome"] for part in parts_in(archive).values()} == {"not run"}


def test_a_rehearsal_has_the_boards_runs_and_leaves_records_but_no_report(workdir):
    ready = data.ready("cpu", "synthetic:events=600", str(workdir), 4, str(workdir))
    _, cascade, _, board = run.parts(workdir, "cpu", ready)
    rehearsed = load_suite("benchmark-gpu", json.loads(board.arguments[-1])["flags"]).benchmark
    real = load_suite("benchmark-gpu", {}).benchmark
    assert (rehearsed.entries, rehearsed.all_seeds()) == (real.entries, real.all_seeds())
    assert [each.model for each in rehearsed.workloads()] == [each.model for each in real.workloads()]

    asked = json.loads(cascade.arguments[-1])
    asked["flags"] |= {"models": ["jodie"], "strategies": ["fixed"], "seeds": 1, "engine": "reference"}
    assert train(**asked)
    [record] = page.records(workdir / cascade.records)
    assert len(record["curve"]) == 2 and record["options"]["settings"]["random_edge_features"] == 4
    assert not (workdir / "figures").exists()


@pytest.fixture
def archived(workdir):
    """An archive of two runs on this CPU, with the device of the test's choice written over theirs."""
    records = sweep(workdir, strategies=["fixed:size=100", "fixed:size=200"], device="cpu")
    folder = Folders.of_suite(workdir / "out", "gpu", publish=True)
    shutil.copytree("results/adhoc", folder.results)
    shutil.copytree(ROOT / "docs", "checkout/docs")
    figures = {"PyG, seconds": 3.0, "ours, seconds": 0.125, "ours, speedup over PyG": 24.0}

    def make(check="cuda", runs="cuda", engine="passed"):
        for record, status in zip(records, ("ok", "failed"), strict=True):
            changes = {"device": runs, "hardware": FACTS["hardware"], "status": status}
            changes["reason"] = "It ran out of memory." if status == "failed" else None
            record.model_copy(update=changes).save(folder.record(record.id))
        parts = {
            "agreement": {"outcome": engine},
            "pyg": {"outcome": "passed", "figures": {"test_a[900]": figures}},
        }
        (folder.results / FINDINGS).write_text(json.dumps(FACTS | {"device": check, "parts": parts}))
        run._archive(workdir / "out", workdir / "check.tar.gz")
        return workdir / "check.tar.gz"

    return make


def test_an_archive_becomes_published_records_and_the_figures_of_the_page(archived):
    root, docs = Path("checkout"), Path("checkout/docs/gpu.md")
    publish(archived(), root)
    text, folders = docs.read_text(encoding="utf-8"), Folders.of_suite(root, "gpu", publish=True)
    assert "on a stand-in" in text and "0.125 s, 24.0 times" in text and page.NOTHING not in text
    assert "`fixed:size=200`: It ran out of memory." in text and "| `fixed:size=100` | tuned |" in text
    assert [list(group.runs) for group in read_comparisons(folders)] == [
        ["fixed:size=100"]
    ] and folders.page.exists()
    publish(archived(engine="failed"), root)
    assert "0.125" not in docs.read_text(encoding="utf-8")


def test_neither_a_rehearsal_nor_another_file_is_published(archived):
    for devices in (("cpu", "cuda"), ("cuda", "cpu")):
        with pytest.raises(Refused, match="rehearsal"):
            publish(archived(*devices), Path("checkout"))
    with pytest.raises(Refused, match="no archive"):
        publish(Path("events.txt"), Path("checkout"))
    assert not Path("checkout/results").exists()


def test_the_page_says_what_is_published():
    text = (ROOT / "docs/gpu.md").read_text(encoding="utf-8")
    assert page.with_findings(text, ROOT / RECORDS) == text
