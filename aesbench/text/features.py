"""The 86 features of one essay. docs/features.md defines them."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from operator import mul

import numpy as np
import readability
import simplemma
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from aesbench.text.analysis import Analysed
from aesbench.text.grades import measures, syllables
from aesbench.text.names import FEATURE_NAMES, TAG_SHARES, TAGS, FeatureSet, Tagger
from aesbench.text.sentiment import compound
from aesbench.text.tags import tag
from aesbench.text.tokens import pieces, whole_sentences

Sentences = list[list[str]]

_TAG_NUMBERS = {name: number for number, name in enumerate(TAGS)}
_CLITICS = frozenset(["n't", "'s", "'m", "'d", "'re", "'ve", "'ll"])
_BLANK_LINE = re.compile(r"\n[^\S\n]*\n\s*")
_BOUNDARIES = frozenset([",", ".", ":", "(", ")"])
_EMBEDDERS = frozenset(["IN", "TO", "WDT", "WP", "WP$", "WRB"])
_NOUNS = frozenset(["NN", "NNS", "NNP", "NNPS"])
_RELATIVES = frozenset(["that", "which", "who", "whom", "whose", "where"])


def analyse_essay(text: str, tagger: Tagger, feature_set: FeatureSet = "corrected") -> Analysed:
    """Tokenise, tag and measure one essay. An empty one is read as a full stop, so that it has a token."""
    sentences = whole_sentences(text) or [["."]]
    short = [sentence[part] for sentence in sentences for part in pieces(sentence)]
    # The released code tags cased sentences for the features, and lower-cased pieces for the models.
    tags = [tag(sentence, "nltk" if tagger == "nltk-lower" else tagger) for sentence in sentences]
    model_tags = [tag(piece, tagger) for piece in short] if tagger == "nltk-lower" else tags
    lines = [" ".join(piece) for piece in short]
    words = [found for found in map(_words, sentences) if found]
    features = dict.fromkeys(FEATURE_NAMES, 0.0)
    if words:
        paragraphs = len(_BLANK_LINE.split(text.strip())) if feature_set == "corrected" else 1
        features |= _lengths(words) | _vocabulary(words) | _syntax(sentences, tags) | _sentiment(lines)
        features |= _tag_shares(tags) | measures(lines, paragraphs, feature_set)
        if feature_set == "released":
            features |= _as_released(features, words)
    return Analysed(
        features=np.array([features[name] for name in FEATURE_NAMES], float).tobytes(),
        tags=bytes(map(_TAG_NUMBERS.__getitem__, chain.from_iterable(model_tags))),
        lengths=bytes(map(len, short)),
        lines="\n".join(lines),
    )


def _words(sentence: list[str]) -> list[str]:
    """The words of a sentence: no punctuation, and contractions and placeholders whole."""
    words: list[str] = []
    previous = ""
    for token in sentence:
        if token.isalnum() or (token not in _BOUNDARIES and any(map(str.isalnum, token))):
            if "'" in token and words and token.lower() in _CLITICS:
                words[-1] += token
            else:
                words.append("@" + token if previous == "@" else token)
        previous = token
    return words


def _mean(values: Sequence[float]) -> float:
    return sum(values) / len(values) if values else 0.0


def _variance(counts: Sequence[int]) -> float:
    return (len(counts) * sum(map(mul, counts, counts)) - sum(counts) ** 2) / len(counts) ** 2


def _lengths(sentences: Sentences) -> dict[str, float]:
    word_lengths = list(map(len, chain.from_iterable(sentences)))
    sentence_lengths = [len(sentence) for sentence in sentences]
    return {
        "mean_word": _mean(word_lengths),
        "word_var": _variance(word_lengths),
        "mean_sent": _mean(sentence_lengths),
        "sent_var": _variance(sentence_lengths),
        "ess_char_len": sum(word_lengths),
        "word_count": len(word_lengths),
        "automated_readability": readability.ARI(sum(word_lengths), len(word_lengths), len(sentences)),
        "linsear_write": _linsear_write(sentences),
    }


def _linsear_write(sentences: Sentences) -> float:
    """The Linsear Write grade of the first 100 words."""
    room, points = 100, []
    for sentence in sentences:
        if room > 0:
            points.append(sum(3 if syllables(word) >= 3 else 1 for word in sentence[:room]))
        room -= len(sentence)
    ratio = _mean(points)
    return ratio / 2 if ratio > 20 else ratio / 2 - 1


def _vocabulary(sentences: Sentences) -> dict[str, float]:
    counts = Counter(map(str.lower, chain.from_iterable(sentences)))
    return {
        "unique_word": len(counts),
        "spelling_err": sum(map(counts.__getitem__, filter(_misspelt, counts))),
        "stop_prop": sum(map(counts.__getitem__, ENGLISH_STOP_WORDS.intersection(counts))) / counts.total(),
    }


@lru_cache(maxsize=1 << 17)
def _misspelt(word: str) -> bool:
    """Whether a lower-cased word has a part that the dictionary lacks. Placeholders and numbers pass."""
    if word.startswith("@") or any(map(str.isdigit, word)):
        return False
    stem = re.sub(r"((^ca|^wo|^sha)?n't|'s|'m|'d|'re|'ve|'ll)$", "", word)
    return not all(simplemma.is_known(part, "en") for part in re.findall(r"\w\w+", stem))


def _syntax(sentences: Sentences, tags: Sentences) -> dict[str, float]:
    """Stand-ins, from tags, for the five features that were first defined on a dependency parse.

    A relative clause runs from a relative word after a noun to the next punctuation mark. A token's depth
    is 1, plus the prepositions, subordinators and wh-words since the last punctuation mark or conjunction.
    """
    clause_lengths: list[int] = []
    depths: list[int] = []
    clause_counts, deepest = [], []
    for tokens, names in zip(sentences, tags, strict=True):
        first_clause, first_depth = len(clause_lengths), len(depths)
        depth, in_clause, after_noun = 1, False, False
        for token, name in zip(tokens, names, strict=True):
            if after_noun and token in _RELATIVES:
                clause_lengths.append(0)
                in_clause = True
            if name in _BOUNDARIES:
                depth, in_clause = 1, False
            elif name == "CC":
                depth = 1
            elif name in _EMBEDDERS:
                depth += 1
            if in_clause:
                clause_lengths[-1] += 1
            depths.append(depth)
            after_noun = name in _NOUNS or (after_noun and name == ",")
        clause_counts.append(len(clause_lengths) - first_clause)
        deepest.append(max(depths[first_depth:]))
    return {
        "clause_per_s": _mean(clause_counts),
        "mean_clause_l": _mean(clause_lengths),
        "max_clause_in_s": max(clause_counts),
        "sent_ave_depth": _mean(deepest),
        "ave_leaf_depth": _mean(depths),
    }


def _sentiment(lines: list[str]) -> dict[str, float]:
    """VADER reads the cut sentences, since its time is quadratic in a sentence's length."""
    scores = [compound(line[:1000]) for line in lines]
    return {
        "positive_sentence_prop": _mean([score > 0 for score in scores]),
        "negative_sentence_prop": _mean([score < 0 for score in scores]),
        "neutral_sentence_prop": _mean([score == 0 for score in scores]),
        "overall_positivity_score": max(0.0, _mean(scores)),
        "overall_negativity_score": max(0.0, -_mean(scores)),
    }


def _tag_shares(tags: Sentences) -> dict[str, float]:
    counts = Counter(chain.from_iterable(tags))
    total = counts.total()
    return {name: counts[name] / total for name in TAG_SHARES} | {"prep_comma": counts["IN"] + counts[","]}


def _as_released(corrected: dict[str, float], sentences: Sentences) -> dict[str, float]:
    """The features that the released code defines otherwise, where that takes no parser or further data."""
    counts = Counter(chain.from_iterable(sentences))
    placeholders = sum(times for word, times in counts.items() if word.startswith("@"))
    positivity = corrected["overall_positivity_score"]
    return {
        "unique_word": sum(times == 1 for times in counts.values()),
        "spelling_err": corrected["spelling_err"] + placeholders,
        "stop_prop": 1 - corrected["stop_prop"],
        "overall_positivity_score": 1 - positivity if positivity else 0.0,
    }
