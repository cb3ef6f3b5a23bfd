"""``aesbench runs``: list, show and remove your stored runs."""

from typing import Annotated

import typer

import aesbench
from aesbench.cli import options
from aesbench.errors import AesbenchError

app = typer.Typer()
runs = typer.Typer(help="List, show and remove your stored runs.", no_args_is_help=True)
app.add_typer(runs, name="runs")

Names = Annotated[list[str] | None, typer.Argument(metavar="[ID or MODEL]...", help="As tables print them.")]
Tag = Annotated[str, typer.Option(help="Only those with this tag.")]
Outdated = Annotated[
    bool, typer.Option("--outdated", help="Only those whose code, corpus or inputs have changed.")
]


@runs.command("list")
def list_(
    names: Names = None,
    tag: Tag = "",
    outdated: Outdated = False,
    format: options.Format = "md",
    plugin: options.Plugins = None,
    data_dir: options.DataDir = None,
    results_dir: options.ResultsDir = None,
) -> None:
    """Print a line for each experiment."""
    typer.echo(aesbench.list_runs(names or (), tag=tag, outdated=outdated).render(format), nl=False)


@runs.command()
def show(
    name: Annotated[str, typer.Argument(metavar="ID or MODEL", help="As tables print it.")],
    plugin: options.Plugins = None,
    data_dir: options.DataDir = None,
    results_dir: options.ResultsDir = None,
) -> None:
    """Print an experiment's settings, commit, source and runs."""
    typer.echo(aesbench.list_runs(name).details(), nl=False)


@runs.command()
def remove(
    names: Names = None,
    tag: Tag = "",
    outdated: Outdated = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    plugin: options.Plugins = None,
    data_dir: options.DataDir = None,
    results_dir: options.ResultsDir = None,
) -> None:
    """Delete experiments' runs, after showing them and asking."""
    if not (names or tag or outdated):
        raise AesbenchError("Name the runs to remove, or give --tag or --outdated.")
    found = aesbench.list_runs(names or (), tag=tag, outdated=outdated)
    typer.echo(found, nl=False)
    if found.rows and (yes or typer.confirm("Remove these for good?", abort=True, err=True)):
        typer.echo(f"Removed {aesbench.remove_runs(found)} runs.")
