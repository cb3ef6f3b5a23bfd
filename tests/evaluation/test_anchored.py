from dataclasses import replace

import numpy as np
import pytest

import aesbench
from aesbench import AesbenchError, Selection, compare, qwk
from aesbench.corpora import storage
from aesbench.evaluation.anchored import DRAWS
from aesbench.evaluation.anchors import calibrate, pick_anchors
from aesbench.results.record import Predictions
from aesbench.results.store import Store

ONE = Selection("demo", targets=("2",))
ANCHORED = replace(ONE, track="anchored")


def draws(record, corpus, k):
    """Each draw's anchors, and each trait's gold and recalibrated scores, worked out plainly."""
    scores, rng = Store.local().predictions(record).scores, np.random.default_rng(list(b"2"))
    for _ in range(DRAWS):
        picked, pairs = pick_anchors(np.array(list(scores.values())).T, k, rng), []
        for trait, values in scores.items():
            gold, scale = (
                corpus.scores[corpus.rows("2"), corpus.traits.index(trait)],
                corpus.prompts["2"].scales[trait],
            )
            pairs.append((gold, scale.round(calibrate(np.array(values), picked, gold[picked], scale))))
        yield picked, pairs


def mean_qwk(pairs, without):
    rest = [(np.delete(gold, without), np.delete(scores, without)) for gold, scores in pairs]
    return np.mean([qwk(gold[~np.isnan(gold)], scores[~np.isnan(gold)]) for gold, scores in rest])


@pytest.mark.parametrize("k", [1, 10, 30])
def test_rows_leave_out_their_own_anchors_and_pairs_those_of_both(put, k):
    corpus = aesbench.load_corpus("demo")
    scores = corpus.scores.copy()
    scores[::7, 1] = np.nan
    storage.save(corpus := replace(corpus, name="gaps", scores=scores))
    runs = [
        put(name, error, replace(ONE, dataset="gaps"))[0] for name, error in (("ridge", 0.5), ("length", 1))
    ]
    ours, theirs = (list(draws(run, corpus, k)) for run in runs)
    result = compare(["ridge", "length"], replace(ANCHORED, dataset="gaps"), ttest=True, anchors=k)
    assert result.rows[0].headline() == pytest.approx(
        np.mean([mean_qwk(pairs, at) for at, pairs in ours]), abs=1e-5
    )
    gaps = [
        mean_qwk(a, [*x, *y]) - mean_qwk(b, [*x, *y]) for (x, a), (y, b) in zip(ours, theirs, strict=True)
    ]
    assert result.tests[0].difference == pytest.approx(np.mean(gaps), abs=1e-5)
    swapped = compare(["length", "ridge"], replace(ANCHORED, dataset="gaps"), ttest=True, anchors=k)
    assert swapped.tests[0].difference == -result.tests[0].difference


def test_anchors_repair_a_wrong_mean_whatever_the_order_of_the_essays(put):
    corpus, store = aesbench.load_corpus("demo"), Store.local()
    for name, step in (("ridge", 1), ("length", -1)):
        record = put(name, 0, ONE)[0]
        ids, scores = store.predictions(record).ids, store.predictions(record).scores
        low = {trait: corpus.prompts["2"].scales[trait].low for trait in scores}
        shrunk = {trait: [(value + low[trait]) / 2 for value in scores[trait][::step]] for trait in scores}
        store.add(record, Predictions(ids[::step], shrunk))
    first, second = (row.headline() for row in compare(["ridge", "length"], ANCHORED).rows)
    assert first == second > 0.85


def test_a_target_with_no_essays_to_spare_is_undefined(put):
    put("ridge", selection=ONE)
    assert "undefined" in str(compare("ridge", ANCHORED, anchors=500))


def test_the_track_is_for_qwk_on_standard_predictions(put):
    put("ridge", selection=ONE)
    put("length", selection=replace(ONE, track="strict"))
    with pytest.raises(AesbenchError, match="QWK alone"):
        compare("ridge", ANCHORED, metrics="s3")
    with pytest.raises(AesbenchError, match=r"aesbench run length --dataset demo --targets 2$"):
        compare("length", ANCHORED)
