"""Removing the sentences that earn an essay nothing: those that it repeats, or copies from the task."""

import re
from functools import lru_cache

MIN_WORDS = 6  # A shorter sentence may well be repeated for effect.
_SENTENCE = re.compile(r"[^.!?\n]+[.!?\n]*[\"')\u2019\u201d]*\s*|[.!?\n]+")
_WORD = re.compile(r"[^\W_]+")


@lru_cache(maxsize=1 << 16)
def own_text(text: str, task: str) -> str:
    """The essay without any sentence whose wording is in the task or earlier in the essay."""
    seen, kept = f" {' '.join(_WORD.findall(task.lower()))} ", []
    for sentence in _SENTENCE.findall(text):
        words = _WORD.findall(sentence.lower())
        phrase = " ".join([*words, ""])
        if len(words) < MIN_WORDS or f" {phrase}" not in seen:
            kept.append(sentence)
            seen += phrase
    return "".join(kept)
