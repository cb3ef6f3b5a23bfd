"""How often the interval of ``aesbench score --marks`` holds the true score, on prompts left out of training.

python benchmarks/intervals.py [MODEL] [DATASET]
"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

import aesbench
from aesbench.evaluation.anchors import pick_anchors
from aesbench.models.fitting import seeded_model
from aesbench.models.variant import Variant
from aesbench.protocol.splits import Split, splits_of
from aesbench.protocol.targets import targets_of
from aesbench.scoring.calibration import calibrated
from aesbench.scoring.score import MODEL_SCALE

CLASS_SIZE, DRAWS, MARKS = 28, 50, (0, 5, 10, 20)


def unmarked_essays(model: aesbench.Model, split: Split, corpus: aesbench.Corpus) -> Iterator[tuple]:
    """Follow a teacher's route on random classes, and on the whole prompt with random anchors."""
    rng, scales = np.random.default_rng(0), split.task.targets[0].scales
    traits = [trait for trait in split.task.traits if trait in scales]
    columns = [split.task.traits.index(trait) for trait in traits]
    told = {
        id_: replace(each, scales=dict.fromkeys(traits, MODEL_SCALE))
        for id_, each in split.test.prompts.items()
    }
    test = replace(split.test, prompts=told)
    everyone, whole = np.arange(len(test)), model.predict(test)
    for _ in range(DRAWS):
        members = rng.permutation(everyone)[:CLASS_SIZE]
        cohorts = {
            f"class of {CLASS_SIZE}": (members, model.predict(test.take(members)), None),
            "whole prompt": (everyone, whole, rng),
        }
        for cohort, (rows, predicted, draw) in cohorts.items():
            for k in MARKS:
                anchors = pick_anchors(predicted[:, columns], k, draw) if k else np.array([], int)
                for trait, column in zip(traits, columns, strict=True):
                    scale, gold = scales[trait], corpus.scores[split.rows[rows], corpus.traits.index(trait)]
                    scores = low = high = scale.denormalise(predicted[:, column])
                    if k:
                        marks = np.where(np.isin(np.arange(len(rows)), anchors), gold, np.nan)
                        scores, low, high = calibrated(scores, marks, np.ones(len(rows), bool), scale)
                    found = [
                        gold,
                        scale.round(scores),
                        (low <= gold) & (gold <= high),
                        (high - low) / scale.step,
                    ]
                    yield (cohort, k, trait), np.delete(found, anchors, axis=1)


def main(name: str = "rankcal", dataset: str = "asap++") -> None:
    corpus, variant, cells = aesbench.load_corpus(dataset), Variant.parse(name), []
    for track, target in product(("strict", "standard"), targets_of(corpus)):
        [split] = splits_of(corpus, target, strict=track == "strict")
        model, pooled = seeded_model(variant, 12), defaultdict(list)
        model.fit(split.task, aesbench.Context(split.task))
        for key, found in unmarked_essays(model, split, corpus):
            pooled[key].append(found)
        for (cohort, k, _), parts in pooled.items():
            gold, scores, covered, steps = np.hstack(parts)
            spread = (covered.mean(), steps.mean()) if k else (np.nan, np.nan)
            cells.append((track, cohort, k, target.name, aesbench.qwk(gold, scores), *spread))

    setting = ["Track", "Cohort", "Marks"]
    frame = pd.DataFrame(cells, columns=[*setting, "prompt", "QWK", "Coverage", "Width in steps"])
    prompts = frame.groupby([*setting, "prompt"], sort=False).mean().groupby(setting, sort=False)
    table = prompts.mean().assign(**{"Lowest prompt's coverage": prompts["Coverage"].min()})
    print(table.reset_index().to_markdown(index=False, floatfmt=".3f"))


if __name__ == "__main__":
    main(*sys.argv[1:])
