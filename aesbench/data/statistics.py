"""A corpus's statistics, measured from its essays."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

from aesbench.data.catalog import load_corpus
from aesbench.data.corpus import Corpus
from aesbench.data.delimited import render_csv
from aesbench.evaluation.metrics import qwk
from aesbench.protocol.splits import MIN_TARGET_ESSAYS, targets_of
from aesbench.reporting.document import Block, Bullets, Heading, Rendered, Table


@dataclass(frozen=True)
class TraitStatistics:
    """One trait on one prompt. ``agreement`` is the QWK between two raters, where the corpus has them."""

    range: str
    scored: int
    mean: float
    sd: float
    agreement: float | None


@dataclass(frozen=True)
class PromptStatistics:
    """``mean_words`` counts what stands between spaces."""

    genre: str | None
    grade: int | None
    essays: int
    mean_words: float
    traits: dict[str, TraitStatistics]


@dataclass(frozen=True)
class CorpusStatistics(Rendered):
    """What ``aesbench data show`` prints. ``groups`` counts the essays of each subgroup."""

    name: str
    synthetic: bool
    credit: str
    fingerprint: str
    traits: tuple[str, ...]
    prompts: dict[str, PromptStatistics]
    groups: dict[str, dict[str, int]]
    notes: tuple[str, ...]

    def blocks(self) -> list[Block]:
        prompts = self.prompts
        overview = [
            [id_, each.genre or "", str(each.grade or ""), f"{each.essays:,}", f"{each.mean_words:.0f}"]
            for id_, each in prompts.items()
        ]
        essays, cells = sum(p.essays for p in prompts.values()), sum(len(p.traits) for p in prompts.values())
        groups = [
            [name, value or "(none)", f"{n:,}"] for name, by in self.groups.items() for value, n in by.items()
        ]
        return [
            Heading(self.name + " (synthetic)" * self.synthetic),
            f"{essays:,} essays on {len(prompts)} prompts, in {cells} prompt-trait cells. "
            f"Fingerprint: {self.fingerprint}.",
            Table("Prompts", ["Prompt", "Genre", "Grade", "Essays", "Mean words"], overview, labels=2),
            self._by_trait("Score ranges", "range", "{}"),
            self._by_trait("Mean scores", "mean", "{:.2f}"),
            self._by_trait("Human agreement (QWK between two raters)", "agreement", "{:.3f}"),
            Table("Subgroups", ["Column", "Value", "Essays"], groups, labels=2),
            Bullets(self.notes),
            self.credit,
        ]

    def _by_trait(self, caption: str, field: str, form: str) -> Table:
        values = {
            (id_, trait): form.format(value)
            for id_, prompt in self.prompts.items()
            for trait, statistics in prompt.traits.items()
            if (value := getattr(statistics, field)) is not None
        }
        traits = [trait for trait in self.traits if any((id_, trait) in values for id_ in self.prompts)]
        rows = [[id_, *(values.get((id_, trait), "") for trait in traits)] for id_ in self.prompts]
        return Table(caption, ["Prompt", *traits], rows if values else [])

    def csv(self) -> str:
        header = [
            "prompt",
            "genre",
            "grade",
            "essays",
            "mean_words",
            "trait",
            *TraitStatistics.__annotations__,
        ]
        rows = [
            [id_, prompt.genre, prompt.grade, prompt.essays, prompt.mean_words, trait, *vars(each).values()]
            for id_, prompt in self.prompts.items()
            for trait, each in prompt.traits.items()
        ]
        return render_csv(header, rows)


def describe_corpus(corpus: Corpus | str) -> CorpusStatistics:
    """Each prompt's size, essay length, ranges, scores and human agreement."""
    corpus = load_corpus(corpus) if isinstance(corpus, str) else corpus
    prompts = {}
    for id_, prompt in corpus.prompts.items():
        if len(rows := corpus.rows(id_)):
            words = float(np.mean([len(text.split()) for text in corpus.texts[rows]]))
            traits = {
                trait: _trait(corpus, rows, trait, str(prompt.scales[trait]))
                for trait, scores in zip(corpus.traits, corpus.scores[rows].T, strict=True)
                if not np.isnan(scores).all()
            }
            prompts[id_] = PromptStatistics(prompt.genre, prompt.grade, len(rows), words, traits)
    groups = {name: dict(Counter(values).most_common()) for name, values in corpus.groups.items()}
    notes = (*corpus.notes, *_small_prompts(corpus))
    return CorpusStatistics(
        corpus.name,
        corpus.synthetic,
        corpus.credit,
        corpus.fingerprint,
        corpus.traits,
        prompts,
        groups,
        notes,
    )


def _trait(corpus: Corpus, rows: np.ndarray, trait: str, scale: str) -> TraitStatistics:
    scores, agreement = corpus.scores[rows, corpus.traits.index(trait)], math.nan
    if trait in corpus.ratings:
        pairs = corpus.ratings[trait][rows]
        agreement = qwk(*pairs[~np.isnan(pairs).any(axis=1)].T)
    scores = scores[~np.isnan(scores)]
    mean, sd = float(scores.mean()), float(scores.std())
    return TraitStatistics(scale, len(scores), mean, sd, None if math.isnan(agreement) else agreement)


def _small_prompts(corpus: Corpus) -> list[str]:
    targets, small = targets_of(corpus), f"Prompts with fewer than {MIN_TARGET_ESSAYS} essays"
    grouped = [target.name for target in targets if len(target.prompt_ids) > 1]
    tested = {id_ for target in targets for id_ in target.prompt_ids}
    sources = [id_ for id_ in corpus.prompts if id_ not in tested]
    fates = {"are tested together": grouped, "serve as sources only": sources}
    return [f"{small} that {fate}: {', '.join(names)}." for fate, names in fates.items() if names]
