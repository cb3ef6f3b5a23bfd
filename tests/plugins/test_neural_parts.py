"""Each loss against its paper's equation, and the parts that tell the neural models apart."""

from math import e, exp, log

import numpy as np
import pytest
import torch
from torch.func import functional_call

import aesbench
from aesbench.models.fitting import fit_model
from aesbench.models.variant import Variant
from aesbench.nn import NeuralSettings, Randomness, RMSprop, Weights, masked_mse, plain_ops
from aesbench.protocol.splits import Splitter, splits_of
from aesbench.protocol.targets import targets_of
from aesbench.results.identity import work_key_for
from aesbench_plugins.classic.cts import trait_attention
from aesbench_plugins.plaes.levels import level_aware_loss, levels_of, supervised_contrastive_loss
from aesbench_plugins.plaes.maml import Learner, first_order, second_order
from aesbench_plugins.pmaes.losses import (
    correlation_loss,
    mapping_loss_at_chance,
    printed_mapping_loss,
    released_mapping_loss,
)

EAST, NORTH, WEST = [2.0, 0.0], [0.0, 3.0], [-1.0, 0.0]


@pytest.fixture(scope="module")
def task():
    corpus = aesbench.load_corpus("demo")
    return next(splits_of(corpus, targets_of(corpus)[0])).task


def started(name, task):
    model = Variant.parse(name).build(quick=True)
    return model, model.start(task, aesbench.Context(task))


def fitted(name, task):
    variant = Variant.parse(name)
    result = fit_model(variant, task, 12, quick=True, work_key=work_key_for(variant, {}))
    return result.model, result.context


def test_masked_mse_counts_absent_traits_in_the_denominator():
    scores = torch.tensor([[1.0, torch.nan], [0.0, 0.5]])
    assert masked_mse(torch.tensor([[0.5, 0.9], [0.2, 0.5]]), scores).item() == pytest.approx(
        (0.25 + 0.04) / 4
    )


@pytest.mark.parametrize("name", ["plaes", "cts-no-att"])
def test_an_absent_trait_gets_no_gradient(name, task):
    model, start = started(name, task)
    with start as training:
        _, rows = next(task.train.by_prompt())
        batch = training.train.batch(rows)
        masked_mse(model.network(batch), batch.scores).backward()
    moved = model.network.scorer.dense.weight.grad.flatten(1).any(dim=1)
    assert moved.tolist() == task.train.mask[rows[0]].tolist()
    assert not moved.all()


def test_level_aware_loss():
    loss = level_aware_loss(
        torch.tensor([EAST, NORTH]), torch.tensor([[EAST, NORTH, WEST]] * 2), torch.tensor([0, 2]), 0.5
    )
    first, second = -log(e**2 / (e**2 + 1 + e**-2)), -log(1 / (1 + e**2 + 1))
    assert loss.item() == pytest.approx((first + second) / 2)


def test_supervised_contrastive_loss_skips_an_essay_alone_on_its_level():
    loss = supervised_contrastive_loss(torch.tensor([EAST, NORTH, WEST]), torch.tensor([1, 1, 0]), 0.5)
    assert loss.item() == pytest.approx((-log(1 / (1 + e**-2)) - log(1 / 2)) / 2)


@pytest.mark.parametrize(
    ("vectors", "levels", "expected"),
    [([EAST, EAST, EAST], [1, 1, 1], log(2)), ([EAST], [1], 0), ([EAST, NORTH], [0, 2], 0)],
)
def test_supervised_contrastive_loss_without_negatives_or_positives(vectors, levels, expected):
    h = torch.tensor(vectors, requires_grad=True)
    loss = supervised_contrastive_loss(h, torch.tensor(levels), 0.07)
    loss.backward()
    assert loss.item() == pytest.approx(expected)
    assert h.grad.isfinite().all()


def test_released_mapping_loss():
    loss = released_mapping_loss(torch.tensor([EAST, NORTH]), torch.tensor([EAST, WEST]), 0.5)
    east, north, west = -log(e**2 / (1 + e**2 + 1 + e**-2)), -log(1 / 4), -log(1 / (1 + 1 + 2 * e**-2))
    assert loss.item() == pytest.approx((2 * east + north + west) / 4)


def test_equal_vectors_have_a_mapping_loss_at_chance():
    same = torch.ones(8, 3)
    assert released_mapping_loss(same, same, 0.1).item() == pytest.approx(mapping_loss_at_chance(8), abs=1e-4)


def test_printed_mapping_loss():
    loss = printed_mapping_loss(torch.tensor([EAST, NORTH]), torch.tensor([EAST, WEST]), 0.5)
    first, second = -log(e**2 / (e**2 + e**-2 + e**2 + 1)), -log(1 / (1 + 1 + 1 + e**2))
    assert loss.item() == pytest.approx((first + second) / 2)


def test_correlation_loss():
    loss = correlation_loss(torch.tensor([[EAST], [NORTH], [WEST]]), 0.5)
    assert loss.item() == pytest.approx(-(2 * log(1 + e**-2) + log(2)) / 3)


