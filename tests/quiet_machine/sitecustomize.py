"""Make the machine look quiet to every run of a test, since the tests' workers share the cores.

conftest.py puts this folder on Python's path, so every process that a test starts imports this file first. Runs are
still watched, but find that other work took none of their time. The fixture `real_load` shows them the true share.
"""

import os
import sys
from importlib.machinery import PathFinder

MODULE, REAL_LOAD = "harness.experiments.run.load", "TESTS_SEE_REAL_LOAD"


def quieten(load):
    real_share = load.OtherLoad.share

    def share(meter):
        return real_share(meter) if os.environ.get(REAL_LOAD) or not meter.totals else 0.0

    load.OtherLoad.share = share


class QuietenOnImport:
    """Waits for the module's import, since importing it here would load torch into every process."""

    def find_spec(self, name, path, target=None):
        if name != MODULE:
            return None
        spec = PathFinder.find_spec(name, path)
        execute = spec.loader.exec_module

        def exec_module(module):
            execute(module)
            quieten(module)

        spec.loader.exec_module = exec_module
        return spec


if __name__ == "sitecustomize":
    sys.meta_path.insert(0, QuietenOnImport())
