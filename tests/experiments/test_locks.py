"""A sweep on a file system that has no locks."""

import errno
import os
from pathlib import Path

import pytest

fcntl = pytest.importorskip("fcntl")


@pytest.mark.parametrize("code", [errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP])
def test_a_sweep_runs_without_locks_and_names_the_folder(workdir, cli, monkeypatch, code):
    def flock(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(fcntl, "flock", flock)
    status, _, error = cli("run --dataset events.txt --model edgebank --threads 1")
    assert status == 0 and "locks" in error and "--out" in error
    assert len(list(Path("results/adhoc/runs").iterdir())) == 1
