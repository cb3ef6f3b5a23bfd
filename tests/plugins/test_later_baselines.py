"""ProTACT, Li and Ng's model and MOOSE's experts: each loss against its equation, and each model's parts."""

from dataclasses import replace
from math import exp, log, nan, sqrt

import numpy as np
import pytest
import torch

import aesbench
from aesbench.models.fitting import fit_model
from aesbench.models.variant import Variant
from aesbench.nn import LossCurves, Randomness
from aesbench.protocol.splits import splits_of
from aesbench.protocol.targets import Target
from aesbench.text import TAGS, analyse
from aesbench_plugins.li_ng import features
from aesbench_plugins.li_ng.selection import left_out_split, relevance
from aesbench_plugins.moose import losses as moose
from aesbench_plugins.moose.network import Attention, Experts
from aesbench_plugins.protact import model as protact
from aesbench_plugins.protact.network import PromptAttention, SelfAttention

# Traits 0 and 1 correlate where both are present. Trait 2 runs against them.
SCORES = torch.tensor([[0.2, 0.3, 0.9], [0.4, 0.5, 0.6], [0.8, 0.9, 0.1], [0.5, nan, 0.5]])
PREDICTIONS = torch.tensor([[0.1, 0.2, 0.5], [0.2, 0.2, 0.5], [0.2, 0.1, 0.5], [0.9, 0.7, 0.5]])
DISTANCE = 1 - (0.02 + 0.04 + 0.02) / 0.09


@pytest.fixture(scope="module")
def split():
    return next(splits_of(aesbench.load_corpus("demo"), Target("3", ("3",))))


def fitted(name, task):
    return fit_model(Variant.parse(name), task, 12, quick=True)


def test_protacts_similarity_loss_is_a_mean_over_the_similar_pairs():
    assert protact.similarity_loss(PREDICTIONS, SCORES, 0.7).item() == pytest.approx(DISTANCE, abs=1e-6)


def test_protact_leaves_lowest_scores_out_of_the_correlation_but_not_of_the_cosine():
    scores = torch.tensor([[0.2, 0.3], [0.4, 0.5], [0.0, 1.0]])
    predictions = torch.tensor([[0.6, 0.0], [0.0, 0.3], [0.8, 0.4]])
    assert protact.similarity_loss(predictions, scores, 0.7).item() == pytest.approx(1 - 0.32 / 0.5)
    assert moose.similarity_loss(predictions, scores) == 0


@pytest.mark.parametrize(
    "scores", [SCORES[:1], torch.full((4, 3), 0.3), torch.full((4, 3), nan), SCORES[:, :0]]
)
def test_without_similar_pairs_the_loss_is_zero_and_has_a_gradient(scores):
    predictions = torch.full(scores.shape, 0.5, requires_grad=True)
    loss = protact.similarity_loss(predictions, scores, 0.7)
    loss.backward()
    assert loss == 0 and not predictions.grad.any()


def test_mooses_similarity_loss_is_a_mean_over_all_pairs():
    assert moose.similarity_loss(PREDICTIONS, SCORES).item() == pytest.approx(DISTANCE / 3, abs=1e-6)


def test_mooses_scoring_loss_leaves_absent_traits_out_of_the_denominator():
    loss = moose.scoring_loss(torch.tensor([[0.5, 0.9], [0.2, 0.5]]), torch.tensor([[1.0, nan], [0.0, 0.5]]))
    assert loss.item() == pytest.approx((0.25 + 0.04) / 3)


def test_ranking_loss_skips_ties_and_absent_scores():
    predictions, scores = torch.tensor([[0.9, 0.6, 0.2], [0.4, 0.1, 0.7]]).T, [[1, 0.5, 0.5], [0.8, nan, 0.2]]
    expected = (log(1 + exp(-0.3)) + log(1 + exp(-0.7)) + log(1 + exp(0.3))) / 3
    assert moose.ranking_loss(predictions, torch.tensor(scores).T).item() == pytest.approx(expected)


