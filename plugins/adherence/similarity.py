"""How close essays are to a prompt and its keywords: feature types 1, 3 and 4."""

from collections.abc import Sequence

import numpy as np

from aesbench_plugins.adherence.indexing import Space
from aesbench_plugins.adherence.keywords import Keywords, lemmas_in
from aesbench_plugins.adherence.sharing import Arrays
from aesbench_plugins.adherence.words import content, content_of, lemmas_of, sentences_of

_BATCH_ESSAYS = 200


def similarity_features(texts: Sequence[str], space: Space, task: str, keywords: Keywords) -> Arrays:
    """The values of each of the three types, with a row for each text; NaN if the prompt is unknown.

    ``adherence_keywords`` has each keyword set's similarity, then the share of each set that the text uses.
    """
    if not (keywords.thesis and keywords.adherence):
        widths = {"indexing": 5, "thesis_keywords": 2, "adherence_keywords": 2}
        return {name: np.full((len(texts), width), np.nan) for name, width in widths.items()}
    task = task if content_of(task) else keywords.trimmed
    sets = [lemmas_in(words) for words in keywords.adherence]
    components = [lemmas_in(part.primary + part.secondary) for part in keywords.thesis]
    prompt = space.embed([content_of(task), *_sentences(task)]).T
    trimmed = space.embed([content_of(keywords.trimmed)]).T
    primaries = space.embed([lemmas_in(part.primary) for part in keywords.thesis]).T
    set_vectors = space.embed(sets).T

    indexing, thesis, adherence = [], [], []
    for start in range(0, len(texts), _BATCH_ESSAYS):
        batch = texts[start : start + _BATCH_ESSAYS]
        sentences = [_sentences(text) for text in batch]
        vectors = space.embed([*map(content_of, batch), *(part for parts in sentences for part in parts)])
        essays, offsets = vectors[: len(batch)], np.cumsum([0, *map(len, sentences[:-1])])
        whole, best = essays @ prompt, np.maximum.reduceat(vectors[len(batch) :] @ prompt, offsets)
        indexing.append(
            np.c_[
                whole[:, 0], best[:, 0], whole[:, 1:].max(axis=1), best[:, 1:].max(axis=1), essays @ trimmed
            ]
        )
        thesis.append(np.c_[(essays @ primaries).min(axis=1), _shares(batch, components).max(axis=1)])
        adherence.append(np.c_[essays @ set_vectors, _shares(batch, sets)])
    return {
        "indexing": np.vstack(indexing),
        "thesis_keywords": np.vstack(thesis),
        "adherence_keywords": np.vstack(adherence),
    }


def _sentences(text: str) -> list[list[str]]:
    """The content words of each sentence that has any; one empty sentence if there are none."""
    return [words for words in map(content, sentences_of(text)) if words] or [[]]


def _shares(texts: Sequence[str], groups: list[list[str]]) -> np.ndarray:
    used = [set(lemmas_of(text)) for text in texts]
    return np.array([[len(words.intersection(group)) / len(group) for group in groups] for words in used])
