"""What counts as a plugin's input, and what does not. A hook is called directly, and nothing is trained."""

import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from harness.experiments import reads
from harness.experiments.inputs import Readers
from harness.plugins import Plugins
from harness.store.checkpoint import INPUTS

PLUGIN = """
import glob, importlib, logging, multiprocessing, os, runpy, sqlite3, subprocess, sys, tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
import numpy as np, pandas as pd, torch
from harness import Strategy

HERE = Path(__file__).parent

class Mine(Strategy):
    name = "mine"

    def prepare(self, context):
        {}
"""


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    (tmp_path / "project/own").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield
    for name in ("chosen_size", "deeper_size"):
        sys.modules.pop(name, None)


def readers_of(folder="own"):
    plugin = Plugins([Path(folder, "mine.py")]).strategies["mine"]
    return plugin, Readers.of([plugin], {})


def watched(statements):
    """Run the statements as a hook. Return a function that describes what has changed since, and the inputs."""
    Path("own/mine.py").write_text(PLUGIN.format(statements.replace("\n", "\n" + " " * 8)))
    plugin, readers = readers_of()
    with reads.watching(log := {}):
        plugin().prepare(None)
    inputs = readers.inputs(log, {})
    return lambda: readers.change_in(inputs), inputs


def text(path, content):
    Path(path).write_text(f"SIZE = {content}\n")


@pytest.mark.parametrize(
    ("statement", "path", "write"),
    [
        ("open('a.txt').close()", "a.txt", text),
        ("(HERE / 'a.txt').read_bytes()", "own/a.txt", text),
        ("(HERE.parent / 'a.txt').read_bytes()", "a.txt", text),
        ("np.load('a.npy')", "a.npy", np.save),
        ("np.load('a.npy', mmap_mode='r')", "a.npy", np.save),
        ("np.fromfile('a.bin', 'u1')", "a.bin", text),
        ("pd.read_csv('a.csv')", "a.csv", text),
        ("pd.read_parquet('a.pq')", "a.pq", lambda path, n: pd.DataFrame({"n": [n]}).to_parquet(path)),
        ("torch.load('a.pt')", "a.pt", lambda path, n: torch.save(n, path)),
        ("sqlite3.connect('a.db').close()", "a.db", text),
        ("runpy.run_path('a.py')", "a.py", text),
        ("importlib.import_module('chosen_size')", "own/chosen_size.py", text),
        ("__import__('chosen_size')", "own/chosen_size.py", text),
        ("os.path.getsize('a.txt')", "a.txt", text),
        ("with ThreadPoolExecutor() as pool: list(pool.map(np.load, ['a.npy']))", "a.npy", np.save),
    ],
)
def test_a_file_is_an_input_however_it_is_read(statement, path, write):
    write(path, 1)
    change, _ = watched(statement)
    write(path, 1)
    assert change() is None
    write(path, 22)
    assert Path(path).name in change() and "has changed" in change()
    Path(path).unlink()
    assert "is missing" in change()


def test_a_module_that_was_already_imported_counts_with_its_own_imports():
    Path("own/chosen_size.py").write_text("from deeper_size import SIZE\n")
    text("own/deeper_size.py", 1)
    watched("importlib.import_module('chosen_size')")
    change, _ = watched("importlib.import_module('chosen_size')")
    assert change() is None
    text("own/deeper_size.py", 22)
    assert "deeper_size.py" in change()


@pytest.mark.parametrize(
    "statement",
    [
        "(HERE / 'chosen_size.py').exists()",
        "os.path.isfile('own/chosen_size.py')",
        "os.access('own/chosen_size.py', os.R_OK)",
        "try: open('own/chosen_size.py')\nexcept OSError: pass",
        "try: importlib.import_module('chosen_size')\nexcept ImportError: pass",
        "glob.glob('own/chosen_size.py')",
        "os.listdir(HERE)",
        "list(HERE.glob('*.py'))",
        "glob.glob('own/*')",
    ],
)
def test_a_file_that_appears_where_a_plugin_looked_is_a_change(statement):
    change, _ = watched(statement)
    Path("elsewhere.py").touch()
    assert change() is None
    Path("own/chosen_size.py").touch()
    assert change()


