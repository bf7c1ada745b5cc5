"""A run's process ends with all that it started, however the run or the sweep ends."""

import multiprocessing
import os
import signal
import subprocess
import sys

import pytest

from harness.experiments.launch.process import Parcel, Process
from tests.waiting import eventually, is_gone

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux hands orphans to the keeper")
FAMILY = """
import ctypes, os, subprocess, time

def start_family():
    '''Start a child, a grandchild, an orphan in a session of its own, and a fork that holds this process's pipes.'''
    child = subprocess.Popen(["sh", "-c", "sleep 300 & echo $!; wait"], stdout=subprocess.PIPE)
    parent = subprocess.Popen(["sh", "-c", "sleep 300 & echo $!"], stdout=subprocess.PIPE, start_new_session=True)
    parent.wait()
    if (fork := os.fork()) == 0:
        time.sleep(300)
        os._exit(0)
    return [os.getpid(), child.pid, int(child.stdout.readline()), int(parent.stdout.readline()), fork]

def hold_the_gil():
    ctypes.PyDLL(None).sleep(300)
"""
SWEEP = """
import multiprocessing, pickle
from harness.experiments.launch.keeper import keep

def work(messages):
    print(*start_family(), flush=True)
    hold_the_gil()

if __name__ == "__main__":
    context = multiprocessing.get_context("spawn")
    own, other = context.Pipe()
    try:
        context.Process(target=keep, args=(pickle.dumps(work), "fork", context.Pipe()[0], other)).start()
        time.sleep(300)
    finally:
        own.close()
"""


@pytest.mark.parametrize(
    ("end", "error"), [("pass", "None"), ("os._exit(7)", "status 7"), ("hold_the_gil()", None)]
)
def test_a_runs_descendants_end_with_it(end, error):
    def work(send):
        names = {}
        exec(FAMILY, names)
        send(names["start_family"]())
        exec(end, names)

    process = Process(Parcel.of(work, []))
    try:
        messages = process.messages(wait=True)
        pids = next(messages)
        if error:
            assert error in str(next(messages).error)
        else:
            assert not any(map(is_gone, pids))
    finally:
        process.stop()
    assert len(pids) == 5 and all(map(is_gone, pids))


@pytest.mark.parametrize(
    ("kill", "number"), [("killpg", "SIGINT"), ("kill", "SIGKILL"), ("killpg", "SIGKILL")]
)
def test_a_runs_descendants_end_with_the_sweep(tmp_path, kill, number):
    (script := tmp_path / "sweep.py").write_text(FAMILY + SWEEP)
    with subprocess.Popen(
        [sys.executable, script],
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as sweep:
        pids = [*map(int, sweep.stdout.readline().split())]
        getattr(os, kill)(sweep.pid, getattr(signal, number))
    assert len(pids) == 5
    eventually(lambda: all(map(is_gone, pids)))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_pools_worker_can_start_a_run():
    """The worker is daemonic, and inherits a fork server that it cannot use."""

    def started():
        process = Process(Parcel.of(lambda send: "done", []))
        [ended] = process.messages(wait=True)
        process.stop()
        return ended.value

    def in_worker():
        assert started() == "done" and multiprocessing.current_process().daemon

    assert started() == "done"
    worker = multiprocessing.get_context("fork").Process(target=in_worker, daemon=True)
    worker.start()
    worker.join()
    assert worker.exitcode == 0
