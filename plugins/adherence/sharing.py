"""Work that folds, ablations and variants share through the cache."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from importlib.metadata import version

import numpy as np

from aesbench import cached
from aesbench_plugins.adherence.settings import VERSION

Arrays = Mapping[str, np.ndarray]


def shared(key: object, compute: Callable[[], Arrays]) -> dict[str, np.ndarray]:
    """The arrays that ``compute`` returns, computed once for each key."""
    return cached("adherence", (VERSION, _library_versions(), key), compute)


def by_text(
    key: object, pool: Sequence[str], texts: Sequence[str], compute: Callable[[Sequence[str]], Arrays]
) -> Arrays:
    """``compute(texts)``, whose rows must each depend on one text alone.

    If the texts are all in ``pool``, the rows come from one cached result for the whole pool.
    """
    places = {text: place for place, text in enumerate(pool)}
    if not pool or not all(text in places for text in texts):
        return compute(texts)
    rows = [places[text] for text in texts]
    return {name: values[rows] for name, values in shared((key, pool), lambda: compute(pool)).items()}


@cache
def _library_versions() -> list[str]:
    return [version(name) for name in ("nltk", "scikit-learn", "simplemma", "tomotopy")]
