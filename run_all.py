"""Reproduce the speedup tables: the same as `cascade-bench run`.

The `cascade-bench` command starts here too, outside `harness`, whose import takes seconds.
"""

import signal
import sys
from collections.abc import Sequence


def main(arguments: Sequence[str] | None = None) -> None:
    # Until the libraries are loaded there is nothing to tidy, so Ctrl-C ends the process with no traceback.
    usual = signal.getsignal(signal.SIGINT)
    signal.signal(signal.SIGINT, signal.SIG_DFL if usual is signal.default_int_handler else usual)
    from harness import cli

    signal.signal(signal.SIGINT, usual)
    cli.main(arguments)


if __name__ == "__main__":
    main(["run", *sys.argv[1:]])
