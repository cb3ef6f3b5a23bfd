from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge

import aesbench
from aesbench import Context, Essays, Prompt, Scale, ScoredEssays, qwk
from aesbench.protocol.splits import Splitter, splits_of
from aesbench.protocol.targets import Target
from aesbench_plugins.rankcal import RankCalConfig, features
from aesbench_plugins.rankcal.calibration import Calibration
from aesbench_plugins.rankcal.cohort import _neighbours_score
from aesbench_plugins.rankcal.model import RankCal
from aesbench_plugins.rankcal.ranking import Regression

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
DEGENERATE = ["", ". . .", "#", "NO IMAGE", "Yes", "and the essay goes on " * 400]


def fitted(task, encoder=""):
    model, context = RankCal(RankCalConfig(encoder)), Context(task)
    model.fit(task, context)
    return model, context.notes


def split_of(corpus, **options):
    return next(splits_of(corpus, Target("1", ("1",)), **options))


def agreement(model, split, corpus):
    scale = corpus.prompts["1"].scales["overall"]
    predicted = scale.round(
        scale.denormalise(model.predict(split.test)[:, split.task.traits.index("overall")])
    )
    return qwk(corpus.scores[split.rows, corpus.traits.index("overall")], predicted)


def subset(corpus, rows):
    columns = {name: getattr(corpus, name)[rows] for name in ("ids", "prompt_ids", "texts", "scores")}
    return replace(corpus, ratings={}, groups={}, labels={}, folds=None, **columns)


@pytest.fixture(scope="module")
def demo():
    return aesbench.load_corpus("demo")


@pytest.fixture(scope="module", params=[False, True], ids=["standard", "strict"])
def trained(request, demo):
    split = split_of(demo, strict=request.param)
    return fitted(split.task)[0], split


def test_it_learns_the_demo_signal(trained, demo):
    assert agreement(*trained, demo) > 0.5


def test_a_loaded_model_predicts_exactly_the_same(trained, tmp_path):
    model, split = trained
    model.save(tmp_path)
    loaded = RankCal(RankCalConfig())
    loaded.load(tmp_path)
    assert np.array_equal(loaded.predict(split.test), model.predict(split.test))


def test_strict_scores_ignore_the_cohort_and_standard_ones_use_it(trained):
    model, split = trained
    part, whole = model.predict(split.test.take(slice(30))), model.predict(split.test)[:30]
    assert np.allclose(part, whole, rtol=0, atol=1e-12) == split.task.strict


def test_the_order_of_a_cohort_does_not_matter(trained):
    model, split = trained
    assert np.allclose(model.predict(split.test.take(slice(None, None, -1)))[::-1], model.predict(split.test))


def test_degenerate_essays_get_scores_within_the_scale(trained):
    model, split = trained
    prompt = split.task.targets[0]
    assert np.isfinite(features.measure(DEGENERATE).features).all()
    for texts in ([*DEGENERATE, *split.test.texts[:25]], DEGENERATE, [""] * 25, ["One essay."] * 25):
        predicted = model.predict(Essays.of(texts, prompt))
        assert ((predicted >= 0) & (predicted <= 1)).all()
    assert not model.predict(Essays.of(DEGENERATE[:3], prompt)).any()


@pytest.mark.parametrize("size", [28, 120])
def test_one_very_long_essay_barely_moves_the_others(trained, demo, size):
    model, split = trained
    texts, prompt = list(split.test.texts[:size]), split.task.targets[0]
    giant = " ".join(demo.texts[::10])
    moved = model.predict(Essays.of([*texts, giant], prompt))[:-1] - model.predict(Essays.of(texts, prompt))
    assert np.abs(moved).max() < 0.01


