"""The `cascade-bench` command. Exit status: 0 done, 1 a run or check failed, 2 bad usage or input.

Each command imports what it needs when it is called, so that help and usage errors wait for no library.
"""

import io
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from harness.cli import data, evaluate, new, plan, plugins, profile, report, run, score
from harness.errors import InputError, RunError, require_utf8
from harness.version import VERSION

app = typer.Typer(
    help="Time to accuracy for temporal graph networks under pluggable batching strategies.",
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # formatted help would take twice as long to appear
)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"cascade-bench {VERSION}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


app.command()(run.run)
app.command()(score.score)
app.command()(report.report)
app.command()(profile.profile)
app.command()(evaluate.evaluate)
app.command()(evaluate.predict)
app.command()(plan.plan)
app.command("list")(plugins.list_plugins)
app.command()(new.new)
app.command()(plugins.check)
app.add_typer(data.app, name="data")
for command in [*app.registered_commands, *data.app.registered_commands]:  # or their summaries would be cut
    command.short_help = str(command.callback.__doc__).partition("\n")[0]


def main(arguments: Sequence[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a terminal's encoding may lack a sign such as ≥
    try:
        for word in [str(Path.cwd()), *(sys.argv[1:] if arguments is None else arguments)]:
            require_utf8(word)
        app(arguments, prog_name="cascade-bench")
    except (InputError, OSError, RunError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1 if isinstance(error, RunError) else 2)
