"""The Triton kernels: on a GPU if there is one, and otherwise in Triton's interpreter."""

import os
import subprocess
import sys

import pytest
import torch

from harness.kernels import compiling
from harness.kernels.gpu.engine import TunedGpuEngine
from tests.attention_cases import SIZES, assert_equals_reference
from tests.streams import DEVICE, random_stream, trainer_of

triton = pytest.importorskip("triton", reason="Triton runs on Linux alone")

COMPILE = """
import triton
from triton.backends.compiler import GPUTarget
from harness.kernels.gpu.attention import mix_backward, mix_forward

pointers = [each for kernel in (mix_forward, mix_backward) for each in kernel.params if not each.is_constexpr]
assert all(each.do_not_specialize_on_alignment for each in pointers)
kinds = dict.fromkeys(["node_at", "edge_at", "counts"], "*i64") | dict.fromkeys(["ages", "frequency", "phase"], "*fp64")
for widths in ({"NODE": 100, "EDGE": 172, "TIME": 100, "BLOCK": 512}, {"NODE": 0, "EDGE": 0, "TIME": 6, "BLOCK": 8}):
    for kernel in (mix_forward, mix_backward):
        known = {"SIZE": 10, "TO_NODES": True, "TO_TIME": True, **widths}
        signature = {name: "constexpr" if name in known else kinds.get(name, "*fp32") for name in kernel.arg_names}
        source = triton.compiler.ASTSource(kernel, signature, {n: v for n, v in known.items() if n in signature})
        print(len(triton.compile(source, GPUTarget("cuda", 90, 32), {"num_warps": 2}).asm["cubin"]))
"""


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("sizes", SIZES)
def test_triton_equals_reference_in_output_and_gradients(sizes, seed):
    with torch.device(DEVICE):
        assert_equals_reference(TunedGpuEngine.attend, seed, sizes, roots=500 if DEVICE.type == "cuda" else 8)


def test_each_variant_is_announced_once_and_compiled_with_no_program_run(monkeypatch):
    from harness.kernels.gpu import attention

    monkeypatch.setattr(attention, "_compiled", set())
    told = []
    with torch.device(DEVICE), compiling.watched(told.append):
        for roots in (3, 4):
            assert_equals_reference(TunedGpuEngine.attend, 0, SIZES[0], roots=roots)
    assert told == [True, False] * 2  # forward and backward


@pytest.mark.skipif(DEVICE.type != "cuda", reason="the interpreter compiles nothing")
def test_triton_compiles_nothing_unannounced_under_orca(monkeypatch):
    told, unannounced = [False], []

    def note(**about):
        if not told[-1]:
            unannounced.append(about["repr"])

    monkeypatch.setattr(triton.knobs.runtime, "jit_cache_hook", note)
    trainer = trainer_of(
        random_stream(0), "tgn:width=12,layers=2", "fixed:size=17+orca:budget=5", device=DEVICE
    )
    with compiling.watched(told.append):
        trainer.train_until(240)
    assert True in told and not unannounced


def test_the_kernels_compile_for_an_h100(tmp_path):
    environment = os.environ | {"TRITON_INTERPRET": "0", "TRITON_CACHE_DIR": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", COMPILE], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert [int(size) > 1000 for size in done.stdout.split()] == [True] * 4
