"""Options that several commands share."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

import typer

from aesbench.errors import AesbenchError
from aesbench.folders import use_folders
from aesbench.protocol.selection import Selection
from aesbench.protocol.tracks import TRACKS

Command = Callable[..., None]


def _use_folder(context: typer.Context, option: typer.CallbackParam, folder: Path | None) -> Path | None:
    name = str(option.name).removesuffix("_dir")
    context.with_resource(use_folders(**{name: folder}))
    if folder:
        from aesbench.results.commands import folder_options

        token = folder_options.set((*folder_options.get(), f"--{name}", str(folder)))
        context.call_on_close(lambda: folder_options.reset(token))
    return folder


def _folder_option(flag: str, what: str) -> typer.models.OptionInfo:
    variable = f"AESBENCH_{flag.upper()}"
    return typer.Option(f"--{flag}", callback=_use_folder, help=f"Folder of {what}, instead of ${variable}.")


def _load_plugins(files: list[Path] | None) -> list[Path] | None:
    from aesbench.models.registry import load_plugin

    for file in files or ():
        load_plugin(file)
    return files


# Declaring one of these four is enough, since its callback applies it. Name the folders data_dir and so on.
DataDir = Annotated[Path | None, _folder_option("data", "corpora")]
CacheDir = Annotated[Path | None, _folder_option("cache", "the cache")]
ResultsDir = Annotated[Path | None, _folder_option("results", "your runs")]
Plugins = Annotated[
    list[Path] | None,
    typer.Option(
        "--plugin", metavar="FILE.py", callback=_load_plugins, help="Add this file's models and corpora."
    ),
]

Model = Annotated[str, typer.Argument(metavar="MODEL", help="NAME or NAME[KEY=VALUE,...].")]
Rows = Annotated[
    list[str],
    typer.Argument(
        metavar="MODEL...", help="NAME, NAME[KEY=VALUE] or NAME[KEY=*], each with @local, @shipped or @paper."
    ),
]
Anchors = Annotated[int, typer.Option("--anchors", min=1, help="Scored essays on the anchored track.")]
Device = Annotated[str, typer.Option("--device", help="auto, cpu, cuda or cuda:N.")]
Format = Annotated[str, typer.Option("--format", help="md, latex, csv or json.")]
Metrics = Annotated[
    str, typer.Option("--metric", help="Such as qwk,pc, or all. Default: qwk, and more within a prompt.")
]
Replace = Annotated[bool, typer.Option("--replace", help="Overwrite what is already there.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a setting; see 'aesbench models MODEL'."),
]


def _selectors(
    dataset: Annotated[
        str, typer.Option(help="A corpus, several such as A,B, or suite; see 'aesbench data list'.")
    ] = "asap++",
    track: Annotated[str, typer.Option(help=f"One of {', '.join(TRACKS)}.")] = Selection.track,
    protocol: Annotated[str, typer.Option(help="cross-prompt or within-prompt.")] = "cross-prompt",
    targets: Annotated[str, typer.Option(help="'all', or target prompts such as 1,3.")] = "all",
    traits: Annotated[str, typer.Option(help="Traits to train on, such as overall,content.")] = "all",
    quick: Annotated[
        bool, typer.Option("--quick", help="Shortened runs, kept apart and never ranked.")
    ] = False,
    train_on: Annotated[
        str, typer.Option(metavar="A[,B]", help="Train on these corpora instead, and test on --dataset.")
    ] = "",
    trait_map: Annotated[
        str,
        typer.Option(
            metavar="TARGET=SOURCE,...", help="With --train-on: the trait that another is learnt from."
        ),
    ] = "",
    shots: Annotated[
        int | None,
        typer.Option(min=1, metavar="K", help="With --track few-shot: scored target essays. Default: 10."),
    ] = None,
    train_share: Annotated[float, typer.Option(help="The share of the training essays to use.")] = 1.0,
    sample: Annotated[
        int | None, typer.Option(min=2, metavar="N", help="Predict and test only N essays of each target.")
    ] = None,
    plugin: Plugins = None,
    data_dir: DataDir = None,
    cache_dir: CacheDir = None,
    results_dir: ResultsDir = None,
) -> None:
    """Declares the options that ``with_selectors`` adds."""


def with_selectors(*, without: tuple[str, ...] = ()) -> Callable[[Command], Command]:
    """Give a command the selectors, ``--plugin`` and the folders in place of its ``selection`` parameter.

    A command that declares a selector itself keeps its own help and default.
    """

    def decorate(command: Command) -> Command:
        own = {name: each for name, each in signature(command).parameters.items() if name != "selection"}
        added = [
            each for name, each in signature(_selectors).parameters.items() if name not in (*own, *without)
        ]

        @wraps(command)
        def call(**values: Any) -> None:
            selectors = {name: values[name] for name in Selection.__dataclass_fields__ if name in values}
            command(selection=Selection(**selectors), **{name: values[name] for name in own})

        parameters = [each.replace(kind=Parameter.KEYWORD_ONLY) for each in (*own.values(), *added)]
        vars(call)["__signature__"] = Signature(parameters)
        call.__annotations__ = {each.name: each.annotation for each in parameters}
        return call

    return decorate


def settings_of(texts: list[str] | None) -> dict[str, str]:
    """The settings of a repeated ``KEY=VALUE`` option."""
    from aesbench.models.variant import parse_setting

    settings: dict[str, str] = {}
    for key, value in map(parse_setting, texts or ()):
        if settings.setdefault(key, value) != value:
            raise AesbenchError(f"{key} is given twice. To try several values, use --sweep {key}=A,B.")
    return settings
