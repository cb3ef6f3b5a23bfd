"""``aesbench audit``."""

from typing import Annotated

import typer

import aesbench
from aesbench.cli import options
from aesbench.protocol.selection import Selection

app = typer.Typer()


@app.command()
@options.with_selectors()
def audit(
    selection: Selection,
    models: options.Rows,
    trait: Annotated[str | None, typer.Option(help="The trait to audit, or all. Default: overall.")] = None,
    probes: Annotated[
        str, typer.Option(help="all, none, or names such as repeat,cut. With none, nothing is trained.")
    ] = "all",
    essays: Annotated[int, typer.Option(min=1, help="The essays of a target that each probe changes.")] = 30,
    format: options.Format = "md",
    device: options.Device = "auto",
) -> None:
    """Test robustness, length bias, fairness and agreement with the raters.

    The probes fit each model again for each of --targets, or else for the first target.
    """
    from aesbench.reporting.audit import Audit

    Audit([]).render(format)  # A mistyped format is refused before anything is fitted.
    result = aesbench.audit(models, selection, trait=trait, probes=probes, essays=essays, device=device)
    typer.echo(result.render(format), nl=False)
