"""``llm-traits``: Multi Trait Specialization (MTS; Lee et al. 2024).

Each aspect of an essay gets its own conversation of two turns: a review with quotations, then a rating from 0
to 10. The essay's mean rating is scaled over its cohort.
"""

from functools import partial

import numpy as np

from aesbench import Scale
from aesbench_plugins.llm.asking import Asker, Progress, Questions
from aesbench_plugins.llm.chat import Answer, message
from aesbench_plugins.llm.descriptions import TRAITS, describe
from aesbench_plugins.llm.model import Cohort, LlmScorer, stretched
from aesbench_plugins.llm.reading import read_score, spellings, without_thoughts
from aesbench_plugins.llm.settings import TraitsConfig
from aesbench_plugins.llm.template import as_data, fenced

RATINGS = Scale(0, 10)
REVIEW_SHARE = 0.8  # Of the progress bar.


class Traits(LlmScorer[TraitsConfig]):
    def ask(self, asker: Asker, cohort: Cohort, progress: Progress) -> np.ndarray:
        """The ratings: a row for each essay and a column for each aspect."""
        template, about = self.template, describe(cohort.prompt, cohort.trait)
        aspects = [
            about | {"aspect": name, "description": text} for name, text in self.aspects(cohort).items()
        ]
        openings = [
            template.conversation(essay=fenced(text), **each) for text in cohort.texts for each in aspects
        ]
        reviews = asker.ask(
            Questions(cohort.prompt.id, openings, _review, template.render("review_reminder", **about)),
            lambda share: progress(REVIEW_SHARE * share),
        )

        requests = [message("user", template.render("rating", **each)) for each in aspects] * len(
            cohort.texts
        )
        reviewed = {
            row: [*openings[row], message("assistant", review), requests[row]]
            for row, review in enumerate(reviews)
            if review is not None
        }
        questions = Questions(
            cohort.prompt.id,
            list(reviewed.values()),
            partial(read_score, scale=RATINGS),
            template.render("reminder", **about),
            spellings(RATINGS),
        )
        ratings = np.full(len(openings), np.nan)
        answered = asker.ask(questions, lambda share: progress(REVIEW_SHARE + (1 - REVIEW_SHARE) * share))
        ratings[list(reviewed)] = np.array(answered, float)
        return ratings.reshape(len(cohort.texts), len(aspects))

    def aspects(self, cohort: Cohort) -> dict[str, str]:
        """The template's aspects make up the overall score. Any other trait is its own single aspect."""
        if cohort.trait == "overall":
            return self.template.aspects
        return {cohort.trait.replace("_", " "): TRAITS.get(cohort.trait, "")}

    def scores(self, cohort: Cohort, values: np.ndarray) -> np.ndarray:
        scores, rated = np.full(len(values), np.nan), ~np.isnan(values).all(axis=1)
        if rated.any():
            means = np.nanmean(values[rated], axis=1)
            scores[rated] = RATINGS.normalise(means) if self.state.strict else stretched(_clipped(means))
        return scores


def _review(answer: Answer) -> str | None:
    """A review quotes the essay, so it is kept from holding tags too."""
    return as_data(without_thoughts(answer.text)) or None


def _clipped(means: np.ndarray) -> np.ndarray:
    """Outliers are pulled in to 1.5 interquartile ranges beyond the quartiles, unless those are equal."""
    first, third = np.percentile(means, [25, 75])
    margin = 1.5 * (third - first)
    return np.clip(means, first - margin, third + margin) if margin else means
