"""``aesbench data``: import, download, list and describe corpora."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import aesbench
from aesbench.cli import options
from aesbench.errors import AesbenchError
from aesbench.protocol.selection import corpora_in, names_in

app = typer.Typer()
data = typer.Typer(help="Import, download, list and describe corpora.", no_args_is_help=True)
app.add_typer(data, name="data")

Name = Annotated[str, typer.Argument(help="The corpus's name.")]


def _repeatable(flag: str, form: str, text: str) -> typer.models.OptionInfo:
    return typer.Option(flag, metavar=form, help=f"{text} Can be repeated.")


ColumnNames = Annotated[
    list[str] | None,
    _repeatable(
        "--column", "NAME=COLUMN", "Your own header for a column, such as essay_id, text or a trait."
    ),
]


@data.command()
def add(
    name: Name,
    paths: Annotated[
        list[Path], typer.Argument(help="Your table or documents, or a known corpus's files or folders.")
    ],
    ranges: Annotated[
        list[str] | None,
        _repeatable(
            "--range",
            "[PROMPT/][TRAIT=]SCALE",
            "The rubric's scores from worst to best, as in 1:6, 6:1, F,D,C,B,A or overall=1:5:0.5.",
        ),
    ] = None,
    traits: Annotated[
        str, typer.Option(help="The score columns, where other columns have numbers too.")
    ] = "",
    columns: ColumnNames = None,
    raters: Annotated[
        list[str] | None,
        _repeatable("--raters", "TRAIT=COLUMN[,COLUMN]", "A second rater's column, or both raters'."),
    ] = None,
    groups: Annotated[str, typer.Option(help="Subgroup columns, such as gender,grade.")] = "",
    labels: Annotated[str, typer.Option(help="Columns of further numbers that models may train on.")] = "",
    prompt_folds: Annotated[
        list[str] | None,
        _repeatable("--prompt-fold", "A,B", "Prompts that are left out of training together."),
    ] = None,
    config: Annotated[Path | None, typer.Option(help="A TOML file with these settings and more.")] = None,
    replace: options.Replace = False,
    plugin: options.Plugins = None,
    data_dir: options.DataDir = None,
) -> None:
    """Import a known corpus from its files, or your own corpus.

    Your own is a table with the columns essay_id, prompt, text and one for each trait. In place of the column
    of texts, give a folder or zip archive of documents too.
    """
    layout: dict[str, Any] = {
        "traits": list(names_in(traits)),
        "groups": list(names_in(groups)),
        "labels": list(names_in(labels)),
        "prompt_folds": [list(names_in(fold)) for fold in prompt_folds or []],
        "columns": column_names(columns),
        "raters": {trait: list(names_in(names)) for trait, names in _pairs("--raters", raters).items()},
    }
    for text in ranges or []:
        prompt, _, rest = text.rpartition("/")
        trait, _, scale = rest.rpartition("=")
        part = layout.setdefault("prompts", {}).setdefault(prompt, {}) if prompt else layout
        if (part.setdefault("ranges", {}) if trait else part).setdefault(trait or "range", scale) != scale:
            raise AesbenchError(
                f"--range {text} contradicts an earlier --range. Name a trait, as in overall={scale}."
            )
    given = {key: value for key, value in layout.items() if value}
    aesbench.add_corpus(name, *paths, config=config, replace=replace, **given)


def column_names(texts: list[str] | None) -> dict[str, str]:
    """What a repeated ``--column NAME=COLUMN`` says."""
    return _pairs("--column", texts)


def _pairs(flag: str, texts: list[str] | None) -> dict[str, str]:
    if wrong := [text for text in texts or [] if not all(text.partition("=")[:2])]:
        raise AesbenchError(f"Write {flag} NAME=COLUMN, not {flag} {wrong[0]}.")
    return dict(text.split("=", 1) for text in texts or [])


@data.command()
def fetch(
    name: Name,
    replace: options.Replace = False,
    plugin: options.Plugins = None,
    data_dir: options.DataDir = None,
    cache_dir: options.CacheDir = None,
) -> None:
    """State a corpus's terms, then download and import it."""
    aesbench.fetch_corpus(name, replace=replace)


@data.command("list")
def list_(plugin: options.Plugins = None, data_dir: options.DataDir = None) -> None:
    """List the corpora that you have, and those that you can get."""
    from aesbench.reporting.document import markdown_table

    rows = [
        [entry.name, entry.summary, entry.command or "ready", f"{entry.essays:,}" if entry.essays else ""]
        for entry in aesbench.list_corpora()
    ]
    print(markdown_table(["Corpus", "About", "Ready, or how to get it", "Essays"], rows, labels=3))


@data.command()
def show(
    name: Name,
    format: options.Format = "md",
    plugin: options.Plugins = None,
    data_dir: options.DataDir = None,
) -> None:
    """Print a corpus's prompts, score ranges and human agreement."""
    print(aesbench.describe_corpus(name).render(format), end="")


def offer_download(names: str) -> None:
    """On a terminal, offer to fetch each of these corpora that is missing. Otherwise do nothing."""
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        return
    from aesbench.corpora.catalog import absent_spec

    for name in corpora_in(names):
        if (spec := absent_spec(name)) and spec.downloads:
            question = f"The corpus {name} is not imported yet. {spec.terms}\nDownload it now?"
            if typer.confirm(question, err=True):
                aesbench.fetch_corpus(name)
