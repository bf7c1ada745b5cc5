"""`cascade-bench new`."""

import sys
from pathlib import Path
from string import Template
from typing import Annotated

from typer import Argument, Option

from harness.cli.common import find_plugins
from harness.errors import InputError

STRATEGY = Template('''"""The $name strategy. Verify it with `cascade-bench check`."""

from pydantic import PositiveInt

from harness import Epoch, Strategy


class ${title}Batches(Strategy):
    """Start with small batches, and enlarge them each epoch."""

    name = "$name"
    size: PositiveInt = 300
    """Events per step in the first epoch. Set it with --strategy $name:size=200."""

    def begin_epoch(self, epoch: Epoch) -> None:
        """Choose the epoch's batch size. The first epoch has the number 0."""
        self._size = self.size * (epoch.number + 1)

    def next_end(self, start: int) -> int:
        """Return the exclusive end of the batch that begins at event `start`."""
        return start + self._size
''')
MODEL = Template('''"""The $name model. Verify it with `cascade-bench check`."""

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from harness import Graph, Model, ModelFacts, Network, Pass, Queries, Sampling, TimeEncoding


class ${title}Model(Model):
    """A node's embedding is the mean over its latest events, of their features and their age."""

    name = "$name"
    width: PositiveInt = 64
    neighbours: PositiveInt = 10
    """How many events it looks at. Set it with --model $name:neighbours=20."""

    def facts(self) -> ModelFacts:
        return ModelFacts(self.name, self.width, neighbours=self.neighbours, time_width=self.width)

    def build(self, graph: Graph) -> Network:
        return ${title}Network(graph, self)


class ${title}Network(Network):
    def __init__(self, graph: Graph, options: ${title}Model) -> None:
        super().__init__(graph, options.width)
        self.sampling = Sampling(options.neighbours)
        self.time = TimeEncoding(options.width, "frozen")
        self.message = nn.Linear(graph.edge_width + options.width, options.width)

    def embed(self, roots: Queries, step: Pass) -> Tensor:
        found = self.graph.neighbours(roots, step.sampling(self.sampling))  # each [roots, neighbours]
        features, ages = self.graph.edge_features.gather(found.events), roots.times[:, None] - found.times
        messages = self.message(torch.cat([features, self.time(ages)], dim=2)).relu()
        real = torch.arange(found.nodes.shape[1], device=ages.device) < found.counts[:, None]
        return (messages * real[..., None]).mean(dim=1)
''')


def new(
    name: Annotated[str, Argument(help="The plugin's name.")],
    model: Annotated[bool, Option("--model", help="Write a model, and not a strategy.")] = False,
) -> None:
    """Write a working strategy or model to start from: NAME.py in baselines/ if there is one, else here."""
    from importlib.metadata import packages_distributions

    from harness.plugins import NAME

    kind, plugins = "model" if model else "strategy", find_plugins(None)
    if not NAME.fullmatch(name):
        raise InputError(f"{name!r} is no name for a {kind}: use a letter, then letters, digits, - and _.")
    found = Path("baselines").is_dir()
    # In the current folder, random.py would hide Python's own module from every script there.
    hides = not found and (name in sys.stdlib_module_names or name in packages_distributions())
    path = Path("baselines" if found else "", f"{name}_{kind}.py" if hides else f"{name}.py")
    if path.exists() or name in (plugins.models if model else plugins.strategies):
        raise InputError(f"{path if path.exists() else f'A {kind} named {name!r}'} already exists.")
    title = "".join(part.title() for part in name.replace("-", "_").split("_"))
    path.write_text((MODEL if model else STRATEGY).substitute(name=name, title=title), encoding="utf-8")
    print(f"Wrote {path}. Next:\n  cascade-bench check {path}")
    print(f"  cascade-bench score {path} --offline")
    cells = f"--{kind} {'tgn' if model else 'fixed'} --{kind} {name}"
    print(f"  cascade-bench run {'' if found else f'--plugin {path} '}{cells}")
