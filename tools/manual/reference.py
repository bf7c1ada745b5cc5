"""The pages commands.md and api.md, from the help texts and docstrings."""

import ast
import inspect
import re
from collections.abc import Iterator
from typing import Any

import typer
from typer.cli import get_docs_for_click

import harness
from harness.cli import app
from harness.strategy import contract
from harness.trained.restored import Restored

NOTICE = "<!-- Written by `python -m tools.manual`. Edit the source, and run that again. -->"
COMMANDS = """# Commands and flags

This page holds every command's `--help`. [Running comparisons](running.md) explains them by example, and
[Measurement](measurement.md) gives the rules behind targets, tuning and controls."""
API = """# Python API

Import these names from `harness`, as in `from harness import Strategy`; a `Restored` comes only from `restore`.
For worked examples, see [adding a strategy](adding-a-strategy.md), [adding a model](adding-models.md) and
[recommendations](predicting.md).

Square brackets give a tensor's shape. *Roots* are the nodes to embed, each at a time of its own. A node's *mail* is
the message from its last event, which updates its memory when that is next read. What is *on the clock* counts as
training time."""
SECTIONS = {
    "Running and predicting": "run score read_results restore Restored load EventStream InputError RunError",
    "Batches for your own loop": "batches Batches",
    "Writing a strategy": "Strategy Context Epoch Step Batch MemoryWrite Needs BASE_SIZE",
    "Neighbours, embeddings and memory in a step": "NeighbourChoice Representations",
    "Caching embeddings and refining memory": "EmbeddingCache RowRequest Reused Rows BatchMemory MemoryTransform",
    "Writing a model": "Model ModelFacts Network PairNetwork Pairs Pass State Graph Queries Sampling Neighbours",
    "Parts of a model": "TimeEncoding RecurrentMemory StackModel AttentionStack",
}
MODELS = "TGN JODIE APAN TGAT DySAT GraphMixer DyGFormer TPNet Zebra Tally"
FOR_PLUGINS = {
    "BatchMemory": "preceding update latest",
    "Batches": "observe rate_factor metrics",
    "EventStream": "src dst time edge_features node_features split ids labels from_events num_nodes select",
    "Graph": "neighbours endpoints",
    "Network": "__init__ memory embed neighbours forward recall remember forget",
    "PairNetwork": "__init__ score embed_pairs",
    "Pass": "events key losses sampling",
    "RecurrentMemory": "__init__ read",
    "MemoryWrite": "nodes before after",
    "Representations": "events nodes embeddings stored_memory updated_memory",
    "Restored": "score sources top_k embeddings update",
    "State": "__init__ per_node update",
    "TimeEncoding": "__init__ forward",
}
"""The members to show, of classes whose other members only the harness uses."""
DESCRIBED_BY_MODULE = (
    "AttentionStack",
    "BatchMemory",
    "EmbeddingCache",
    "Graph",
    "RecurrentMemory",
    "State",
    "TimeEncoding",
)


def commands_page() -> str:
    command = typer.main.get_command(app)
    text = get_docs_for_click(obj=command, ctx=typer.Context(command), name="cascade-bench")
    text = re.sub(r"\* `--help`.*\n", "", text.split("\n\n", 2)[2])
    text = re.sub(r"\*\*Commands\*\*:\n\n(.+\n)+\n", "", text)  # they cut each summary short
    text = text.replace("**Options**:\n\n\n", "")
    links = (
        f"[`{name}`](#cascade-bench-{name})" for name in re.findall(r"(?m)^## `cascade-bench (.*)`", text)
    )
    return f"{NOTICE}\n\n{COMMANDS}\n\n{' · '.join(links)}\n\n{text.strip()}\n"


def api_page() -> str:
    blocks = [NOTICE, API]
    for title, names in SECTIONS.items():
        blocks.append(f"## {title}")
        for name in names.split():
            blocks += [f"### `{name}`", *filter(None, _entry(name))]
    blocks += [
        "## Built-in models",
        "[Subclass one](adding-models.md#other-kinds-of-model) to change it.",
    ]
    for name in MODELS.split():
        blocks += [f"### `{name}`, `{name}Network`", *filter(None, _entry(name))]
    return "\n\n".join(blocks) + "\n"


def _entry(name: str) -> Iterator[str | None]:
    """From the source, since Python keeps no docstring of a field, and prints types differently by version."""
    found: Any = Restored if name == "Restored" else getattr(harness, name)
    module = ast.parse(inspect.getsource(inspect.getmodule(found) or contract))
    node, doc = _members(module)[name]
    if name in DESCRIBED_BY_MODULE:
        yield ast.get_docstring(module)
    if not isinstance(node, ast.ClassDef):
        yield f"```python\n{_signature(node, one_per_line=True)}\n```"
    yield doc
    if isinstance(node, ast.ClassDef):
        members = _members(node)
        public = [each for each in members if each == "__init__" or not each.startswith("_")]
        if name in MODELS.split():
            public = [each for each in public if isinstance(members[each][0], ast.AnnAssign)]
        shown = map(members.__getitem__, FOR_PLUGINS.get(name, "").split() or public)
        yield "\n".join(
            f"- `{_signature(member)}`" + (f": {' '.join(text.split())}" if text else "")
            for member, text in shown
        )


def _members(owner: ast.Module | ast.ClassDef) -> dict[str, tuple[ast.stmt, str | None]]:
    members: dict[str, tuple[ast.stmt, str | None]] = {}
    for node, following in zip(owner.body, [*owner.body[1:], None], strict=True):
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            members[node.name] = node, ast.get_docstring(node)
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            below = ast.Module([following] if following else [], [])
            members[ast.unparse(target)] = node, ast.get_docstring(below)
    return members


def _signature(node: ast.stmt, one_per_line: bool = False) -> str:
    if not isinstance(node, ast.FunctionDef):
        return ast.unparse(node)
    returns = ast.unparse(node.returns or ast.Constant(None)).strip("'")
    if {"property", "cached_property"} & set(map(ast.unparse, node.decorator_list)):
        return f"{node.name}: {returns}"
    arguments = re.sub(r"^(self|cls)(, |$)", "", ast.unparse(node.args)).replace("=", " = ")
    if one_per_line:
        arguments = "".join(f"\n    {each}," for each in re.split(r", (?=\*|\w+:)", arguments)) + "\n"
    return f"{node.name}({arguments}) -> {returns}"


PAGES = {"commands.md": commands_page, "api.md": api_page}
