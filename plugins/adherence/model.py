"""One linear support vector regressor for each trait, on seven types of features."""

import dataclasses
import io
import logging
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from scipy import sparse

from aesbench import AesbenchError, Context, Essays, ScoredEssays, Task
from aesbench_plugins.adherence.features import Features, Pools, pools_in, pools_of
from aesbench_plugins.adherence.keywords import keywords_for
from aesbench_plugins.adherence.ngrams import ngram_features, select_ngrams
from aesbench_plugins.adherence.regression import (
    Linear,
    error_classifier,
    error_labels,
    tuned_svr,
    with_errors,
)
from aesbench_plugins.adherence.settings import FEATURE_TYPES, BaselineSettings, Settings

log = logging.getLogger("aesbench.adherence")
FORMAT = 1
_FILE = "adherence.msgpack"
_NO_LABELS = "the corpus has no thesis clarity error labels"


@dataclass(frozen=True, eq=False)
class Head:
    """What is learnt from one trait's scores."""

    ngrams: np.ndarray | None
    errors: dict[str, Linear]
    svr: Linear

    def predict(self, unsupervised: sparse.csr_array, texts: np.ndarray) -> np.ndarray:
        return np.clip(
            self.svr(with_errors(_with_ngrams(unsupervised, texts, self.ngrams), self.errors)), 0, 1
        )


@dataclass(frozen=True, eq=False)
class Fitted:
    features: Features
    heads: list[Head]
    format: int = FORMAT


class AdherenceModel:
    """``svr-adherence`` or, given ``BaselineSettings``, the same with random indexing alone."""

    def __init__(self, config: BaselineSettings) -> None:
        only_indexing: dict[str, Any] = {name: name == "indexing" for name in FEATURE_TYPES}
        self.settings = Settings(**only_indexing | dataclasses.asdict(config))
        self._pools: Pools = {}

    def fit(self, task: Task, context: Context) -> None:
        types, pools = self._types(task, context), pools_of(task)
        features = Features.fit(task, pools, types, self.settings, context.seed)
        self._note_sources(task, features, pools, context)
        rows = features.transform(task.source, pools)
        train, dev = rows[: len(task.train)], rows[len(task.train) :]
        heads = [self._head(trait, train, dev, types, context) for trait in context.progress(task.traits)]
        self._fitted, self._pools = Fitted(features, heads), pools if features.profile else {}
        if len(task.dev):
            context.dev_score(np.column_stack([head.predict(dev, task.dev.texts) for head in heads]))

    def predict(self, essays: Essays) -> np.ndarray:
        features, heads = self._fitted.features, self._fitted.heads
        if not len(essays):
            return np.zeros((0, len(heads)))
        pools = pools_in(essays) if features.scaling is None else self._pools
        if not features.profile:
            for prompt, _ in essays.by_prompt():
                if not keywords_for(prompt, features.own, pools.get(prompt.id, []))[0].adherence:
                    _notice(
                        f"Prompt {prompt.id} has no text or keywords to adhere to, so its essays score alike."
                    )
        rows = features.transform(essays, pools)
        return np.column_stack([head.predict(rows, essays.texts) for head in heads])

    def save(self, folder: Path) -> None:
        (folder / _FILE).write_bytes(msgspec.msgpack.encode(self._fitted, enc_hook=_array_bytes))

    def load(self, folder: Path) -> None:
        try:
            content = (folder / _FILE).read_bytes()
            if msgspec.msgpack.decode(content)["format"] > FORMAT:
                raise AesbenchError(
                    f"The model in {folder} was saved by a newer aesbench. Upgrade to open it."
                )
            self._fitted = msgspec.msgpack.decode(content, type=Fitted, dec_hook=_array)
        except msgspec.DecodeError as error:
            raise AesbenchError(f"{folder / _FILE} is damaged: {error}.") from None
        self._pools = {}

    def _types(self, task: Task, context: Context) -> list[str]:
        """The feature types that are switched on and that this task allows."""
        reasons = {}
        if task.protocol == "cross-prompt":
            reasons = dict.fromkeys(("ngrams", "topics"), "their meaning differs between prompts")
            if task.strict:
                reasons["rated_topics"] = "they need the target prompt's essays"
        if not error_labels(task.train):
            reasons["errors"] = _NO_LABELS
        wanted = [name for name in FEATURE_TYPES if getattr(self.settings, name)]
        types = [name for name in wanted if name not in reasons]
        left_out = {name: reasons[name] for name in wanted if name in reasons}
        if not set(types) - {"errors"}:
            causes = "; ".join(f"{name}: {reason}" for name, reason in left_out.items())
            raise AesbenchError(f"svr-adherence has no feature type left to learn from ({causes}).")
        if left_out:
            context.note("left out", left_out)
        if "errors" in left_out:
            _notice(f"svr-adherence leaves out predicted thesis clarity errors: {_NO_LABELS}.")
        return types

    def _note_sources(self, task: Task, features: Features, pools: Pools, context: Context) -> None:
        origins = {}
        for prompt in (*task.train.prompts.values(), *task.targets):
            origins[prompt.id] = keywords_for(prompt, features.own, pools.get(prompt.id, []))[1]
            if features.own and not features.own.entry(prompt):
                _notice(f"The keyword file lacks prompt {prompt.id}. Its keywords: {origins[prompt.id]}.")
        context.note("keywords", origins)
        if "rated_topics" in features.types:
            context.note("topic ratings", "own file" if features.ratings else "automatic")

    def _head(
        self, trait: str, train: sparse.csr_array, dev: sparse.csr_array, types: list[str], context: Context
    ) -> Head:
        essays, train = _scored_for(trait, context.task.train, train)
        dev_essays, dev = _scored_for(trait, context.task.dev, dev)
        scores = essays.scores[:, essays.traits.index(trait)]
        ngrams = select_ngrams(essays.texts, scores, self.settings.ngram_count) if "ngrams" in types else None
        train, dev = _with_ngrams(train, essays.texts, ngrams), _with_ngrams(dev, dev_essays.texts, ngrams)
        gold = error_labels(essays) if "errors" in types else {}
        errors = {name: error_classifier(train, labels) for name, labels in gold.items()}
        train, dev = with_errors(train, errors, gold), with_errors(dev, errors)
        c, svr = tuned_svr(train, scores, dev, dev_essays, trait, self.settings.metric, context.seed)
        context.note(f"C for {trait}", float(f"{c:.3g}"))
        return Head(ngrams, errors, svr)


def _scored_for(
    trait: str, essays: ScoredEssays, rows: sparse.csr_array
) -> tuple[ScoredEssays, sparse.csr_array]:
    scored = np.flatnonzero(essays.mask[:, essays.traits.index(trait)])
    return essays.take(scored), rows[scored]


def _with_ngrams(rows: sparse.csr_array, texts: np.ndarray, ngrams: np.ndarray | None) -> sparse.csr_array:
    return rows if ngrams is None else sparse.hstack([rows, ngram_features(texts, ngrams)], format="csr")


@cache
def _notice(message: str) -> None:
    """Say something once, and not again for each fold."""
    log.warning(message)


def _array_bytes(array: np.ndarray) -> bytes:
    content = io.BytesIO()
    np.save(content, array, allow_pickle=False)
    return content.getvalue()


def _array(kind: type, content: bytes) -> np.ndarray:
    return np.load(io.BytesIO(content), allow_pickle=False)
