"""Train a suite's runs as `run --publish` does, but draw no report. `make gpu-publish` draws it, off the node."""

import json
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from harness.experiments.launch.process import start_server
from harness.plugins import Plugins
from harness.store.folders import Folders


def train(suite: str, flags: Mapping[str, Any], out: str, data_dir: str) -> bool:
    """Return whether all runs succeeded."""
    from harness.api import carried_out, sweep_for
    from harness.experiments.planning.suite import load_suite

    folders = Folders.of_suite(Path(out), suite, publish=True)
    sweep = sweep_for(load_suite(suite, flags), Plugins(), folders, Path(data_dir), {}, "local", False)
    with carried_out(sweep, rerun=False, quiet=False) as succeeded:
        return succeeded


if __name__ == "__main__":
    start_server()  # it imports its libraries while this process imports the rest of its own, and plans
    sys.exit(0 if train(**json.loads(sys.argv[1])) else 1)
