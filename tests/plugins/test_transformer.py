"""The transformer model, and the embeddings and word vectors that come from an encoder."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from transformers import BertConfig, BertModel, BertTokenizerFast

import aesbench
from aesbench import AesbenchError, Context, Essays, Prompt
from aesbench.models.variant import Variant
from aesbench.protocol.splits import splits_of
from aesbench.protocol.targets import targets_of
from aesbench.text import PretrainedEncoder, embed, vectors_fingerprint, word_vectors

ODD_ESSAYS = Essays.of(["", ". . .", "#", "NO IMAGE", "\u200d", "word " * 2000], Prompt("new", {}))
FINE_TUNED = {"fine_tune": True, "epochs": 2, "learning_rate": 3e-3, "head_learning_rate": 3e-2}


def demo_split(strict=True):
    corpus = aesbench.load_corpus("demo")
    split = next(splits_of(corpus, targets_of(corpus)[0], strict=strict))
    return replace(split.task, train=split.task.train.take(slice(None, None, 2))), split.test.take(slice(20))


def build(encoder, **settings):
    return Variant.parse("transformer", {"encoder": encoder, **settings}).build()


def fitted(model, task, device="cpu"):
    context = Context(task, device=device)
    model.fit(task, context)
    return model, context


def test_an_embedding_is_the_mean_hidden_state_whatever_shares_its_batch(encoder):
    ids = BertTokenizerFast.from_pretrained(encoder)("the cat", return_tensors="pt")
    expected = BertModel.from_pretrained(encoder)(**ids).last_hidden_state[0].mean(dim=0).detach().numpy()
    assert embed(["the " * 200, "the cat", "a"], encoder)[1] == pytest.approx(expected, abs=1e-5)


def test_a_long_essay_is_read_to_its_end_in_equal_chunks(encoder):
    chunks = PretrainedEncoder(encoder).chunks(["the " * 150])[0]
    assert [chunk.tolist() for chunk in chunks] == [[2, *[5] * 50, 3]] * 3
    first, second = embed(["the " * 150 + "a", "the " * 150 + "b"], encoder)
    assert np.abs(first - second).max() > 1e-4


def test_curly_and_straight_quotes_embed_alike(encoder):
    straight, curly = embed(["it's the", "it\u2019s the"], encoder)
    assert straight == pytest.approx(curly, abs=1e-6)


def test_word_vectors_are_principal_components_of_the_input_embeddings(encoder):
    vocabulary = BertTokenizerFast.from_pretrained(encoder).get_vocab()
    table = BertModel.from_pretrained(encoder).get_input_embeddings().weight.detach().numpy()
    left, values, _ = np.linalg.svd(table - table.mean(axis=0), full_matrices=False)
    reduced = left[:, :4] * values[:4]
    reduced *= 0.6 / reduced.std()
    expected = [reduced[vocabulary["the"]], (reduced[vocabulary["q"]] + reduced[vocabulary["##z"]]) / 2]
    matrix, found = word_vectors(encoder, ["the", "qz", "\u4e2d"], width=4)
    assert found.tolist() == [True, True, False]
    assert np.abs(matrix[:2]) == pytest.approx(np.abs(expected), abs=5e-3)
    with pytest.raises(AesbenchError, match="16 dimensions, not 50"):
        word_vectors(encoder, ["the"])


def test_cached_vectors_and_embeddings_need_no_encoder(encoder, tmp_path, monkeypatch):
    copy = shutil.copytree(encoder, tmp_path / "elsewhere")
    assert vectors_fingerprint(copy) == vectors_fingerprint(encoder)
    with aesbench.use_folders(cache=tmp_path / "cache"):
        vectors, embeddings = word_vectors(encoder, ["a", "new"], 4)[0], embed(["one", "two"], encoder)
    monkeypatch.delattr("aesbench.text.encoder.PretrainedEncoder")
    with aesbench.use_folders(cache=shutil.copytree(tmp_path / "cache", tmp_path / "copied")):
        assert np.array_equal(word_vectors(copy, ["new", "words"], 4)[0][0], vectors[1])
        assert np.array_equal(embed(["two"], copy)[0], embeddings[1])


def test_an_incomplete_folder_is_refused(encoder, tmp_path):
    with pytest.raises(AesbenchError, match="Could not load the encoder"):
        embed(["text"], tmp_path)
    BertModel.from_pretrained(encoder).save_pretrained(tmp_path)
    with pytest.raises(AesbenchError, match=r"has no tokeniser|Could not load"):
        embed(["text"], tmp_path)


@pytest.mark.parametrize("settings", [{}, FINE_TUNED], ids=["frozen", "fine-tuned"])
def test_it_learns_scores_each_essay_alone_and_reloads(encoder, settings, tmp_path):
    task, essays = demo_split()
    model, _ = fitted(build(encoder, **settings), task)
    assert Context(task).dev_score(model.predict(task.dev)) > 0.15
    predicted = model.predict(essays)
    assert model.predict(essays.take(slice(3, 4)))[0] == pytest.approx(predicted[3], abs=1e-5)
    assert np.abs(model.predict(ODD_ESSAYS) - 0.5).max() <= 0.5
    assert model.embed(essays).shape == (20, 16)
    model.save(tmp_path)
    loaded = build(encoder, **settings)
    loaded.load(tmp_path)
    assert np.array_equal(loaded.predict(essays), predicted)


@pytest.mark.parametrize("fine_tune", [False, True])
def test_it_runs_on_two_small_prompts_with_one_trait(encoder, fine_tune, small_corpus):
    settings = {"encoder": encoder, "fine_tune": fine_tune}
    records = aesbench.run("transformer", small_corpus, seeds=[12], settings=settings, jobs=0).records
    assert [list(record.cells) for record in records] == [["style"], ["style"]]


def test_a_frozen_model_refuses_a_changed_encoder(encoder, tmp_path):
    copy = shutil.copytree(encoder, tmp_path / "encoder")
    fitted(build(str(copy)), demo_split()[0])[0].save(tmp_path)
    BertModel(BertConfig.from_pretrained(copy)).save_pretrained(copy)
    with pytest.raises(AesbenchError, match="has changed"):
        build(str(copy)).load(tmp_path)


def test_fine_tuning_moves_the_encoder_keeps_the_best_epoch_and_repeats(encoder):
    task, essays = demo_split()
    task = replace(task, train=task.train.take(slice(None, None, 8)), dev=task.dev.take(slice(None, None, 4)))
    (model, context), (again, _) = (fitted(build(encoder, **FINE_TUNED), task) for _ in range(2))
    assert np.array_equal(model.predict(essays), again.predict(essays))
    assert np.abs(model.embed(essays) - embed(essays.texts, encoder)).max() > 0.01
    assert Context(task).dev_score(model.predict(task.dev)) == max(context.curves["all"])


def test_mixed_precision_changes_little(encoder):
    task, essays = demo_split()
    task = replace(task, train=task.train.take(slice(None, None, 16)), dev=task.dev.take(slice(0)))
    full, mixed = (
        fitted(build(encoder, **FINE_TUNED, mixed_precision=on), task)[0].predict(essays)
        for on in (False, True)
    )
    assert 0 < np.abs(full - mixed).max() < 0.05


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_cuda_fine_tunes_in_mixed_precision_and_agrees_with_the_cpu(encoder, tmp_path):
    task, essays = demo_split()
    model, context = fitted(build(encoder, **FINE_TUNED, mixed_precision=True), task, "cuda")
    assert next(model.scorer.parameters()).is_cuda
    assert max(context.curves["all"]) > 0.15
    model.save(tmp_path)
    on_cpu = build(encoder, **FINE_TUNED)
    on_cpu.load(tmp_path)
    assert on_cpu.predict(essays) == pytest.approx(model.predict(essays), abs=2e-3)
    with aesbench.use_folders(cache=tmp_path / "cache"):
        on_gpu = embed(essays.texts, encoder, "cuda")
    assert on_gpu == pytest.approx(embed(essays.texts, encoder), abs=2e-3)
