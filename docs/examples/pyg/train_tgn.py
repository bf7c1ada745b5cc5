"""Train PyTorch Geometric's TGN under Cascade's batches: `python train_tgn.py [DATASET]`."""

import sys

import torch
from torch.nn.functional import softplus
from torch_geometric.data import TemporalData
from torch_geometric.nn import TGNMemory, TransformerConv
from torch_geometric.nn.models.tgn import IdentityMessage, LastAggregator, LastNeighborLoader

import harness

WIDTH, EPOCHS = 100, 3
torch.manual_seed(0)

stream = harness.load(sys.argv[1] if len(sys.argv) > 1 else "collegemsg-minutes")
src, dst, t = (torch.tensor(column).long() for column in (stream.src, stream.dst, stream.time))
data = TemporalData(src=src, dst=dst, t=t, msg=torch.zeros(len(t), 1))
train_data = data[: int(0.7 * len(t))]

memory = TGNMemory(data.num_nodes, 1, WIDTH, WIDTH, IdentityMessage(1, WIDTH, WIDTH), LastAggregator())
attention = TransformerConv(WIDTH, WIDTH // 2, heads=2, dropout=0.1, edge_dim=WIDTH)
scorer = torch.nn.Sequential(torch.nn.Linear(2 * WIDTH, WIDTH), torch.nn.ReLU(), torch.nn.Linear(WIDTH, 1))
neighbours = LastNeighborLoader(data.num_nodes, size=10)
optimizer = torch.optim.Adam(torch.nn.ModuleList([memory, attention, scorer]).parameters(), lr=0.001)


def loss_of(batch):
    negatives = torch.randint_like(batch.dst, int(data.dst.min()), int(data.dst.max()) + 1)
    roots = torch.stack([batch.src, batch.dst, negatives])
    n_id, edge_index, e_id = neighbours(roots.unique())
    z, last_update = memory(n_id)
    ages = last_update[edge_index[0]] - data.t[e_id]
    z = attention(z, edge_index, memory.time_enc(ages.float()))
    source, destination, negative = z[torch.searchsorted(n_id, roots)]
    true_logits = scorer(torch.cat([source, destination], dim=1))
    negative_logits = scorer(torch.cat([source, negative], dim=1))
    return (softplus(-true_logits) + softplus(negative_logits)).mean()


batches = harness.batches("cascade:size=200", train_data)
for epoch in range(EPOCHS):
    memory.reset_state()
    neighbours.reset_state()
    losses = []
    for start, end in batches:
        batch = train_data[start:end]
        loss = loss_of(batch)
        nodes = torch.cat([batch.src, batch.dst])
        before = memory.memory[nodes]
        memory.update_state(batch.src, batch.dst, batch.t, batch.msg)
        neighbours.insert(batch.src, batch.dst)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        memory.detach()
        losses.append(loss.item())
        batches.observe(loss, nodes, before, memory.memory[nodes])
    print(f"epoch {epoch}: {len(losses)} batches, loss {sum(losses) / len(losses):.3f}")
