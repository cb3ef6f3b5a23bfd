"""``aesbench export``, ``evaluate`` and ``folds``: working with systems outside the harness."""

import logging
from pathlib import Path
from typing import Annotated

import typer

import aesbench
from aesbench.cli import options
from aesbench.cli.data import ColumnNames, column_names
from aesbench.protocol.selection import DEFAULT_SEEDS, Selection

app = typer.Typer()
log = logging.getLogger(__name__)


@app.command()
@options.with_selectors()
def export(
    selection: Selection,
    model: Annotated[
        str, typer.Argument(help="NAME or NAME[KEY=VALUE], with @local or @shipped if you like.")
    ],
    seed: Annotated[
        int | None, typer.Option(help="By default, the lowest that covers the most targets.")
    ] = None,
) -> None:
    """Print a model's unrounded predictions as CSV, on the prompts' own scales."""
    from aesbench.data.delimited import render_csv
    from aesbench.outside.export import exported

    typer.echo(render_csv(*exported(model, selection, seed)).encode(), nl=False)


@app.command()
@options.with_selectors()
def evaluate(
    selection: Selection,
    file: Annotated[Path, typer.Argument(help="A table with essay_id and a column for each trait.")],
    name: Annotated[str, typer.Option(help="The name of the row.")],
    track: Annotated[
        str,
        typer.Option(help="strict if each score used no other target essay, else standard. Taken on trust."),
    ],
    seed: Annotated[
        int, typer.Option(min=0, max=2**32 - 1, help="Tells several runs of one system apart.")
    ] = DEFAULT_SEEDS[0],
    columns: ColumnNames = None,
    replace: options.Replace = False,
) -> None:
    """Score an outside system's predictions, and store them as a row to compare."""
    records = aesbench.evaluate(
        file, name, selection, seed=seed, replace=replace, columns=column_names(columns)
    )
    log.info("Stored %s with seed %d on %d targets.", name, seed, len(records))
    typer.echo(aesbench.compare([f"{name}@local"], selection).render(), nl=False)


@app.command()
@options.with_selectors(without=("quick", "cache_dir", "results_dir"))
def folds(
    selection: Selection,
    out: Annotated[Path, typer.Option(help="The folder to write.")],
    format: Annotated[str, typer.Option(help="csv or jsonl.")] = "csv",
    seed: Annotated[
        int, typer.Option(min=0, help="On the few-shot track, it draws the shots.")
    ] = DEFAULT_SEEDS[0],
    replace: options.Replace = False,
) -> None:
    """Write each target's train, dev and unscored target essays, for an outside system."""
    paths = aesbench.export_folds(out, selection, format=format, seed=seed, replace=replace)
    log.info("Wrote %d files to %s.", len(paths), out)
