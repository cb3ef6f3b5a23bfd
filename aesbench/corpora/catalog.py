"""Loading, adding, fetching and listing corpora."""

import dataclasses
import logging
import os
import re
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from aesbench.corpora import own, storage
from aesbench.corpora.checks import checked
from aesbench.corpora.layout import Layout, resolve_layout
from aesbench.corpora.rubrics import mention_kept, with_rubrics
from aesbench.data.corpus import Corpus
from aesbench.data.spec import CorpusSpec
from aesbench.errors import AesbenchError, unknown
from aesbench.models.registry import registered
from aesbench.protocol.selection import corpora_in

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class CorpusEntry:
    """A corpus that is there, or could be.

    Attributes:
        essays: How many there are to use; ``None`` if it is not imported, or not known without reading it.
        command: The command that gets it; empty if it is ready.
    """

    name: str
    essays: int | None
    summary: str
    command: str = ""


def _specs() -> dict[str, CorpusSpec]:
    return {name: entry.spec for name, entry in registered("aesbench_corpora").items()}


def absent_spec(name: str) -> CorpusSpec | None:
    """The spec of a corpus that is known but has yet to be imported."""
    spec = None if name in storage.stored_names() else _specs().get(name)
    return spec if spec and spec.needs else None


def load_corpus(name: str) -> Corpus:
    """A corpus by name: ``demo``, one that was added or fetched, or one that a plugin brings."""
    if name in storage.stored_names():
        corpus, spec = with_rubrics(storage.load(name)), _specs().get(name)
        if spec and (caveat := spec.caveat(corpus)):
            return dataclasses.replace(corpus, caveat=caveat)
        return corpus
    if spec := absent_spec(name):
        ways = [f"To download it:\n    aesbench data fetch {name}"] if spec.downloads else []
        ways += [f"If you have {spec.needs} in a folder:\n    aesbench data add {name} FOLDER"]
        ways += ["To try things out on synthetic essays, add --dataset demo."]
        raise AesbenchError("\n".join([f"The corpus {name} is not imported yet.", *ways]))
    if len(several := corpora_in(name)) > 1:
        raise AesbenchError(f"This takes one corpus at a time: {', '.join(several)}.")
    if name not in _specs():
        raise unknown("corpus", name, dict.fromkeys([*_specs(), *storage.stored_names()]))
    return with_rubrics(checked(_specs()[name].read()))


def add_corpus(
    name: str,
    *paths: "Path | str | pd.DataFrame",
    config: Path | str | None = None,
    replace: bool = False,
    **layout: Unpack[Layout],
) -> Corpus:
    """Import a corpus into the data folder. A failed import changes nothing there.

    For a known corpus, such as ``asap++``, ``paths`` are its files, or folders or zip archives of them.
    Any other name is your own corpus, in a table or DataFrame, or in documents with a table of their scores.
    ``layout`` or the TOML file ``config`` describes it, as in
    ``add_corpus("mine", "essays.csv", range="1:6")``.
    """
    if name in ("suite", "all"):
        raise AesbenchError(f"--dataset {name} has a meaning of its own. Give your corpus another name.")
    if not re.fullmatch(r"\w[\w+.-]{0,59}", name):
        raise AesbenchError(
            f"{name!r} cannot name a corpus. Use up to 60 letters, digits and the signs + . - _"
        )
    if spec := _specs().get(name):
        if not spec.needs or config or layout:
            raise AesbenchError(
                f"{name} is built in, with its own layout. Give your own corpus another name."
            )
        files = [Path(path) for path in paths if isinstance(path, str | os.PathLike)]
        if not paths or len(files) < len(paths):
            raise AesbenchError(f"Name the folder that holds {spec.needs}.")
        corpus = spec.read(*files)
    elif not (config or layout):  # Ranges are always needed, so this is more likely a mistyped name.
        hint = unknown("built-in corpus", name, [each.name for each in _specs().values() if each.needs])
        raise AesbenchError(
            f"No range is declared. For a corpus of your own, give the rubric's, as in --range 1:6. {hint}"
        )
    else:
        corpus = own.read(name, paths, resolve_layout(config, layout))
    corpus = checked(corpus)
    storage.save(corpus, replace)
    mention_kept(name)
    for note in corpus.notes:
        log.warning("%s", note)
    size, traits = f"{len(corpus):,} essays on {len(corpus.prompts)} prompts", ", ".join(corpus.traits)
    log.info("Imported %s: %s, with scores for %s.", name, size, traits)
    return corpus


def fetch_corpus(name: str, *, replace: bool = False) -> Corpus:
    """State a known corpus's terms, download its pinned files and import them.

    ``A,B`` or ``suite`` fetches each in turn, and returns the last.
    """
    if not (names := corpora_in(name)):
        raise unknown("corpus", name, _specs())
    return [_fetch(each, replace) for each in names][-1]


def _fetch(name: str, replace: bool) -> Corpus:
    from aesbench.corpora.downloads import download

    if not (spec := _specs().get(name)):
        raise unknown("corpus", name, [each.name for each in _specs().values() if each.downloads])
    if not spec.downloads:
        how = f"With {spec.needs} in a folder, run: {_command(spec)}" if spec.needs else "It is always there."
        raise AesbenchError(f"{name} has no download. {how}")
    log.warning("Terms of %s: %s", name, spec.terms)
    return add_corpus(name, download(spec), replace=replace)


def list_corpora() -> list[CorpusEntry]:
    """The known corpora, then your own."""
    entries = {}
    for name, spec in _specs().items():
        entries[name] = CorpusEntry(name, None if spec.needs else spec.essays, spec.summary, _command(spec))
    for name in storage.stored_names():
        try:
            header = storage.read_header(name)
        except AesbenchError as error:
            log.warning("%s", error)
            continue
        summary = _specs()[name].summary if name in entries else "Your own corpus"
        if name in entries and (whole := _specs()[name].essays) not in (None, header.essays):
            summary = f"Not the whole corpus, which has {whole:,} essays. {summary}"
        entries[name] = CorpusEntry(name, header.essays, summary)
    return list(entries.values())


def _command(spec: CorpusSpec) -> str:
    words = ["fetch", spec.name] if spec.downloads else ["add", spec.name, "FOLDER"]
    return shlex.join(["aesbench", "data", *words]) if spec.needs else ""
