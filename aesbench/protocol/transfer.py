"""Joining corpora, to train on several or to test on another."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from aesbench.data.corpus import Corpus

_NOT_A_LETTER = re.compile(r"[\W_]+")


def plain_texts(texts: Iterable[str]) -> list[str]:
    """Texts without letter case, punctuation and spacing, which two copies of an essay may differ in."""
    return [_NOT_A_LETTER.sub("", text.casefold()) for text in texts]


def join_corpora(
    corpora: Sequence[Corpus], traits: Mapping[str, str], without: Collection[str] = ()
) -> tuple[Corpus, int]:
    """One corpus of them all, whose prompts and essays have ids such as ``asap++/1``.

    Args:
        traits: For each trait of the result, its name in the corpora.
        without: Texts to leave out. So is an essay that an earlier one of the corpora has too.

    Returns:
        The corpus, and the number of essays that were left out.
    """
    taken, kept, scores, prompts = set(plain_texts(without)), [], [], {}
    for corpus in corpora:
        plain = plain_texts(corpus.texts)
        kept.append(rows := np.flatnonzero([not text or text not in taken for text in plain]))
        taken.update(plain)
        columns = dict(zip(corpus.traits, corpus.scores[rows].T, strict=True))
        absent = np.full(len(rows), np.nan)
        scores.append(np.column_stack([columns.get(name, absent) for name in traits.values()]))
        for prompt in corpus.prompts.values():
            scales = {trait: prompt.scales[name] for trait, name in traits.items() if name in prompt.scales}
            id_ = f"{corpus.name}/{prompt.id}"
            prompts[id_] = replace(prompt, id=id_, scales=scales)
    parts = list(zip(corpora, kept, strict=True))
    joined = Corpus(
        name=",".join(corpus.name for corpus in corpora),
        prompts=prompts,
        traits=tuple(traits),
        ids=np.concatenate([f"{corpus.name}/" + corpus.ids[rows] for corpus, rows in parts]),
        prompt_ids=np.concatenate([f"{corpus.name}/" + corpus.prompt_ids[rows] for corpus, rows in parts]),
        texts=np.concatenate([corpus.texts[rows] for corpus, rows in parts]),
        scores=np.vstack(scores),
        synthetic=any(corpus.synthetic for corpus in corpora),
        caveat="; ".join(f"{corpus.name} is {corpus.caveat}" for corpus in corpora if corpus.caveat),
    )
    return joined, sum(map(len, corpora)) - len(joined)
