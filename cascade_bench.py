"""The start of the `cascade-bench` command. It lies outside `harness`, whose import takes seconds."""

import signal
from collections.abc import Sequence


def main(arguments: Sequence[str] | None = None) -> None:
    # Until the libraries are loaded there is nothing to tidy, so Ctrl-C ends the process with no traceback.
    usual = signal.getsignal(signal.SIGINT)
    signal.signal(signal.SIGINT, signal.SIG_DFL if usual is signal.default_int_handler else usual)
    from harness import cli

    signal.signal(signal.SIGINT, usual)
    cli.main(arguments)
