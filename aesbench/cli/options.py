"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, cast

import typer

from aesbench.folders import use_folders
from aesbench.protocol.names import ProtocolName, Track
from aesbench.runs.selection import Selection


def _use_folder(context: typer.Context, option: typer.CallbackParam, folder: Path | None) -> Path | None:
    context.with_resource(use_folders(**{str(option.name).removesuffix("_dir"): folder}))
    return folder


def _folder_option(flag: str, what: str) -> typer.models.OptionInfo:
    variable = f"AESBENCH_{flag.upper()}"
    return typer.Option(f"--{flag}", callback=_use_folder, help=f"Folder of {what}, instead of ${variable}.")


# Declaring one of these, as data_dir, cache_dir or results_dir, is enough: the callback applies it.
DataDir = Annotated[Path | None, _folder_option("data", "corpora")]
CacheDir = Annotated[Path | None, _folder_option("cache", "the cache")]
ResultsDir = Annotated[Path | None, _folder_option("results", "your runs")]

DatasetOption = Annotated[str, typer.Option("--dataset", help="The corpus; see 'aesbench data list'.")]
TrackOption = Annotated[str, typer.Option("--track", help="standard, strict or anchored.")]
ProtocolOption = Annotated[str, typer.Option("--protocol", help="cross-prompt or within-prompt.")]
TargetsOption = Annotated[str, typer.Option("--targets", help="'all', or target prompts such as 1,3.")]
TraitsOption = Annotated[str, typer.Option("--traits", help="Traits to train on, such as overall,content.")]
QuickOption = Annotated[bool, typer.Option("--quick", help="Shortened runs, kept apart and never ranked.")]
ReplaceOption = Annotated[bool, typer.Option("--replace", help="Overwrite what is already there.")]


def split_list(text: str) -> tuple[str, ...]:
    """The items of a comma-separated option; none for ``all``."""
    items = tuple(item.strip() for item in text.split(",") if item.strip())
    return () if items == ("all",) else items


def selection(dataset: str, track: str, protocol: str, targets: str, traits: str, quick: bool) -> Selection:
    return Selection(
        dataset,
        cast(Track, track),
        cast(ProtocolName, protocol),
        split_list(targets),
        split_list(traits),
        quick,
    )
