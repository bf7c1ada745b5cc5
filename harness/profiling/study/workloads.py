"""The study's workloads: their options, and one training step of each.

The models are imported only when a step is built, since they need the `study` extra.
"""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, ClassVar, Self

import torch
from pydantic import Field
from torch import Tensor, nn

from harness.choices import EngineName
from harness.data import catalogue
from harness.data.catalogue.study import read_signal, read_triples
from harness.data.read.description import expanded
from harness.errors import InputError, unknown
from harness.options import Options, parse_spec
from harness.profiling.capture import Calls
from harness.profiling.ranges import phase

Size = Annotated[int, Field(ge=1, le=1024)]
Batch = Annotated[int, Field(ge=1, le=1_000_000)]
Loss = Callable[[], Tensor]
"""Draws the next batch and returns its loss."""


class StudiedModel(Options):
    family: ClassVar[str]
    library: ClassVar[str]
    usual_datasets: ClassVar[tuple[str, ...]]
    rewritten_on: ClassVar[dict[str, tuple[str, ...]]]
    """The models that have a rewrite, with the devices that it runs on."""

    _name: str

    def named(self, name: str) -> Self:
        self._name = name
        return self

    @abstractmethod
    def build(self, path: Path, device: torch.device, engine: EngineName) -> tuple[nn.Module, Loss]: ...

    def engines(self, asked: EngineName | None, device: str) -> list[EngineName]:
        rewritten = device in self.rewritten_on.get(self._name, ())
        if asked == "tuned" and not rewritten:
            raise InputError(f"{self._name} has no tuned version on {device}; leave out --engine.")
        return [asked] if asked else ["reference", "tuned"] if rewritten else ["reference"]

    def datasets(self, asked: Sequence[str]) -> list[str]:
        fitting = [name for name, entry in catalogue.study_entries().items() if entry.kind == self.family]
        own = [
            name
            for name in asked
            if self.family == "knowledge graph" and name.lower() not in fitting and expanded(name).is_file()
        ]
        for name in asked:
            if name.lower() not in fitting and name not in own:
                raise unknown(f"{self._name} dataset", name, fitting)
        return list(
            dict.fromkeys(name if name in own else name.lower() for name in asked or self.usual_datasets)
        )

    def start(self, path: Path, device: str, steps: int, engine: EngineName) -> Calls:
        """Both engines get the same weights, batches and optimiser."""
        torch.manual_seed(0)
        model, loss = self.build(path, torch.device(device), engine)
        optimiser = torch.optim.Adam([weight for weight in model.parameters() if weight.requires_grad], 1e-3)

        def step() -> None:
            loss().backward()
            with phase("optimiser"):
                optimiser.step()
                optimiser.zero_grad()

        return Calls(step, steps, torch.device(device))


class KnowledgeGraph(StudiedModel):
    family = "knowledge graph"
    library = "torchkge"
    usual_datasets = ("wn18rr", "fb15k-237")
    rewritten_on: ClassVar = {"transe": ("cpu",)}

    width: Size = 100
    batch: Batch = 32_768
    """Triples, each with one corrupted copy."""

    def build(self, path: Path, device: torch.device, engine: EngineName) -> tuple[nn.Module, Loss]:
        from harness.profiling.study.translations import margin_training

        return margin_training(self._name, read_triples(path), self.width, self.batch, device, engine)


class TransR(KnowledgeGraph):
    batch: Batch = 4096
    """It gathers a width × width matrix for every triple, which at the others' batch takes gigabytes."""


class SpatioTemporal(StudiedModel):
    family = "signal"
    library = "torch_geometric"
    usual_datasets = ("chickenpox", "montevideo-bus")
    rewritten_on: ClassVar = {"gconvgru": ("cpu", "cuda")}

    width: Size = 32
    batch: Batch = 8
    """Windows of the signal."""
    window: Annotated[int, Field(ge=1, le=500)] = 12
    hops: Annotated[int, Field(ge=1, le=10)] = 2

    def build(self, path: Path, device: torch.device, engine: EngineName) -> tuple[nn.Module, Loss]:
        from harness.profiling.study.forecasting import forecast_training

        sizes = (self.width, self.hops, self.window, self.batch)
        return forecast_training(self._name, read_signal(path), *sizes, device, engine)


WORKLOADS: dict[str, type[StudiedModel]] = {
    **dict.fromkeys(("transe", "transh", "transd", "toruse"), KnowledgeGraph),
    "transr": TransR,
    **dict.fromkeys(("dcrnn", "tgcn", "gconvgru"), SpatioTemporal),
}


def build(spec: str) -> StudiedModel:
    name, values = parse_spec(spec)
    if name not in WORKLOADS:
        raise unknown("workload", name, WORKLOADS)
    kind = WORKLOADS[name]
    if find_spec(kind.library) is None:
        raise InputError(
            f"{name} needs {kind.library}: in the project's folder, run pip install -e '.[study]'"
        )
    return kind.checked(values, name).named(name)
