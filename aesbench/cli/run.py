"""``aesbench run``."""

import re
from typing import Annotated

import typer

import aesbench
from aesbench.cli import options
from aesbench.cli.data import offer_download
from aesbench.errors import AesbenchError
from aesbench.protocol.selection import Selection, names_in

app = typer.Typer()


def _seeds(text: str) -> list[int]:
    try:
        return [int(seed) for seed in names_in(text)]
    except ValueError:
        raise AesbenchError(f"'{text}' is not a list of seeds. Write whole numbers, as in 12,22.") from None


def _values(text: str) -> list[str]:
    """The values of a sweep. One that is itself a list stands in brackets."""
    return [value.strip() for value in re.findall(r"\s*\[[^\]]*\]|[^,]+", text) if value.strip()]


@app.command()
@options.with_selectors()
def run(
    selection: Selection,
    models: Annotated[list[str], typer.Argument(metavar="MODEL...", help="NAME or NAME[KEY=VALUE,...].")],
    seeds: Annotated[
        str | None,
        typer.Option("--seeds", help="Default: 12,22,32,42,52, or 12 for a deterministic model."),
    ] = None,
    settings: options.Settings = None,
    sweep: Annotated[
        list[str] | None,
        typer.Option("--sweep", metavar="KEY=A,B", help="Run each value. Repeat it for a grid."),
    ] = None,
    choose_on: Annotated[
        str,
        typer.Option(
            help="With --sweep: dev, or prompts for left-out source prompts, at three more fits a run."
        ),
    ] = "dev",
    tag: Annotated[str, typer.Option(help="A label for these runs in 'aesbench runs list'.")] = "",
    device: options.Device = "auto",
    jobs: Annotated[
        int | None,
        typer.Option(
            "--jobs", min=0, help="Runs at once; 0 runs them in this process. Default: one a core, 16 a GPU."
        ),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the runs, and any calls and tokens, and make none.")
    ] = False,
    slurm: Annotated[
        bool, typer.Option("--slurm", help="Submit the runs to Slurm, and wait for them.")
    ] = False,
    partition: Annotated[str | None, typer.Option("--partition", help="With --slurm: the partition.")] = None,
    gpus: Annotated[
        str | None, typer.Option("--gpus", help="With --slurm: 1 or TYPE:1, for each run.")
    ] = None,
    time: Annotated[
        str | None, typer.Option("--time", help="With --slurm: each run's limit, in minutes or HH:MM:SS.")
    ] = None,
    sbatch: Annotated[
        list[str] | None,
        typer.Option("--sbatch", metavar="KEY=VALUE", help="With --slurm: another option, such as mem=4G."),
    ] = None,
    array_size: Annotated[
        int, typer.Option(min=1, help="With --slurm: the most tasks in one array, if your site limits that.")
    ] = 1000,
    array_throttle: Annotated[
        int | None, typer.Option(min=1, help="With --slurm: the most tasks of an array that run at once.")
    ] = None,
) -> None:
    """Train and score what is not yet in the store."""
    further = dict(text.partition("=")[::2] for text in sbatch or ())
    resources = aesbench.Slurm(partition, gpus, time, further, array_size, array_throttle)
    if not slurm and resources != aesbench.Slurm():
        raise AesbenchError("--partition, --gpus, --time, --sbatch and the array options need --slurm.")
    for dataset in (*selection.datasets, *selection.train_on):
        offer_download(dataset)
    try:
        outcome = aesbench.run(
            models,
            selection,
            seeds=None if seeds is None else _seeds(seeds),
            settings=options.settings_of(settings),
            sweep={key: _values(text) for key, text in options.settings_of(sweep).items()},
            choose_on=choose_on,
            tag=tag,
            device=device,
            jobs=jobs,
            dry_run=dry_run,
            slurm=resources if slurm else None,
        )
    except aesbench.RunsFailed as error:
        typer.echo(error.outcome if error.outcome.records else "", nl=False)
        raise
    except KeyboardInterrupt:
        fate = "Submitted runs carry on" if slurm else "Finished runs are stored"
        typer.echo(f"Stopped. {fate}: the same command picks up from here.", err=True)
        raise typer.Exit(130) from None
    typer.echo(outcome, nl=False)
