"""cascade-bench: time to accuracy for temporal graph networks. These names are the public API."""

from typing import TYPE_CHECKING

from harness.sources import lazy_names

if TYPE_CHECKING:
    from harness.analysis.reading import read_results
    from harness.api import run, score
    from harness.data import EventStream, load
    from harness.errors import InputError, RunError
    from harness.kernels.reference.attention import Rows
    from harness.kernels.reference.neighbours import NeighbourChoice, Neighbours, Queries, Sampling
    from harness.models.apan import APAN, APANNetwork
    from harness.models.dygformer import DyGFormer, DyGFormerNetwork
    from harness.models.dysat import DySAT, DySATNetwork
    from harness.models.graphmixer import GraphMixer, GraphMixerNetwork
    from harness.models.jodie import JODIE, JODIENetwork
    from harness.models.parts.base import Model, ModelFacts, Needs, Network, Pass
    from harness.models.parts.graph import Graph
    from harness.models.parts.memory import MemoryTransform, MemoryWrite
    from harness.models.parts.pairs import PairNetwork, Pairs
    from harness.models.parts.recurrent_memory import RecurrentMemory
    from harness.models.parts.representations import Representations
    from harness.models.parts.reuse import EmbeddingCache, Reused, RowRequest
    from harness.models.parts.stack import AttentionStack, StackModel
    from harness.models.parts.state import State
    from harness.models.parts.time_encoding import TimeEncoding
    from harness.models.parts.versions import BatchMemory
    from harness.models.tally import Tally, TallyNetwork
    from harness.models.tgat import TGAT, TGATNetwork
    from harness.models.tgn import TGN, TGNNetwork
    from harness.models.tpnet import TPNet, TPNetNetwork
    from harness.models.zebra import Zebra, ZebraNetwork
    from harness.own_loop.loop import Batches, batches
    from harness.strategy.contract import BASE_SIZE, Batch, Context, Epoch, Step, Strategy
    from harness.trained.restored import restore
else:
    __getattr__, __dir__ = lazy_names(globals())

__all__ = [
    "APAN",
    "BASE_SIZE",
    "JODIE",
    "TGAT",
    "TGN",
    "APANNetwork",
    "AttentionStack",
    "Batch",
    "BatchMemory",
    "Batches",
    "Context",
    "DyGFormer",
    "DyGFormerNetwork",
    "DySAT",
    "DySATNetwork",
    "EmbeddingCache",
    "Epoch",
    "EventStream",
    "Graph",
    "GraphMixer",
    "GraphMixerNetwork",
    "InputError",
    "JODIENetwork",
    "MemoryTransform",
    "MemoryWrite",
    "Model",
    "ModelFacts",
    "Needs",
    "NeighbourChoice",
    "Neighbours",
    "Network",
    "PairNetwork",
    "Pairs",
    "Pass",
    "Queries",
    "RecurrentMemory",
    "Representations",
    "Reused",
    "RowRequest",
    "Rows",
    "RunError",
    "Sampling",
    "StackModel",
    "State",
    "Step",
    "Strategy",
    "TGATNetwork",
    "TGNNetwork",
    "TPNet",
    "TPNetNetwork",
    "Tally",
    "TallyNetwork",
    "TimeEncoding",
    "Zebra",
    "ZebraNetwork",
    "batches",
    "load",
    "read_results",
    "restore",
    "run",
    "score",
]
