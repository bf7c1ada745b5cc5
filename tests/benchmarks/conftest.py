"""CASCADE_BENCH_DATASET names the stream, and CASCADE_BENCH_EDGE_FEATURES gives it so many random features.

Both may list several, between semicolons. The published figures used "collegemsg;wikipedia-edges" and "0;172".
To leave out AVX-512, set NUMBA_CPU_NAME=haswell, NUMBA_CPU_FEATURES=+avx2,+fma, ATEN_CPU_CAPABILITY=avx2,
MKL_ENABLE_INSTRUCTIONS=AVX2 and ONEDNN_MAX_CPU_ISA=AVX2.
"""

import os
import time
from itertools import zip_longest
from pathlib import Path
from statistics import median

import pytest
import torch

from harness import load
from harness.data import OFFLINE, chronological_split
from harness.experiments.machine import DEFAULT_THREADS, hardware, versions
from harness.kernels.cpu.lanes import AVX512
from harness.kernels.engine import use_threads
from tests.streams import DEVICE

LINES = []
STREAMS = [
    *zip_longest(
        os.environ.get("CASCADE_BENCH_DATASET", OFFLINE).split(";"),
        os.environ.get("CASCADE_BENCH_EDGE_FEATURES", "0").split(";"),
    )
]


@pytest.fixture(autouse=True)
def _one_thread():
    """Benchmarks use every core, unlike tests."""
    use_threads(DEFAULT_THREADS)


@pytest.fixture(
    scope="session",
    params=range(len(STREAMS)) if STREAMS[1:] else None,
    ids=lambda index: Path(STREAMS[index][0]).name.split(".")[0].lower(),
)
def stream(request):
    name, width = STREAMS[getattr(request, "param", 0)]
    return load(name).with_random_edge_features(int(width)) if int(width or 0) else load(name)


@pytest.fixture(scope="session")
def training_events(stream):
    return stream.select(slice(chronological_split(stream).train_end))


@pytest.fixture
def note(benchmark, request):
    """Keep a figure in the benchmark's JSON, and print it at the end."""

    def keep(name, value):
        benchmark.extra_info[name] = value
        LINES.append(f"{request.node.name}: {name} = {value:.4g}")

    return keep


@pytest.fixture
def race(benchmark, note):
    """Time several callables in turn, round after round, since a machine's speed drifts.

    Notes each one's median seconds, and the median of its speedups over the first within a round.
    A first round is not counted, unless they are `warm` already.
    """

    def run(contenders, rounds=3, warm=False):
        seconds = {name: [] for name in contenders}

        def time_one(name):
            began = time.perf_counter()
            contenders[name]()
            if DEVICE.type == "cuda":
                torch.cuda.synchronize()
            seconds[name].append(time.perf_counter() - began)

        def time_others():
            for name in others:
                time_one(name)

        *others, last = contenders
        benchmark.pedantic(
            lambda: time_one(last), setup=time_others, rounds=rounds, warmup_rounds=int(not warm)
        )
        for name, times in seconds.items():
            note(f"{name}, seconds", median(times[-rounds:]))
            if name != others[0]:
                ratios = [first / own for first, own in zip(seconds[others[0]], times, strict=True)]
                note(f"{name}, speedup over {others[0]}", median(ratios[-rounds:]))

    return run


def pytest_terminal_summary(terminalreporter):
    for line in LINES:
        terminalreporter.write_line(line)


def pytest_benchmark_update_machine_info(machine_info):
    """What a record says of its machine, and not the host's name."""
    machine_info.clear()
    vectors = {"torch_vectors": torch.backends.cpu.get_cpu_capability(), "numba_avx512": AVX512}
    machine_info.update(hardware(DEVICE.type) | versions() | vectors | {"threads": DEFAULT_THREADS})
