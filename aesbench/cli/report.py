"""``aesbench report``."""

from pathlib import Path
from typing import Annotated

import typer

from aesbench.cli import options
from aesbench.cli.compare import RowsArgument
from aesbench.cli.plugins import PluginOption
from aesbench.cli.run import DeviceOption

app = typer.Typer()


@app.command()
def report(
    models: RowsArgument,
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
    device: DeviceOption = "auto",
    replace: options.ReplaceOption = False,
    dataset: options.DatasetOption = "asap++",
    track: options.TrackOption = "standard",
    protocol: options.ProtocolOption = "cross-prompt",
    targets: options.TargetsOption = "all",
    traits: options.TraitsOption = "all",
    quick: options.QuickOption = False,
    plugin: PluginOption = None,
    data_dir: options.DataDir = None,
    cache_dir: options.CacheDir = None,
    results_dir: options.ResultsDir = None,
) -> None:
    """Write an HTML page of tables and figures on models' runs."""
    from aesbench.reporting.report import report

    selection = options.selection(dataset, track, protocol, targets, traits, quick)
    typer.echo(report(models, selection, out=out, trait=trait, tsne=tsne, device=device, replace=replace))
