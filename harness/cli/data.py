"""`cascade-bench data`: list, fetch and inspect datasets."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.table import Column, Table

from harness.cli.common import DataDir, console
from harness.errors import unknown

app = typer.Typer(help="List, fetch and inspect datasets.", no_args_is_help=True)


@app.command("list")
def list_datasets(data_dir: DataDir = Path("datasets")) -> None:
    """Show the datasets that load by name."""
    from harness.data import catalogue

    table = Table("name", *_right("nodes", "events", "features"), "source", "on disk", box=None)
    table.columns[0].no_wrap = True
    for name, entry in catalogue.entries().items():
        width = "?" if entry.edge_features is None else str(entry.edge_features)
        present = "yes" if entry.is_present(data_dir) else "no"
        table.add_row(name, f"{entry.nodes:,}", f"{entry.events:,}", width, entry.source, present)
    console().print(table)
    typer.echo("\nAlso: the path of an event file or its YAML description, or synthetic[:events=N,...].")
    others = Table("for the kernel study", "kind", "size", "on disk", box=None)
    for name, other in catalogue.study_entries().items():
        others.add_row(
            name, other.kind, other.size, "yes" if (data_dir / other.file.name).is_file() else "no"
        )
    console().print("", others)


@app.command()
def get(
    name: Annotated[str, typer.Argument(help="A name from `data list`.")],
    data_dir: DataDir = Path("datasets"),
) -> None:
    """Download a dataset, verify it and parse it, so that later runs need no network."""
    from harness.data import catalogue, load
    from harness.data.catalogue import study

    if other := catalogue.study_entries().get(name.lower()):
        path, sha256 = study.fetch(name.lower(), data_dir)
        typer.echo(
            f"{name}: {other.size}\n{path}\n  sha256 {sha256} (matches the catalogue)\nCite: {other.citation}"
        )
        return
    entry = catalogue.entries().get(name.lower())
    if entry is None:
        raise unknown("dataset", name, [*catalogue.entries(), *catalogue.study_entries()])
    stream = load(name, data_dir)
    typer.echo(f"{name}: {stream.num_nodes:,} nodes, {len(stream):,} events")
    for remote in entry.files:
        path = entry.path(remote, data_dir)
        checked = "matches the catalogue" if remote.sha256 else "no checksum on record; the counts match"
        typer.echo(f"{path}\n  sha256 {stream.origin.sha256[path.name]} ({checked})")
    typer.echo(f"Cite: {entry.citation}")


@app.command()
def info(
    dataset: Annotated[str, typer.Argument(help="A name, an event file or its YAML description.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    data_dir: DataDir = Path("datasets"),
) -> None:
    """Show what was read from a dataset, and how much room it has for larger batches."""
    from harness.data import load
    from harness.data.summary import summarise

    facts = summarise(load(dataset, data_dir))
    if as_json:
        typer.echo(json.dumps(facts, indent=2))
        return
    overview = Table(Column(style="bold", no_wrap=True), Column(overflow="fold"), box=None, show_header=False)
    for label, value in _overview(facts):
        overview.add_row(label, value)
    batches = Table(*_right("batch size", "memory updates lost", "busiest node's events"), box=None)
    for row in facts["batches"]:
        batches.add_row(
            f"{row['size']:,}", f"{row['lost_updates']:.1%}", f"{row['busiest_node_events']:,.1f}"
        )
    heading = "\nRoom for larger batches (the slower these grow, the more there is):"
    console().print(overview, heading, batches, sep="\n")


def _overview(facts: dict[str, Any]) -> list[tuple[str, str]]:
    duration = facts["duration"]
    in_seconds = f"{duration:,.12g} s ({duration / 86400:,.1f} days)"
    split = ", ".join(f"{size:,} {part}" for part, size in (facts["split"] or {}).items())
    return [
        ("dataset", facts["name"] + (" (synthetic data)" if facts["synthetic"] else "")),
        ("columns", "\n".join(f"{part}: {source}" for part, source in facts["columns"].items()) or "none"),
        ("nodes", f"{facts['nodes']:,}" + (", in two id spaces" if facts["bipartite"] else "")),
        *(("note", note) for note in facts["notes"]),
        ("events", f"{facts['events']:,}"),
        ("features", f"{facts['edge_features']} per event, {facts['node_features']} per node"),
        ("duration", in_seconds if facts["time_unit"] else f"{duration:,.12g} (unit not stated)"),
        ("split", split or facts["split_problem"]),
        ("ties", f"{facts['ties']:.1%} of events have the time of the one before"),
        ("repeats", f"{facts['repeats']:.1%} repeat an earlier source and destination"),
        ("self-loops", f"{facts['self_loops']:.1%}"),
        ("hubs", f"the top 1% of nodes take {facts['hub_share']:.1%} of memory updates"),
        ("busiest node", f"{facts['busiest_node_events']:,} events"),
    ]


def _right(*headings: str) -> list[Column]:
    return [Column(heading, justify="right", no_wrap=True) for heading in headings]
