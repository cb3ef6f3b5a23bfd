"""What rankcal-deep adds to rankcal. The encoder is a stand-in that knows each demo essay's quality."""

from dataclasses import replace

import numpy as np
import pytest

import aesbench
from aesbench import Context, Essays, Prompt, Scale, ScoredEssays, Selection
from aesbench.protocol.splits import Splitter
from aesbench.protocol.targets import Target
from aesbench_plugins.rankcal import DeepConfig, RankCalConfig, deep
from aesbench_plugins.rankcal.calibration import Calibration
from aesbench_plugins.rankcal.deep import RankCalDeep
from aesbench_plugins.rankcal.features import measure
from aesbench_plugins.rankcal.model import RankCal
from aesbench_plugins.rankcal.padding import own_text
from aesbench_plugins.rankcal.projection import Projection

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(scope="module")
def demo():
    return aesbench.load_corpus("demo")


@pytest.fixture(autouse=True)
def embedded(demo, monkeypatch):
    """The texts that the encoder was asked for."""
    asked, vectors, rng = set(), {}, np.random.default_rng(0)
    for prompt in demo.prompts.values():
        rows = demo.rows(prompt.id)
        scores = demo.scores[rows, demo.traits.index("overall")]
        for text, z in zip(demo.texts[rows], (scores - scores.mean()) / scores.std(), strict=True):
            vectors[own_text(text, prompt.task).strip()] = z + rng.normal(size=48)

    def embed(texts, *args, **options):
        asked.update(texts)
        return np.array([vectors.get(text.strip(), np.zeros(48)) for text in texts])

    monkeypatch.setattr(deep, "embed", embed)
    return asked


def split_of(demo, **selectors):
    return next(Splitter(demo, Selection("demo", **selectors), ["overall"]).splits([Target("1", ("1",))]))


def fitted(task, model=None, **settings):
    model, context = model or RankCalDeep(DeepConfig(**settings)), Context(task)
    model.fit(task, context)
    return model, context.notes


@pytest.mark.parametrize("track", ["standard", "strict"])
def test_it_ranks_better_than_rankcal_and_reloads(demo, track, tmp_path):
    split = split_of(demo, track=track)
    model, plain = fitted(split.task)[0], fitted(split.task, RankCal(RankCalConfig()))[0]
    gold = demo.scores[split.rows, demo.traits.index("overall")]
    r, plain_r = (np.corrcoef(each.predict(split.test)[:, 0], gold)[0, 1] for each in (model, plain))
    assert r > plain_r + 0.05

    model.save(tmp_path)
    loaded = RankCalDeep(DeepConfig())
    loaded.load(tmp_path)
    assert np.array_equal(loaded.predict(split.test), model.predict(split.test))
    alone = model.predict(split.test.take(slice(25)))
    assert np.allclose(alone, model.predict(split.test)[:25], atol=1e-9) == (track == "strict")
    assert not model.predict(Essays.of(["", ". . ."], split.task.targets[0])).any()


def test_repeating_an_essay_or_copying_the_task_earns_nothing(demo):
    split = split_of(demo, track="strict")
    text, prompt = split.test.texts[0], split.task.targets[0]
    forms = [text, f"{text} {text}", f"{prompt.task} {text} {prompt.task}"]
    predicted = fitted(split.task)[0].predict(Essays.of(forms, prompt))[:, 0]
    assert predicted[1:] == pytest.approx(predicted[0], abs=0.02)


def test_only_whole_long_sentences_are_padding():
    own = "We did it. We did it.\n\nShould a town pay for its own library? I ask... and I say yes"
    assert own_text(own, "") == own
    assert own_text(own, "Should a town pay for its own library, or not?") == (
        "We did it. We did it.\n\nI ask... and I say yes"
    )


def test_a_large_source_is_sampled_and_the_rest_never_embedded(demo, embedded):
    task = split_of(demo).task
    assert fitted(task, max_essays=150)[1]["source_essays"] == 150
    assert 140 < len(embedded) <= 150


def test_a_sample_keeps_small_prompts_whole():
    ids = np.repeat(np.array(list("abc"), object), [100, 10, 60])
    source = Essays(ids, ids, ids, {id_: Prompt(id_, {}) for id_ in "abc"})
    assert np.unique(ids[deep._sample(source, 90)], return_counts=True)[1].tolist() == [40, 10, 40]


def test_unknown_targets_and_those_of_another_corpus_are_transfer(demo):
    task = split_of(demo, track="strict").task
    other = replace(task, targets=(Prompt("exam/1", {}),))
    assert [deep._is_transfer(each) for each in (task, other, replace(task, targets=()))] == [
        False,
        True,
        True,
    ]
    assert fitted(other)[1]["alone"]["penalty"] in deep.TRANSFER.penalties
    assert fitted(other, transfer=False)[1]["alone"]["penalty"] in deep.FAMILIAR.penalties


def test_scored_target_essays_move_the_prompts_mean(demo):
    split = split_of(demo, track="few-shot", shots=10)
    train = split.task.train
    harsher = replace(train, scores=train.scores - 0.3 * (train.prompt_ids == "1")[:, None])
    usual, lower = (
        fitted(replace(split.task, train=each))[0].predict(split.test) for each in (train, harsher)
    )
    assert 0.15 < np.mean(usual - lower) < 0.3


def test_offsets_undo_the_rank_that_a_genre_has_by_itself():
    genres = ["short", "long"] * 4
    prompts = {str(n): Prompt(str(n), {"overall": Scale(0, 5)}, genre=each) for n, each in enumerate(genres)}
    ids, quality = np.repeat(np.array(list(prompts), object), 200), np.random.default_rng(0).normal(size=1600)
    source = ScoredEssays(ids, ids, ids, prompts, ("overall",), (0.5 + 0.1 * quality)[:, None])
    z = (quality + np.repeat([-1, 1] * 4, 200))[:, None]
    errors = []
    for offsets in (None, z):
        mean, spread = Calibration.fit(source, {}, z=offsets)[1]
        errors.append(np.abs(mean + spread * z - source.scores).mean())
    assert errors[0] > 0.08 and errors[1] < 0.03


def test_a_projection_keeps_what_differs_within_prompts_and_weights_by_length():
    rng = np.random.default_rng(0)
    vectors = [rng.normal(size=(50, 3)) * [1, 0.01, 0.01] + [0, 0, shift] for shift in (-3, 3)]
    projection = Projection.fit(vectors, [np.full(50, 100)] * 2, 1)
    assert np.abs(projection.components).argmax() == 0
    usual, far, short = projection(np.array([[1.0, 0, 0], [5, 0, 0], [1, 0, 0]]), np.array([100, 100, 25]))[
        :, 0
    ]
    assert (far, short) == pytest.approx((usual, usual / 2))


def test_each_feature_has_its_name():
    measured = measure(["Do i know? i do not", "I know."])
    columns = dict(zip(measured.names, measured.features.T, strict=True))
    assert columns["root of words"] == pytest.approx(np.sqrt([6, 2]))
    assert columns["lower-case I per word"] == pytest.approx(np.sqrt([2 / 6, 0]))
