"""``llm-pairs``: LLM-based Comparative Essay Scoring (LCES; Shibata and Miyamura 2025).

Pairs of a cohort's essays are judged in both orders. A judgement stands if the two agree, and is otherwise a
tie. The strengths that best explain the judgements are stretched over the score range.
"""

from itertools import combinations

import numpy as np

from aesbench import digest
from aesbench_plugins.llm.asking import Asker, Progress, Questions
from aesbench_plugins.llm.descriptions import describe
from aesbench_plugins.llm.model import Cohort, LlmScorer, stretched
from aesbench_plugins.llm.ranking import bradley_terry, ranknet
from aesbench_plugins.llm.reading import VERDICTS, read_verdict
from aesbench_plugins.llm.settings import PairsConfig
from aesbench_plugins.llm.template import fenced


class Pairs(LlmScorer[PairsConfig]):
    def ask(self, asker: Asker, cohort: Cohort, progress: Progress) -> np.ndarray:
        """The verdicts: a row for each pair, with one column for each order."""
        about = describe(cohort.prompt, cohort.trait)
        conversations = [
            self.template.conversation(
                essay_a=fenced(cohort.texts[a], "essay_a"),
                essay_b=fenced(cohort.texts[b], "essay_b"),
                **about,
            )
            for first, second in choose_pairs(cohort.texts, self.config.pairs_per_essay)
            for a, b in ((first, second), (second, first))
        ]
        reminder = self.template.render("reminder", **about)
        questions = Questions(cohort.prompt.id, conversations, read_verdict, reminder, tuple(VERDICTS))
        return np.array(asker.ask(questions, progress), float).reshape(-1, 2)

    def scores(self, cohort: Cohort, values: np.ndarray) -> np.ndarray:
        pairs = choose_pairs(cohort.texts, self.config.pairs_per_essay)
        forward, swapped = values.T
        wins = np.where(forward == 1 - swapped, forward, VERDICTS["tie"])
        judged = np.isin(range(len(cohort.texts)), pairs[~np.isnan(values).any(axis=1)])
        return np.where(judged, stretched(self.strengths(cohort.texts, pairs, wins)), np.nan)

    def strengths(self, texts: list[str], pairs: np.ndarray, wins: np.ndarray) -> np.ndarray:
        if (wins == VERDICTS["tie"]).all():
            return np.zeros(len(texts))
        if not self.config.encoder:
            return bradley_terry(len(texts), pairs, wins)
        from aesbench.text import embed

        return ranknet(embed(texts, self.config.encoder), pairs, wins, self.state.seed)


def choose_pairs(texts: list[str], per_essay: int) -> np.ndarray:
    """About ``per_essay`` times as many pairs of row numbers as there are texts, or all pairs if fewer.

    Each round puts the essays in a ring, in the order of a hash, and pairs the neighbours. So all essays are
    connected and judged about equally often, and more rounds keep the pairs that are already paid for.
    """
    pairs: set[tuple[int, ...]] = set()
    if len(texts) - 1 <= 2 * per_essay:
        pairs.update(combinations(range(len(texts)), 2))
    else:
        for round_ in range(per_essay):
            ring = np.argsort(
                [digest(round_, text.encode(errors="replace")) for text in texts], kind="stable"
            )
            pairs.update(map(tuple, np.sort([ring, np.roll(ring, 1)], axis=0).T.tolist()))
    return np.array(sorted(pairs), np.intp).reshape(-1, 2)
