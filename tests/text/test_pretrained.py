"""Encoders: layers, the ONNX paths, and hub models in a local cache. Nothing here reaches the hub."""

import logging
import shutil

import huggingface_hub
import numpy as np
import pytest
import torch
from transformers import AutoTokenizer, BertConfig, BertModel, XLNetConfig, XLNetModel

import aesbench
from aesbench import AesbenchError
from aesbench.text import PretrainedEncoder, embed, embeddings, pretrained, vectors_fingerprint

OLD, NEW = "a" * 40, "b" * 40


@pytest.fixture(scope="module")
def texts():
    return [*aesbench.load_corpus("demo").texts[:12], "", "the"]


@pytest.fixture(scope="module")
def two_layers(encoder, tmp_path_factory):
    folder = shutil.copytree(encoder, tmp_path_factory.mktemp("encoders") / "two")
    torch.manual_seed(0)
    config = BertConfig.from_pretrained(
        encoder, num_hidden_layers=2, intermediate_size=32, initializer_range=0.2
    )
    BertModel(config).save_pretrained(folder)
    return folder


@pytest.fixture
def publish(encoder, tmp_path, monkeypatch):
    """Puts a revision of ``lab/tiny`` in an offline hub cache, as its main branch."""
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    repository = tmp_path / "hub" / "models--lab--tiny"

    def publish(commit):
        (repository / "refs").mkdir(parents=True, exist_ok=True)
        (repository / "refs" / "main").write_text(commit)
        return shutil.copytree(encoder, repository / "snapshots" / commit)

    return publish


def test_a_layer_gives_that_hidden_state(two_layers):
    ids = AutoTokenizer.from_pretrained(two_layers)("the cat", return_tensors="pt")
    states = BertModel.from_pretrained(two_layers)(**ids, output_hidden_states=True).hidden_states
    for layer in (1, 2):
        expected = states[layer][0].mean(dim=0).detach().numpy()
        assert embed(["the cat"], two_layers, layer=layer)[0] == pytest.approx(expected, abs=1e-5)
    with pytest.raises(AesbenchError, match="layers 1 to 2, and no layer 3"):
        embed(["the cat"], two_layers, layer=3)


def test_int8_is_close_to_torch_whatever_the_batch_and_then_needs_no_encoder(two_layers, texts, monkeypatch):
    from aesbench.text.onnx_encoder import OnnxEncoder

    exact, fast = (embed(texts, two_layers, layer=1, int8=int8) for int8 in (False, True))
    assert 0 < np.abs(fast - exact).mean() < 0.1 * exact.std(axis=0).mean()
    monkeypatch.delattr("aesbench.text.encoder.PretrainedEncoder")
    read = OnnxEncoder(two_layers, 1, True)
    assert np.array_equal(np.vstack([read([text]) for text in texts]), fast)


def test_much_text_in_floats_goes_through_onnx_and_equals_torch(encoder, texts, tmp_path, monkeypatch):
    expected = embed(texts, encoder)
    monkeypatch.setattr(embeddings, "_WORTH_EXPORTING", 0)
    with aesbench.use_folders(cache=tmp_path):
        assert embed(texts, encoder) == pytest.approx(expected, abs=1e-5)
    assert any((tmp_path / "encoders").glob("*.npz"))


def test_an_encoder_that_cannot_be_exported_still_works_in_floats(encoder, tmp_path, monkeypatch):
    expected = embed(["the"], encoder)
    monkeypatch.setattr(embeddings, "_WORTH_EXPORTING", 0)
    monkeypatch.setattr("aesbench.text.onnx_export.export", lambda *_: 1 / 0)
    with aesbench.use_folders(cache=tmp_path):
        assert np.array_equal(embed(["the"], encoder), expected)
        with pytest.raises(AesbenchError, match="int8=false"):
            embed(["the"], encoder, int8=True)


def test_interrupted_embedding_shows_the_time_left_and_resumes(encoder, tmp_path, monkeypatch, caplog):
    read = []

    def reader(batch):
        read.append(batch)
        if len(read) == 2:
            raise KeyboardInterrupt
        return np.ones((len(batch), 1), np.float32)

    monkeypatch.setattr(embeddings, "_reader", lambda *_: reader)
    monkeypatch.setattr(embeddings, "_SAVE_EVERY", 2)
    monkeypatch.setattr(embeddings, "_REPORT_SECONDS", 0)
    with aesbench.use_folders(cache=tmp_path), caplog.at_level(logging.INFO, "aesbench"):
        with pytest.raises(KeyboardInterrupt):
            embed(list("abcd"), encoder)
        assert embed(list("abcd"), encoder).shape == (4, 1)
    assert read == [["a", "b"], ["c", "d"], ["c", "d"]]
    assert "2 of 4; about 1 min left" in caplog.text


def test_an_encoder_whose_maximum_length_is_minus_one_works(encoder, tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(encoder)
    tokenizer.save_pretrained(tmp_path)
    config = XLNetConfig(vocab_size=len(tokenizer), d_model=16, n_layer=2, n_head=1, d_inner=16)
    assert config.max_position_embeddings == -1
    XLNetModel(config).save_pretrained(tmp_path)
    assert list(map(len, PretrainedEncoder(tmp_path).chunks(["the " * 300])[0])) == [152, 152]
    assert np.isfinite(embed(["the " * 300], tmp_path, layer=1)).all()


def test_a_hub_model_with_only_bin_weights_is_refused(publish):
    folder = publish(OLD)
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(AesbenchError, match="has no safetensors weights"):
        PretrainedEncoder("lab/tiny")


def test_weights_that_lack_a_layer_are_refused(encoder, tmp_path):
    folder = shutil.copytree(encoder, tmp_path / "encoder")
    BertConfig.from_pretrained(encoder, num_hidden_layers=2).save_pretrained(folder)
    with pytest.raises(AesbenchError, match=r"weights lack encoder\.layer\.1"):
        PretrainedEncoder(folder)


def test_an_updated_hub_encoder_gets_another_key_and_other_vectors(publish, encoder):
    publish(OLD)
    before = embed(["the"], "lab/tiny")
    assert vectors_fingerprint("lab/tiny") == f"lab/tiny@{OLD}"
    BertModel(BertConfig.from_pretrained(encoder)).save_pretrained(publish(NEW))
    assert vectors_fingerprint("lab/tiny") == vectors_fingerprint("lab/tiny@main") == f"lab/tiny@{NEW}"
    assert np.abs(embed(["the"], "lab/tiny") - before).max() > 0.01
    assert np.array_equal(embed(["the"], f"lab/tiny@{OLD}"), before)


def test_a_pinned_name_keeps_its_revision_and_needs_no_hub(publish, monkeypatch):
    assert [vectors_fingerprint(name) for name in pretrained.PINNED] == list(pretrained.PINNED)
    with pytest.raises(AesbenchError, match="Could not load the encoder 'lab/tiny'"):
        vectors_fingerprint("lab/tiny")
    publish(OLD)
    publish(NEW)
    monkeypatch.setitem(pretrained.PINNED, "lab/tiny", OLD)
    assert pretrained.encoder_folder("lab/tiny").name == OLD
    assert vectors_fingerprint("lab/tiny@main") == f"lab/tiny@{NEW}"
