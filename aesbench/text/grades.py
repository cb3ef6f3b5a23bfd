"""The measures of the ``readability`` package. Its counts add up over tokens, so it sees each token once."""

import re
from functools import lru_cache, partial
from itertools import filterfalse
from typing import get_args

import numpy as np
import readability
from readability.langdata import LANGDATA, countsyllables_en

from aesbench.text.names import FeatureSet

_COUNTS = ("words", "characters", "syllables", "long_words", "complex_words", "complex_words_dc")
_USAGE, _OPENERS = LANGDATA["en"]["words"], LANGDATA["en"]["beginnings"]
_NAMES = (*_COUNTS, *_USAGE)
# Entries of its word lists that span tokens, such as "out of".
_PHRASES = [
    phrase.upper() for each in _USAGE.values() for phrase in re.findall(r"\w+(?: \w+)+", each.pattern)
]


@lru_cache(maxsize=1 << 17)
def syllables(word: str) -> int:
    """The package's count, which as it stands finds no syllable in "the" or in a word in capitals."""
    return max(1, countsyllables_en(word.lower()))


LANGDATA["aesbench corrected"] = {**LANGDATA["en"], "beginnings": {}, "syllables": syllables}
LANGDATA["aesbench released"] = {**LANGDATA["en"], "beginnings": {}}


def measures(lines: list[str], paragraphs: int, feature_set: FeatureSet = "corrected") -> dict[str, float]:
    """Features 52 to 86, of sentences with spaces between their tokens. They must hold a word."""
    text = " \t ".join(lines)
    counts = np.frombuffer(b"".join(map(_COUNTERS[feature_set], _parts(text))), np.int64)
    totals = counts.reshape(-1, len(_NAMES)).sum(axis=0).tolist()
    found: dict[str, float] = dict(zip(_NAMES, totals, strict=True))

    w, c, y, long, hard, unfamiliar = (found[name] for name in _COUNTS)
    s, types = len(lines), len(list(filterfalse(readability.PUNCTRE.match, set(text.split()))))
    # The package adds Dale-Chall's constant for easy texts. The formula adds it for hard ones, and the
    # released features are 0 for easy ones.
    dale_chall = 15.79 * (unfamiliar / w) + 0.0496 * (w / s)
    easy_grade = dale_chall if feature_set == "corrected" else 0.0
    return found | {
        **{f"{name}_opener": len(list(filter(opener.match, lines))) for name, opener in _OPENERS.items()},
        "Kincaid": readability.KincaidGradeLevel(y, w, s),
        "ARI": readability.ARI(c, w, s),
        "Coleman-Liau": readability.ColemanLiauIndex(c, w, s),
        "FleschReadingEase": readability.FleschReadingEase(y, w, s),
        "GunningFogIndex": readability.GunningFogIndex(w, hard, s),
        "LIX": readability.LIX(w, long, s),
        "SMOGIndex": readability.SMOGIndex(hard, s),
        "RIX": readability.RIX(long, s),
        "DaleChallIndex": dale_chall + 3.6365 if unfamiliar / w > 0.05 else easy_grade,
        "characters_per_word": c / w,
        "syll_per_word": y / w,
        "words_per_sentence": w / s,
        "sentences_per_paragraph": s / paragraphs,
        "type_token_ratio": types / w,
        "wordtypes": types,
        "sentences": s,
        "paragraphs": paragraphs,
    }


def _parts(text: str) -> list[str]:
    """The tokens, but with a newline in place of each space inside a phrase, which thus stays in one part."""
    upper = text.upper().replace("\N{LATIN CAPITAL LETTER I WITH DOT ABOVE}", "I")  # As re ignores case.
    for phrase in filter(upper.__contains__, _PHRASES):
        text = re.sub(
            phrase.replace(" ", "[ \n]"), lambda found: found[0].replace(" ", "\n"), text, flags=re.I
        )
    return text.split(" ")


def _counts(part: str, language: str) -> bytes:
    counts = [0] * len(_NAMES)
    if not all(map(readability.PUNCTRE.match, part.split())):
        found = readability.getmeasures([part.replace("\n", " ")], language, merge=True)
        counts = [found[name] for name in _NAMES]
    return np.array(counts, np.int64).tobytes()


_COUNTERS = {
    name: lru_cache(maxsize=1 << 17)(partial(_counts, language=f"aesbench {name}"))
    for name in get_args(FeatureSet)
}