def test_trait_attention_weighs_the_other_traits():
    context = trait_attention(torch.tensor([[EAST], [NORTH], [WEST]]))
    share = 1 / (1 + exp(-2))
    assert context[0, 0].tolist() == pytest.approx([-(1 - share), 3 * share])
    assert context[1, 0].tolist() == pytest.approx([0.5, 0])


@pytest.mark.parametrize(("name", "attends"), [("cts", True), ("cts-no-att", False)])
def test_only_trait_attention_lets_a_trait_use_the_others_encoders(name, attends, task):
    model, start = started(name, task)
    with start as training:
        model.network(training.train.batch(np.arange(4)))[:, 0].sum().backward()
    assert model.network.encoder.lstm.weight.grad[1:].any() == attends


def test_levels_include_their_boundaries_and_fall_back_on_the_mean(task):
    scores = np.full((5, len(task.traits)), np.nan)
    scores[:4, 0] = aesbench.Scale(2, 12).normalise([6, 7, 9, 10])
    scores[4, 1:3] = 0.7, 0.9
    essays = task.train.take(slice(5))
    essays = aesbench.ScoredEssays(
        essays.ids, essays.prompt_ids, essays.texts, essays.prompts, task.traits, scores
    )
    assert levels_of(essays, 0.4, 0.8).tolist() == [0, 1, 1, 2, 2]


def test_levels_of_asap(real_data):
    aesbench.add_corpus("asap++", real_data / "asap")
    source = Splitter(aesbench.load_corpus("asap++"), aesbench.Selection(track="strict")).whole_task().source
    assert np.bincount(levels_of(source, 0.4, 0.8)).tolist() == [3593, 7412, 1971]


def test_meta_gradients_against_torch_func(task):
    """Second order is the derivative of equation 10; first order treats the inner step as a constant."""
    model, start = started("plaes[dropout=0]", task)
    with start as training:
        network, weights, alpha = model.network, Weights(model.network), 0.5
        support, query = training.train.batch(np.arange(8)), training.train.batch(np.arange(8, 16))
        spare = model.learner_with(weights.vector, training.random)
    names = {id(parameter): name for name, parameter in network.named_parameters()}

    def loss(theta, batch):
        return masked_mse(functional_call(network, theta, (batch,)), batch.scores)

    def adapted(theta):
        return {
            name: theta[name] - alpha * step for name, step in torch.func.grad(loss)(theta, support).items()
        }

    theta = {name: parameter.detach() for name, parameter in network.named_parameters()}
    totals = torch.zeros(2, len(weights.vector))
    with plain_ops():
        expected = [
            torch.func.grad(loss)(adapted(theta), query),
            torch.func.grad(lambda t: loss(adapted(t), query))(theta),
        ]
        orders = (
            first_order(training, Learner(network, weights), spare, alpha, totals[0]),
            second_order(training, Learner(network, weights), alpha, totals[1]),
        )
        for adapt, test in orders:
            adapt(support)
            test(query)
    for total, parts in zip(totals, expected, strict=True):
        torch.testing.assert_close(
            total, torch.cat([parts[names[id(each)]].flatten() for each in weights.parameters])
        )
    assert (totals[0] - totals[1]).norm() > 0.01 * totals[0].norm()


def test_step_one_is_shared_and_changes_nothing_by_being_so(task, tmp_path):
    with aesbench.use_folders(cache=tmp_path):
        (first, one), (again, two) = fitted("plaes", task), fitted("plaes", task)
        others = [
            fitted(name, task)[1] for name in ("plaes-no-la", "pg-supcl[batch_size=64]", "plaes[beta=0.02]")
        ]
    assert [each.reused_seconds > 0 for each in (one, two, *others)] == [
        False,
        True,
        True,
        True,
        False,
    ]
    assert np.array_equal(first.predict(task.dev), again.predict(task.dev))
    assert not np.allclose(first.embed(task.dev, "initial"), first.embed(task.dev, "after Step I"))


@pytest.mark.parametrize(
    ("name", "without"),
    [
        ("plaes", "plaes-no-pg"),
        ("plaes", "plaes-no-la"),
        ("plaes", "plaes[low=0.2]"),
        ("supcl", "plaes-no-pg-la"),
        ("plaes[meta_iterations=2,second_order=true]", "plaes[meta_iterations=2]"),
        ("pmaes", "pmaes-no-pm"),
        ("pmaes", "pmaes-no-cor"),
        ("pmaes", "pmaes[steps=released]"),
        ("pmaes", "pmaes[mapping_loss=printed]"),
        ("pmaes", "pmaes[mapping_learning_rate=0.0001]"),
        ("plaes[meta_iterations=2]", "plaes[meta_iterations=2,inner_optimiser=rmsprop]"),
        ("plaes-no-pg", "plaes-no-pg[contrast_on=traits]"),
        ("plaes-no-pg", "plaes-no-pg[level_training=step]"),
        ("plaes-no-pg", "plaes-no-pg[level_restart=true]"),
        ("plaes-no-pg-la", "plaes-no-pg-la[features=released]"),
        ("plaes-no-pg-la[dropout_on=embeddings]", "plaes-no-pg-la[dropout_on=both]"),
    ],
)
def test_each_part_changes_the_predictions(name, without, task):
    assert not np.allclose(*(fitted(each, task)[0].predict(task.dev) for each in (name, without)), atol=1e-4)


