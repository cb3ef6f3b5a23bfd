"""Signs that an essay was padded, scrambled or written on another topic. None rests on a list of words."""

import math
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import cache, lru_cache
from itertools import chain, islice, pairwise

import numpy as np

from aesbench.text.characters import straighten

Words = Sequence[str]

_WORD = re.compile(r"(?<![@\w])[a-z]+(?:'[a-z]+)?")  # Not placeholders such as @PERSON1.
_RUN = 8  # So many words in the same order are copied, not chance.
_RARE_ZIPF, _RARE_LETTERS, _ORDINARY_WORD = 4.5, 8, -0.15
_CLASS_WEIGHT, _FUNCTION_WORD_SHARE = 0.2, 2e-3


def words_of(text: str) -> list[str]:
    return _WORD.findall(straighten(text).lower())


def repeated_words(words: Words) -> int:
    """How many words lie in a run that came earlier in the essay."""
    first: dict[tuple[str, ...], int] = {}
    return _covered([start for start, run in enumerate(_runs(words)) if first.setdefault(run, start) < start])


def copied_words(words: Words, source: Words) -> int:
    """How many words lie in a run that is also in ``source``."""
    runs = set(_runs(source))
    return _covered([start for start, run in enumerate(_runs(words)) if run in runs])


def usual_pairs(essays: Sequence[Words], common: Collection[str]) -> frozenset[str]:
    """The pairs of common words that follow each other at least twice as often as by chance."""
    counts = Counter(chain.from_iterable(essays))
    pairs, total = Counter(chain.from_iterable(map(pairwise, essays))), counts.total()
    return frozenset(
        f"{a} {b}"
        for (a, b), count in pairs.items()
        if a in common and b in common and count >= max(5, 2 * counts[a] * counts[b] / total)
    )


def disorder(words: Words, pairs: frozenset[str]) -> float:
    """The log-likelihood ratio of shuffled words against prose.

    The number of usual ``pairs`` is taken as Poisson: with the mean that a random order of these words
    gives, or with three times that.
    """
    counts = Counter(words)
    expected = sum(counts[a] * counts[b] for a, b in _split(pairs) if a in counts) / max(len(words), 1)
    return 2 * expected - math.log(3) * sum(f"{a} {b}" in pairs for a, b in pairwise(words))


def rare_passage(words: Words, exempt: Collection[str] = ()) -> float:
    """The highest total of any passage, where a long, rare word earns up to 1.5 and any other loses 0.15.

    Only a word's first use earns, and only if it is spelt right and not ``exempt``.
    """
    seen: set[str] = set()
    points = []
    for word in words:
        points.append(_ORDINARY_WORD if word in seen or word in exempt else _rarity(word))
        seen.add(word)
    return _best_passage(np.array(points))


def stem_shares(essays: Sequence[Words], count: int = 2000) -> dict[str, float]:
    """The commonest stems, each with its share of all words."""
    stems = Counter(map(_stem, chain.from_iterable(essays)))
    return {stem: round(uses / stems.total(), 7) for stem, uses in stems.most_common(count)}


def topicality(essays: Sequence[Words], training: Mapping[str, float]) -> list[np.ndarray]:
    """For each content word of each essay, the evidence that it is on the topic of the other essays.

    That is log((1 - w) + w * p_class / p_any) for its stem. p_class is its share in the other essays, less if
    few of them use it, and p_any the mean of its shares in English and in the ``training`` essays.
    """
    stemmed = [list(map(_stem, words)) for words in essays]
    uses, users = Counter(chain.from_iterable(stemmed)), Counter(chain.from_iterable(map(set, stemmed)))
    english, total, found = _english_stems(), uses.total(), []
    for stems in stemmed:
        evidence = {}
        for stem, own in Counter(stems).items():
            anywhere = max(english.get(stem, 0), 1e-6)
            anywhere = (anywhere + training.get(stem, 0)) / 2 if training else anywhere
            if anywhere < _FUNCTION_WORD_SHARE:
                in_class = (uses[stem] - own) / max(total - len(stems), 1) * (1 - 1 / users[stem])
                evidence[stem] = math.log(1 - _CLASS_WEIGHT + _CLASS_WEIGHT * in_class / anywhere)
        found.append(np.array([evidence[stem] for stem in stems if stem in evidence]))
    return found


def off_topic_passage(evidence: np.ndarray, bar: float) -> float:
    """The most by which any passage's total ``topicality`` falls short of ``bar`` a word."""
    return _best_passage(bar - evidence)


def off_topic_edge(evidence: np.ndarray, bar: float) -> float:
    """The same, of the passages at an essay's start or end."""
    return float(np.max(np.cumsum([bar - evidence, bar - evidence[::-1]], axis=1), initial=0))


def _best_passage(points: np.ndarray) -> float:
    totals = np.concatenate([[0], np.cumsum(points)])
    return float(np.max(totals - np.minimum.accumulate(totals)))


@lru_cache(maxsize=1)
def _split(pairs: frozenset[str]) -> list[list[str]]:
    return [pair.split() for pair in pairs]


def _runs(words: Words) -> list[tuple[str, ...]]:
    return [tuple(words[start : start + _RUN]) for start in range(len(words) - _RUN + 1)]


def _covered(starts: list[int]) -> int:
    return len({start + offset for start in starts for offset in range(_RUN)})


def _stem(word: str) -> str:
    return word.partition("'")[0].removesuffix("s")[:5]


@cache
def _english_stems() -> dict[str, float]:
    from wordfreq import get_frequency_dict

    shares: dict[str, float] = {}
    for word, share in islice(get_frequency_dict("en").items(), 60_000):
        shares[_stem(word)] = shares.get(_stem(word), 0) + share
    return shares


@cache
def _rarity(word: str) -> float:
    from simplemma import is_known
    from wordfreq import get_frequency_dict

    below = _RARE_ZIPF - 9 - math.log10(get_frequency_dict("en").get(word, 1e-9))
    is_rare = len(word) >= _RARE_LETTERS and below > 0 and is_known(word, "en")
    return 0.5 + min(below, 1) if is_rare else _ORDINARY_WORD
