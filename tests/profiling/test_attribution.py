"""Attribution on real toy steps, and its arithmetic on constructed events."""

import json

import pytest
import torch
from torch.autograd import DeviceType
from torch.autograd.profiler_util import EventList, FunctionEvent

from harness import InputError, RunError
from harness.profiling import phase, profile_step
from harness.profiling.attribution import NODE, attribute
from harness.profiling.ranges import WINDOW
from harness.profiling.tables import overview, rankings
from harness.store.profile import Lap

PHASES = ("first", "second", "third")


@pytest.mark.parametrize("planted", PHASES)
def test_a_planted_operator_ranks_first_and_its_backward_goes_to_its_phase(planted):
    small, large = torch.ones(2, requires_grad=True), torch.ones(900, 900, requires_grad=True)

    def step():
        total = 0
        for name in PHASES:
            with phase(name):
                small.detach().abs()  # records no node, but carries the next one's number
                total = total + ((large @ large)[0, 0] if name == planted else small.sin()[0])
                small.detach().abs()
        total.backward()

    found = profile_step(step, steps=2, warmup=1)
    top = found.operators[0]
    assert (top.name, top.calls, top.phase) == ("aten::mm", 6, planted)
    assert (found.functions[0].name, found.functions[0].calls) == ("MmBackward0", 2)
    assert found.functions[0].phase == planted
    assert found.phases[planted].backward >= found.functions[0].seconds
    assert found.bound(1) > 0.5
    assert sum(time.seconds for time in found.phases.values()) == pytest.approx(found.profiled.seconds)


def test_any_callable_is_profiled_timed_and_traced(tmp_path):
    calls = []
    found = profile_step(lambda: calls.append(torch.ones(3).cos()), 3, 1, trace=tmp_path / "new/trace.json")
    assert len(calls) == 8 and found.profiled.steps == sum(lap.steps for lap in found.timed) == 3
    assert list(found.phases) == ["unattributed"] and "profiler's overhead" in str(found)
    events = json.loads((tmp_path / "new/trace.json").read_text())["traceEvents"]
    assert sum(event.get("name") == "aten::cos" for event in events) == 3


@pytest.mark.parametrize("bad", [{"steps": 0}, {"warmup": -1}, {"device": "meta"}])
def test_bad_arguments_are_refused(bad):
    with pytest.raises(InputError):
        profile_step(lambda: None, **bad)


def host(name, start, end, thread=1, kernels=(), **more):
    annotation = name == WINDOW or name.startswith(("phase::", "fused::"))
    event = FunctionEvent(0, name, thread, start, end, is_user_annotation=annotation, **more)
    for duration in kernels:
        event.append_kernel("kernel", 0, duration)
    return event


def device(name, start, end, **more):
    return FunctionEvent(0, name, 0, start, end, device_type=DeviceType.CUDA, **more)


def breakdown(*events, on_gpu=False):
    """Two steps in 1,000 µs."""
    listed = EventList([host(WINDOW, 0, 1000), *events])
    listed._build_tree()
    return attribute(listed, Lap(seconds=0, steps=2), on_gpu)


def microseconds(rows):
    return [(row.name, row.calls, round(row.seconds * 1e6)) for row in rows]


@pytest.mark.parametrize("thread", [1, 2], ids=["backward inline", "backward on its own thread"])
def test_every_moment_is_counted_once(thread):
    node = {"thread": thread, "fwd_thread": 1}
    found = breakdown(
        host("phase::sample", 0, 100),
        host("fused::search", 10, 90),
        host("aten::empty", 20, 25, sequence_nr=7),
        host("phase::embed", 100, 400),
        host("aten::linear", 110, 390, sequence_nr=7),
        host("aten::mm", 120, 380),
        host("phase::wait", 400, 950),
        host(NODE + "MmBackward0", 410, 800, sequence_nr=7, **node),
        host("aten::mm", 420, 720, thread),
        host("aten::add_", 730, 790, thread),
        host(NODE + "torch::autograd::AccumulateGrad", 800, 840, **node),
        host(NODE + "FromBeforeTheWindow", 850, 900, sequence_nr=3, **node),
    )
    by_phase = {
        name: [round(part * 1e6) for part in (time.forward, time.backward, time.outside)]
        for name, time in found.phases.items()
    }
    assert by_phase == {
        "sample": [100, 0, 20],
        "embed": [300, 430, 90],
        "wait": [70, 0, 70],
        "unattributed": [50, 50, 100],
    }
    assert microseconds(found.operators)[:3] == [
        ("aten::mm", 2, 560),
        ("fused::search", 1, 75),
        ("aten::add_", 1, 60),
    ]
    assert microseconds(found.functions)[:3] == [
        ("MmBackward0", 1, 330),
        ("aten::linear", 1, 280),
        ("gradient accumulation", 2, 100),
    ]
    assert [found.bound(top) for top in (1, 3, 5)] == pytest.approx([0.56, 0.695, 0.72])


def test_device_kernels_stay_apart_from_operators_and_overlap_counts_once():
    found = breakdown(
        host("phase::embed", 0, 100, kernels=[600]),
        host("aten::mm", 10, 30, kernels=[200, 100]),
        host("aten::relu", 40, 50, kernels=[150, 10]),
        device("phase::embed", 100, 700, is_user_annotation=True),
        device("gemm", 100, 300),
        device("relu", 120, 130),
        device("relu", 250, 400),
        device("gemm", 600, 700),
        on_gpu=True,
    )
    assert microseconds(found.device.kernels) == [("gemm", 2, 300), ("relu", 2, 160)]
    assert microseconds(found.operators) == [("aten::mm", 1, 20), ("aten::relu", 1, 10)]
    assert (found.bound(1), found.phases["embed"].device) == pytest.approx((0.3, 460e-6))
    found.timed = [Lap(seconds=800e-6, steps=2)]
    shown = dict(overview("toy", {"gpu": found}, []).rows)
    assert (shown["launches per step"], shown["device busy"], shown["profiler's overhead"]) == (
        "2",
        "40%",
        "+25%",
    )
    assert [*rankings("toy", {"gpu": found}, 1)][-1].rows == [["gpu", "gemm", "–", "1.0", "30.0%"]]


def test_a_gpu_profile_with_no_kernel_fails():
    with pytest.raises(RunError, match="no CUDA kernel"):
        breakdown(host("aten::mm", 10, 30), on_gpu=True)