def test_only_the_place_of_dropout_tells_unfolded_tags_from_folded_ones(task):
    names = (f"plaes-no-pg-la[dropout=0,rms_epsilon=0.001,dropout_on={on}]" for on in ("sentences", "both"))
    np.testing.assert_allclose(*(fitted(name, task)[0].predict(task.dev) for name in names), atol=1e-4)


def test_dev_qwk_on_a_coarser_scale(task):
    model, context = fitted("plaes-no-pg-la[epochs=1,dev_top=10]", task)
    gold, predicted = np.rint(10 * task.dev.scores), np.rint(10 * model.predict(task.dev))
    kappas = [aesbench.qwk(gold[rows, k], predicted[rows, k]) for k, rows in enumerate(task.dev.mask.T)]
    assert context.curves["all"] == [pytest.approx(np.mean(kappas))]


def test_pmaes_without_its_mapping_needs_no_target_essays():
    for name in ("pmaes-no-pm", "pmaes[mapping_weight=0]"):
        spec = Variant.parse(name).spec
        assert (spec.target_access, spec.needs_target_essays) == ("statistics", False)
    assert Variant.parse("pmaes-no-pm[mapping_weight=0.5]").spec.needs_target_essays


def test_pmaes_learns_and_as_printed_it_collapses(task, caplog):
    notes = fitted("pmaes[epochs=12,batch_size=16]", task)[1].notes
    assert notes["mapping_over_chance"] < 0.8 and notes["feature_r2"] < 0.97
    assert "collapsed" not in caplog.text and "collapsed_encoder" not in notes
    printed = "auxiliary_scale=1,warm_up_epochs=0,mapping_loss=printed,mapping_temperature=0.001"
    notes = fitted(f"pmaes[epochs=12,batch_size=16,{printed}]", task)[1].notes
    assert notes["mapping_over_chance"] > 0.95 and notes["collapsed_encoder"]
    assert "The encoder has collapsed" in caplog.text


@pytest.mark.parametrize(
    ("name", "points"),
    [
        ("pmaes", {"scoring": 2, "mapping": 1, "correlation": 1}),  # The first epoch is the warm-up.
        ("supcl", {"scoring": 2, "contrast": 2}),
        ("cts-no-att", {"scoring": 2}),
    ],
)
def test_each_loss_term_has_a_curve(name, points, task):
    curves = fitted(name, task)[1].notes["losses"]
    assert {term: len(curve) for term, curve in curves.items()} == points
    assert curves["scoring"][1] < curves["scoring"][0]


def test_the_best_epoch_is_kept(task):
    for rate in (0.01, 0.03, 0.1):  # Which epoch is best depends on the platform's rounding.
        model, context = fitted(f"plaes-no-pg-la[epochs=8,learning_rate={rate}]", task)
        curve = list(context.curves["all"])
        if np.argmax(curve) < len(curve) - 1:
            break
    assert np.argmax(curve) < len(curve) - 1
    assert context.dev_score(model.predict(task.dev)) == max(curve)


def test_per_trait_models_train_the_targets_traits_apart(task):
    assert set(fitted("paes", task)[1].curves) == set(task.targets[0].scales) & set(task.traits)


@pytest.mark.parametrize(("decay", "epsilon"), [(0.99, 1e-8), (0.9, 1e-7)])
def test_rmsprop_equals_torchs(decay, epsilon):
    ours, theirs = (aesbench.nn.Dense(Randomness(0), 16, 3) for _ in range(2))
    optimiser = RMSprop(Weights(ours), NeuralSettings(rms_decay=decay, rms_epsilon=epsilon))
    stock = torch.optim.RMSprop(theirs.parameters(), lr=0.001, alpha=decay, eps=epsilon)
    for values in torch.tensor(np.random.default_rng(0).normal(size=(20, 4, 16)), dtype=torch.float32):
        optimiser.minimise(ours(values).square().mean())
        stock.zero_grad()
        theirs(values).square().mean().backward()
        stock.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_keras_initialisation_of_an_lstm():
    weight, recurrent, bias = Randomness(0, "keras").lstm(1, 100, 100)
    torch.testing.assert_close(recurrent[0] @ recurrent[0].T, torch.eye(100))
    assert weight.abs().max().item() == pytest.approx((6 / 500) ** 0.5, rel=0.01)
    assert bias.view(4, 100).mean(dim=1).tolist() == [0, 1, 0, 0]
