"""Training a model on a whole corpus, to score new essays with later."""

import dataclasses
import logging
from collections.abc import Collection, Mapping, Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from statistics import fmean
from typing import Any

from aesbench.cache import read_only_cache
from aesbench.corpora.catalog import load_corpus
from aesbench.data.corpus import Corpus, Prompt, corpus_label
from aesbench.data.essays import Essays
from aesbench.data.scale import Scale
from aesbench.errors import AesbenchError
from aesbench.models.devices import check_device, first_device
from aesbench.models.fitting import fit_model, one_thread, seeded_model
from aesbench.models.variant import Variant
from aesbench.protocol.selection import DEFAULT_SEEDS, SUITE, Selection, names_in
from aesbench.protocol.task import Task
from aesbench.protocol.tracks import STANDARD, STRICT
from aesbench.protocol.transfer import join_corpora
from aesbench.reporting.comparison import compare
from aesbench.results.experiment import Experiment, check_support
from aesbench.results.identity import library_versions
from aesbench.scoring.flags import Limits
from aesbench.scoring.inputs import EssayInput, read_essays
from aesbench.scoring.scorer import MANIFEST, HeldOut, Manifest, Scorer, unused_id

log = logging.getLogger(__name__)


def train(
    model: str,
    out: Path | str,
    *,
    dataset: str | Sequence[str] = "asap++",
    track: str = STRICT.name,
    traits: str | Sequence[str] = (),
    quick: bool = False,
    train_share: float = 1,
    seed: int = DEFAULT_SEEDS[0],
    settings: Mapping[str, Any] | None = None,
    essays: EssayInput | None = None,
    device: str = "auto",
    replace: bool = False,
) -> Scorer:
    """Fit a model on every prompt of some corpora, save it in ``out``, and return it as loaded from there.

    Args:
        model: ``NAME`` or ``NAME[KEY=VALUE]``.
        dataset: A corpus, several, or ``suite``. Their traits match by name.
        track: On ``strict`` an essay's score depends on that essay alone. ``standard`` grades on a curve.
        essays: Unscored essays on the new prompt, for a model that trains on them, such as ``pmaes``.
        replace: Replace a model that is already saved there.
    """
    if track not in (STRICT.name, STANDARD.name):
        raise AesbenchError(
            f"Train on the track {STRICT.name} or {STANDARD.name}. To use anchors, give marks when you score."
        )
    out, variant = Path(out), Variant.parse(model, settings)
    selection = Selection(
        ",".join(names_in(dataset)), track, traits=names_in(traits), quick=quick, train_share=train_share
    )
    check_support(variant, selection)
    check_device(device)
    if not 0 <= seed < 2**32:
        raise AesbenchError(f"A seed is a whole number from 0 to {2**32 - 1}.")
    if out.exists() and not out.is_dir():
        raise AesbenchError(f"{out} is a file. A model is saved in a folder.")
    if (out / MANIFEST).exists() and not replace:
        raise AesbenchError(f"{out} already holds a model. Add --replace to overwrite it.")

    spec, corpus = variant.spec, _training_corpus(selection)
    experiment = Experiment(variant, corpus, selection)
    task = experiment.splitter.whole_task()
    task = _with_new_essays(task, variant, essays, corpus.prompts)
    if not all(hasattr(seeded_model(variant, seed, quick), method) for method in ("save", "load")):
        raise AesbenchError(f"{spec.name} cannot be saved: its class needs save(folder) and load(folder).")

    log.info("Training %s on %s essays of %s.", variant.name, f"{len(task.source):,}", selection.dataset)
    on_curve = not task.strict and spec.target_access != "none"
    with one_thread(), nullcontext() if essays is None else read_only_cache():
        device = first_device(device, spec.uses_gpu)
        fitted = fit_model(variant, task, seed, quick=quick, device=device, work_key=experiment.work_key)
        first = task.train.take(slice(40))
        sample = Essays(first.ids, first.prompt_ids, first.texts, first.prompts)
        predicted = fitted.predict(sample)
        if not on_curve:
            fitted.check_alone(sample, predicted)

    manifest = Manifest(
        model=spec.name,
        variant=variant.name,
        code=experiment.code,
        config=dataclasses.asdict(variant.config(quick)),
        inputs=experiment.inputs,
        seed=seed,
        track=track,
        on_curve=on_curve,
        dataset=corpus_label(selection.dataset, False, corpus.caveat),
        synthetic=corpus.synthetic,
        shortened=quick or variant.shortened,
        prompts=[*corpus.prompts, *(prompt.id for prompt in task.targets)],
        genres=sorted({prompt.genre for prompt in corpus.prompts.values() if prompt.genre}),
        traits=list(task.traits),
        held_out=_held_out(experiment),
        limits=Limits.of(task.source.texts.tolist()),
        versions=library_versions(),
    )
    Scorer(fitted.model, manifest).save(out)
    return Scorer.load(out)


def _training_corpus(selection: Selection) -> Corpus:
    first, *rest = corpora = list(map(load_corpus, selection.datasets))
    if not rest:
        return first
    joined, copies = join_corpora(corpora, {trait: trait for corpus in corpora for trait in corpus.traits})
    if copies:
        log.info("Left out %d essays that an earlier corpus has too.", copies)
    return joined


def _with_new_essays(task: Task, variant: Variant, essays: EssayInput | None, taken: Collection[str]) -> Task:
    if essays is None:
        if variant.spec.needs_target_essays:
            raise AesbenchError(
                f"{variant.name} trains on the essays that it will score. Give them with --essays."
            )
        return task
    if task.strict or variant.spec.target_access != "training":
        raise AesbenchError(f"{variant.name} does not train on unscored essays on this track. Drop --essays.")
    texts = read_essays(essays, one_prompt=True)
    prompt = Prompt(unused_id(taken), dict.fromkeys(task.traits, Scale(0, 100)))
    return dataclasses.replace(
        task, targets=(prompt,), target_essays=Essays.of(texts.values(), prompt, texts)
    )


def _held_out(experiment: Experiment) -> HeldOut | None:
    """The figure of current runs with these settings and this track, if there are any.

    It is measured on whole corpora that were left out of training if such runs exist: each of several in
    turn, or the rest of the suite. Otherwise it is measured on left-out prompts of the training corpora.
    """
    name, selection = experiment.variant.name, experiment.selection
    datasets = selection.datasets
    tested = datasets if len(datasets) > 1 else [each for each in SUITE if each not in datasets]
    transfers = [
        dataclasses.replace(
            selection, dataset=each, train_on=tuple(other for other in datasets if other != each)
        )
        for each in tested
    ]
    for selections in (transfers, list(map(selection.on, datasets))):
        with suppress(AesbenchError):
            rows = [compare(name, each).rows[0] for each in selections]
            figures = [figure for row in rows if (figure := row.headline()) is not None]
            if len(figures) == len(rows):
                sources = " and ".join(dict.fromkeys(row.source for row in rows))
                corpora = list(tested) if selections is transfers else []
                return HeldOut(fmean(figures), sum(len(row.seeds) for row in rows), sources, corpora)
    return None