def test_curly_apostrophes_and_line_breaks_change_no_feature():
    text = "I don't think it's fair. However, we can't stop; they're here."
    forms = [text, text.replace("'", "\u2019"), text.replace(". ", ".\n\n")]
    measured = features.measure(forms).features
    assert (measured == measured[0]).all()


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("shape", ["one source", "one trait", "no descriptions", "tiny sources", "gaps"])
def test_small_and_bare_corpora_run(demo, shape, strict):
    corpus, traits = demo, ["overall"] if shape == "one trait" else []
    if shape == "one source":
        corpus = subset(demo, demo.rows("1", "2"))
    elif shape == "no descriptions":
        corpus = replace(demo, prompts={id_: Prompt(id_, p.scales) for id_, p in demo.prompts.items()})
    elif shape == "tiny sources":
        corpus = subset(
            demo, np.r_[demo.rows("1"), demo.rows("2")[:19], demo.rows("3")[:19], demo.rows("4")[:1]]
        )
    elif shape == "gaps":
        gaps = (np.random.default_rng(0).random(demo.scores.shape) < 0.4) & (demo.prompt_ids != "1")[:, None]
        corpus = replace(demo, scores=np.where(gaps, np.nan, demo.scores))
    split = split_of(corpus, traits=traits, strict=strict)
    assert agreement(fitted(split.task)[0], split, corpus) > 0.3


def test_uniform_source_scores_are_predicted_back(demo):
    task = Splitter(subset(demo, demo.rows("1")[:30]), aesbench.Selection("demo"), ["overall"]).whole_task()
    train, dev = (replace(part, scores=np.full_like(part.scores, 0.5)) for part in (task.train, task.dev))
    assert np.allclose(fitted(replace(task, train=train, dev=dev))[0].predict(train), 0.5, atol=1e-3)


def test_embeddings_are_used(demo, monkeypatch):
    quality = {}
    for prompt in demo.prompts:
        scores = demo.scores[demo.rows(prompt), demo.traits.index("overall")]
        quality |= dict(
            zip(demo.texts[demo.rows(prompt)], (scores - scores.mean()) / scores.std(), strict=True)
        )
    monkeypatch.setattr(
        "aesbench_plugins.rankcal.model.embed",
        lambda texts, _: np.array([[quality[text]] * 16 for text in texts]),
    )
    split = split_of(demo, traits=["overall"])
    plain, informed = (agreement(fitted(split.task, encoder)[0], split, demo) for encoder in ("", "oracle"))
    assert informed > plain + 0.05


def synthetic(scores, prompts, size):
    ids = np.repeat(np.array(list(prompts), object), size)
    return ScoredEssays(np.arange(len(ids)), ids, ids, prompts, ("overall",), scores.reshape(-1, 1))


def test_left_out_rankings_equal_a_ridge_that_never_saw_the_prompt():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(3, 40, 5)) + rng.normal(size=(3, 1, 5)), rng.random((3, 40))
    source = synthetic(y, {id_: Prompt(id_, {"overall": Scale(0, 9)}) for id_ in "abc"}, 40)
    [found] = Regression(x.reshape(-1, 5), source, np.zeros(120, bool)).held_out(np.full(5, 0.3), 0, [0.5])

    centred = (x[1:] - x[1:].mean(axis=1, keepdims=True)).reshape(-1, 5)
    z = (y[1:] - y[1:].mean(axis=1, keepdims=True)) / y[1:].std(axis=1, keepdims=True)
    ridge = Ridge(alpha=0.3 * 80, fit_intercept=False).fit(centred, z.ravel())
    expected = ridge.predict(x[0] - x[1:].mean(axis=(0, 1))) / ridge.predict(centred).std()
    assert np.allclose(found[:40, 0], expected)


def test_calibration_finds_the_covariate_that_matters():
    rng = np.random.default_rng(0)
    grades = np.arange(3, 13)
    prompts = {
        str(g): Prompt(str(g), {"overall": Scale(0, int(rng.integers(3, 9)))}, grade=int(g)) for g in grades
    }
    scores = grades[:, None] / 20 + rng.normal(0, 0.1, (10, 200))
    calibration, (left_out, _), support = Calibration.fit(synthetic(scores, prompts, 200), {})
    assert support["mean"]["grade"] > 0.95
    assert np.allclose(left_out[::200, 0], grades / 20, atol=0.04)
    for grade, expected in ((11, 0.55), (None, 0.375)):
        mean, spread = calibration(Prompt("new", {"overall": Scale(0, 5)}, grade=grade), ["overall"])[:, 0]
        assert (mean, spread) == pytest.approx((expected, 0.1), abs=0.02)


def test_an_essay_is_not_its_own_neighbour():
    uses = sparse.csr_array([[1.0, 1, 0], [1, 0, 0], [0, 0, 1]])  # Only the first two share a word.
    found = _neighbours_score(uses, np.array([[8.0], [4], [100]]))[:, 0]
    assert found == pytest.approx([4 / 4 / np.sqrt(2), 8 / 4, 0])
