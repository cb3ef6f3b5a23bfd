"""Maps of a model's essay vectors. Runs store no models, so one target is fitted again."""

import logging
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from sklearn.manifold import TSNE

from aesbench.data.corpus import Corpus
from aesbench.data.essays import Essays
from aesbench.evaluation.currency import installed_spec
from aesbench.models.contract import one_thread, seeded_model
from aesbench.models.registry import code_of
from aesbench.models.variant import Variant
from aesbench.protocol.context import Context
from aesbench.protocol.splits import splits_of, targets_of
from aesbench.reporting.figures import maps
from aesbench.reporting.tables import target_name
from aesbench.runs.machine import first_device
from aesbench.runs.record import Record

log = logging.getLogger(__name__)
POINTS = 1000


def embedding_figures(record: Record, corpus: Corpus, device: str) -> Iterator[tuple[str, str, Figure]]:
    """The file name, caption and figure of each map; none if the run's model has no essay vectors."""
    variant = Variant.parse(record.model, record.settings) if installed_spec(record) else None
    model: Any = variant and seeded_model(variant, record.seed, record.quick)
    if not (variant and hasattr(model, "embed")):
        log.warning("%s gives no essay vectors, so it gets no t-SNE figures.", record.variant)
        return
    log.info("Fitting %s again for target %s, to map its essay vectors.", record.variant, record.target)
    target = next(each for each in targets_of(corpus, record.protocol) if each.name == record.target)
    split = next(
        splits_of(
            corpus,
            target,
            record.protocol,
            traits=record.traits,
            strict=record.track == "strict",
            with_target_essays=variant.spec.target_access == "training",
        )
    )
    device = first_device(device, variant.spec.uses_gpu)
    with one_thread():
        model.fit(split.task, Context(split.task, record.seed, device, code_of(record.model)))
    stages, rng = getattr(model, "embedding_stages", ()) or ("final",), np.random.default_rng(0)

    def project(essays: Essays, stage: str, rows: np.ndarray) -> np.ndarray:
        vectors = (model.embed(essays, stage=stage) if len(stages) > 1 else model.embed(essays))[rows]
        return TSNE(perplexity=min(30, len(rows) / 4), init="random", random_state=0).fit_transform(vectors)

    source, fitted = split.task.train, f"Fitted for target {record.target} with seed {record.seed}"
    rows = rng.permutation(len(source))[:POINTS]
    prompts = {target_name(id_): source.prompt_ids[rows] == id_ for id_ in source.prompts}
    figure = maps({stage: project(source, stage, rows) for stage in stages}, prompts)
    yield "tsne-prompts", f"t-SNE of source essays, by prompt. {fitted}.", figure

    config = variant.config(record.quick)
    low, high = getattr(config, "low", 0.4), getattr(config, "high", 0.8)
    rows = rng.permutation(len(split.test))[:POINTS]
    quality = _quality(corpus, split.rows[rows])
    levels = {"low": quality <= low, "middle": (low < quality) & (quality < high), "high": quality >= high}
    figure = maps({stages[-1]: project(split.test, stages[-1], rows)}, levels)
    caption = f"t-SNE of target essays, by true level: low up to {low} of the scale, and high from {high}."
    yield "tsne-levels", f"{caption} {fitted}.", figure


def _quality(corpus: Corpus, rows: np.ndarray) -> np.ndarray:
    """The normalised overall score of essays that share their scales, or else the mean of their traits."""
    scales = corpus.scales_at(rows[0])
    traits = ["overall"] if "overall" in scales else list(scales)
    columns = [scales[trait].normalise(corpus.scores[rows, corpus.traits.index(trait)]) for trait in traits]
    return np.ma.masked_invalid(columns).mean(axis=0).filled(np.nan).round(9)
