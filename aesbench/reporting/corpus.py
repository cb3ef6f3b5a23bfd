"""A corpus's statistics as a document."""

from aesbench.corpora.catalog import load_corpus
from aesbench.corpora.statistics import CorpusStatistics, TraitStatistics, measure_corpus
from aesbench.data.corpus import Corpus, corpus_label
from aesbench.reporting.document import Block, Bullets, Heading, Rendered, Sheet, TextTable


class CorpusDescription(CorpusStatistics, Rendered):
    """What ``aesbench data show`` prints."""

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
        folds = [[str(number), ", ".join(fold)] for number, fold in enumerate(self.prompt_folds, 1)]
        return [
            Heading(corpus_label(self.name, self.synthetic, self.caveat)),
            f"{essays:,} essays on {len(prompts)} prompts, in {cells} prompt-trait cells. "
            f"Fingerprint: {self.fingerprint}.",
            TextTable("Prompts", ["Prompt", "Genre", "Grade", "Essays", "Mean words"], overview, labels=2),
            self._by_trait("Score ranges", "range", "{}"),
            self._by_trait("Mean scores", "mean", "{:.2f}"),
            self._by_trait("Human agreement (QWK between two raters)", "agreement", "{:.3f}"),
            TextTable("Subgroups", ["Column", "Value", "Essays"], groups, labels=2),
            TextTable("Folds, each held out together", ["Fold", "Prompts"], folds, labels=2),
            Bullets(self.notes),
            self.credit,
        ]

    def _by_trait(self, caption: str, field: str, form: str) -> TextTable:
        values = {
            (id_, trait): form.format(value)
            for id_, prompt in self.prompts.items()
            for trait, statistics in prompt.traits.items()
            if (value := getattr(statistics, field)) is not None
        }
        traits = [trait for trait in self.traits if any((id_, trait) in values for id_ in self.prompts)]
        rows = [[id_, *(values.get((id_, trait), "") for trait in traits)] for id_ in self.prompts]
        return TextTable(caption, ["Prompt", *traits], rows if values else [])

    def sheet(self) -> Sheet:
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
        return header, rows


def describe_corpus(corpus: Corpus | str) -> CorpusDescription:
    """Each prompt's size, essay length, ranges, scores and human agreement."""
    corpus = load_corpus(corpus) if isinstance(corpus, str) else corpus
    return CorpusDescription(**vars(measure_corpus(corpus)))
