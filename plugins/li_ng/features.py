"""The features that Li and Ng add to the 86. All of them are to be z-scored."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import simplemma
from scipy import sparse
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
from sklearn.preprocessing import normalize

from aesbench import Essays
from aesbench.text import FEATURE_NAMES, TAGS, Analysis, analyse, embed

FREQUENT_WORDS = 100
UTO_AMONG_THE_86 = (
    *("syllables", "words", "sentences", "spelling_err", "complex_words_dc", "ARI", "Coleman-Liau"),
    *("DaleChallIndex", "FleschReadingEase", "Kincaid", "GunningFogIndex", "linsear_write", "SMOGIndex"),
)
UTO_WORDS = ({","}, {"!"}, {"?"}, ENGLISH_STOP_WORDS)
UTO_TAGS = ("NN", "VB", "RB", "JJ", "CC")  # Nouns, verbs, adverbs, adjectives and conjunctions
PRONOUNS = {
    "first person singular": "i me my mine myself",
    "first person plural": "we us our ours ourselves",
    "second person": "you your yours yourself yourselves",
    "third person singular": "he him his himself she her hers herself it its itself",
    "third person plural": "they them their theirs themselves",
    "demonstrative": "this that these those",
    "interrogative": "who whom whose which what",
    "indefinite": "all another any anybody anyone anything both each either everybody everyone everything "
    "few many neither nobody none nothing one several some somebody someone something",
}
_GROUPS = [group.split() for group in PRONOUNS.values()]
PRONOUN_SETS = [*_GROUPS, *([pronoun] for group in _GROUPS for pronoun in group)]


@dataclass(frozen=True)
class WideFeatures:
    """The columns, of which the training essays decide two groups.

    Attributes:
        words: The commonest training words.
        bigrams: The pairs of tags that occur in training, as first tag * len(TAGS) + second tag.
    """

    words: np.ndarray
    bigrams: np.ndarray

    @classmethod
    def fit(cls, essays: Essays) -> Self:
        analysis = analyse(essays.texts)
        words = [word for word in analysis.commonest_words() if word.isalpha()][:FREQUENT_WORDS]
        return cls(np.array(words, str), np.flatnonzero(tag_bigrams(analysis).sum(axis=0)))

    def __call__(self, essays: Essays, encoder: str = "", device: str = "cpu") -> np.ndarray:
        """A row for each essay, unscaled."""
        analysis = analyse(essays.texts)
        groups = [
            uto(analysis),
            tag_bigrams(analysis)[:, self.bigrams].toarray(),
            word_usage(analysis, [*PRONOUN_SETS, *([word] for word in self.words)]),
        ]
        if encoder:
            groups.append(prompt_similarity(essays, encoder, device))
        return np.hstack(groups, dtype=np.float32)


def uto(analysis: Analysis) -> np.ndarray:
    """The 23 counts and readability grades of Uto et al. 2020 that the paper lists."""
    starts, vocabulary = analysis.sentence_offsets[analysis.essay_offsets], analysis.vocabulary
    words, tags = _counts(analysis.words, starts, len(vocabulary)), _counts(analysis.tags, starts, len(TAGS))
    lemmas = [simplemma.lemmatize(word, "en") if word.isalpha() else "" for word in vocabulary]
    lemma_counts = words @ _membership(lemmas, [[lemma] for lemma in set(lemmas) if lemma])
    classes = [[tag for tag in TAGS if tag.startswith(prefix)] for prefix in UTO_TAGS]
    return np.column_stack(
        [
            analysis.features[:, [FEATURE_NAMES.index(name) for name in UTO_AMONG_THE_86]],
            (lemma_counts > 0).sum(axis=1),
            (words @ _membership(vocabulary, UTO_WORDS)).toarray(),
            (tags @ _membership(TAGS, classes)).toarray(),
        ]
    )


def tag_bigrams(analysis: Analysis) -> sparse.csr_array:
    """How often each tag follows each other within a sentence."""
    tags = analysis.tags.astype(np.int32)
    pairs = tags * len(TAGS) + np.roll(tags, -1)
    within = np.delete(pairs, analysis.sentence_offsets[1:] - 1)
    starts = analysis.sentence_offsets[analysis.essay_offsets] - analysis.essay_offsets
    return _counts(within, starts, len(TAGS) ** 2)


def word_usage(analysis: Analysis, word_sets: Sequence[Collection[str]]) -> np.ndarray:
    """For each set of words: its count, then the number of sentences with it, then their share."""
    by_sentence = _counts(analysis.words, analysis.sentence_offsets, len(analysis.vocabulary))
    by_sentence = by_sentence @ _membership(analysis.vocabulary, word_sets)
    sentences = by_sentence.shape[0]
    by_essay = _counts(np.arange(sentences), analysis.essay_offsets, sentences)
    counts, with_it = (by_essay @ by_sentence).toarray(), (by_essay @ by_sentence.sign()).toarray()
    return np.hstack([counts, with_it, with_it / np.diff(analysis.essay_offsets)[:, None]], dtype=np.float32)


def prompt_similarity(essays: Essays, encoder: str, device: str) -> np.ndarray:
    """The cosine of the prompt with the essay, then the greatest, least and mean with its sentences."""

    def vectors(texts: Sequence[str]) -> np.ndarray:
        return normalize(embed(texts, encoder, device))

    found = np.zeros((len(essays), 4))
    for prompt, rows in essays.by_prompt():
        texts, task = essays.texts[rows].tolist(), vectors([prompt.task])[0]
        analysis = analyse(texts)
        sentences = [" ".join(sentence) for row in range(len(rows)) for sentence in analysis.sentences(row)]
        cosines = np.split(vectors(sentences) @ task, analysis.essay_offsets[1:-1])
        found[rows, 0] = vectors(texts) @ task
        found[rows, 1:] = [(each.max(), each.min(), each.mean()) for each in cosines]
    return found


def _counts(items: np.ndarray, offsets: np.ndarray, kinds: int) -> sparse.csr_array:
    """How often each kind of item occurs between one offset and the next. Repeated entries add up."""
    return sparse.csr_array(
        (np.ones(len(items), np.float32), items, offsets), (len(offsets) - 1, kinds), copy=True
    )


def _membership(names: Sequence[str], sets: Sequence[Collection[str]]) -> sparse.csr_array:
    """A row for each name, with a 1 in the column of each set that holds it."""
    columns: dict[str, list[int]] = {}
    for column, members in enumerate(sets):
        for name in members:
            columns.setdefault(name, []).append(column)
    rows = [columns.get(name, []) for name in names]
    items = np.array([column for row in rows for column in row], np.int32)
    return _counts(items, np.cumsum([0, *map(len, rows)]), len(sets))
