"""The command in a process of its own: what it imports, and an awkward folder, cache or interruption."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import typer

import harness.data
import harness.profiling
from harness.cli import app
from harness.store.folders import Folders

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
PRELOAD = """
import torch
def asked(*_): raise SystemExit("asked")
torch.cuda.is_available = torch.cuda._lazy_init = asked
import harness.experiments.launch.preload, numba.np.ufunc.parallel as pool
print(pool._is_initialized)
"""
COMMANDS = """
from harness.cli import main
for line, status in {statuses!r}.items():
    try:
        main(line.split())
    except SystemExit as stop:
        assert stop.code == status, line
"""
SPY = """
import sys
from harness import Strategy

class Spy(Strategy):
    name = "spy"

    def next_end(self, start):
        return start + 200

    def metrics(self):
        return {"modules": " ".join(sys.modules)}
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


def test_the_fork_server_starts_no_pool_of_threads_and_asks_nothing_of_cuda():
    assert python("-c", PRELOAD, PYTHONPATH=str(ROOT)).strip() == "False"


def test_files_named_like_pythons_modules_do_not_break_a_run(workdir, cli):
    assert cli("new random")[0] == 0 and Path("random_strategy.py").exists()
    for name in ("random", "secrets", "numpy"):
        Path(f"{name}.py").write_text("raise SystemExit('imported')")
    assert "Report:" in python(ROOT / "run_all.py", "--dataset", "events.txt", "--model", "edgebank")


def test_ctrl_c_while_the_libraries_load_gives_no_traceback(workdir):
    """A shell starts a background job with SIGINT ignored, so the test restores the default."""
    started = subprocess.Popen(
        [sys.executable, "-X", "importtime", ROOT / "run_all.py", "--dry-run"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert any(b"numpy" in line for line in started.stderr)
    started.send_signal(signal.SIGINT)
    assert b"Traceback" not in started.stderr.read() and started.wait() == 130


def imported_by(script):
    """Return the modules that a script has imported when it ends, in a process of its own."""
    printed = python("-c", f"{script}\nimport sys; print('\\n', *sys.modules)", PYTHONPATH=str(ROOT))
    return set(printed.splitlines()[-1].split())


def imported_by_commands(statuses):
    """`statuses` gives each command line the exit status that it must have."""
    return imported_by(COMMANDS.format(statuses=statuses))


def test_help_the_version_and_a_mistyped_flag_import_no_numerical_library():
    commands = typer.main.get_command(app).commands
    names = ["", *commands, *(f"data {name}" for name in commands["data"].commands)]
    statuses = {f"{name} {flag}": status for name in names for flag, status in (("--help", 0), ("--sede", 2))}
    found = imported_by_commands(statuses | {"--version": 0, "run --seeds x": 2})
    assert "typer" in found and not found & {
        "torch",
        "numba",
        "numpy",
        "pandas",
        "matplotlib",
        "rich.markdown",
    }


def test_the_data_commands_import_no_torch(workdir):
    found = imported_by_commands(
        {"data list": 0, "data info events.txt": 0, "data get collegemsg-minutes": 0}
    )
    assert "pandas" in found and not found & {"torch", "numba", "matplotlib", "harness.store"}


def test_what_a_report_is_built_on_imports_no_torch():
    files = [*ROOT.glob("harness/store/[!_]*.py"), *ROOT.glob("harness/analysis/**/[!_]*.py")]
    names = [".".join(file.relative_to(ROOT).with_suffix("").parts) for file in files]
    found = imported_by(f"import harness.profiling.tables, {', '.join(names)}")
    assert "harness.store.weights" in found and not found & {"torch", "numba", "harness.data.loading"}


@pytest.mark.usefixtures("processes")
def test_a_worker_imports_nothing_of_the_command_or_the_report(workdir, cli):
    Path("spy.py").write_text(SPY)
    assert cli("run --dataset events.txt --model jodie --strategy spy --plugin spy.py --epochs 1")[0] == 0
    [(_, record)] = Folders.around(Path("results/adhoc")).recorded()[1]
    found = set(record.strategy_metrics["modules"].split())
    unused = {"matplotlib", "seaborn", "typer", "harness.cli", "harness.report", "harness.trained"}
    assert "torch" in found and not found & unused


def test_public_names_are_listed_before_they_are_imported():
    assert "torch" not in imported_by("import harness; assert {*harness.__all__} < {*dir(harness)}")
    assert "harness.data.loading" in imported_by("import harness; harness.data.load, harness.errors.RunError")
    for package in (harness, harness.data, harness.profiling):
        assert all(getattr(package, name) for name in package.__all__) and not hasattr(package, "Stratgy")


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
