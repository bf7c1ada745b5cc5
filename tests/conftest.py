import gc
import os
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import torch

from harness.cli import main
from harness.data.read import fields
from harness.experiments.launch import launcher, process
from harness.experiments.run import load
from harness.kernels.engine import use_threads
from harness.report import figures
from tests.in_process import InProcess
from tests.quiet_machine import sitecustomize
from tests.streams import random_stream
from tests.tiny_benchmark import tiny  # noqa: F401

# Workers share the cores, so every run would be disturbed. A new process finds sitecustomize.py on either path.
QUIET_MACHINE = str(Path(sitecustomize.__file__).parent)
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [QUIET_MACHINE, os.environ.get("PYTHONPATH")]))
os.environ.pop(load.IGNORE, None)
sys.path.insert(0, QUIET_MACHINE)
sitecustomize.quieten(load)
if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"

# By default the collector runs so often that it takes a twentieth of the time.
gc.set_threshold(50_000)

TESTS = Path(__file__).parent
FIRST = [TESTS / name for name in ("baselines/test_orca.py", "analysis", "data", "report/test_published.py")]
"""The first compiles most of the kernels. The others need few, so no other worker compiles the same meanwhile."""
CELLS = cache(fields.cells)


def pytest_collection_modifyitems(items):
    def place(item):
        return next((n for n, first in enumerate(FIRST) if item.path.is_relative_to(first)), len(FIRST))

    items.sort(key=place)


def pytest_collection_finish():
    """The libraries are imported by now, and every full collection would go through all their objects."""
    gc.freeze()


@pytest.fixture(autouse=True)
def _one_thread():
    """Test tensors are tiny, and idle threads spin. Tests of threading set their own count."""
    use_threads(1)


@pytest.fixture(autouse=True)
def _runs_in_process(request, monkeypatch):
    """Runs stay in the test's process, unless they are timed or could leave a GPU in a bad state."""
    if not (request.path.is_relative_to(TESTS / "benchmarks") or torch.cuda.is_available()):
        monkeypatch.setattr(launcher, "Process", InProcess)


@pytest.fixture
def processes(_runs_in_process, monkeypatch):
    """Give each run a process of its own from now on, as a user's runs have."""
    monkeypatch.setattr(launcher, "Process", process.Process)


@pytest.fixture(autouse=True)
def _no_figures(request, monkeypatch):
    """Drawing takes most of a small sweep's time, so it is left to the tests that use `drawn`."""
    if "drawn" not in request.fixturenames:
        monkeypatch.setattr(figures, "draw", lambda *_, **__: None)


@pytest.fixture
def real_load(monkeypatch):
    """Let runs see the other work on the machine, as a user's runs do."""
    monkeypatch.setenv(sitecustomize.REAL_LOAD, "1")


@pytest.fixture
def drawn():
    """Let reports draw their figures."""


@pytest.fixture
def workdir(tmp_path, monkeypatch):
    """An empty current folder that holds a small `src dst time` file, events.txt."""
    monkeypatch.chdir(tmp_path)
    # Finding a file's layout splits its lines one by one, and every run reads these same lines again.
    monkeypatch.setattr(fields, "cells", lambda line, separator: CELLS(line, separator).copy())
    stream = random_stream(0, events=600, nodes=30)
    np.savetxt("events.txt", np.stack([stream.src, stream.dst, stream.time], axis=1), fmt="%d")
    return tmp_path


@pytest.fixture
def cli(capsys):
    """Run a command line; return its exit status, output and error output."""

    def run(line):
        with pytest.raises(SystemExit) as stop:
            main(line.split() if isinstance(line, str) else line)
        return (stop.value.code, *capsys.readouterr())

    return run
