"""Checks of the names that a release documented."""

import json
from pathlib import Path

import pandas as pd
import typer

import harness
from harness.cli import app
from harness.store.record import Manifest, Record, read

DOCUMENTED = {
    "speedups": "series verdict speedup speedup_low speedup_high bound",
    "leaderboard": "entry score score_low score_high",
    "runs": "series settings.epochs",
    "grid": "series",
    "accuracy": "series",
    "controls": "series",
    "curves": "series",
    "scored_runs": "",
    "tuning": "",
    "profiles": "",
}
"""The columns of each CSV file that docs/records.md and docs/api.md of 0.3.0 name."""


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


def assert_documented_columns(folder, *tables):
    """The `tables` of a report have the columns that the manual of 0.3.0 names, and all three formats."""
    for table in tables:
        assert set(DOCUMENTED[table].split()) <= set(pd.read_csv(Path(folder, f"{table}.csv")).columns), table
        if table not in ("runs", "curves", "scored_runs"):
            assert all(Path(folder, table + suffix).is_file() for suffix in (".md", ".tex")), table
