"""``aesbench models`` and ``aesbench plugin``."""

import os
import shlex
from pathlib import Path
from typing import Annotated

import typer

from aesbench.cli import options
from aesbench.errors import AesbenchError

app = typer.Typer()
plugin_app = typer.Typer(help="Start and check your own model.", no_args_is_help=True, rich_markup_mode=None)
app.add_typer(plugin_app, name="plugin")


@app.command()
def models(
    name: Annotated[str | None, typer.Argument(metavar="[MODEL]", help="Show this model's settings.")] = None,
    plugin: options.Plugins = None,
) -> None:
    """List the models, or show one with its settings."""
    from aesbench.reporting.models import model_details, model_table

    typer.echo(model_details(name) if name else model_table())


@plugin_app.command()
def new(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The model's name.")],
    out: Annotated[Path | None, typer.Option("--out", help="The folder to write. Default: ./NAME.")] = None,
    torch: Annotated[bool, typer.Option("--torch", help="Start from a PyTorch module and loop.")] = False,
    replace: options.Replace = False,
) -> None:
    """Write an installable package with a working model and a test."""
    from aesbench.models.scaffold import new_plugin

    folder = new_plugin(name, out, torch=torch, replace=replace)
    typer.echo(
        f"Wrote {folder}. Edit its model.py, then:\n"
        f"  pip install -e {shlex.quote(os.path.join('.', folder))}\n"  # noqa: PTH118
        f"  aesbench plugin check {name}\n"
        f"  aesbench run {name} ridge --dataset demo"
    )


@plugin_app.command()
def check(
    model: options.Model,
    plugin: options.Plugins = None,
    cache_dir: options.CacheDir = None,
) -> None:
    """Test a model against the contract, on the synthetic demo corpus."""
    from aesbench.runs.check import CheckFailed, check_model

    try:
        typer.echo(check_model(model))
    except CheckFailed as error:
        typer.echo(error.report)
        raise AesbenchError(f"{error.report.model} fails: {', '.join(error.report.failed)}.") from None
