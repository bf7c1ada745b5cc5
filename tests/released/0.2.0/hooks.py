"""Strategies with the hooks that the manual's examples do not use."""

from harness import Needs, Strategy


class Watchful(Strategy):
    name = "watchful"

    def why_not(self, model):
        return None if model.has_memory else "It watches memory."

    def caveat(self):
        return "A pinned example."

    def needs_control(self):
        return False

    def bytes_needed(self, nodes, events, model):
        return nodes

    def step_needs(self):
        return Needs.HOST_IN_PASS

    def prepare(self, context):
        self._rng, self._written, self._size = context.rng, 0, 0

    def begin_epoch(self, epoch):
        self._size = 30 + 5 * epoch.number + int(self._rng.integers(10))

    def next_end(self, start):
        return start + self._size

    def wants_memory(self):
        return True

    def observe(self, batch):
        self._written += sum(len(write.nodes) for write in batch.writes)

    def extra_loss(self, events, logits):
        return 0.01 * logits.square().mean()

    def save_state(self):
        return {"written": self._written, "rng": self._rng.bit_generator.state}

    def load_state(self, state):
        self._written, self._rng.bit_generator.state = state["written"], state["rng"]

    def metrics(self):
        return {"written": self._written}


class Once(Strategy):
    name = "once"

    def why_not(self, model):
        return None if model.recurrent else "It refines a recurrent memory."

    def memory_versions(self, batch):
        return batch.update(
            batch.before, batch.before.view(-1, 2, batch.before.shape[1]).flip(1).flatten(0, 1)
        )