@pytest.mark.parametrize("as_zero", [True, False])
def test_mooses_whole_loss(as_zero):
    model = Variant.parse("moose-features", {"absent_as_zero": as_zero}).build()
    model.traits, scores = ("overall", "a", "b"), torch.tensor([[1.0, 0.8, 0.6], [0.5, 0.2, nan]])
    first, second = torch.full((2, 3), 0.5), torch.tensor([[0.9, 0.8, 0.6], [0.5, 0.6, 0.3]])
    ranks = [log(1 + exp(-gap)) for gap in ([0.4, 0.2, 0.6] if as_zero else [0.4, 0.2])]
    expected = 0.7 * (0.25 + 0.09 + 0.01 + 0.09) / 5 + 0.5 * (0.01 + 0.16) / 5 + 0.3 * np.mean(ranks)
    if as_zero:  # The absent score is then a low one, and a and b correlate.
        expected += 0.3 * (1 - sqrt(0.5)) + 0.2 * (1 - 0.8)
    assert model.loss(first, second, scores, LossCurves()).item() == pytest.approx(expected)


def test_mooses_attention_is_one_head_of_torchs():
    ours, theirs = Attention(4), torch.nn.MultiheadAttention(4, 1, batch_first=True)
    theirs.out_proj, layers = ours.output, (ours.query, ours.key, ours.value)
    theirs.in_proj_weight.data = torch.cat([layer.weight for layer in layers])
    theirs.in_proj_bias.data = torch.cat([layer.bias for layer in layers])
    queries, keys, values = torch.randn(3, 2, 5, 4)
    torch.testing.assert_close(ours(queries, keys, values), theirs(queries, keys, values)[0])


def test_moose_reads_z_scores_and_which_traits_a_prompt_has(split):
    model = Variant.parse("moose-features").build()
    model.traits, model.inputs = split.task.traits, aesbench.nn.Inputs.fit(split.task, z_scores=True)
    batch = next(iter(model.batches(split.test, len(split.test))))
    z_scores, present = batch.features[:, :86], batch.features[0, 86:]
    assert z_scores.mean(dim=0).abs().max() < 1e-5 and z_scores[:, 0].std(correction=0) == pytest.approx(1)
    assert present.tolist() == [trait in split.test.prompts["3"].scales for trait in model.traits]
    first, _ = Experts(len(present), 8, 0).both(batch)
    assert (first.std(dim=0) > 1e-6).tolist() == present.tolist()


def test_self_attention_is_torchs_within_each_essay():
    ours, theirs = SelfAttention(Randomness(0), 6, 2, traits=2), torch.nn.MultiheadAttention(6, 2)
    layers = (ours.query, ours.key, ours.value)
    theirs.in_proj_weight.data = torch.cat([layer.weight[1].T for layer in layers])
    theirs.in_proj_bias.data = torch.cat([layer.bias[1, 0] for layer in layers])
    theirs.out_proj.weight.data, theirs.out_proj.bias.data = ours.output.weight[1].T, ours.output.bias[1, 0]
    sentences = torch.randn(1, 8, 6)  # The last is a spare row.
    expected = torch.cat([theirs(essay, essay, essay)[0] for essay in sentences[0, :7].split([3, 4])])
    torch.testing.assert_close(ours(sentences, torch.tensor([0, 3, 7]))[1, :7], expected)


def test_prompt_attention_equals_attention_on_one_key_then_an_lstm_whatever_the_prompt():
    ours = PromptAttention(Randomness(0), 6, traits=1)
    attention, lstm = torch.nn.MultiheadAttention(6, 2), torch.nn.LSTM(6, 6)
    with torch.no_grad():
        attention.in_proj_weight[12:], attention.in_proj_bias[12:] = (
            ours.value.weight[0].T,
            ours.value.bias[0, 0],
        )
        attention.out_proj.weight[:], attention.out_proj.bias[:] = (
            ours.output.weight[0].T,
            ours.output.bias[0, 0],
        )
        order = torch.arange(24).view(4, 6)[[0, 1, 3, 2]].flatten()  # torch has the cell before the output.
        lstm.weight_ih_l0[:], lstm.bias_ih_l0[:] = ours.gates.weight[0].T[order], ours.gates.bias[0, 0, order]
        lstm.bias_hh_l0.zero_()
    essays, *prompts = torch.randn(3, 1, 5, 6)
    for prompt in prompts:
        torch.testing.assert_close(ours(essays), lstm(attention(prompt, essays, essays)[0])[0])


