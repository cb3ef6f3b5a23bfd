"""The hooks that plugins implement, in the entry-point group ``aesbench``."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import pluggy

if TYPE_CHECKING:
    from aesbench.data.spec import CorpusSpec
    from aesbench.models.spec import ModelSpec

hookspec = pluggy.HookspecMarker("aesbench")
hookimpl = pluggy.HookimplMarker("aesbench")


@hookspec
def aesbench_models() -> Iterable[ModelSpec]:
    """Return the models that this plugin adds."""
    return ()


@hookspec
def aesbench_corpora() -> Iterable[CorpusSpec]:
    """Return the corpora that this plugin adds."""
    return ()


@hookspec
def aesbench_probes() -> Iterable[Any]:
    """Return the probes that this plugin adds to ``aesbench audit``."""
    return ()