@pytest.mark.parametrize("statement", ["os.getenv('SIZE')", "os.environ.get('SIZE')", "'SIZE' in os.environ"])
@pytest.mark.parametrize("before", [None, "a secret"])
def test_a_variable_is_an_input_and_its_value_is_not_stored(statement, before, monkeypatch):
    if before:
        monkeypatch.setenv("SIZE", before)
    change, inputs = watched(statement)
    monkeypatch.setenv("OTHER", "1")
    assert change() is None and b"secret" not in INPUTS.dump_json(inputs)
    monkeypatch.setenv("SIZE", "2")
    assert "SIZE" in change()


@pytest.mark.parametrize(
    "statement",
    [
        "subprocess.run([sys.executable, '-S', '-c', ''])",
        "os.system('exit 0')",
        "worker = multiprocessing.get_context('spawn').Process(); worker.start(); worker.kill(); worker.join()",
        "dict(os.environ)",
    ],
)
def test_input_that_cannot_be_followed_always_counts_as_changed(statement):
    assert "cannot be checked" in watched(statement)[0]()


@pytest.mark.parametrize(
    "statement",
    [
        "with open('out/log', 'a') as log: print(os.urandom(8), file=log)",
        "if not os.path.exists('out/log'): Path('out/log').write_text('header')\nopen('out/log', 'a').close()",
        "handler = logging.FileHandler(Path('out/log').resolve()); handler.stream.write('a'); handler.close()",
        "os.makedirs('out/deep', exist_ok=True); np.save('out/deep/a', np.random.rand()); np.load('out/deep/a.npy')",
        "pd.DataFrame(np.random.rand(2)).to_csv('out/a.csv')",
        "torch.save(torch.rand(2), 'out/a.pt')",
        "with tempfile.TemporaryDirectory() as tmp: Path(tmp, 'a').write_text('a'); Path(tmp, 'a').read_text()",
        "with tempfile.NamedTemporaryFile() as file: Path(file.name).read_text()",
        "os.listdir('out'); Path('out/log').write_bytes(os.urandom(8))",
        "import colorsys, scipy.stats; importlib.import_module('json')",
    ],
)
def test_a_plugins_own_output_and_its_libraries_are_no_change(statement):
    Path("out").mkdir()
    first, second = watched(statement)[0], watched(statement)[0]
    assert (first(), second()) == (None, None)


def test_a_file_that_a_plugin_made_because_it_was_missing_is_an_input():
    change, _ = watched("if not Path('table').exists(): Path('table').write_text('1')")
    assert change() is None
    Path("table").write_text("22")
    assert "table" in change()


def test_a_file_that_changes_after_it_was_read_is_never_taken_as_unchanged():
    Path("count").write_text("1")
    assert "count" in watched("Path('count').write_text(Path('count').read_text() + '1')")[0]()


def test_no_path_of_the_machine_is_stored_and_the_project_can_move(tmp_path, monkeypatch):
    for path in ("own/a", "b", tmp_path / "outside"):
        text(path, 1)
    change, inputs = watched(
        f"for path in HERE / 'a', Path('b'), Path({str(tmp_path / 'outside')!r}): path.read_text()"
    )
    stored = INPUTS.dump_json(inputs).decode()
    assert not any(part in stored for part in (tmp_path.name, "project", "outside"))
    text(tmp_path / "outside", 22)
    assert "outside its folder" in change()
    text(tmp_path / "outside", 1)
    monkeypatch.chdir(shutil.move(tmp_path / "project", tmp_path / "moved"))
    assert readers_of()[1].change_in(inputs) is None
    shutil.rmtree(tmp_path / "cache")
    assert "only the training's machine knows" in readers_of()[1].change_in(inputs)


def test_a_watch_leaves_pythons_functions_as_they_were():
    before = os.stat, type(os.environ).__getitem__, set(os.supports_fd)
    with pytest.raises(ZeroDivisionError):
        watched("1 / 0")
    assert (os.stat, type(os.environ).__getitem__, os.supports_fd) == before
