"""A pretend CUDA device, for machines with none.

All values stay on the CPU, and each storage is labelled with where it would be. The device notes what CUDA would
refuse, and each time that the host would wait. It has the stand-in graphs of graphs.py, and the reference attention.
"""

import traceback
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import torch
import torch._dynamo  # an optimiser's first use imports it, which must not see the pretence
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes

from harness.experiments import machine
from harness.kernels.gpu import replays
from harness.kernels.gpu.engine import StaticEngine, TunedGpuEngine
from tests.gpu import graphs

CUDA, CPU = torch.device("cuda", 0), torch.device("cpu")
HERE = Path(__file__)
SOURCE = tuple(str(HERE.parents[2] / name) for name in ("harness", "baselines", "cascade", "tests/gpu/test_"))
FACTORIES = {"zeros", "ones", "empty", "full", "arange", "eye", "rand", "randn", "logspace", "tensor"}
COPIES = {"to", "cpu", "cuda", "as_tensor", "tensor", "new_tensor"}
READS = {"item", "tolist", "__bool__", "__int__", "__float__", "__index__"}
SHAPE_FROM_VALUES = {"nonzero", "_unique2", "unique_consecutive", "masked_select", "equal"}
INDEXING = {"index", "index_put_", "_index_put_impl_"}


def place_of(tensor):
    """Return CUDA or CPU; or None for a tensor that torch made inside an operator, which fits either."""
    return getattr(tensor.untyped_storage(), "place", CPU)


def put(tensor, place):
    tensor.untyped_storage().place = place
    return tensor


def tensors_in(values):
    for value in values:
        if isinstance(value, Tensor):
            yield value
        elif isinstance(value, list | tuple):
            yield from tensors_in(value)


class PretendDevice:
    def __init__(self):
        self.faults, self.waits = [], []
        self.capturing, self.captures = False, 0

    def fault(self, what):
        self.faults.append(f"{what} at {_caller()}")

    def wait(self, what):
        self.waits.append(f"{what} at {_caller()}")
        if self.capturing:
            self.fault(f"{what} inside a capture")

    def transfer(self, to, non_blocking):
        if to == CPU or not non_blocking:
            self.wait(f"a copy to {to.type}")
        elif self.capturing:
            self.fault("a copy from the host inside a capture")

    @contextmanager
    def capture(self, graph, pool, stream):
        with graphs.capture(graph, pool, stream):
            self.capturing = True
            self.captures += 1
            try:
                yield
            finally:
                self.capturing = False


def _caller():
    for frame, line in traceback.walk_stack(None):
        if frame.f_code.co_filename.startswith(SOURCE):
            return f"{Path(frame.f_code.co_filename).name}:{line}"
    return "an unknown place"


def _named_place(value):
    if isinstance(value, Tensor):
        return place_of(value) or CUDA
    if isinstance(value, str | torch.device):
        return CUDA if torch.device(value).type == "cuda" else CPU
    return None


class Functions(TorchFunctionMode):
    """Answers `tensor.device`, and turns each request for a device into a label."""

    def __init__(self, device):
        super().__init__()
        self.device = device

    def __torch_function__(self, function, types, arguments=(), keywords=None):
        name, keywords = getattr(function, "__name__", ""), dict(keywords or {})
        if name == "__get__" and function.__self__ is Tensor.device:
            return place_of(arguments[0]) or CUDA
        if name in ("__get__", "_parse_to", "device"):
            return function(*arguments, **keywords)
        if name in ("numpy", "__array__") and place_of(arguments[0]) == CUDA:
            self.device.fault("NumPy reads a tensor on the device")
        if name in READS and place_of(arguments[0]) == CUDA:
            self.device.wait(name)

        wanted = _named_place(keywords.get("device"))
        if wanted:
            keywords["device"] = CPU
        if name in ("cpu", "cuda"):
            wanted, function, arguments = _named_place(name), Tensor.to, (arguments[0], CPU)
        elif name == "to" and len(arguments) > 1 and _named_place(arguments[1]):
            wanted = _named_place(arguments[1])
            if not isinstance(arguments[1], Tensor):
                arguments = (arguments[0], CPU, *arguments[2:])
        elif name in ("__deepcopy__", "new_tensor"):
            wanted = wanted or place_of(arguments[0])
        elif name in FACTORIES:
            wanted = wanted or CPU

        result = function(*arguments, **keywords)
        if not (wanted and isinstance(result, Tensor)):
            return result
        if name in COPIES and (place_of(result) or CPU) != wanted:
            self.device.transfer(wanted, keywords.get("non_blocking"))
            result = result.clone()
        return put(result, wanted)


