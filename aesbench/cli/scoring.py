"""``aesbench train`` and ``score``: scoring essays on a new prompt."""

import logging
from pathlib import Path
from typing import Annotated, Literal, cast

import typer

import aesbench
from aesbench.cli import options
from aesbench.cli.data import offer_download
from aesbench.cli.plugins import PluginOption
from aesbench.cli.run import DeviceOption, SetOption, settings_of
from aesbench.runs.selection import DEFAULT_SEEDS

app = typer.Typer()
log = logging.getLogger(__name__)


@app.command()
def train(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="NAME or NAME[KEY=VALUE,...].")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to save it in.")],
    dataset: options.DatasetOption = "asap++",
    track: Annotated[
        str, typer.Option(help="strict scores each essay alone; standard grades a cohort on a curve.")
    ] = "strict",
    traits: options.TraitsOption = "all",
    quick: Annotated[bool, typer.Option("--quick", help="Shortened training.")] = False,
    seed: Annotated[int, typer.Option(help="The seed of the training.")] = DEFAULT_SEEDS[0],
    settings: SetOption = None,
    essays: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The essays to be scored, for a model that trains on them."),
    ] = None,
    device: DeviceOption = "auto",
    replace: options.ReplaceOption = False,
    plugin: PluginOption = None,
    data_dir: options.DataDir = None,
    cache_dir: options.CacheDir = None,
    results_dir: options.ResultsDir = None,
) -> None:
    """Fit a model on every prompt of a corpus, and save it for 'score'."""
    offer_download(dataset)
    scorer = aesbench.train(
        model,
        out,
        dataset=dataset,
        track=cast(Literal["strict", "standard"], track),
        traits=options.split_list(traits),
        quick=quick,
        seed=seed,
        settings=settings_of(settings),
        essays=essays,
        device=device,
        replace=replace,
    )
    log.info("Saved in %s: %s", out, scorer.manifest.summary())
    if not scorer.manifest.held_out:
        log.info("To have that figure saved too, first use 'aesbench run' with the same options and track.")


@app.command()
def score(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder that 'train' wrote.")],
    essays: Annotated[
        Path,
        typer.Argument(metavar="FILE", help="A table with essay_id and text, or a folder of .txt files."),
    ],
    scale: Annotated[str, typer.Option("--range", metavar="LO:HI[:STEP]", help="Your scale, as in 1:6.")],
    traits: Annotated[str, typer.Option(help="Traits to score, such as overall,content.")] = "all",
    prompt: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A text file with the task's wording.")
    ] = None,
    grade: Annotated[int | None, typer.Option(help="The writers' school grade, such as 8.")] = None,
    genre: Annotated[
        str | None, typer.Option(help="For ASAP++: argumentative, response or narrative.")
    ] = None,
    pick: Annotated[
        int | None, typer.Option(metavar="K", help="Print a blank sheet for the K essays worth marking.")
    ] = None,
    marks: Annotated[
        Path | None, typer.Option(metavar="FILE", help="That sheet, filled in. The rest are scored to match.")
    ] = None,
    plugin: PluginOption = None,
    cache_dir: options.CacheDir = None,
) -> None:
    """Score new essays with a saved model, and print CSV."""
    from aesbench.scoring.inputs import read_text

    scores = aesbench.score(
        folder,
        essays,
        scale,
        traits=options.split_list(traits),
        prompt=read_text(prompt) if prompt else "",
        grade=grade,
        genre=genre,
        pick=pick,
        marks=marks,
    )
    typer.echo(scores.csv().encode(), nl=False)
    if scores.picked:
        log.info("Mark these essays for one trait or more, and give the sheet back with --marks.")
