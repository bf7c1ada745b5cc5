"""`python -m tools.gpu_check bundle|run|publish`, which `make gpu-bundle`, `gpu-check` and `gpu-publish` call."""

import sys
from argparse import ArgumentParser
from importlib import import_module
from pathlib import Path

from tools.gpu_check import ROOT, Refused

OUT = ROOT / "results/gpu-check"


def main() -> int:
    parser = ArgumentParser("python -m tools.gpu_check", description="See docs/gpu.md.")
    commands = parser.add_subparsers(dest="command", required=True)
    bundle = commands.add_parser("bundle", help="Gather wheels and data for a node with no network.")
    run = commands.add_parser("run", help="Check and time the GPU engine, within eight minutes.")
    for command in (bundle, run):
        command.add_argument("--folder", type=Path, default=ROOT / "gpu-bundle", help="The bundle's.")
        command.add_argument(
            "--dataset", help="A catalogue name or a path; by default the bundle's, or wikipedia."
        )
        command.add_argument("--edge-features", type=int, help="So many random ones, in place of the data's.")
    bundle.add_argument("--python", default="3.12", help="The node's version.")
    bundle.add_argument("--processor", default="x86_64", choices=["x86_64", "aarch64"], help="The node's.")
    run.add_argument("--device", default="cuda", choices=["cuda", "cpu"], help="cpu is a rehearsal.")
    run.add_argument("--out", type=Path, default=OUT, help="For logs and records.")
    run.add_argument("--archive", type=Path, help="By default beside that folder.")
    publish = commands.add_parser("publish", help="Turn an archive into published records and docs.")
    publish.add_argument("--archive", type=Path, default=Path(f"{OUT}.tar.gz"))
    options = vars(parser.parse_args())
    name = options.pop("command")
    try:
        return getattr(import_module(f"tools.gpu_check.{name}"), name)(**options) or 0
    except (Refused, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
