"""Prompt folds, transfer, few-shot, shares and samples: which essays a model gets."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import aesbench
from aesbench import AesbenchError, Selection
from aesbench.models.fitting import declared_task
from aesbench.models.variant import Variant
from aesbench.protocol.selection import joined, names_in
from aesbench.protocol.targets import targets_of
from aesbench.results.experiment import Experiment

from .test_splits import contents, corpus_of, with_other_scores

DEMO = aesbench.load_corpus("demo")
FOLDED = replace(DEMO, prompt_folds=(("1", "3"), ("2", "4")))
SHOUTED = np.array(
    [text.upper().replace(",", "") if row < 7 else f"Else. {text}" for row, text in enumerate(DEMO.texts)],
    object,
)
OTHER = replace(DEMO, name="other", texts=SHOUTED, traits=("overall", "ideas", *DEMO.traits[2:]))
OTHER = replace(
    OTHER,
    prompts={
        id_: replace(
            each,
            scales={"ideas" if name == "content" else name: scale for name, scale in each.scales.items()},
        )
        for id_, each in OTHER.prompts.items()
    },
)
CONDITIONS = [
    {},
    {"train_on": "other"},
    {"train_on": "other,demo", "trait_map": {"content": "ideas"}},
    {"track": "few-shot", "shots": 7},
    {"track": "few-shot", "train_on": "other", "sample": 50},
    {"train_share": 0.3},
    {"sample": 20},
    {"sample": 20, "train_share": 0.5, "protocol": "within-prompt"},
]


def experiment(corpus=DEMO, model="pmaes", **selectors):
    return Experiment(Variant.parse(model), corpus, Selection(corpus.name, **selectors), {"other": OTHER}.get)


def first_split(corpus=DEMO, seed=12, **options):
    made = experiment(corpus, **options)
    return next(made.splits(next(iter(made.targets)), seed))


@pytest.mark.parametrize("corpus", [DEMO, FOLDED], ids=["plain", "folded"])
@pytest.mark.parametrize("selectors", CONDITIONS, ids=str)
def test_no_test_essays_score_can_reach_a_model(corpus, selectors):
    corpus = replace(corpus, labels={"flag": np.zeros(len(corpus))})
    split = first_split(corpus, **selectors)
    other = first_split(with_other_scores(corpus, split.rows), **selectors)
    assert contents((other.task, other.test)) == contents((split.task, split.test))
    assert not set(split.test.texts) & set(split.task.source.texts)


def test_a_fold_of_prompts_is_held_out_together_and_its_small_prompts_are_pooled():
    folds = (("0", "1", "2"), ("3", "4", "5"))
    corpus = replace(corpus_of([30, 25, 5, 40, 12, 12, 30]), prompt_folds=folds)
    made = experiment(corpus)
    assert [target.name for target in targets_of(corpus)] == ["0", "1+2", "3", "6", "4+5"]
    assert {target.name: len(served) for target, served in made.fits.items()} == {
        "0": 2,
        "1+2": 2,
        "3": 2,
        "4+5": 2,
        "6": 1,
    }
    split = first_split(corpus)
    assert set(split.task.source.prompt_ids) == set("3456") and set(split.test.prompt_ids) == set("012")
    assert corpus.fingerprint != replace(corpus, prompt_folds=()).fingerprint


def test_transfer_leaves_out_shared_texts_and_matches_traits_by_name_or_map():
    made = experiment(train_on="other")
    task = first_split(train_on="other").task
    assert made.transferred[1] == 7 and len(task.source) == 480 - 7
    assert set(task.source.prompts) == {f"other/{id_}" for id_ in "1234"} and len(task.targets) == 4
    assert "content" not in task.traits
    mapped = first_split(train_on="other", trait_map="content=ideas").task.source
    row = mapped.ids.tolist().index("other/demo-100")
    expected = DEMO.prompts["1"].scales["content"].normalise(DEMO.scores[99, 1])
    assert mapped.scores[row, mapped.traits.index("content")] == expected
    with pytest.raises(AesbenchError, match="must name a trait of demo"):
        first_split(train_on="other", trait_map="ideas=content")


def test_a_corpus_among_its_own_sources_gives_its_other_prompts():
    assert {"2", "other/1"} <= set(first_split(train_on="demo,other").task.train.prompts) - {"1"}
    assert "1" not in first_split(train_on="demo,other").task.source.prompts
    assert Selection("demo", train_on="demo") == Selection("demo")


@given(st.integers(1, 50), st.integers(1, 50), st.integers(0, 2**32 - 1))
def test_shots_are_nested_drawn_by_seed_and_never_tested(fewer, more, seed):
    def shots(count, seed=seed, model="pmaes"):
        split = first_split(seed=seed, model=model, track="few-shot", shots=count)
        drawn = set(split.task.train.ids[split.task.train.prompt_ids == "1"])
        assert len(drawn) == count and drawn | set(split.test.ids) == set(DEMO.ids[:120])
        assert len(split.test) == 120 - count
        return drawn

    assert shots(fewer) == shots(fewer, model="ridge") < shots(fewer + more)
    assert shots(20) != shots(20, seed + 1)


@given(st.floats(0.01, 0.5), st.floats(0, 0.5))
def test_shares_of_the_training_essays_are_nested_and_keep_dev(share, more):
    small, large, whole = (first_split(train_share=each).task for each in (share, share + more, 1))
    assert set(small.train.ids) <= set(large.train.ids) <= set(whole.train.ids)
    assert all(0 <= len(rows) - 102 * share + 1e-6 < 1.01 for _, rows in small.train.by_prompt())
    assert small.dev.ids.tolist() == whole.dev.ids.tolist()


@given(st.integers(2, 130), st.integers(0, 30))
def test_samples_are_nested_and_the_same_for_every_seed(size, more):
    small, large = (first_split(sample=n, seed=seed) for n, seed in ((size, 1), (size + more, 2)))
    assert len(small.test) == min(size, 120) and set(small.test.ids) <= set(large.test.ids)
    assert small.task.target_essays.ids.tolist() == small.test.ids.tolist()


def test_a_model_that_does_not_train_gets_only_the_shots():
    spec = aesbench.ModelSpec("asks", "no:Model", trains=False)
    assert len(declared_task(spec, first_split().task).source) == 0
    assert (
        declared_task(spec, first_split(track="few-shot", shots=3).task).source.prompt_ids.tolist()
        == ["1"] * 3
    )


def test_a_few_shots_do_not_set_the_scaling_of_their_prompt():
    split, plain = first_split(track="few-shot", shots=3), first_split()
    features = aesbench.text.analyse(split.test.texts).features
    scalers = [
        aesbench.text.FeatureScaler.fit(
            each.task.source, aesbench.text.analyse(each.task.source.texts).features, strict=False
        )
        for each in (split, plain)
    ]
    np.testing.assert_array_equal(*(scaler.transform(split.test, features) for scaler in scalers))


@given(st.lists(st.text('ab, "', min_size=1).map(str.strip).filter(bool), min_size=1))
def test_any_names_can_be_written_as_one_option(names):
    assert names_in(joined(names)) == tuple(names)


@pytest.mark.parametrize(
    ("selectors", "message"),
    [
        ({"shots": 5}, "--track few-shot"),
        ({"train_share": 10}, "share above 0"),
        ({"sample": -1}, "number of essays"),
        ({"trait_map": "a=b"}, "goes with --train-on"),
        ({"trait_map": "a", "train_on": "x"}, "TARGET_TRAIT=SOURCE_TRAIT"),
        ({"train_on": "x", "protocol": "within-prompt"}, "cross-prompt"),
    ],
)
def test_selectors_that_do_not_go_together_are_refused(selectors, message):
    with pytest.raises(AesbenchError, match=message):
        Selection(**selectors)
