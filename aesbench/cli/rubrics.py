"""``aesbench data rubrics``: attach prompts' wording, passages and rubrics to a corpus."""

from pathlib import Path
from typing import Annotated

import typer

import aesbench
from aesbench.cli import options
from aesbench.cli.data import Name
from aesbench.errors import AesbenchError


def rubrics(
    name: Name,
    path: Annotated[Path | None, typer.Argument(help="A JSON or TOML file, or a table.")] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Remove what is attached.")] = False,
    replace: options.Replace = False,
    plugin: options.Plugins = None,
    data_dir: options.DataDir = None,
) -> None:
    """Attach the prompts' wording, source passages and rubrics, for models that read them.

    The file has an entry or a row for each prompt, with any of wording, passage, rubric and rubric_TRAIT.
    """
    if remove == (path is not None):
        raise AesbenchError("Name a file to attach, or give --remove alone.")
    if path is None:
        aesbench.detach_rubrics(name)
    else:
        aesbench.attach_rubrics(name, path, replace=replace)
