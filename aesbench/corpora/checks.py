"""What every corpus must satisfy, whoever read it, and what its user should know."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from aesbench.data.corpus import Corpus
from aesbench.data.table import MAX_CELL_CHARACTERS
from aesbench.errors import AesbenchError, first_few


def checked(corpus: Corpus) -> Corpus:
    """The corpus with notes on what was noticed. One that breaks the rules of ``Corpus`` is refused."""
    if fault := next(_faults(corpus), None):
        raise AesbenchError(f"The corpus {corpus.name} {fault}.")
    return replace(corpus, notes=(*corpus.notes, *_notes(corpus)))


def _faults(corpus: Corpus) -> Iterator[str]:
    strings = [corpus.ids, corpus.prompt_ids, corpus.texts, *corpus.groups.values()]
    others = [
        *corpus.ratings.values(),
        *corpus.labels.values(),
        *([] if corpus.folds is None else [corpus.folds]),
    ]
    if not all(
        isinstance(column, np.ndarray) and len(column) == len(corpus) for column in (*strings, *others)
    ):
        yield "needs arrays with one row for each essay"
    if not all(isinstance(cell, str) for column in strings for cell in column):
        yield "needs ids, prompt ids, texts and groups of type str"
    if not isinstance(corpus.scores, np.ndarray) or corpus.scores.shape != (len(corpus), len(corpus.traits)):
        yield "needs an array of scores with a row for each essay and a column for each trait"
    if np.isnan(corpus.scores).all():
        yield "has no scores"
    if repeated := [id_ for id_, count in Counter(corpus.ids).items() if count > 1]:
        yield f"repeats the ids {first_few(repeated)}"
    if undescribed := set(corpus.prompt_ids) - {
        id_ for id_, prompt in corpus.prompts.items() if id_ == prompt.id
    }:
        yield f"does not describe the prompts {first_few(sorted(undescribed))}"
    if long := [
        id_ for id_, text in zip(corpus.ids, corpus.texts, strict=True) if len(text) > MAX_CELL_CHARACTERS
    ]:
        yield f"has essays beyond the limit of {MAX_CELL_CHARACTERS:,} characters: {first_few(long)}"
    folded = Counter(id_ for fold in corpus.prompt_folds for id_ in fold)
    if strangers := [id_ for id_ in folded if id_ not in corpus.prompts]:
        yield f"has no prompt {first_few(strangers)}, which its folds of prompts name"
    if twice := [id_ for id_, count in folded.items() if count > 1]:
        yield f"names the prompt {first_few(twice)} twice in its folds of prompts"
    if any(len(fold) in (0, len(corpus.prompts)) for fold in corpus.prompt_folds):
        yield "has a fold of prompts that is empty, or that leaves no prompt to train on"
    for prompt in corpus.prompts.values():
        rows = corpus.rows(prompt.id)
        for trait, scores in zip(corpus.traits, corpus.scores[rows].T, strict=True):
            scale = prompt.scales.get(trait)
            if (faulty := ~np.isnan(scores) & (~scale.contains(scores) if scale else True)).any():
                what = f"not in the range {scale}" if scale else "with no range"
                yield f"has {trait} scores {what}, for essay {first_few(corpus.ids[rows][faulty])}"


def _notes(corpus: Corpus) -> Iterator[str]:
    copies = defaultdict(list)
    for row, text in enumerate(corpus.texts):
        copies[" ".join(text.lower().split())].append(row)
    if empty := copies.pop("", None):
        yield f"Kept essays with no text: {first_few(corpus.ids[empty])}."
    if leaks := [rows for rows in copies.values() if len(rows) > 1 and len(set(corpus.prompt_ids[rows])) > 1]:
        shown = first_few(" = ".join(corpus.ids[rows[:5]]) for rows in leaks)
        yield f"The same text stands under different prompts, so it leaks across folds: essays {shown}."
    if twins := [rows for rows in copies.values() if len(rows) > len(set(corpus.prompt_ids[rows]))]:
        shown = first_few(" = ".join(corpus.ids[rows[:5]]) for rows in twins)
        yield f"The same text is repeated within a prompt, so it counts more than once: essays {shown}."
    due = {id_: [trait in prompt.scales for trait in corpus.traits] for id_, prompt in corpus.prompts.items()}
    gaps = np.isnan(corpus.scores) & np.array([due[id_] for id_ in corpus.prompt_ids])
    if counts := [
        f"{count:,} of {trait}" for trait, count in zip(corpus.traits, gaps.sum(0), strict=True) if count
    ]:
        yield f"Missing scores, left out of training and evaluation: {', '.join(counts)}."
