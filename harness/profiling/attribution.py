"""From the profiler's events to time by phase, by operator and by function.

Every moment of the profiled window belongs to one event, the innermost, so the phases add up to the window.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from torch.autograd import DeviceType
from torch.autograd.profiler_util import FunctionEvent

from harness.errors import RunError
from harness.profiling.ranges import FUSED, PHASE, WINDOW
from harness.store.profile import (
    KEPT_ROWS,
    UNATTRIBUTED,
    Breakdown,
    DeviceWork,
    Lap,
    OperationTime,
    PhaseTime,
)

NODE = "autograd::engine::evaluate_function: "
ACCUMULATION = "gradient accumulation"
SECOND = 1e6


class Totals:
    def __init__(self) -> None:
        self._calls: Counter[str] = Counter()
        self._seconds: dict[str, dict[str | None, float]] = defaultdict(lambda: defaultdict(float))

    def add(self, name: str, seconds: float, phase: str | None = None, calls: int = 1) -> None:
        self._calls[name] += calls
        self._seconds[name][phase] += seconds

    def ranking(self) -> list[OperationTime]:
        rows = (
            OperationTime(
                name=name,
                calls=self._calls[name],
                seconds=sum(by.values()),
                phase=max(by, key=by.__getitem__),
            )
            for name, by in self._seconds.items()
        )
        return sorted(rows, key=lambda row: -row.seconds)[:KEPT_ROWS]


def attribute(events: Sequence[FunctionEvent], lap: Lap, on_gpu: bool) -> Breakdown:
    """`events` hold one WINDOW range, in which the steps that `lap` counts ran."""
    host = [event for event in events if event.device_type == DeviceType.CPU and not event.is_async]
    [window] = [event for event in host if event.name == WINDOW]
    _adopt_autograd_threads(window, host)
    walk = _Walk()
    walk.visit(window, UNATTRIBUTED, backward=False, function=None)
    return Breakdown(
        profiled=lap.model_copy(update={"seconds": window.cpu_time_total / SECOND}),
        phases=dict(walk.phases),
        operators=walk.operators.ranking(),
        functions=walk.functions.ranking(),
        device=_device_work(events) if on_gpu else None,
    )


class _Walk:
    """Visits events in time order, so an operator is always seen before its backward."""

    def __init__(self) -> None:
        self.phases: dict[str, PhaseTime] = defaultdict(PhaseTime)
        self.operators, self.functions = Totals(), Totals()
        self._made_in: dict[tuple[int | None, int], str] = {}
        self._last_node = UNATTRIBUTED

    def visit(self, event: FunctionEvent, phase: str, backward: bool, function: str | None) -> None:
        """`function` is the node or operator that `event` runs inside, if any."""
        name, seconds, outer = event.name, event.self_cpu_time_total / SECOND, function
        is_node = name.startswith(NODE)
        is_operator = name.startswith(FUSED) or not (event.is_user_annotation or is_node)
        if is_node:
            phase, backward = self._phase_of_node(event), True
            function = ACCUMULATION if name.endswith("AccumulateGrad") else name.removeprefix(NODE)
        elif name.startswith(PHASE):
            phase = name.removeprefix(PHASE)
        elif (
            name in ("aten::add", "aten::add_")
            and event.cpu_parent
            and event.cpu_parent.name.startswith(NODE)
        ):
            function = ACCUMULATION
        elif is_operator:
            function = function or name
        if not backward and event.sequence_nr >= 0:
            # Operators that record no node carry the next node's number too, so the last one is its maker.
            self._made_in[event.thread, event.sequence_nr] = phase

        time = self.phases[phase]
        if backward:
            time.backward += seconds
        else:
            time.forward += seconds
        time.device += sum(kernel.duration for kernel in event.kernels if is_operator) / SECOND
        if is_operator:
            self.operators.add(name, seconds, phase)
        else:
            time.outside += seconds
        if function:
            self.functions.add(function, seconds, phase, calls=function != outer)
        for child in event.cpu_children:
            self.visit(child, phase, backward, function)

    def _phase_of_node(self, node: FunctionEvent) -> str:
        # AccumulateGrad has no number. It runs straight after the node that completes its gradient.
        if node.sequence_nr >= 0:
            self._last_node = self._made_in.get((node.fwd_thread, node.sequence_nr), UNATTRIBUTED)
        return self._last_node


def _adopt_autograd_threads(window: FunctionEvent, host: list[FunctionEvent]) -> None:
    """A GPU's backward runs on another thread. Move it under the range that waits for it, to count it once."""
    for node in host:
        if node.cpu_parent is None and node.name.startswith(NODE) and _holds(window, node):
            waiting = window
            while inner := next((child for child in waiting.cpu_children if _holds(child, node)), None):
                waiting = inner
            waiting.cpu_children.append(node)
            waiting.cpu_children.sort(key=lambda child: child.time_range.start)


def _holds(outer: FunctionEvent, inner: FunctionEvent) -> bool:
    return outer.time_range.start <= inner.time_range.start and inner.time_range.end <= outer.time_range.end


def _device_work(events: Sequence[FunctionEvent]) -> DeviceWork:
    # A range is mirrored on the device's timeline, where it would count its kernels twice.
    launched = [e for e in events if e.device_type == DeviceType.CUDA and not e.is_user_annotation]
    if not launched:
        raise RunError(
            "The profiler recorded no CUDA kernel. Check that the step uses the GPU and CUPTI loads."
        )
    kernels = Totals()
    for kernel in launched:
        kernels.add(kernel.name, kernel.time_range.elapsed_us() / SECOND)
    busy = sum(_uncovered((kernel.time_range.start, kernel.time_range.end) for kernel in launched))
    return DeviceWork(kernels=kernels.ranking(), launches=len(launched), busy_seconds=busy / SECOND)


def _uncovered(spans: Iterable[tuple[float, float]]) -> Iterator[float]:
    """The length of each span that no earlier one covers: kernels on different streams can overlap."""
    reached = float("-inf")
    for start, end in sorted(spans):
        yield max(0, end - max(start, reached))
        reached = max(reached, end)
