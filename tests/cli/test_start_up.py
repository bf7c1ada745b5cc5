"""The command in a process of its own: in an awkward folder, with an awkward cache, or interrupted at once."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
KERNELS = """
import numpy as np
from numba import njit
from harness.kernels.cpu.threads import each_thread

@njit
def _fill(out, value, thread, threads):
    out[thread::threads] = value

@njit(cache=True)
def ones(out):
    each_thread(_fill, (out, 1), 2)

@njit(cache=True)
def twos(out):
    each_thread(_fill, (out, 2), 2)

@njit(cache=True)
def both(out):
    ones(out[:2])
    twos(out[2:])
"""


def python(*arguments, **environment):
    done = subprocess.run(
        [sys.executable, *arguments], env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_cache_that_several_processes_built_serves_another(workdir):
    """Each kernel is compiled against a cached one, and the last process loads it before any other."""
    Path("kernels.py").write_text(KERNELS)
    for name, total in (("ones", 4), ("twos", 8), ("both", 6), ("twos", 8), ("both", 6)):
        script = f"from kernels import *; out = np.zeros(4, int); {name}(out); print(out.sum())"
        assert int(python("-c", script, NUMBA_CACHE_DIR="cache", PYTHONPATH=str(ROOT))) == total


def test_the_fork_server_starts_no_pool_of_threads():
    script = (
        "import harness.experiments.launch.preload, numba.np.ufunc.parallel as p; print(p._is_initialized)"
    )
    assert python("-c", script, PYTHONPATH=str(ROOT)).strip() == "False"


def test_files_named_like_pythons_modules_do_not_break_a_run(workdir, cli):
    assert cli("new random")[0] == 0 and Path("random_strategy.py").exists()
    for name in ("random", "secrets", "numpy"):
        Path(f"{name}.py").write_text("raise SystemExit('imported')")
    assert "Report:" in python(ROOT / "run_all.py", "--dataset", "events.txt", "--model", "edgebank")


def test_ctrl_c_while_the_libraries_load_gives_no_traceback():
    """A shell starts a background job with SIGINT ignored, so the test restores the default."""
    started = subprocess.Popen(
        [sys.executable, "-X", "importtime", ROOT / "run_all.py", "--help"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert any(b"numpy" in line for line in started.stderr)
    started.send_signal(signal.SIGINT)
    assert b"Traceback" not in started.stderr.read() and started.wait() == -signal.SIGINT


BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 9)
)
HUNDRED = f"[{','.join(map(str, range(100, 200)))}]"


@pytest.mark.parametrize(
    ("suite", "flags", "message"),
    [
        ("{}", "--tune --lr 2", "would try 20"),
        ("description: 2025-02-30", "", "not valid YAML"),
        ("{}", "--set seeds=2025-02-30", "not valid YAML"),
        ("models: " + "[" * 2000 + "]" * 2000, "", "nested too deeply"),
        ("{}", "--set models=" + "[" * 2000, "nested too deeply"),
        ("models: &own [*own]", "", "nested too deeply"),
        (BOMB, "", "more than 20,000 values"),
        ("#" * 300_000, "", "larger than 256 KiB"),
        (
            f"models: ['tgn:width={HUNDRED}']\nstrategies: ['fixed:size={HUNDRED}']\nseeds: 1000",
            "",
            "10,000,000 runs",
        ),
        ("{}", "--dataset caf\udce9.csv", "not valid UTF-8"),
    ],
    ids=range(10),
)
def test_bad_input_is_one_quick_message(workdir, cli, suite, flags, message):
    Path("mine.yaml").write_text(suite)
    status, _, error = cli(f"run mine.yaml {flags}")
    assert status == 2 and message in error and error.count("\n") == 1
