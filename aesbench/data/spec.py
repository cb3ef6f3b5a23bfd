"""How a plugin describes a corpus. Light to import."""

from __future__ import annotations

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from aesbench.data.corpus import Corpus


@dataclass(frozen=True)
class Download:
    """A pinned file that ``data fetch`` downloads.

    For a zip archive, ``member`` names the file to unpack with ``password``; ``sha256`` is then that file's.
    ``folder`` keeps it apart from other files of the same name.
    """

    url: str
    sha256: str
    member: str = ""
    password: str = ""
    folder: str = ""


@dataclass(frozen=True)
class CorpusSpec:
    """A corpus that a plugin knows how to read.

    Attributes:
        reader: A function that returns a ``Corpus``, or its import string ``module:function``.
        needs: The files that the user must supply, in words. The reader is given the paths that follow
            ``aesbench data add NAME``. If empty, it takes no arguments and the corpus is always available.
        terms: Who made the data, and on what terms. Shown before a download.
        essays: The size of the whole corpus, if known, so that a part of it is shown as one.
        fingerprint: That of the official copy, if known, so that any other copy is shown as one.
        paper: Its citation, as in ``Crossley et al. 2024``.
        downloads: The files that ``aesbench data fetch NAME`` puts in a folder for the reader.
    """

    name: str
    reader: str | Callable[..., Corpus]
    summary: str = ""
    needs: str = ""
    terms: str = ""
    essays: int | None = None
    downloads: tuple[Download, ...] = ()
    fingerprint: str = ""
    paper: str = ""

    def caveat(self, corpus: Corpus) -> str:
        """How a copy differs from the corpus that this name stands for; empty if it does not."""
        if self.essays is not None and len(corpus) < self.essays:
            return f"partial: {len(corpus):,} of {self.essays:,} essays"
        is_official = self.essays in (None, len(corpus)) and (
            not self.fingerprint or self.fingerprint == corpus.fingerprint
        )
        return "" if is_official else "not the official copy"

    def read(self, *paths: Path) -> Corpus:
        """Run the reader."""
        reader = pkgutil.resolve_name(self.reader) if isinstance(self.reader, str) else self.reader
        corpus = reader(*paths)
        notes = corpus.notes
        if self.essays not in (None, len(corpus)):
            notes += (
                f"This copy has {len(corpus):,} essays, and the whole of {self.name} has {self.essays:,}. "
                "Results on it cannot be compared with published ones.",
            )
        elif self.caveat(corpus):
            notes += (
                f"This is not the official copy of {self.name}: some of its texts or scores differ. Results "
                "on it cannot be compared with published or shipped ones. Import the files as they were "
                "downloaded.",
            )
        return replace(corpus, name=self.name, credit=corpus.credit or self.terms, notes=notes)