class Operators(TorchDispatchMode):
    """Checks that an operator's inputs are in one place, and gives its results that place."""

    def __init__(self, device):
        super().__init__()
        self.device = device

    def __torch_dispatch__(self, operator, types, arguments=(), keywords=None):
        result = operator(*arguments, **keywords or {})
        with torch._C.DisableTorchFunction():
            inputs = list(tensors_in([*arguments, *(keywords or {}).values()]))
            places = {place_of(each) for each in inputs}
            self._check(operator.overloadpacket.__name__, arguments, inputs, places)
            place = CUDA if CUDA in places else CPU if CPU in places else None
            for each in tensors_in([result]):
                is_new = not any(each.untyped_storage() is old.untyped_storage() for old in inputs)
                if is_new or place_of(each) is None:
                    put(each, place)
        return result

    def _check(self, name, arguments, inputs, places):
        device, on_host = self.device, [each for each in inputs if place_of(each) == CPU]
        if CUDA not in places:
            if on_host and device.capturing and name not in ("detach", "clone"):
                device.fault(f"{name} runs on the host inside a capture")
            return
        by_mask = name == "index" and any(each.dtype == torch.bool for each in tensors_in(arguments[1]))
        if by_mask or name in SHAPE_FROM_VALUES:
            device.wait(name)
        if not on_host or name == "set_":
            return
        if name == "copy_":
            device.transfer(place_of(arguments[0]), non_blocking=arguments[2:] == (True,))
        elif name in INDEXING and place_of(arguments[0]) == CUDA and _only_indices(name, arguments):
            device.transfer(CUDA, non_blocking=False)
        elif any(each.dim() for each in on_host):
            device.fault(f"{name} mixes devices")
        elif device.capturing:
            device.fault(f"{name} reads a number on the host inside a capture")


def _only_indices(name, arguments):
    """CUDA accepts indices from the host, but of the values to store only a single number."""
    return name == "index" or place_of(arguments[2]) != CPU or arguments[2].dim() == 0


@contextmanager
def installed(setattr):
    device, replay = PretendDevice(), graphs.Graph.replay
    group = torch._C._group_tensors_by_device_and_dtype

    def replay_unwatched(graph):
        with torch._C.DisableTorchFunction(), _disable_current_modes():
            replay(graph)

    def group_by_place(lists, *more):
        groups = group(lists, *more).items()
        return {(place_of(found[0][0][0]) or CUDA, dtype): found for (_, dtype), found in groups}

    graphs.install(setattr)
    setattr(graphs.Graph, "replay", replay_unwatched)
    setattr(replays, "HAVE_GRAPHS", {"cuda"})
    setattr(TunedGpuEngine, "attend", staticmethod(StaticEngine.attend))
    setattr(torch._C, "_group_tensors_by_device_and_dtype", group_by_place)
    stand_ins = {
        "is_available": lambda: True,
        "device_count": lambda: 1,
        "get_device_name": lambda *_: "a pretend GPU",
        "get_device_properties": lambda *_: SimpleNamespace(total_memory=2**36),
        "synchronize": lambda *_: device.wait("synchronize"),
        "graph": device.capture,
        "is_current_stream_capturing": lambda: device.capturing,
        "get_rng_state": lambda *_: put(torch.get_rng_state(), CPU),
        "set_rng_state": lambda state, *_: torch.set_rng_state(state),
        "empty_cache": lambda: None,
        "reset_peak_memory_stats": lambda: None,
        "max_memory_allocated": lambda *_: 1,
        "max_memory_reserved": lambda *_: 2,
    }
    for name, stand_in in stand_ins.items():
        setattr(torch.cuda, name, stand_in)
    try:
        with Operators(device), Functions(device):
            yield device
    finally:
        machine.hardware.cache_clear()
