import os
import re
import runpy
import string
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

import aesbench
import aesbench.text
from aesbench.models.variant import Variant

os.environ["HF_HUB_OFFLINE"] = "1"  # No test downloads a model.
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def session_folders(tmp_path_factory):
    """Keep tests away from the user's folders. They share one cache."""
    root = tmp_path_factory.mktemp("session")
    with aesbench.use_folders(data=root / "data", cache=root / "cache", results=root / "results"):
        yield


@pytest.fixture(autouse=True)
def folders(tmp_path):
    """Give each test its own corpora and results."""
    with aesbench.use_folders(data=tmp_path / "data", results=tmp_path / "results"):
        yield


@pytest.fixture(scope="session")
def real_data():
    """The folder of real corpora, with asap/, ellipse-sample/, icle/ and nltk_data/ in it."""
    folder = os.environ.get("AESBENCH_TEST_DATA")
    if not folder:
        pytest.skip("set AESBENCH_TEST_DATA to a folder of real corpora")
    return Path(folder)


@pytest.fixture(scope="session")
def offline_settings(tmp_path_factory, request):
    """For a model's name, the settings that replace its download: seeded vectors, a tiny encoder, a mock."""
    words = sorted(
        {word for text in aesbench.load_corpus("demo").texts for word in re.findall("[a-z]+", text.lower())}
    )
    vectors = np.random.RandomState(0).normal(0, 0.4, (len(words), 50)).round(3)
    path = tmp_path_factory.mktemp("vectors") / "vectors.txt"
    path.write_text(
        "".join(f"{word} {' '.join(map(str, row))}\n" for word, row in zip(words, vectors, strict=True))
    )

    def settings_of(name):
        config = Variant.parse(name).spec.config
        if hasattr(config, "llm"):
            return {"llm": "mock", "url": request.getfixturevalue("shared_llm_server").url}
        if getattr(config, "encoder", ""):
            tiny = {"layer": 1, "int8": False} if getattr(config, "int8", False) else {}
            return {"encoder": request.getfixturevalue("encoder"), **tiny}
        return {"vectors": str(path)} if hasattr(config, "vectors") else {}

    return settings_of


@pytest.fixture(scope="session")
def mock_llm():
    """The class of a chat server on loopback that knows the demo corpus's scores."""
    return runpy.run_path(str(Path(__file__).with_name("mock_llm.py")))["MockLlm"]


@pytest.fixture(scope="session")
def shared_llm_server(mock_llm):
    with mock_llm() as server:
        yield server


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    """A tiny BERT with seeded weights, which reads 64 tokens at a time and knows the demo corpus's words."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizerFast

    folder = tmp_path_factory.mktemp("encoder")
    analysis = aesbench.text.analyse(aesbench.load_corpus("demo").texts)
    common = [analysis.vocabulary[word] for word, _ in Counter(analysis.words.tolist()).most_common(2000)]
    letters = [prefix + letter for prefix in ("", "##") for letter in string.ascii_lowercase]
    tokens = dict.fromkeys(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "the", "'", *letters, *common])
    (folder / "vocab.txt").write_text("\n".join(tokens), "utf-8")
    BertTokenizerFast.from_pretrained(folder).save_pretrained(folder)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1}
    model = BertModel(BertConfig(vocab_size=len(tokens), max_position_embeddings=64, **sizes))
    random = np.random.RandomState(0)
    for _, weight in sorted(model.named_parameters()):
        if weight.ndim > 1:
            weight.data = torch.tensor(random.normal(0, 0.02, weight.shape), dtype=torch.float32)
    model.save_pretrained(folder)
    return str(folder)
