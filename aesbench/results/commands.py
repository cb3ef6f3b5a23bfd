"""The commands that messages and tables suggest. Each runs as it is printed."""

import shlex
from contextvars import ContextVar

from aesbench.models.registry import plugin_files
from aesbench.protocol.selection import Selection

folder_options: ContextVar[tuple[str, ...]] = ContextVar("folder options", default=())
"""The ``--data``, ``--cache`` and ``--results`` of the command that is running."""


def command(words: list[str], selection: Selection, *options: str, portable: bool = False) -> str:
    """A command on a selection. Unless it must be ``portable``, it has this machine's plugins and folders."""
    plugins = [word for path in plugin_files() for word in ("--plugin", str(path))]
    local = [] if portable else [*plugins, *folder_options.get()]
    return shlex.join(["aesbench", *words, *selection.options(), *options, *local])


def run_command(name: str, selection: Selection, *options: str, portable: bool = False) -> str:
    """The command that makes the runs behind a selection."""
    return command(["run", name], selection.stored, *options, portable=portable)
