"""TGN from PyTorch Geometric's own modules, at our sizes: width 100, 2 heads, 10 neighbours.

It does less work than ours: one embedding per distinct node of a batch, not one per event.
"""

import torch
from torch_geometric.nn import TGNMemory, TransformerConv
from torch_geometric.nn.models.tgn import IdentityMessage, LastAggregator, LastNeighborLoader

from harness.kernels.reference.scoring import link_loss
from harness.models.parts.scorer import Scorer

WIDTH = 100


class PeerTGN(torch.nn.Module):
    def __init__(self, stream, device):
        super().__init__()
        self.src, self.dst = torch.tensor(stream.src, device=device), torch.tensor(stream.dst, device=device)
        self.time = torch.tensor(stream.time, device=device).long()
        self.features = torch.tensor(stream.edge_features, device=device)
        if self.features.shape[1] == 0:  # its memory drops messages with no features
            self.features = torch.zeros(len(stream), 1, device=device)
        edge_width, nodes = self.features.shape[1], stream.num_nodes
        self.memory = TGNMemory(
            nodes, edge_width, WIDTH, WIDTH, IdentityMessage(edge_width, WIDTH, WIDTH), LastAggregator()
        )
        self.attention = TransformerConv(WIDTH, WIDTH // 2, heads=2, dropout=0.2, edge_dim=edge_width + WIDTH)
        self.scorer = Scorer(WIDTH)
        self.recent = LastNeighborLoader(nodes, size=10, device=device)
        self.row = torch.empty(nodes, dtype=torch.long, device=device)
        self.to(device)
        self.optimiser = torch.optim.Adam(self.parameters(), 1e-3, fused=True)

    def epoch(self, size):
        self.memory.reset_state()
        self.recent.reset_state()
        destinations = self.dst.unique()
        negatives = destinations[torch.randint(len(destinations), self.dst.shape, device=self.dst.device)]
        for start in range(0, len(self.src), size):
            batch = slice(start, start + size)
            roots = torch.stack([self.src[batch], self.dst[batch], negatives[batch]])
            nodes, edges, events = self.recent(roots.unique())
            self.row[nodes] = torch.arange(len(nodes), device=nodes.device)
            states, updated = self.memory(nodes)
            ages = self.memory.time_enc((updated[edges[0]] - self.time[events]).float())
            embedded = self.attention(states, edges, torch.cat([ages, self.features[events]], dim=1))[
                self.row[roots]
            ]
            loss = link_loss(self.scorer(embedded[:1], embedded[1:]))
            self.memory.update_state(roots[0], roots[1], self.time[batch], self.features[batch])
            self.recent.insert(roots[0], roots[1])
            self.optimiser.zero_grad()
            loss.backward()
            self.optimiser.step()
            self.memory.detach()