def test_protact_trains_on_its_similarity_loss(split):
    task = replace(split.task, train=split.task.train.take(slice(None, None, 4)))
    with_it, without = (fitted(f"protact[epochs=1,similarity_weight={each}]", task) for each in (30, 0))
    assert np.abs(with_it.predict(split.test) - without.predict(split.test)).max() > 0.001


def test_only_the_standard_track_gives_the_target_a_topic(split):
    config = Variant.parse("protact").config(quick=True)
    standard = protact.TopicFeature.fit(split.task, config, 12)
    strict = protact.TopicFeature.fit(replace(split.task, strict=True, target_essays=None), config, 12)
    topics = [model.lda.n_components for each in (standard, strict) for model in (each.sources, each.others)]
    assert topics == [3, 4, 3, 3]
    assert (standard(split.test).min(), standard(split.test).max()) == (0, 1)


def test_counts_of_words_and_tag_pairs():
    analysis = analyse(["We saw the dog and the cat. It ran! We like dogs.", "The end"])
    usage = features.word_usage(analysis, [["the"], ["we", "it"]])
    np.testing.assert_allclose(usage, [[2, 3, 1, 3, 1 / 3, 1], [1, 0, 1, 0, 1, 0]])
    bigrams = features.tag_bigrams(analysis).toarray().reshape(2, len(TAGS), len(TAGS))
    assert bigrams[:, TAGS.index("DT"), TAGS.index("NN")].tolist() == [2, 1]
    assert bigrams.sum(axis=(1, 2)).tolist() == [7 + 2 + 3, 1]
    uto = features.uto(analysis)
    assert uto.shape == (2, 23) and uto[0, 13:17].tolist() == [9, 0, 1, 0]  # Lemmas, then , ! and ?


def test_prompt_similarity_reads_the_prompt(encoder):
    essays = aesbench.Essays.of(["the dog ran . a cat sat ."], aesbench.Prompt("p", {}, "a cat sat ."))
    ((whole, most, least, mean),) = features.prompt_similarity(essays, encoder, "cpu")
    assert most == pytest.approx(1) and max(least, whole) < 0.999 and mean == pytest.approx((1 + least) / 2)
    assert Variant.parse("li-ng", {"encoder": encoder}).spec.reads_prompts


def test_relevance_is_the_smaller_absolute_correlation():
    scores = np.array([1.0, 2, 3, 4])
    columns = np.array([[-1, -2, -3, -4], [0, 1, 2, 9], [2, 1.9, 3, 4], [5, 5, 5, 5]], float).T
    pearson = 14 / sqrt(50 * 5)
    assert relevance(columns, scores) == pytest.approx([1, pearson, 0.8, 0])


def test_the_left_out_prompt_is_never_trained_on_nor_the_only_one_with_a_trait(split):
    chosen = set()
    for seed in range(20):
        train, left_out = left_out_split(split.task, seed)
        (prompt,) = set(left_out.prompt_ids)
        assert prompt not in train.prompt_ids and train.mask.any(axis=0).all()
        chosen.add(prompt)
    assert len(chosen) > 1


def test_li_ng_keeps_the_candidate_that_is_best_on_the_left_out_prompt(split):
    notes = fitted("li-ng[learning_rates=[1e-9,0.01],epochs=8]", split.task).context.notes
    assert notes["learning_rate"] == 0.01 and notes["left_out_qwk"] > 0.3
    assert fitted("li-ng[thresholds=[0.999]]", split.task).context.notes["features_kept"] < 3
