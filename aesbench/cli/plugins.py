"""``aesbench models`` and ``aesbench plugin``, and the ``--plugin`` option of every command."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


def _load_plugins(files: list[Path] | None) -> list[Path] | None:
    from aesbench.models.registry import load_plugin

    for file in files or ():
        load_plugin(file)
    return files


# Declaring it is enough: the callback loads the files.
PluginOption = Annotated[
    list[Path] | None,
    typer.Option(
        "--plugin", metavar="FILE.py", callback=_load_plugins, help="Add this file's models and corpora."
    ),
]


@app.command()
def models(
    name: Annotated[str | None, typer.Argument(metavar="[MODEL]", help="Show this model's settings.")] = None,
    plugin: PluginOption = None,
) -> None:
    """List the models, or show one with its settings."""
    from aesbench.models.listing import model_details, model_table

    typer.echo(model_details(name) if name else model_table())
