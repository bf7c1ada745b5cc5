import pytest
import torch

from harness.kernels.engine import ENGINES
from harness.models.parts.base import Pass
from tests.streams import SMALL, STILL, graph_of, plugins, random_stream, train_epoch, trainer_of


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("size", [1, 17])
@torch.no_grad()
def test_memory_equals_a_node_by_node_account(engine, size):
    """Self-loops, and nodes at both ends of one batch, are in the stream."""
    stream = random_stream(2, events=60, edge_width=2)
    network = plugins().model(f"tgn:{SMALL}").build(graph_of(stream, engine))
    memory = network.memory
    state, mail, last = torch.zeros(stream.num_nodes, 8), {}, {}

    def current(node):
        return memory.cell(mail[node], state[node]) if node in mail else state[node].clone()

    for start in range(0, len(stream), size):
        events = range(start, min(start + size, len(stream)))
        states = torch.stack([current(node) for node in range(stream.num_nodes)])
        torch.testing.assert_close(memory.read(torch.arange(stream.num_nodes)), states)
        earlier, before = dict(last), memory.last_update.clone()
        for event in events:
            for node, partner in (
                (stream.src[event], stream.dst[event]),
                (stream.dst[event], stream.src[event]),
            ):
                gap = memory.time(torch.tensor(stream.time[event] - earlier.get(node, 0)))
                mail[node] = torch.cat(
                    [states[node], states[partner], torch.tensor(stream.edge_features[event]), gap]
                )
                state[node], last[node] = states[node], stream.time[event]
        network.remember(Pass(torch.tensor(events), 0))
        assert (memory.last_update >= before).all()
    torch.testing.assert_close(memory.state, state)


@pytest.mark.parametrize("engine", ENGINES)
def test_training_writes_what_a_replay_would(engine):
    stream = random_stream(3)
    trainer = trainer_of(stream, engine=engine, lr=0)
    train_epoch(trainer)
    network = trainer.network
    trained = [buffer.clone() for buffer in network.memory.buffers()]
    network.forget()
    for start in range(0, len(stream), 20):
        network.remember(Pass(torch.arange(start, start + 20), 0))
    torch.testing.assert_close(list(network.memory.buffers()), trained)


@pytest.mark.parametrize("engine", ENGINES)
@torch.no_grad()
def test_apan_mail_equals_a_node_by_node_account(engine):
    stream = random_stream(2, events=60, edge_width=2)
    network = plugins().model(STILL["apan"]).build(graph_of(stream, engine))
    memory, boxes = network.memory, [[] for _ in range(stream.num_nodes)]
    pairs = list(zip(stream.src, stream.dst, strict=True))
    for start in range(0, 60, 6):
        states, before, last = memory.read(torch.arange(stream.num_nodes)), memory.state.clone(), {}
        for event in range(start, start + 6):
            past = [pair for pair, time in zip(pairs, stream.time, strict=True) if time < stream.time[event]]
            sent = [
                (
                    a,
                    (
                        torch.cat([states[a], states[b], torch.tensor(stream.edge_features[event])]),
                        stream.time[event],
                    ),
                )
                for a, b in (pairs[event], pairs[event][::-1])
            ]
            for sender, mail in sent:
                last |= dict.fromkeys(
                    [d if s == sender else s for s, d in past if sender in (s, d)][-3:], mail
                )
                before[sender] = states[sender]
            last |= dict(sent)
        for node, mail in last.items():
            boxes[node].append(mail)
        network.remember(Pass(torch.arange(start, start + 6), 0))
        torch.testing.assert_close(memory.state, before)
    assert memory.now == stream.time[-1]
    assert memory.received.tolist() == list(map(len, boxes))
    for node, box in enumerate(boxes):
        for number, (mail, time) in list(enumerate(box))[-3:]:
            torch.testing.assert_close(memory.mail[node, number % 3], mail)
            assert memory.sent_at[node, number % 3] == time
