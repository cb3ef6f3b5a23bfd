"""``aesbench compare``."""

import logging
from typing import Annotated

import typer

import aesbench
from aesbench.cli import options
from aesbench.protocol.selection import Selection

app = typer.Typer()
log = logging.getLogger(__name__)


@app.command()
@options.with_selectors()
def compare(
    selection: Selection,
    models: options.Rows,
    ttest: Annotated[bool, typer.Option("--ttest", help="Add paired t-tests of every pair.")] = False,
    against: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Test each row against this one, and no other pair.")
    ] = None,
    bootstrap: Annotated[
        bool, typer.Option("--bootstrap", help="Resample essays and seeds: is a gap on these prompts noise?")
    ] = False,
    table: Annotated[
        str, typer.Option(help="prompts, traits or corpora: only that table, for a paper.")
    ] = "",
    format: Annotated[str, typer.Option(help="md, latex, csv, json or bibtex.")] = "md",
    metric: options.Metrics = "",
    anchors: options.Anchors = 10,
) -> None:
    """Set models side by side, by prompt and by trait, with significance tests."""
    comparison = aesbench.compare(
        models,
        selection,
        ttest=ttest,
        against=against,
        bootstrap=bootstrap,
        table=table,
        metrics=metric,
        anchors=anchors,
    )
    typer.echo(comparison.render(format), nl=False)
    if format.lower() == "csv" or table:
        sources = ", ".join(f"{row.name} ({row.source})" for row in comparison.rows)
        log.info("%s", "\n".join([f"{comparison.title}: {sources}.", *comparison.notes]))
