"""The `cascade-bench run` line that repeats a sweep."""

import json
import re
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

ADHOC = "adhoc"
"""The name of a suite that flags alone describe."""
REPEATED = {"datasets": "--dataset", "models": "--model", "strategies": "--strategy"}
SWITCHES = {"tune", "controls", "frontier", "scale", "equal_time", "profile", "make_workloads"}
VALUED = {
    "seeds", "epochs", "lr", "precision", "max_seeds", "pilots", "crossing", "train_negatives", "device", "engine",
    "threads", "protocol", "target", "patience", "evals_per_epoch", "eval_batch", "random_edge_features", "timeout",
}  # fmt: skip
"""Any other key of a suite, and any value that its flag cannot give, goes through `--set`."""


def run_command(manifest: Mapping[str, Any], options: Mapping[str, str | None] = {}) -> str:
    """Return the command for what a manifest says was asked for. `options` are further flags, with their values."""
    source, name = manifest["source"], manifest["suite"]
    words = [source] if source else []
    words += [word for key, value in manifest["flags"].items() for word in _words(key, value)]
    words += [word for path in manifest["plugins"] for word in ("--plugin", path)]
    named = {
        "--name": name if name != Path(source or ADHOC).stem else None,
        "--data-dir": manifest["data_dir"],
    }
    words += [word for pair in (named | dict(options)).items() if pair[1] for word in pair]
    return shlex.join(["cascade-bench", "run", *words])


def without_folders(command: str) -> str:
    """Shorten each absolute path in a command to its file's name."""
    return shlex.join(re.sub(r"(?<![^=])[/~][^:,=]*/", "", word) for word in shlex.split(command))


def _words(key: str, value: Any) -> Iterator[str]:
    flag = key.replace("_", "-")
    if key in REPEATED:
        yield from (word for name in value for word in (REPEATED[key], name))
    elif key == "target" and isinstance(value, list):
        yield from (word for target in value for word in ("--target", str(target)))
    elif key in SWITCHES and isinstance(value, bool):
        yield f"--{flag}" if value else f"--no-{flag}"
    elif key in VALUED and type(value) in (int, float, str):
        yield from (f"--{flag}", str(value).removesuffix(".0"))
    else:
        yield from ("--set", f"{key}={json.dumps(value, separators=(',', ':'))}")
