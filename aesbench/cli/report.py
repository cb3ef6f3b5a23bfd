"""``aesbench report``."""

from dataclasses import replace as changed
from pathlib import Path
from typing import Annotated

import typer

import aesbench
from aesbench.cli import options
from aesbench.protocol.selection import Selection, names_in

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
        str | None, typer.Option(help="The trait of the confusion matrices and subgroups. Default: overall.")
    ] = None,
    tsne: Annotated[
        str | None,
        typer.Option(
            metavar="TARGET", help="Fit each model again for this target, and map its essay vectors."
        ),
    ] = None,
    probe: Annotated[
        str | None,
        typer.Option(
            metavar="TARGETS", help="Fit each model again for these targets, and add the audit's probes."
        ),
    ] = None,
    device: options.Device = "auto",
    replace: options.Replace = False,
) -> None:
    """Write an HTML page of tables and figures on models' runs."""
    from aesbench.publishing.report import report_paths

    audit = None
    if probe and (measured := [name for name in models if not name.endswith("@paper")]):
        report_paths(out, replace)  # What would stop the report does so before anything is fitted.
        aesbench.compare(models, selection)
        probed = changed(selection, targets=names_in(probe))
        audit = aesbench.audit(measured, probed, trait=trait, device=device)
    page = aesbench.report(
        models, selection, out=out, trait=trait, tsne=tsne, audit=audit, device=device, replace=replace
    )
    typer.echo(page)
