"""``aesbench compare``, and the options that the commands that read results share."""

import logging
from typing import Annotated

import typer

from aesbench.cli import options
from aesbench.cli.plugins import PluginOption

app = typer.Typer()
log = logging.getLogger(__name__)

FormatOption = Annotated[str, typer.Option("--format", help="md, latex, csv or json.")]
MetricOption = Annotated[
    str, typer.Option("--metric", help="Of qwk,s1,s2,s3,pc, or all. Default: qwk, or all within a prompt.")
]
AnchorsOption = Annotated[int, typer.Option("--anchors", min=1, help="Scored essays on the anchored track.")]
RowsArgument = Annotated[
    list[str],
    typer.Argument(
        metavar="MODEL...", help="NAME, NAME[KEY=VALUE] or NAME[KEY=*], each with @local, @shipped or @paper."
    ),
]


def metric_names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


@app.command()
def compare(
    models: RowsArgument,
    ttest: Annotated[bool, typer.Option("--ttest", help="Add paired t-tests of every pair.")] = False,
    format: FormatOption = "md",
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
    """Set models side by side, by prompt and by trait, with significance tests."""
    from aesbench.evaluation.comparison import compare

    selection = options.selection(dataset, track, protocol, targets, traits, quick)
    comparison = compare(models, selection, ttest=ttest, metrics=metric_names(metric), anchors=anchors)
    typer.echo(comparison.render(format), nl=False)
    if format.lower() == "csv":
        sources = ", ".join(f"{row.name} ({row.source})" for row in comparison.rows)
        log.info("%s", "\n".join([f"{comparison.title}: {sources}.", *comparison.notes]))
