"""Imported corpora on disk: one file each, with a summary on one JSON line and the essays on the next."""

from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec
import numpy as np

from aesbench.data.corpus import Corpus, Prompt
from aesbench.errors import AesbenchError
from aesbench.files import check_format, write_atomically
from aesbench.folders import data_folder

T = TypeVar("T")
FORMAT = 2
SUFFIX = ".corpus.jsonl"
_Numbers = list[float | None]


class Header(msgspec.Struct):
    format: int
    essays: int
    prompts: list[Prompt]
    synthetic: bool
    credit: str
    notes: tuple[str, ...]
    prompt_folds: tuple[tuple[str, ...], ...] = ()  # Since format 2


class _Columns(msgspec.Struct):
    ids: list[str]
    prompt_ids: list[str]
    texts: list[str]
    scores: dict[str, _Numbers]
    ratings: dict[str, list[_Numbers]]
    groups: dict[str, list[str]]
    labels: dict[str, _Numbers]
    folds: list[int] | None


def path_of(name: str) -> Path:
    return data_folder() / f"{name}{SUFFIX}"


def stored_names() -> list[str]:
    return sorted(path.name.removesuffix(SUFFIX) for path in data_folder().glob(f"*{SUFFIX}"))


def save(corpus: Corpus, replace: bool = False) -> None:
    """Store a corpus. A different one of that name is kept, unless ``replace``."""
    prompts = list(corpus.prompts.values())
    header = Header(
        FORMAT, len(corpus), prompts, corpus.synthetic, corpus.credit, corpus.notes, corpus.prompt_folds
    )
    columns = {name: getattr(corpus, name) for name in _Columns.__struct_fields__}
    columns["scores"] = dict(zip(corpus.traits, corpus.scores.T, strict=True))
    content = msgspec.json.Encoder(enc_hook=lambda array: array.tolist()).encode_lines([header, columns])
    path = path_of(corpus.name)
    if not replace and path.exists() and not _is_stored(corpus.name, header, content):
        raise AesbenchError(
            f"There is already a different corpus named {corpus.name}. Add --replace to overwrite it."
        )
    write_atomically(path, content, private=True)


def _is_stored(name: str, header: Header, content: bytes) -> bool:
    """Whether the file holds this corpus already, in any format."""
    with suppress(AesbenchError):
        essays = path_of(name).read_bytes().partition(b"\n")[2]
        return (
            msgspec.structs.replace(read_header(name), format=FORMAT, notes=header.notes) == header
            and essays == content.partition(b"\n")[2]
        )
    return False


def read_header(name: str) -> Header:
    with path_of(name).open("rb") as file:
        return _decode(name, file.readline(), Header)


def load(name: str) -> Corpus:
    first, _, rest = path_of(name).read_bytes().partition(b"\n")
    header, columns = _decode(name, first, Header), _decode(name, rest, _Columns)
    return Corpus(
        name=name,
        prompts={prompt.id: prompt for prompt in header.prompts},
        traits=tuple(columns.scores),
        ids=np.array(columns.ids, object),
        prompt_ids=np.array(columns.prompt_ids, object),
        texts=np.array(columns.texts, object),
        scores=np.array(list(columns.scores.values()), float).T.copy(),
        ratings={trait: np.array(pair, float) for trait, pair in columns.ratings.items()},
        groups={group: np.array(values, object) for group, values in columns.groups.items()},
        labels={label: np.array(values, float) for label, values in columns.labels.items()},
        folds=None if columns.folds is None else np.array(columns.folds),
        synthetic=header.synthetic,
        credit=header.credit,
        notes=header.notes,
        prompt_folds=header.prompt_folds,
    )


def _decode(name: str, line: bytes, kind: type[T]) -> T:
    try:
        if kind is Header:
            check_format(path_of(name), line, FORMAT)
        return msgspec.json.decode(line, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise AesbenchError(f"{path_of(name)} is damaged ({error}). Add it again with --replace.") from None
