import torch
from torch.nn.functional import pad
from torch_geometric.nn import TGNMemory, TransformerConv
from torch_geometric.nn.models.tgn import IdentityMessage, LastAggregator

from harness import MemoryWrite, Model, ModelFacts, Network, Sampling


class PyGTGN(Model):
    """TGN from PyTorch Geometric's TGNMemory and TransformerConv."""

    name = "pyg-tgn"
    width: int = 100
    neighbours: int = 10

    def facts(self):
        return ModelFacts(self.name, self.width, has_memory=True, neighbours=self.neighbours)

    def build(self, graph):
        return PyGNetwork(graph, self.width, self.neighbours)


class PyGNetwork(Network):
    def __init__(self, graph, width, neighbours):
        super().__init__(graph, width)
        self.sampling = Sampling(neighbours)
        raw_width = graph.edge_width + 1  # PyG needs at least one feature
        message = IdentityMessage(raw_width, width, width)
        self.memory = TGNMemory(graph.num_nodes, raw_width, width, width, message, LastAggregator())
        self.attention = TransformerConv(width, width // 2, heads=2, dropout=0.1, edge_dim=raw_width + width)
        # PyG keeps node memory among the weights. The harness carries and saves memory by itself.
        for name, buffer in list(self.memory.named_buffers(recurse=False)):
            self.memory.register_buffer(name, buffer, persistent=False)

    def embed(self, roots, step):
        found = self.graph.neighbours(roots, step.sampling(self.sampling))
        is_real = torch.arange(found.nodes.shape[1], device=found.counts.device) < found.counts[:, None]
        root, slot = is_real.nonzero(as_tuple=True)  # an edge for each neighbour of each root

        nodes, at = torch.cat([roots.nodes, found.nodes[root, slot]]).unique(return_inverse=True)
        root_at, neighbour_at = at.split([len(roots.nodes), len(root)])
        memory, _ = self.memory(nodes)

        ages = (roots.times[root] - found.times[root, slot]) / self.graph.time_unit
        edges = torch.cat(
            [self.memory.time_enc(ages.float()), self.features(found.events[root, slot])], dim=1
        )
        return self.attention((memory, memory[root_at]), torch.stack([neighbour_at, root]), edges)

    @torch.no_grad()
    def remember(self, step, report=False):
        graph, events = self.graph, step.events
        nodes = graph.endpoints(events).unique()
        before = self.memory.memory[nodes]
        times = (graph.time[events] / graph.time_unit).long()
        self.memory.update_state(graph.src[events], graph.dst[events], times, self.features(events))
        return MemoryWrite(nodes, before, self.memory.memory[nodes]) if report else None

    def forget(self):
        self.memory.reset_state()

    def features(self, events):
        return pad(self.graph.edge_features.gather(events), (0, 1))
