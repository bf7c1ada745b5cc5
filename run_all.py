"""Reproduce the speedup tables: the same as `cascade-bench run`."""

import sys

from harness.cli import main

if __name__ == "__main__":
    main(["run", *sys.argv[1:]])
