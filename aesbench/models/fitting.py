"""Fitting a model: repeatably, and on only the inputs that its spec declares."""

import random
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib import import_module
from typing import TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from aesbench.data.corpus import Prompt
from aesbench.data.essays import Essays
from aesbench.models.contract import check_alone, checked_predictions
from aesbench.models.registry import plugin_code_of
from aesbench.models.spec import Model, ModelSpec
from aesbench.models.variant import Variant
from aesbench.protocol.context import Context, WorkKey
from aesbench.protocol.task import Task

E = TypeVar("E", bound=Essays)


@dataclass(frozen=True)
class FittedModel:
    """A fitted ``model``, with the ``context`` that holds its dev curves and notes."""

    spec: ModelSpec
    model: Model
    context: Context

    def predict(self, essays: Essays) -> np.ndarray:
        """Normalised scores, refused if they break the contract."""
        return checked_predictions(self.model, declared_essays(self.spec, essays), self.context.task.traits)

    def check_alone(self, essays: Essays, predicted: np.ndarray, sample: int = 3) -> None:
        """Refuse predictions that change when an essay is scored alone."""
        check_alone(
            self.model, declared_essays(self.spec, essays), predicted, self.context.task.strict, sample
        )


def fit_model(
    variant: Variant,
    task: Task,
    seed: int,
    *,
    quick: bool = False,
    device: str = "cpu",
    work_key: WorkKey | None = None,
    on_progress: Callable[[float], None] = lambda share: None,
) -> FittedModel:
    """Seed, build and fit a model. With a ``work_key``, it may reuse work that other runs have shared."""
    model, task = seeded_model(variant, seed, quick), declared_task(variant.spec, task)
    context = Context(task, seed, device if variant.spec.uses_gpu else "cpu", work_key, on_progress)
    model.fit(task, context)
    return FittedModel(variant.spec, model, context)


def declared_prompt(spec: ModelSpec, prompt: Prompt) -> Prompt:
    """A prompt without the parts that the model does not say it reads. They cannot affect its results."""
    declared = Prompt(prompt.id, {trait: scale.rising for trait, scale in prompt.scales.items()})
    if spec.reads_prompts:
        declared = replace(declared, task=prompt.task, grade=prompt.grade, genre=prompt.genre)
    if spec.reads_rubrics:
        declared = replace(declared, wording=prompt.wording, passage=prompt.passage, rubrics=prompt.rubrics)
    return declared


def declared_essays(spec: ModelSpec, essays: E) -> E:
    return replace(essays, prompts={id_: declared_prompt(spec, each) for id_, each in essays.prompts.items()})


def declared_task(spec: ModelSpec, task: Task) -> Task:
    unscored = task.target_essays if spec.target_access == "training" else None
    if not spec.trains:  # It keeps only the shots of the few-shot track.
        targets = {prompt.id for prompt in task.targets if task.protocol == "cross-prompt"}
        shots = np.array([id_ in targets for id_ in task.train.prompt_ids], bool)
        task = replace(task, train=task.train.take(shots), dev=task.dev.take(np.zeros(len(task.dev), bool)))
    return replace(
        task,
        train=declared_essays(spec, task.train),
        dev=declared_essays(spec, task.dev),
        targets=tuple(declared_prompt(spec, prompt) for prompt in task.targets),
        target_essays=None if unscored is None else declared_essays(spec, unscored),
    )


def import_model(variant: Variant) -> None:
    """Import a model's code, and torch if it will import that later, so that seeds and limits reach them."""
    variant.factory()
    code = plugin_code_of(variant.spec.name)
    if variant.spec.uses_gpu or (code and code.imports("torch")):
        import_module("torch")


def seeded_model(variant: Variant, seed: int, quick: bool = False) -> Model:
    """A new model. Unless it promises to use none, the global random generators are seeded first."""
    if not variant.spec.thread_safe:
        import_model(variant)
        random.seed(seed)
        np.random.seed(seed)
        if torch := sys.modules.get("torch"):
            torch.manual_seed(seed)
    return variant.build(quick)


@contextmanager
def one_thread() -> Iterator[None]:
    """Hold the libraries imported so far to one thread, since the order of a sum depends on the number."""
    torch = sys.modules.get("torch")
    before = torch.get_num_threads() if torch else 1
    try:
        with threadpool_limits(1):
            if torch:
                torch.set_num_threads(1)
            yield
    finally:
        if torch:
            torch.set_num_threads(before)
