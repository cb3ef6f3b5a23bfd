"""``python -m aesbench_plugins.adherence topics``: export topics for rating."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from aesbench import AesbenchError, use_folders

app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)


@app.callback()
def _commands() -> None:
    """Tools for svr-adherence."""


@app.command()
def topics(
    out: Annotated[Path, typer.Argument(help="The CSV file to write.")],
    dataset: Annotated[str, typer.Option(help="The corpus; see 'aesbench data list'.")] = "asap++",
    targets: Annotated[str, typer.Option(help="'all', or prompts such as 3,4.")] = "all",
    replace: Annotated[bool, typer.Option("--replace", help="Overwrite the file.")] = False,
    data: Annotated[Path | None, typer.Option(help="Folder of corpora, instead of $AESBENCH_DATA.")] = None,
    cache: Annotated[
        Path | None, typer.Option(help="Folder of the cache, instead of $AESBENCH_CACHE.")
    ] = None,
) -> None:
    """Export each prompt's topics with their top words, to be rated from 0 to 5."""
    from aesbench_plugins.adherence.ratings import export_topics

    prompts = [] if targets == "all" else [item.strip() for item in targets.split(",") if item.strip()]
    with use_folders(data=data, cache=cache):
        export_topics(out, dataset, prompts, replace=replace)
    typer.echo(
        f"Fill in the rating column of {out}, then run svr-adherence with --set ratings={out}", err=True
    )


if __name__ == "__main__":
    try:
        app()
    except (AesbenchError, OSError) as error:
        sys.exit(f"Error: {error}")
