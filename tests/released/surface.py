"""Checks of what a release's `surface.json` lists."""

import json
from pathlib import Path

import pandas as pd
import typer

import harness
from harness.cli import app
from harness.store.record import Manifest, Record, read


def records(folder):
    entries = read(Manifest, Path(folder, "manifest.json")).runs
    return [read(Record, Path(folder, "runs", f"{entry.id}.json")) for entry in entries]


def _surface(release):
    return json.loads((release / "surface.json").read_bytes())


def assert_names_and_flags_remain(release):
    assert set(_surface(release)["names"].split()) <= set(harness.__all__)
    for words, flags in _surface(release)["commands"].items():
        command = typer.main.get_command(app)
        for word in words.split():
            command = command.commands[word]
        assert set(flags.split()) <= {o for p in command.params for o in (*p.opts, *p.secondary_opts)}


def assert_columns_remain(release, folder, key="columns"):
    for name, columns in _surface(release)[key].items():
        assert set(columns.split(",")) <= set(pd.read_csv(Path(folder, name)).columns), name
