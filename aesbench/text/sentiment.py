"""VADER's compound score, with its rules applied only to the few words that they can change."""

import math
from functools import lru_cache
from itertools import compress, count
from types import SimpleNamespace

from vaderSentiment import vaderSentiment as vader

_VADER = vader.SentimentIntensityAnalyzer()
_RATED = frozenset(_VADER.lexicon.keys() - vader.BOOSTER_DICT.keys())
# A rule needs one of these near a rated word. A phrase is noticed by its longest word.
_MODIFIERS = frozenset(
    max(phrase.split(), key=len)
    for phrase in (*vader.BOOSTER_DICT, *vader.SPECIAL_CASES, *vader.NEGATE, "no", "least", "so", "this")
)
_BEFORE, _AFTER = 3, 2  # The rules look this many words back and ahead.
_stripped = lru_cache(maxsize=1 << 17)(vader.SentiText._strip_punc_if_word)


def compound(line: str) -> float:
    """What ``polarity_scores(line)["compound"]`` gives."""
    if not line.isascii():  # It may hold emoji.
        return _VADER.polarity_scores(line)["compound"]
    lower = list(map(_stripped, line.lower().split()))
    if _RATED.isdisjoint(lower):
        return 0.0
    words, valences = list(map(_stripped, line.split())), [0.0] * len(lower)
    for at in compress(count(), map(_RATED.__contains__, lower)):
        near = slice(max(at - _BEFORE, 0), at + _AFTER + 1)
        if (
            _MODIFIERS.isdisjoint(lower[near])
            and "n't" not in " ".join(lower[near])
            and not words[at].isupper()
        ):
            valences[at] = _VADER.lexicon[lower[at]]
        elif lower[at : at + 2] != ["kind", "of"]:
            some_capitals = 0 < sum(map(str.isupper, words)) < len(words)
            text = SimpleNamespace(words_and_emoticons=words[near], is_cap_diff=some_capitals)
            (valences[at],) = _VADER.sentiment_valence(0, text, words[at], at - near.start, [])
    if "but" in lower:
        valences = _VADER._but_check(words, valences)
    if total := sum(valences):
        total += math.copysign(_VADER._punctuation_emphasis(line), total)
    return round(vader.normalize(total), 4)
