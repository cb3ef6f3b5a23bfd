"""The command line: thin commands over the Python API. Each imports what it needs when it runs."""

import logging
import sys

import typer

from aesbench.cli import compare, data, leaderboard, plugins, predictions, report, run, scoring
from aesbench.errors import AesbenchError

app = typer.Typer(
    help="Benchmark cross-prompt automated essay scoring.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for commands in (run, compare, leaderboard, report, predictions, scoring, data, plugins):
    app.add_typer(commands.app)


def main() -> None:
    notices = logging.getLogger("aesbench")
    notices.addHandler(logging.StreamHandler())
    notices.setLevel(logging.INFO)
    try:
        app()
    except (AesbenchError, OSError) as error:
        sys.exit(f"Error: {error}")
