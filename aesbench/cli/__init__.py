"""The command line: thin commands over the Python API. Each imports what it needs when it runs."""

import io
import logging
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from aesbench.cli import (
    audit,
    compare,
    data,
    leaderboard,
    plugins,
    predictions,
    report,
    rubrics,
    run,
    runs,
    scoring,
)
from aesbench.errors import AesbenchError

app = typer.Typer(
    help="Benchmark cross-prompt automated essay scoring.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
data.data.command()(rubrics.rubrics)
for commands in (run, runs, compare, leaderboard, report, audit, predictions, scoring, data, plugins):
    app.add_typer(commands.app)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"aesbench {version('aesbench')}")
        raise typer.Exit


@app.callback()
def _common(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


def main() -> None:
    for stream in (sys.stdout, sys.stderr):  # Redirected on Windows, they would have its legacy encoding.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    notices = logging.getLogger("aesbench")
    notices.addHandler(logging.StreamHandler())
    notices.setLevel(logging.INFO)
    try:
        sys.exit(app(standalone_mode=False))
    except typer.TyperException as error:  # A mistyped command or option: one line, without the usage.
        message = error.format_message()
        typer.echo(message if message.startswith("Usage:") else f"Error: {message}", err=True)
        sys.exit(error.exit_code)
    except typer.Abort:
        sys.exit("Stopped.")
    except (AesbenchError, OSError) as error:
        sys.exit(f"Error: {error}")
