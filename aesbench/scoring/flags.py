"""Flagging essays that a teacher should read: those unlike the training essays or their class, and tricks.

It works the same for every model.
"""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain, pairwise
from typing import Self

import msgspec
import numpy as np

from aesbench.scoring import tricks

EMPTY = "empty"
_COMMON_WORDS = 200
_MARGIN = 1.5
_WORD = re.compile(r"\w+")
_STOP = re.compile(r"[.!?]+")
_PAUSE = re.compile(r"[.!?,;\n]+")
_SAMPLE = 4000  # So many training essays are enough to learn the limits from.
MIN_CLASS = 10  # Fewer essays say too little about their topic and their usual length.


class Limits(msgspec.Struct, frozen=True):
    """The 1st and 99th percentiles of the training essays, each moved outwards by a factor of 1.5.

    Attributes:
        familiar: The lowest share of an essay's words that are among the ``common`` ones of the corpus.
        varied: The lowest share of its pairs of neighbouring words that are distinct.
        pairs: The pairs of common words that are usual in prose.
        stems: The commonest stems with their shares. Models saved by release 0.1 have neither.
    """

    shortest: float
    longest: float
    sentence_length: float
    familiar: float
    varied: float
    common: frozenset[str]
    pairs: frozenset[str] = frozenset()
    stems: dict[str, float] = {}

    @classmethod
    def of(cls, texts: Sequence[str]) -> Self:
        texts = texts[:: len(texts) // _SAMPLE + 1]
        counts = Counter(chain.from_iterable(map(_words, texts)))
        common = frozenset(word for word, _ in counts.most_common(_COMMON_WORDS))
        low, high = np.quantile([_measures(text, common) for text in texts], [0.01, 0.99], axis=0)
        shortest, _, familiar, varied = (low / _MARGIN).tolist()
        longest, sentence_length, _, _ = (high * _MARGIN).tolist()
        essays = list(map(tricks.words_of, texts))
        pairs, stems = tricks.usual_pairs(essays, common), tricks.stem_shares(essays)
        return cls(shortest, longest, sentence_length, familiar, varied, common, pairs, stems)

    def flags(self, texts: Sequence[str], prompt: str = "") -> list[str]:
        """What is unusual about each essay of a class; an empty string if nothing is."""
        essays, task = list(map(tricks.words_of, texts)), tricks.words_of(prompt)
        limits, in_class = self, [dict[str, bool]() for _ in texts]
        lengths = [len(words) for words in essays if words]
        if len(lengths) >= MIN_CLASS:
            # A length that is normal in this class is no reason for a flag.
            median = float(np.median(lengths))
            shortest, longest = min(self.shortest, median / 7), max(self.longest, median * 3)
            limits = msgspec.structs.replace(self, shortest=shortest, longest=longest)
            in_class = _against_class(essays, self.stems)
        flags = []
        for text, words, more in zip(texts, essays, in_class, strict=True):
            found = limits._by_itself(text, words, task)
            found |= {name: True for name, holds in more.items() if holds}
            flags.append("; ".join(name for name, holds in found.items() if holds) if _words(text) else EMPTY)
        return flags

    def flag(self, text: str) -> str:
        """What is unusual about an essay that is read without its class."""
        return self.flags([text])[0]

    def _by_itself(self, text: str, words: tricks.Words, task: tricks.Words) -> dict[str, bool]:
        length, between_stops, familiar, varied = _measures(text, self.common)
        between_pauses = length / (len(_PAUSE.findall(text)) or 1)
        return {
            "very short": length < self.shortest,
            "very long": length > self.longest,
            # Learners often write commas for full stops. That is weak writing, which a model can score.
            "run-on": max(between_pauses / 2, between_stops / 10) > self.sentence_length,
            "unfamiliar words": familiar < self.familiar,
            "repetitive": varied < self.varied or tricks.repeated_words(words) > 0.4 * len(words),
            "copies the prompt": tricks.copied_words(words, task) > max(20, min(0.2 * len(words), 45)),
            "scrambled": tricks.disorder(words, self.pairs) > 2,
            "rare words": tricks.rare_passage(words) > 9,
        }


def _against_class(essays: Sequence[tricks.Words], stems: dict[str, float]) -> list[dict[str, bool]]:
    """The flags that need the other essays. Each bar rises in a class where many essays come near it."""
    users = Counter(chain.from_iterable(map(set, essays)))
    topic_words = {word for word, count in users.items() if count > max(3, len(essays) / 10)}
    rare = np.array([tricks.rare_passage(words, topic_words) for words in essays])
    found = [{"rare words": bool(each)} for each in rare > max(5.5, 2.5 * np.median(rare))]

    evidence = tricks.topicality(essays, stems)
    usual = float(np.median([each.mean() for each in evidence if len(each)] or [0]))
    if usual < 0.1:  # The class has no topic in common.
        return found
    passages = np.array([tricks.off_topic_passage(each, 0.2 * usual) for each in evidence])
    long_passage = passages > max(10 * np.concatenate(evidence).std(), 4 * np.quantile(passages, 0.75))
    # An honest example strays too, but its essay starts and ends on the topic. So the edges have a lower bar.
    edges = np.array([tricks.off_topic_edge(each, 0.1 * usual) for each in evidence])
    at_edge = edges > 3.5 + 3 * np.quantile(edges, 0.75)
    for flags, each, strays in zip(found, evidence, long_passage | at_edge, strict=True):
        flags["off topic"] = len(each) >= 15 and each.mean() < 0.15 * usual
        flags["off-topic passage"] = strays and not flags["off topic"]
    return found


def _words(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def _measures(text: str, common: frozenset[str]) -> tuple[float, float, float, float]:
    words = _words(text)
    sentences, size = len(_STOP.findall(text)) or 1, len(words) or 1
    familiar, pairs = sum(map(common.__contains__, words)), len(set(pairwise(words)))
    return len(words), len(words) / sentences, familiar / size, (pairs + 1) / size
