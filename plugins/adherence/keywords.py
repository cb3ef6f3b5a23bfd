"""The keywords of a prompt: from the user's file, the shipped file, or the prompt's own text."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np

from aesbench import AesbenchError, Prompt, digest
from aesbench_plugins.adherence.settings import SHIPPED_KEYWORDS
from aesbench_plugins.adherence.words import content, content_of, lemmas_of, sentences_of

MAX_DERIVED_COMPONENTS = 3
_PRIMARY_WORDS = 2
_STAND_IN_WORDS = 10
_INSTRUCTIONS = frozenset(
    "agree answer argue argument detail describe disagree discuss essay evidence example explain "  # noqa: SIM905
    "include opinion paragraph position reason relevant response specific state support use write".split()
)
Group = Annotated[tuple[Annotated[str, msgspec.Meta(pattern=r"\w")], ...], msgspec.Meta(min_length=1)]


class Component(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The words that a clear thesis would use for one part of a prompt."""

    primary: Group
    secondary: tuple[str, ...] = ()


class Keywords(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One prompt's entry in a keyword file.

    Attributes:
        trimmed: The prompt without extraneous material.
        adherence: For each part of the prompt, words that an essay which addresses it would use.
        task_digest: If given, the entry holds only for a prompt whose text has this ``aesbench.digest``.
    """

    trimmed: str = ""
    thesis: tuple[Component, ...] = ()
    adherence: tuple[Group, ...] = ()
    task_digest: str = ""


class KeywordFile(msgspec.Struct, forbid_unknown_fields=True):
    prompts: dict[str, Keywords]
    labelled_by: str = ""

    def entry(self, prompt: Prompt) -> Keywords | None:
        found = self.prompts.get(prompt.id)
        return found if found and found.task_digest in ("", digest(prompt.task)) else None


def read_keywords(path: Path) -> KeywordFile:
    """Read and check a keyword file."""
    try:
        return msgspec.toml.decode(path.read_text("utf-8-sig"), type=KeywordFile)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise AesbenchError(f"{path} is not a keyword file in UTF-8 TOML: {error}.") from None


def keywords_for(prompt: Prompt, own: KeywordFile | None, essays: Sequence[str]) -> tuple[Keywords, str]:
    """A prompt's keywords and where they come from. What an entry leaves out is derived."""
    for origin, file in (("own file", own), ("shipped", read_keywords(SHIPPED_KEYWORDS))):
        if file and (entry := file.entry(prompt)):
            if not (entry.trimmed and entry.thesis and entry.adherence):
                entry = _completed(entry, prompt)
            return entry, f"{origin}, {file.labelled_by}" if file.labelled_by else origin
    if (derived := _derived(prompt.task)).adherence:
        return derived, "derived from the prompt"
    derived = _derived(_stand_in(essays))
    return derived, "derived from the essays" if derived.adherence else "none"


def lemmas_in(keywords: Iterable[str]) -> list[str]:
    """The distinct lemmas of keywords. A phrase stands for its content words."""
    return sorted({lemma for keyword in keywords for lemma in content_of(keyword) or lemmas_of(keyword)})


def _completed(entry: Keywords, prompt: Prompt) -> Keywords:
    groups = [*entry.adherence, *(part.primary + part.secondary for part in entry.thesis)]
    derived = _derived(entry.trimmed or prompt.task or ". ".join(map(" ".join, groups)))
    return Keywords(
        entry.trimmed or derived.trimmed, entry.thesis or derived.thesis, entry.adherence or derived.adherence
    )


def _derived(text: str) -> Keywords:
    """Sentences become components, without the words of instruction. The rarest words are primary."""
    from wordfreq import word_frequency

    sentences = [[word for word in content(part) if word not in _INSTRUCTIONS] for part in sentences_of(text)]
    sentences = [words for words in sentences if words]
    groups = [
        tuple(sorted({w for at in part for w in sentences[at]}, key=lambda w: (word_frequency(w, "en"), w)))
        for part in np.array_split(np.arange(len(sentences)), MAX_DERIVED_COMPONENTS)
        if len(part)
    ]
    thesis = tuple(Component(words[:_PRIMARY_WORDS], words[_PRIMARY_WORDS:]) for words in groups)
    return Keywords(" ".join(word for words in sentences for word in words), thesis, tuple(groups))


def _stand_in(essays: Sequence[str]) -> str:
    """For a prompt without text, the content words that the most essays use."""
    counts = Counter(word for text in essays for word in set(content_of(text)))
    return " ".join(sorted(counts, key=lambda word: (-counts[word], word))[:_STAND_IN_WORDS])
