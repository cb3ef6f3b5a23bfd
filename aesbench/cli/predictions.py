"""``aesbench export``, ``evaluate`` and ``folds``: working with systems outside the harness."""

import logging
from pathlib import Path
from typing import Annotated

import typer

import aesbench
from aesbench.cli import options
from aesbench.cli.plugins import PluginOption
from aesbench.runs.selection import DEFAULT_SEEDS

app = typer.Typer()
log = logging.getLogger(__name__)


@app.command()
def export(
    model: Annotated[
        str, typer.Argument(help="NAME or NAME[KEY=VALUE], with @local or @shipped if you like.")
    ],
    seed: Annotated[
        int | None, typer.Option(help="By default, the lowest that covers the most targets.")
    ] = None,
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
    """Print a model's unrounded predictions as CSV, on the prompts' own scales."""
    from aesbench.data.delimited import render_csv
    from aesbench.runs.outside import exported

    selection = options.selection(dataset, track, protocol, targets, traits, quick)
    typer.echo(render_csv(*exported(model, selection, seed)).encode(), nl=False)


@app.command()
def evaluate(
    file: Annotated[Path, typer.Argument(help="A table with essay_id and a column for each trait.")],
    name: Annotated[str, typer.Option(help="The name of the row.")],
    track: Annotated[
        str,
        typer.Option(help="strict if each score used no other target essay, else standard. Taken on trust."),
    ],
    seed: Annotated[
        int, typer.Option(min=0, max=2**32 - 1, help="Tells several runs of one system apart.")
    ] = DEFAULT_SEEDS[0],
    dataset: options.DatasetOption = "asap++",
    protocol: options.ProtocolOption = "cross-prompt",
    targets: options.TargetsOption = "all",
    traits: options.TraitsOption = "all",
    quick: options.QuickOption = False,
    replace: options.ReplaceOption = False,
    plugin: PluginOption = None,
    data_dir: options.DataDir = None,
    cache_dir: options.CacheDir = None,
    results_dir: options.ResultsDir = None,
) -> None:
    """Score an outside system's predictions, and store them as a row to compare."""
    selection = options.selection(dataset, track, protocol, targets, traits, quick)
    records = aesbench.evaluate(file, name, selection, seed=seed, replace=replace)
    log.info("Stored %s with seed %d on %d targets.", name, seed, len(records))
    typer.echo(aesbench.compare([f"{name}@local"], selection).render(), nl=False)


@app.command()
def folds(
    out: Annotated[Path, typer.Option(help="The folder to write.")],
    format: Annotated[str, typer.Option(help="csv or jsonl.")] = "csv",
    dataset: options.DatasetOption = "asap++",
    protocol: options.ProtocolOption = "cross-prompt",
    targets: options.TargetsOption = "all",
    traits: options.TraitsOption = "all",
    replace: options.ReplaceOption = False,
    plugin: PluginOption = None,
    data_dir: options.DataDir = None,
) -> None:
    """Write each target's train, dev and unscored target essays, for an outside system."""
    selection = options.selection(dataset, "standard", protocol, targets, traits, quick=False)
    paths = aesbench.export_folds(out, selection, format=format, replace=replace)
    log.info("Wrote %d files to %s.", len(paths), out)
