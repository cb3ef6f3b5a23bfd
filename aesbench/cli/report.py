"""``aesbench report``."""

from pathlib import Path
from typing import Annotated

import typer

import aesbench
from aesbench.cli import options
from aesbench.protocol.selection import Selection

app = typer.Typer()


@app.command()
@options.with_selectors()
def report(
    selection: Selection,
    models: options.Rows,
    out: Annotated[Path, typer.Option(help="The page, or a folder for it. Figures go beside it.")] = Path(
        "report.html"
    ),
    trait: Annotated[
        str | None, typer.Option(help="The trait of the confusion matrices. Default: overall.")
    ] = None,
    tsne: Annotated[
        str | None,
        typer.Option(
            metavar="TARGET", help="Fit each model again for this target, and map its essay vectors."
        ),
    ] = None,
    device: options.Device = "auto",
    replace: options.Replace = False,
) -> None:
    """Write an HTML page of tables and figures on models' runs."""
    page = aesbench.report(models, selection, out=out, trait=trait, tsne=tsne, device=device, replace=replace)
    typer.echo(page)
