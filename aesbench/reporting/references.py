"""BibTeX entries for models and corpora."""

import re
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from aesbench.models.registry import registered


class Reference(NamedTuple):
    key: str
    bibtex: str


def _entries(text: str) -> list[Reference]:
    return [
        Reference(found[1], found[0])
        for found in re.finditer(r"@\w+\{([\w:.-]+),.*?\}(?=\s*(?:\Z|^[@%]))", text, re.S | re.M)
    ]


@cache
def _known() -> dict[str, Reference]:
    return {
        each.key: each
        for each in _entries(files("aesbench.reporting").joinpath("references.bib").read_text("utf-8"))
    }


def reference_to(paper: str) -> Reference | None:
    """The entry of a citation such as ``Chen and Li 2024`` or ``Chen et al. (ACL 2025), Table 1``."""
    words = re.findall(r"[a-z]+|\d{4}", re.sub(r"\([^)]*?(\d{4})\).*", r"\1", paper.lower()))
    return next(
        (_known()[key] for start in range(len(words)) if (key := "-".join(words[start:])) in _known()), None
    )


def reference_of(kind: str, name: str) -> Reference | None:
    """The entry of one of the ``models`` or ``corpora``: its spec's own, or that of its paper."""
    if not (entry := registered(f"aesbench_{kind}").get(name)):
        return None
    return next(iter(_entries(getattr(entry.spec, "bibtex", ""))), None) or reference_to(entry.spec.paper)
