"""``aesbench leaderboard``."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from aesbench.cli import options
from aesbench.cli.compare import AnchorsOption, FormatOption, MetricOption, metric_names
from aesbench.cli.plugins import PluginOption

app = typer.Typer()
log = logging.getLogger(__name__)


@app.command()
def leaderboard(
    format: FormatOption = "md",
    publish: Annotated[
        bool, typer.Option("--publish", help="Copy your finished runs into the folder and rewrite its pages.")
    ] = False,
    verify: Annotated[
        bool, typer.Option("--verify", help="Check all the folder's pages, and rescore its predictions.")
    ] = False,
    folder: Annotated[
        Path | None, typer.Option(help="For --publish and --verify, instead of ./leaderboards.")
    ] = None,
    replace: options.ReplaceOption = False,
    metric: MetricOption = "",
    dataset: options.DatasetOption = "asap++",
    track: options.TrackOption = "standard",
    protocol: options.ProtocolOption = "cross-prompt",
    targets: options.TargetsOption = "all",
    traits: options.TraitsOption = "all",
    quick: options.QuickOption = False,
    anchors: AnchorsOption = 10,
    plugin: PluginOption = None,
    data_dir: options.DataDir = None,
    cache_dir: options.CacheDir = None,
    results_dir: options.ResultsDir = None,
) -> None:
    """Rank all models beside the published figures; publish or verify the pages."""
    selection = options.selection(dataset, track, protocol, targets, traits, quick)
    if publish or verify:
        from aesbench.reporting import publishing

        if publish:
            publishing.publish(selection, folder=folder or publishing.FOLDER, replace=replace)
        if verify:
            typer.echo(publishing.verify(folder))
        return
    if folder:
        raise typer.BadParameter("It goes with --publish or --verify.", param_hint="--folder")

    from aesbench.reporting.leaderboard import leaderboard

    result = leaderboard(selection, metrics=metric_names(metric), anchors=anchors)
    typer.echo(result.render(format), nl=False)
    for board in result.boards if format.lower() == "csv" else ():
        sources = ", ".join(f"{row.name} ({row.source})" for row in board.rows + board.variants)
        log.info("%s", "\n".join([f"{board.title}: {sources or 'no runs'}.", *board.notes]))
