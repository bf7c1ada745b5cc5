"""What a command prints, and how many files it leaves."""

import io
import math
import re
import shlex
from pathlib import Path

import pytest
from rich.console import Console

from harness.report.build import build_report
from tests.records import failed, record, saved, timed
from tests.streams import SMALL

MOST_LINES, MOST_FILES = 24, 40
MEMORY = {"peak_memory": {"host": 1_234_000_000}}
PLUGIN = """
from harness import Strategy

class Mine(Strategy):
    name = "mine"
    def next_end(self, start): return start + 100
"""


def printed(folders, width=160):
    console = Console(width=width, file=io.StringIO())
    build_report(folders, console)
    return console.file.getvalue()


def tables_in(out):
    return len(re.findall(r"(?m)^─+$", out))


def lines_in(out, width):
    """The terminal breaks a sentence that is too long for it."""
    return sum(max(math.ceil(len(line) / width), 1) for line in out.splitlines())


@pytest.mark.parametrize("width", [80, 160])
@pytest.mark.parametrize(
    "other",
    [
        timed("cascade", [4, 4, 4], **MEMORY),
        timed("cascade", [9, 9, None], budget=20, **MEMORY),
        timed("cascade", [4, 4, 4], disturbed_share=0.5, **MEMORY),
        failed("cascade", 3, crashed=True),
    ],
    ids=["faster", "a limit", "a busy machine", "crashed"],
)
def test_two_strategies_are_one_short_table_with_no_broken_cell(tmp_path, other, width):
    folders = saved(tmp_path, timed("fixed", [8, 10, 12.5], floor=0.95, **MEMORY) + other)
    out, wide = printed(folders, width), printed(folders, 300)
    assert tables_in(out) == 1 and lines_in(out, width) <= MOST_LINES
    [row] = [line for line in wide.splitlines() if line.startswith("cascade  ")]
    assert [
        cell for cell in [*re.split("  +", row.strip()), "1,234 MB", "0.8900 ± 0.0000"] if cell not in out
    ] == []


def untrained(model):
    run = record("fixed", 0, [0.7], 0, model=model)
    run.curve[0].epoch = run.curve[0].steps = run.curve[0].events = 0
    return [run]


def race(model):
    return timed("fixed", [8, 8], model=model) + timed("mine", [2, 2], model=model)


@pytest.mark.parametrize(
    ("records", "target", "tables", "shown"),
    [
        (race("gru") + race("rnn"), None, 1, ["gru", "rnn", "4.00×"]),
        (race("gru") + race("rnn"), 0.895, 1, ["gru · mine", "rnn · fixed", "4.00×"]),
        (race("gru") + race("rnn") + untrained("bank"), None, 2, ["4.00×", "bank", "0.6900"]),
        (race("gru") + race("rnn") + untrained("bank"), 0.895, 2, ["gru · mine", "bank", "0.6900"]),
        (untrained("bank") + untrained("recency"), None, 1, ["bank", "recency", "0.6900"]),
        (
            timed("fixed", [8], model="gru") + failed("fixed", model="rnn"),
            None,
            1,
            ["0.8900", "Out of memory."],
        ),
        (failed("fixed", model="gru") + failed("fixed", model="rnn"), None, 0, ["Out of memory."]),
        ([record("orca", 0, [], 1, status="skipped", reason="No layer.")], None, 0, ["No layer."]),
    ],
    ids=[
        "models",
        "one target",
        "and a heuristic",
        "one target and a heuristic",
        "heuristics",
        "one failed",
        "all failed",
        "all skipped",
    ],
)
def test_every_model_is_shown_in_as_few_tables_as_may_be(tmp_path, records, target, tables, shown):
    out = printed(saved(tmp_path, records, target))
    assert tables_in(out) == tables and [word for word in shown if word not in out] == []


@pytest.mark.parametrize("names", ["a", "ab"])
def test_an_unfinished_sweep_says_how_many_seeds_it_has(tmp_path, names):
    runs = [run for name in names for run in timed(name, [8, 8, 8])]
    folders = saved(tmp_path, runs)
    folders.record(runs[-1].id).unlink()
    for text in (printed(folders), (folders.results / "speedups.md").read_text()):
        assert "unfinished: 2 seeds" in text


@pytest.mark.usefixtures("drawn")
def test_a_comparison_of_four_strategies_prints_one_table_and_writes_few_files(workdir, cli):
    strategies = " ".join(
        f"--strategy {name}"
        for name in ("fixed:size=100", "cascade:size=20", "fixed:size=100+orca", "sprint")
    )
    status, out, error = cli(
        f"run --dataset events.txt --model tgn:layers=2,{SMALL} {strategies} --epochs 3 --seeds 2 --threads 1"
    )
    assert status == 0, error
    files = [path for top in ("results", "figures") for path in Path(top).rglob("*") if path.is_file()]
    files = [path for path in files if path.parent.name not in ("runs", "weights")]
    assert tables_in(out) == 1 and lines_in(out, 160) <= MOST_LINES
    assert Path("figures/adhoc/accuracy_vs_time.png") in files and len(files) <= MOST_FILES


@pytest.mark.parametrize(
    "flags", ["", "--plugin 'my rule.py' --strategy mine --strategy fixed --out 'my runs'"]
)
def test_the_last_line_gives_commands_that_evaluate_and_predict(workdir, cli, flags):
    Path("my rule.py").write_text(PLUGIN)
    status, out, error = cli(
        shlex.split(f"run --dataset events.txt --model jodie:width=8 --epochs 1 --threads 1 {flags}")
    )
    assert status == 0, error
    commands = [shlex.split(command) for command in re.findall("`(.*?)`", out.splitlines()[-1])]
    assert [command[:2] for command in commands] == [
        ["cascade-bench", "evaluate"],
        ["cascade-bench", "predict"],
    ]
    for command in commands:
        status, out, error = cli(command[1:])
        assert status == 0 and out, error


def test_a_built_in_dataset_gets_no_such_commands(workdir, cli):
    status, out, _ = cli("run --dataset synthetic:events=600,nodes=30 --model edgebank")
    assert status == 0 and "cascade-bench predict" not in out
