from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import skops.io
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler, minmax_scale

import aesbench
from aesbench import AesbenchError, Context, Essays, EstimatorModel, Prompt, ScoredEssays, Task
from aesbench.models.variant import Variant
from aesbench.protocol.splits import splits_of
from aesbench.protocol.targets import targets_of
from aesbench.text import analyse

ODD_ESSAYS = ["", ". . .", "#", "NO IMAGE", "word", "word " * 2000]
NEW = Prompt("new", {})


def build(name):
    if name == "forest":
        return EstimatorModel(make_pipeline(StandardScaler(), ExtraTreesRegressor(3, max_depth=4)))
    return Variant.parse(name).build()


def demo_split(strict=False):
    corpus = aesbench.load_corpus("demo")
    return next(splits_of(corpus, targets_of(corpus)[0], strict=strict))


def fitted(model, task, seed=12):
    model.fit(task, Context(task, seed))
    return model


def small_task(prompt_ids, lengths, scores, strict=False):
    """Essays whose log length is ``lengths`` times log 2, scored on the traits x and y."""
    ids = np.array(list(prompt_ids), object)
    texts = np.array(["word " * (2**length - 1) for length in lengths], object)
    prompts = {id_: Prompt(id_, {}) for id_ in prompt_ids}
    train = ScoredEssays(ids, ids, texts, prompts, ("x", "y"), np.array(scores, float).T)
    return Task(train, train.take(slice(0)), strict=strict)


def new_essays(*lengths):
    return Essays.of(["word " * (2**length - 1) for length in lengths], NEW)


@pytest.mark.parametrize(
    ("name", "expected"), [("constant", [0.5, 0.25]), ("constant[statistic=mode]", [0.75, 0])]
)
def test_constant_ignores_absent_scores(name, expected):
    task = small_task("aaaa", [1] * 4, [[0, 0.5, 0.75, 0.75], [np.nan, 0, 0, 0.75]])
    assert fitted(build(name), task).predict(new_essays(1, 5)).tolist() == [expected] * 2


def test_length_gives_a_cohort_the_source_prompts_mean_and_spread():
    task = small_task("aabb", [1, 3, 5, 7], [[0.2, 0.4, 0.4, 1], [np.nan, np.nan, 0.5, 0.7]])
    model = fitted(build("length"), task)
    assert model.predict(new_essays(8, 9)) == pytest.approx(np.array([[0.3, 0.5], [0.7, 0.7]]))
    assert model.predict(new_essays(4, 4, 4)) == pytest.approx(np.array([[0.5, 0.6]] * 3))


def test_strict_length_places_an_essay_among_the_source_essays():
    task = small_task("aabb", [2, 2, 6, 6], [[0.3, 0.3, 0.7, 0.7]] * 2, strict=True)
    assert fitted(build("length"), task).predict(new_essays(5, 4))[:, 0] == pytest.approx([0.6, 0.5])


def test_ridge_is_scikit_learns_on_the_essays_that_have_the_trait():
    split = demo_split()
    task, source = split.task, split.task.source
    inputs = analyse(source.texts).features
    for _, rows in source.by_prompt():
        inputs[rows] = minmax_scale(inputs[rows])
    column = task.train.mask.sum(axis=0).argmin()
    rows = np.flatnonzero(task.train.mask[:, column])
    assert len(rows) < len(task.train)
    oracle = Ridge(3).fit(inputs[rows], task.train.scores[rows, column])
    expected = oracle.predict(minmax_scale(analyse(split.test.texts).features)).clip(0, 1)
    assert fitted(build("ridge[alpha=3]"), task).predict(split.test)[:, column] == pytest.approx(expected)


class ByLength(EstimatorModel):
    def features(self, essays):
        return np.log2([[len(text.split()) + 1] for text in essays.texts])


def chosen(task, *candidates):
    context = Context(task)
    ByLength(*candidates).fit(task, context)
    return context.notes["estimator"]


def test_the_candidate_that_transfers_beats_the_one_that_memorises_source_prompts():
    scores = np.linspace(0, 1, 9).reshape(3, 3).T.ravel()
    task = small_task("aaabbbccc", [1, 4, 7, 2, 5, 8, 3, 6, 9], [scores, scores], strict=True)
    task = replace(task, dev=task.train)
    assert chosen(task, KNeighborsRegressor(1), Ridge(1e-3), Ridge(1e9)) == "Ridge(alpha=0.001)"


def test_with_one_source_prompt_the_candidate_is_chosen_on_dev():
    task = small_task("aaa", [1, 2, 3], [[0, 1, 0.5]] * 2)
    assert chosen(replace(task, dev=task.train), Ridge(), KNeighborsRegressor(1)).startswith("KNeighbors")
    assert chosen(task, Ridge(), KNeighborsRegressor(1)) == "Ridge()"  # No dev essays: the first.


def test_the_seed_reaches_a_regressor_inside_a_pipeline():
    split = demo_split()
    first, again, other = (
        fitted(build("forest"), split.task, seed).predict(split.test) for seed in (1, 1, 2)
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("name", ["length", "ridge", "forest"])
def test_it_learns_the_demo_corpus(name):
    task = demo_split().task
    assert Context(task).dev_score(fitted(build(name), task).predict(task.dev)) > 0.2


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("name", ["constant", "length", "ridge", "forest"])
def test_a_loaded_model_predicts_exactly_the_same(name, strict, tmp_path):
    split = demo_split(strict)
    model, loaded = fitted(build(name), split.task, seed=5), build(name)
    model.save(tmp_path)
    loaded.load(tmp_path)
    for essays in (split.test, split.task.dev, Essays.of(ODD_ESSAYS, NEW)):
        predicted = loaded.predict(essays)
        assert np.array_equal(predicted, model.predict(essays))
        assert ((predicted >= 0) & (predicted <= 1)).all()


@pytest.mark.parametrize("name", ["length", "ridge", "forest"])
def test_a_strict_score_depends_on_that_essay_alone(name):
    split = demo_split(strict=True)
    model = fitted(build(name), split.task)
    alone = model.predict(split.test.take(slice(3, 4)))[0]
    assert alone == pytest.approx(model.predict(split.test)[3], abs=1e-12)


def test_a_penalty_must_be_positive():
    with pytest.raises(AesbenchError, match="cannot take alpha=-1"):
        build("ridge[alpha=-1]")


def test_a_saved_regressor_can_bring_no_code_of_its_own(tmp_path):
    fitted(build("ridge"), demo_split().task).save(tmp_path)
    skops.io.dump([FunctionTransformer(print)], tmp_path / "regressors.skops")
    with pytest.raises(AesbenchError, match=r"no part of this model: builtins\.print"):
        build("ridge").load(tmp_path)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("ridge", [0.340043, 0.4603023, 0.3563628]), ("forest", [0.6037157, 0.6694444, 0.6136364])],
)
def test_estimators_saved_by_the_first_release_still_load(name, expected):
    model = build(name)
    model.load(Path(__file__).with_name("format-1") / name)
    assert model.predict(demo_split(strict=True).test)[:3, 0] == pytest.approx(expected, abs=1e-6)
