"""A run's ID covers the source that can change its result, and no other."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness import load, sources
from harness.experiments import provenance
from harness.experiments.machine import this_machine
from harness.experiments.run.execute import Run
from harness.plugins import Plugins
from tests.streams import SMALL
from tests.sweeps import sweep, sweep_of

ROOT = sources.HARNESS.parent
PLUGIN = """
from harness import Strategy
from {helper} import SIZE

class Mine(Strategy):
    name = "mine"

    def next_end(self, start):
        return start + SIZE
"""


def covered(workdir, **flags):
    planned = sweep_of(workdir, **flags)
    job = planned.plan(this_machine())[0].job
    files = {
        *provenance.engine_files(job.settings.engine, "cpu"),
        *provenance.plugin_sources(job.plugin_classes),
    }
    return {path.relative_to(ROOT).as_posix() for path in files}


def test_the_files_that_an_id_covers(workdir):
    tgn, jodie = (
        covered(workdir),
        covered(workdir, models=["jodie"], strategies=["cascade"], engine="reference"),
    )
    both = (
        "data/stream.py",
        "data/split.py",
        "training/trainer.py",
        "strategy/combined.py",
        "evaluation/metrics.py",
    )
    assert {f"harness/{name}" for name in both} <= tgn & jodie
    assert {"harness/models/tgn.py", "harness/kernels/cpu/lanes.py", "baselines/fixed.py"} <= tgn - jodie
    assert "harness/store/settings.py" in tgn
    assert {"harness/models/jodie.py", "cascade/sensor.py"} <= jodie - tgn
    idle = (
        "report/",
        "cli/",
        "store/record",
        "store/design",
        "profiling/",
        "launch/",
        "read/",
        "gpu/",
        "apan",
        "orca",
        "independent",
    )
    assert not [path for path in tgn | jodie if any(name in path for name in idle)]
    assert sources.HARNESS / "kernels/gpu/attention.py" in provenance.engine_files("tuned", "cuda")


def test_an_import_is_found_in_every_kind_of_statement(tmp_path):
    places = {
        "a": "def f():\n    class C:\n        from . import a",
        "b": "if x:\n    pass\nelse:\n    from . import b",
        "c": "try:\n    pass\nexcept E:\n    from . import c",
        "d": "try:\n    pass\nfinally:\n    from . import d",
        "e": "match x:\n    case 1:\n        from . import e",
        "f": "with x:\n    while y:\n        from . import f",
    }
    for name in places:
        (tmp_path / f"{name}.py").touch()
    (tmp_path / "root.py").write_text("\n".join(places.values()))
    found = sources.reached_from([tmp_path / "root.py"], lambda path: True)
    assert {path.stem for path in found.files} == {"root", *places}


def test_every_file_that_runs_during_training_is_covered(workdir):
    """Held to what Python really executes, and not to another reading of the imports."""
    flags = {"models": [f"tgn:{SMALL},layers=2"], "strategies": ["cascade:size=50+orca:budget=5+prism"]}
    job, stream, ran = sweep_of(workdir, **flags).plan(this_machine())[0].job, load("events.txt"), set()
    Run(job, stream, job.blank_record(stream)).train(0, lambda share: None)  # compiles
    run = Run(job, stream, job.blank_record(stream))
    sys.setprofile(lambda frame, *_: ran.add(frame.f_code.co_filename))
    try:
        run.train(0, lambda share: None)
    finally:
        sys.setprofile(None)
    own = {Path(name).relative_to(ROOT).as_posix() for name in ran if Path(name).is_relative_to(ROOT)}
    own = {name for name in own if name.startswith(("harness", "cascade", "baselines"))}
    assert len(own) > 30 and own <= covered(workdir, **flags)


@pytest.mark.usefixtures("processes")
def test_editing_a_plugins_helper_makes_a_new_run_and_editing_its_neighbour_does_not(workdir):
    Path("own/gadgets").mkdir(parents=True)
    Path("own/mine.py").write_text(PLUGIN.format(helper="sizes_of_mine"))
    Path("own/sizes_of_mine.py").write_text("from gadgets.deep import SIZE\n")
    found = []
    for size, neighbour in ((100, ""), (100, "x = 1"), (200, "x = 1")):
        Path("own/gadgets/deep.py").write_text(f"SIZE = {size}\n")
        Path("own/gadgets/other.py").write_text(neighbour)
        [record] = sweep(workdir, known=Plugins([Path("own/mine.py")]), strategies=["mine"], epochs=1)
        found.append(record)
    assert found[0] == found[1] and found[2].id != found[0].id
    assert [record.batch_sizes["max"] for record in found] == [100, 100, 200]


def test_an_id_covers_the_version_of_a_plugins_library_and_not_where_it_lies(workdir, monkeypatch):
    def digest(folder):
        Path(folder).mkdir()
        Path(folder, "mine.py").write_text(
            PLUGIN.replace("from {helper} import SIZE", "import scipy.stats, json")
        )
        provenance._version.cache_clear()
        return provenance.plugin_digest([Plugins([Path(folder, "mine.py")]).strategies["mine"]])

    first, moved = digest("a"), digest("b")
    monkeypatch.setattr(provenance, "version", lambda name: "99")
    assert first == moved != digest("c")
    provenance._version.cache_clear()


def python(script, **more):
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, env=os.environ | more)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_users_own_packages_hide_no_built_in(workdir):
    for package in ("baselines", "cascade"):
        Path(package).mkdir()
        Path(package, "__init__.py").touch()
    Path("baselines/_sizes.py").write_text("SIZE = 70\n")
    Path("baselines/mine.py").write_text(PLUGIN.format(helper="._sizes"))
    Path("script.py").write_text(
        "import harness\n"
        f"table = harness.run(datasets='events.txt', models='tgn:{SMALL},layers=2', epochs=1, threads=1, quiet=True,\n"
        "    strategies=['fixed', 'cascade', 'orca', 'mine'])\n"
        "print(*table.strategy[table.test_ap > 0])\n"
    )
    assert python("script.py", PYTHONPATH=str(ROOT)).split() == ["fixed", "cascade", "orca", "mine"]


@pytest.mark.parametrize("folder", ["harness/kernels", "."], ids=["a kernel", "a plugin"])
def test_editing_a_compiled_functions_helper_compiles_it_again(workdir, folder):
    shutil.copytree(sources.HARNESS, "harness", ignore=shutil.ignore_patterns("__pycache__"))
    package = "harness.kernels." * (folder != ".")
    Path(folder, "outer.py").write_text(
        f"from numba import njit\nfrom {package}inner import inner\n@njit(cache=True)\ndef outer(): return inner()\n"
    )
    first_line = "" if package else "from harness import Strategy"  # as every plugin begins
    Path("script.py").write_text(
        f"{first_line}\nfrom {package}outer import outer\nprint(outer(), sum(outer.stats.cache_hits.values()))"
    )
    seen = []
    for value in (1, 1, 22):
        Path(folder, "inner.py").write_text(f"from numba import njit\n@njit\ndef inner(): return {value}\n")
        seen.append(python("script.py").strip())
    assert seen == ["1 0", "1 1", "22 0"]
