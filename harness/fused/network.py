"""Which networks can be fused, and the wrapper that stands in for their `forward`, `remember` and `catch_up`."""

from typing import Any

from torch import Tensor, nn

from harness.fused.memory import FusedMailboxMemory, FusedMemory, FusedRecurrentMemory
from harness.fused.scores import FusedPass, Weights
from harness.kernels.cpu.engine import TunedCpuEngine
from harness.kernels.cpu.lanes import as_array
from harness.kernels.cpu.recurrent import is_standard
from harness.models.apan import APAN
from harness.models.building import with_tally
from harness.models.jodie import JODIE
from harness.models.parts.base import Model, Network, Pass
from harness.models.parts.mailbox_memory import MailboxMemory
from harness.models.parts.memory import MemoryWrite
from harness.models.parts.recurrent_memory import RecurrentMemory
from harness.models.parts.time_encoding import TimeEncoding
from harness.models.tgn import TGN, TGNNetwork


def fuse(network: Network, model: Model) -> "Network | FusedNetwork":
    """Wrap a network that `model` has built, or return it as it is if no part of it can be fused.

    Scores are fused only where a built-in model's own `build` ran, since any other may have changed the network.
    """
    if not isinstance(network.graph.engine, TunedCpuEngine) or not _has_built_in_memory(network):
        return network
    built_in = type(model).build in (TGN.build, JODIE.build, APAN.build)
    deep = built_in and isinstance(network, TGNNetwork) and len(network.stack.layers) > 1
    return FusedNetwork(network, built_in and not deep and not network.graph.node_width)


def _has_built_in_memory(network: Network) -> bool:
    """Return whether the network's only state is a built-in memory, with nothing replaced that writes to it."""
    memory = network.memory
    return (
        (type(memory) is MailboxMemory or (type(memory) is RecurrentMemory and is_standard(memory.cell)))
        and type(memory.time) is TimeEncoding
        and not Network.step_needs(network)
        and _inherits(network, Network, "remember", "catch_up", "forget")
        and _inherits(memory, type(memory), "read", "post", "write", "states_of")
    )


def _inherits(module: nn.Module, parent: type, *methods: str) -> bool:
    """Return whether neither the module's class nor the module itself overrides these methods of `parent`."""
    return all(getattr(getattr(module, name), "__func__", None) is getattr(parent, name) for name in methods)


class FusedNetwork(nn.Module):
    """Works on the weights and the memory of `network`, to which it leaves any pass under an in-batch rule."""

    def __init__(self, network: Network, fuses_scores: bool) -> None:
        """Without `fuses_scores`, only the writes to memory are fused."""
        super().__init__()
        self.network, self.fuses_scores = network, fuses_scores
        viewed: Any = network if fuses_scores else network.memory
        self._tensors, self._addresses = [*viewed.parameters(), *viewed.buffers()], list[int]()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.network, self.fuses_scores)

    def forward(self, sources: Tensor, destinations: Tensor, step: Pass) -> Tensor:
        if step.rule or not self.fuses_scores:
            return self.network(sources, destinations, step)
        memory = self._current_memory()
        logits = FusedPass(memory, self._weights, step, self.network.training).logits(sources, destinations)
        return with_tally(self.network, (sources, destinations, step), logits)

    def remember(self, step: Pass, report: bool = False) -> MemoryWrite | None:
        if step.rule:
            return self.network.remember(step, report)
        memory = self._current_memory()
        return memory.remember(as_array(step.events), step.recalled, report, self.network.training)

    def catch_up(self, unscored: Pass, size: int) -> None:
        if unscored.rule:
            return self.network.catch_up(unscored, size)
        return self._current_memory().catch_up(as_array(unscored.events), size, self.network.training)

    def _current_memory(self) -> FusedMemory:
        """Take new views of the tensors if one has moved: an optimiser may give a weight new storage."""
        if (addresses := [*map(Tensor.data_ptr, self._tensors)]) != self._addresses:
            self._addresses, memory = addresses, self.network.memory
            kind: Any = FusedMailboxMemory if isinstance(memory, MailboxMemory) else FusedRecurrentMemory
            self._memory: FusedMemory = kind(memory)
            if self.fuses_scores:
                self._weights = Weights(self.network, self._memory)
        return self._memory
