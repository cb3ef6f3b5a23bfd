"""``aesbench train`` and ``score``: scoring essays on a new prompt."""

import logging
from pathlib import Path
from typing import Annotated

import typer

import aesbench
from aesbench.cli import options
from aesbench.cli.data import ColumnNames, column_names, offer_download
from aesbench.errors import AesbenchError
from aesbench.protocol.selection import DEFAULT_SEEDS, Selection

app = typer.Typer()
log = logging.getLogger(__name__)


@app.command()
@options.with_selectors(without=("protocol", "targets", "train_on", "trait_map", "shots", "sample"))
def train(
    selection: Selection,
    model: options.Model,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to save it in.")],
    track: Annotated[
        str, typer.Option(help="strict scores each essay alone; standard grades a cohort on a curve.")
    ] = "strict",
    quick: Annotated[bool, typer.Option("--quick", help="Shortened training.")] = False,
    seed: Annotated[int, typer.Option(help="The seed of the training.")] = DEFAULT_SEEDS[0],
    settings: options.Settings = None,
    essays: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The essays to be scored, for a model that trains on them."),
    ] = None,
    device: options.Device = "auto",
    replace: options.Replace = False,
) -> None:
    """Fit a model on every prompt of a corpus, and save it for 'score'."""
    offer_download(selection.dataset)
    scorer = aesbench.train(
        model,
        out,
        dataset=selection.dataset,
        track=track,
        traits=selection.traits,
        train_share=selection.train_share,
        quick=quick,
        seed=seed,
        settings=options.settings_of(settings),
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
        typer.Argument(metavar="FILE", help="A table of essays, or a folder or zip archive of documents."),
    ],
    scale: Annotated[
        str,
        typer.Option(
            "--range", metavar="SCALE", help="Your scale from worst to best: 1:6, 6:1, 1:5:0.5 or F,D,C,B,A."
        ),
    ],
    traits: Annotated[str, typer.Option(help="Traits to score, such as overall,content.")] = "all",
    prompt: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A document with the task's wording.")
    ] = None,
    grade: Annotated[int | None, typer.Option(help="The writers' school grade, such as 8.")] = None,
    genre: Annotated[
        str | None, typer.Option(help="For ASAP++: argumentative, response or narrative.")
    ] = None,
    pick: Annotated[
        int | None, typer.Option(metavar="K", help="Give a blank sheet for the K essays worth marking.")
    ] = None,
    marks: Annotated[
        Path | None, typer.Option(metavar="FILE", help="That sheet, filled in. The rest are scored to match.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the CSV to this new file. Nothing is overwritten."),
    ] = None,
    columns: ColumnNames = None,
    plugin: options.Plugins = None,
    cache_dir: options.CacheDir = None,
) -> None:
    """Score new essays with a saved model, as CSV. Nothing else of them stays on disk."""
    from aesbench.data.archives import File
    from aesbench.data.documents import read_document
    from aesbench.files import write_atomically

    _check_new(out)
    scores = aesbench.score(
        folder,
        essays,
        scale,
        traits=traits,
        prompt=read_document(File(prompt)) if prompt else "",
        grade=grade,
        genre=genre,
        pick=pick,
        marks=marks,
        columns=column_names(columns),
    )
    if out:
        _check_new(out)  # Again, since scoring takes a while.
        write_atomically(out, scores.csv().encode())
        log.info("Wrote %s.", out)
    else:
        typer.echo(scores.csv().encode(), nl=False)
    if scores.picked:
        log.info("Mark these essays for one trait or more, and give the sheet back with --marks.")


def _check_new(out: Path | None) -> None:
    if out and (out.exists() or out.is_symlink()):
        raise AesbenchError(
            f"{out} exists, and may hold your marks. Choose another name, or delete it first."
        )
    if out and out.suffix.lower() not in ("", ".csv", ".txt"):
        raise AesbenchError(
            f"The output is CSV, so name it {out.with_suffix('.csv')}. Spreadsheets open that."
        )
