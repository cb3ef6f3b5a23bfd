"""rankcal-deep: rankcal that also reads a middle layer of a pretrained encoder."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from aesbench import Context, Essays, Prompt, ScoredEssays, Task
from aesbench.text import analyse, embed
from aesbench_plugins.rankcal import DeepConfig
from aesbench_plugins.rankcal.features import Measured, measure
from aesbench_plugins.rankcal.model import RankCal
from aesbench_plugins.rankcal.padding import own_text
from aesbench_plugins.rankcal.stage import Search

FAMILIAR = Search(
    penalties=(2.0, 0.7),
    vector_penalties=(5.0, 1.5),
    between=(0.0,),
    offsets=True,
    median_points=True,
    shrink_within_prompt=True,
)
# Left-out prompts reward what their own corpus's raters reward, so they cannot choose for another corpus.
# These penalties had the best mean correlation over left-out corpora. They lean less on length. Offsets
# that are learnt on one corpus's scales and grades mislead on another's.
TRANSFER = replace(FAMILIAR, penalties=(10.0,), vector_penalties=(12.0,), shares=(0.5,), offsets=False)


class RankCalDeep(RankCal):
    """It reads only an essay's own sentences, and trains on a sample of a large corpus."""

    components = 128

    def __init__(self, config: DeepConfig) -> None:
        self.config = config

    @cached_property
    def device(self) -> str:
        """A GPU if there is one. A run sets its own device instead."""
        import torch

        return "cuda" if torch.cuda.is_available() else "cpu"

    def prepare(self, essays: Essays) -> None:
        """Use every core. With a GPU, the embedding is left to the first run, which knows its device."""
        analyse(_own_texts(essays))
        if self.device == "cpu":
            self.embed(essays)

    def embed(self, essays: Essays) -> np.ndarray:
        return self._vectors(_own_texts(essays))

    def _vectors(self, texts: Sequence[str]) -> np.ndarray:
        return embed(texts, self.config.encoder, self.device, layer=self.config.layer, int8=self.config.int8)

    def measure(self, texts: Sequence[str], prompt: Prompt) -> Measured:
        texts = [own_text(text, prompt.task) for text in texts]
        return replace(measure(texts), vectors=self._vectors(texts).astype(float))

    def measure_source(self, source: ScoredEssays) -> list[Measured]:
        analyse(_own_texts(source))  # All prompts at once, so that the progress shown is that of the whole.
        self.embed(source)
        return super().measure_source(source)

    def fit(self, task: Task, context: Context) -> None:
        transfer = _is_transfer(task) if self.config.transfer is None else self.config.transfer
        self.device, self.search = context.device, TRANSFER if transfer else FAMILIAR
        context.note("transfer", transfer)
        rows = _sample(task.source, self.config.max_essays)
        context.note("source_essays", len(rows))
        if len(rows) == len(task.source):
            super().fit(task, context)
        else:  # Some dev essays are not read, so there is no dev score.
            self.learn(task, task.source.take(rows), rows >= len(task.train), context)


def _is_transfer(task: Task) -> bool:
    """Whether the targets are unknown or of another corpus. With several corpora, ids read corpus/prompt."""
    sources, targets = (
        {id_.partition("/")[0] if "/" in id_ else "" for id_ in ids}
        for ids in (task.source.prompts, [prompt.id for prompt in task.targets])
    )
    return sources.isdisjoint(targets)


def _own_texts(essays: Essays) -> list[str]:
    tasks = [essays.prompts[id_].task for id_ in essays.prompt_ids]
    return list(map(own_text, essays.texts, tasks))


def _sample(source: ScoredEssays, most: int) -> np.ndarray:
    """At most this many rows, or two of each prompt. Small prompts stay whole; the others share alike."""
    prompts = sorted((rows for _, rows in source.by_prompt()), key=len)
    kept = []
    for done, rows in enumerate(prompts):
        count = min(len(rows), max(most // (len(prompts) - done), 2))
        kept.append(rows[np.linspace(0, len(rows) - 1, count).round().astype(int)])
        most -= count
    return np.sort(np.concatenate(kept))
