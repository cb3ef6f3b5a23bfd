from dataclasses import fields, is_dataclass, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import aesbench
from aesbench import AesbenchError, Corpus, Prompt, Scale
from aesbench.models.fitting import declared_task
from aesbench.protocol.splits import splits_of
from aesbench.protocol.targets import Target, targets_of

FIRST = Target("0", ("0",))
prompt_sizes = st.lists(st.integers(2, 60), min_size=1, max_size=4).map(lambda rest: [25, *rest])


def corpus_of(sizes):
    prompt_ids = np.repeat([str(number) for number in range(len(sizes))], sizes).astype(object)
    ids = np.array([f"essay {number}" for number in range(sum(sizes))], object)
    prompts = {id_: Prompt(id_, {"overall": Scale(2, 6)}) for id_ in dict.fromkeys(prompt_ids)}
    scores = 2.0 + np.arange(len(ids))[:, None] % 5
    return Corpus("made", prompts, ("overall",), ids, prompt_ids, ids + " text", scores)


def contents(thing):
    """Everything that can be reached from an object, as plain values."""
    if isinstance(thing, np.ndarray):
        return repr(thing.tolist()), contents(thing.base)  # A view would give away the whole array.
    if is_dataclass(thing):
        assert set(vars(thing)) >= {field.name for field in fields(thing)}
        return contents(vars(thing))
    if isinstance(thing, dict):
        return {key: contents(value) for key, value in thing.items()}
    if isinstance(thing, tuple):
        return [contents(item) for item in thing]
    assert isinstance(thing, str | int | float | None)
    return thing


def with_other_scores(corpus, rows):
    scores, flag = corpus.scores.copy(), np.zeros(len(corpus))
    scores[rows], flag[rows] = scores[rows[::-1]], 1
    scores[rows[::2]], scores[rows, 1] = np.nan, np.nan
    return replace(corpus, scores=scores, labels={"flag": flag}, ratings={})


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("protocol", ["cross-prompt", "within-prompt"])
@pytest.mark.parametrize("prompt", "1234")
def test_target_scores_cannot_reach_a_model(prompt, protocol, strict):
    corpus = aesbench.load_corpus("demo")
    corpus = replace(corpus, labels={"flag": np.zeros(len(corpus))})

    def splits(corpus):
        return list(splits_of(corpus, Target(prompt, (prompt,)), protocol, strict=strict))

    for fold, split in enumerate(splits(corpus)):
        other = splits(with_other_scores(corpus, split.rows))[fold]
        assert contents((other.task, other.test)) == contents((split.task, split.test))
        changed_source = splits(with_other_scores(corpus, np.setdiff1d(range(len(corpus)), split.rows)[::2]))
        assert contents(changed_source[fold].task) != contents(split.task)


@pytest.mark.parametrize(
    ("asks", "strict", "gets"), [(True, False, True), (True, True, False), (False, False, False)]
)
def test_target_essays_come_only_on_request_and_never_on_strict(asks, strict, gets):
    (split,) = splits_of(corpus_of([25, 30]), FIRST, strict=strict)
    spec = aesbench.ModelSpec("any", "no:Model", target_access="training" if asks else "statistics")
    assert (declared_task(spec, split.task).target_essays is not None) == gets
    assert not hasattr(split.test, "scores") and not hasattr(split.task.target_essays, "scores")


def test_scores_are_normalised_by_their_own_prompt_and_absent_traits_masked():
    corpus = aesbench.load_corpus("demo")
    (split,) = splits_of(corpus, Target("4", ("4",)))
    source = split.task.source
    for essay, prompt, scores in zip(source.ids, source.prompt_ids, source.scores, strict=True):
        for trait, score, gold in zip(
            source.traits, scores, corpus.scores[corpus.ids == essay][0], strict=True
        ):
            scale = corpus.prompts[prompt].scales.get(trait)
            assert score == (gold - scale.low) / (scale.high - scale.low) if scale else np.isnan(score)
    assert not source.mask.all()


@given(prompt_sizes)
def test_dev_is_15_percent_of_each_source_prompt(sizes):
    corpus = corpus_of(sizes)
    (split,) = splits_of(corpus, FIRST)
    train, dev = split.task.train, split.task.dev
    assert sorted([*train.ids, *dev.ids, *split.test.ids]) == sorted(corpus.ids)
    assert set(split.test.prompt_ids) == {"0"} and len(split.test) == sizes[0]
    for prompt, size in list(enumerate(sizes))[1:]:
        count = (dev.prompt_ids == str(prompt)).sum()
        assert 0 < count < size and (count == 1 or abs(count - 0.15 * size) <= 0.5 + 1e-9)


@given(prompt_sizes, st.integers(0, 1000))
def test_dev_depends_on_the_ids_alone(sizes, seed):
    corpus = corpus_of([*sizes, 30])
    order = np.random.default_rng(seed).permutation(len(corpus))
    shuffled = replace(corpus, ids=corpus.ids[order], prompt_ids=corpus.prompt_ids[order])
    last = str(len(sizes))

    def dev(corpus, target):
        (split,) = splits_of(corpus, Target(target, (target,)))
        essays = split.task.dev
        return set(essays.ids[(essays.prompt_ids != "0") & (essays.prompt_ids != last)])

    assert dev(corpus, "0") == dev(shuffled, last) != set()


@given(st.integers(20, 90))
def test_within_a_prompt_each_essay_is_tested_once_and_dev_is_the_next_fold(size):
    corpus = corpus_of([size, 20])
    splits, everyone = list(splits_of(corpus, FIRST, "within-prompt")), sorted(corpus.ids[:size])
    assert len(splits) == 5 and sorted(np.concatenate([split.test.ids for split in splits])) == everyone
    for split, following in zip(splits, [*splits[1:], splits[0]], strict=True):
        assert sorted([*split.task.source.ids, *split.test.ids]) == everyone
        assert list(split.task.dev.ids) == list(following.test.ids)
        assert abs(len(split.test) - size / 5) < 1


def test_a_corpus_may_bring_its_own_folds():
    corpus = replace(corpus_of([30]), folds=np.arange(30) // 10)
    tested = [split.rows.tolist() for split in splits_of(corpus, FIRST, "within-prompt")]
    assert tested == np.arange(30).reshape(3, 10).tolist()
    with pytest.raises(AesbenchError, match="fewer than three folds"):
        list(splits_of(replace(corpus, folds=np.arange(30) % 2), FIRST, "within-prompt"))


@given(prompt_sizes)
def test_targets_are_large_enough_and_do_not_overlap(sizes):
    corpus = corpus_of(sizes)
    targets = targets_of(corpus)
    members = [id_ for target in targets for id_ in target.prompt_ids]
    assert len(members) == len(set(members))
    assert all(len(corpus.rows(*target.prompt_ids)) >= 20 for target in targets)
    assert len(corpus) - len(corpus.rows(*members)) < 20
