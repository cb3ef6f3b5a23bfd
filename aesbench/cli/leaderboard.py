"""``aesbench leaderboard``."""

import logging
from pathlib import Path
from typing import Annotated

import typer

import aesbench
from aesbench.cli import options
from aesbench.protocol.selection import Selection

app = typer.Typer()
log = logging.getLogger(__name__)


@app.command()
@options.with_selectors()
def leaderboard(
    selection: Selection,
    models: Annotated[
        list[str] | None, typer.Argument(metavar="[MODEL...]", help="With --publish: only these rows.")
    ] = None,
    format: options.Format = "md",
    publish: Annotated[
        bool, typer.Option("--publish", help="Copy your finished runs into the folder and rewrite its pages.")
    ] = False,
    verify: Annotated[
        bool, typer.Option("--verify", help="Check all the folder's pages, and rescore its predictions.")
    ] = False,
    folder: Annotated[
        Path | None, typer.Option(help="For --publish and --verify, instead of ./leaderboards.")
    ] = None,
    replace: options.Replace = False,
    metric: options.Metrics = "",
    anchors: options.Anchors = 10,
) -> None:
    """Rank all models beside the published figures; publish or verify the pages."""
    if models and not publish:
        raise typer.BadParameter(
            "Names go with --publish. To see some rows, use compare.", param_hint="MODEL"
        )
    if publish or verify:
        from aesbench.publishing.verify import FOLDER

        if publish:
            aesbench.publish(selection, models=models or (), folder=folder or FOLDER, replace=replace)
        if verify:
            typer.echo(aesbench.verify(folder))
        return
    if folder:
        raise typer.BadParameter("It goes with --publish or --verify.", param_hint="--folder")

    result = aesbench.leaderboard(selection, metrics=metric, anchors=anchors)
    typer.echo(result.render(format), nl=False)
    for board in result.boards if format.lower() == "csv" else ():
        sources = ", ".join(f"{row.name} ({row.source})" for row in board.rows + board.variants)
        log.info("%s", "\n".join([f"{board.title}: {sources or 'no runs'}.", *board.notes]))
