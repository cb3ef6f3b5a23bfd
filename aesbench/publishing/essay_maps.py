"""Maps of a model's essay vectors. Runs store no models, so one target is fitted again."""

import logging
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from sklearn.manifold import TSNE

from aesbench.data.corpus import Corpus
from aesbench.data.essays import Essays
from aesbench.models.devices import first_device
from aesbench.models.fitting import declared_essays, fit_model, one_thread
from aesbench.models.variant import Variant
from aesbench.reporting.figures import maps
from aesbench.reporting.tables import target_name
from aesbench.results.experiment import Experiment
from aesbench.results.matching import installed_spec
from aesbench.results.record import Record

log = logging.getLogger(__name__)
POINTS = 1000


def embedding_figures(record: Record, corpus: Corpus, device: str) -> Iterator[tuple[str, str, Figure]]:
    """The file name, caption and figure of each map; none if the run's model has no essay vectors."""
    variant = Variant.parse(record.model, record.settings) if installed_spec(record) else None
    if not (variant and hasattr(variant.build(record.quick), "embed")):
        log.warning("%s gives no essay vectors, so it gets no t-SNE figures.", record.variant)
        return
    log.info("Fitting %s again for target %s, to map its essay vectors.", record.variant, record.target)
    spec, experiment = variant.spec, Experiment(variant, corpus, record.selection)
    target = next(each for each in experiment.targets if each.name == record.target)
    split = next(experiment.splits(target, record.seed))
    device = first_device(device, spec.uses_gpu)
    with one_thread():
        model: Any = fit_model(
            variant, split.task, record.seed, quick=record.quick, device=device, work_key=experiment.work_key
        ).model
    stages, rng = spec.embedding_stages or ("final",), np.random.default_rng(0)

    def project(essays: Essays, stage: str, rows: np.ndarray) -> np.ndarray:
        essays = declared_essays(spec, essays)
        vectors = (model.embed(essays, stage=stage) if len(stages) > 1 else model.embed(essays))[rows]
        return TSNE(perplexity=min(30, len(rows) / 4), init="random", random_state=0).fit_transform(vectors)

    source, fitted = split.task.train, f"Fitted for target {record.target} with seed {record.seed}"
    rows = rng.permutation(len(source))[:POINTS]
    prompts = {target_name(id_): source.prompt_ids[rows] == id_ for id_ in source.prompts}
    try:
        figure = maps({stage: project(source, stage, rows) for stage in stages}, prompts)
    except NotImplementedError as error:
        log.warning("%s gets no t-SNE figures: %s.", record.variant, error)
        return
    yield "tsne-prompts", f"t-SNE of source essays, by prompt. {fitted}.", figure

    low, high = spec.level_bounds
    own = np.flatnonzero(np.isin(split.test.prompt_ids, target.prompt_ids))  # A fit may serve others too.
    rows = rng.permutation(own)[:POINTS]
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
