"""A corpus's statistics, measured from its essays."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

from aesbench.data.corpus import Corpus
from aesbench.metrics import qwk
from aesbench.protocol.targets import MIN_TARGET_ESSAYS, targets_of


@dataclass(frozen=True)
class TraitStatistics:
    """One trait on one prompt. ``agreement`` is the QWK between two raters, where the corpus has them."""

    range: str
    scored: int
    mean: float
    sd: float
    agreement: float | None


@dataclass(frozen=True)
class PromptStatistics:
    """``mean_words`` counts what stands between spaces."""

    genre: str | None
    grade: int | None
    essays: int
    mean_words: float
    traits: dict[str, TraitStatistics]


@dataclass(frozen=True)
class CorpusStatistics:
    """A whole corpus. ``groups`` counts the essays of each subgroup."""

    name: str
    synthetic: bool
    credit: str
    fingerprint: str
    traits: tuple[str, ...]
    prompts: dict[str, PromptStatistics]
    groups: dict[str, dict[str, int]]
    notes: tuple[str, ...]
    caveat: str
    prompt_folds: tuple[tuple[str, ...], ...]


def measure_corpus(corpus: Corpus) -> CorpusStatistics:
    """Each prompt's size, essay length, ranges, scores and human agreement."""
    prompts = {}
    for id_, prompt in corpus.prompts.items():
        if len(rows := corpus.rows(id_)):
            words = float(np.mean([len(text.split()) for text in corpus.texts[rows]]))
            traits = {
                trait: _trait(corpus, rows, trait, str(prompt.scales[trait]))
                for trait, scores in zip(corpus.traits, corpus.scores[rows].T, strict=True)
                if not np.isnan(scores).all()
            }
            prompts[id_] = PromptStatistics(prompt.genre, prompt.grade, len(rows), words, traits)
    groups = {name: dict(Counter(values).most_common()) for name, values in corpus.groups.items()}
    notes = (*corpus.notes, *_small_prompts(corpus))
    return CorpusStatistics(
        corpus.name,
        corpus.synthetic,
        corpus.credit,
        corpus.fingerprint,
        corpus.traits,
        prompts,
        groups,
        notes,
        corpus.caveat,
        corpus.prompt_folds,
    )


def _trait(corpus: Corpus, rows: np.ndarray, trait: str, scale: str) -> TraitStatistics:
    scores, agreement = corpus.scores[rows, corpus.traits.index(trait)], math.nan
    if trait in corpus.ratings:
        pairs = corpus.ratings[trait][rows]
        agreement = qwk(*pairs[~np.isnan(pairs).any(axis=1)].T)
    scores = scores[~np.isnan(scores)]
    mean, sd = float(scores.mean()), float(scores.std())
    return TraitStatistics(scale, len(scores), mean, sd, None if math.isnan(agreement) else agreement)


def _small_prompts(corpus: Corpus) -> list[str]:
    targets, small = targets_of(corpus), f"Prompts with fewer than {MIN_TARGET_ESSAYS} essays"
    grouped = [target.name for target in targets if len(target.prompt_ids) > 1]
    tested = {id_ for target in targets for id_ in target.prompt_ids}
    sources = [id_ for id_ in corpus.prompts if id_ not in tested]
    fates = {"are tested together": grouped, "serve as sources only": sources}
    return [f"{small} that {fate}: {', '.join(names)}." for fate, names in fates.items() if names]
