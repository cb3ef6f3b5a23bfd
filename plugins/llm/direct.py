"""``llm-direct``: one question for each essay and trait, answered on the prompt's own scale."""

from functools import partial

import numpy as np

from aesbench_plugins.llm.asking import Asker, Progress, Questions
from aesbench_plugins.llm.descriptions import describe
from aesbench_plugins.llm.model import Cohort, LlmScorer
from aesbench_plugins.llm.reading import read_score, spellings
from aesbench_plugins.llm.settings import DirectConfig
from aesbench_plugins.llm.template import fenced


class Direct(LlmScorer[DirectConfig]):
    def ask(self, asker: Asker, cohort: Cohort, progress: Progress) -> np.ndarray:
        about, scale = describe(cohort.prompt, cohort.trait), cohort.prompt.scales[cohort.trait]
        questions = Questions(
            cohort.prompt.id,
            [self.template.conversation(essay=fenced(text), **about) for text in cohort.texts],
            partial(read_score, scale=scale),
            self.template.render("reminder", **about),
            spellings(scale),
        )
        return np.array(asker.ask(questions, progress), float)

    def scores(self, cohort: Cohort, values: np.ndarray) -> np.ndarray:
        return cohort.prompt.scales[cohort.trait].normalise(values)
