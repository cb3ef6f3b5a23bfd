import os
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

import aesbench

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
def offline_settings(tmp_path_factory):
    """For a model's name, the settings that replace its download: seeded vectors for the demo's words."""
    words = sorted(
        {word for text in aesbench.load_corpus("demo").texts for word in re.findall("[a-z]+", text.lower())}
    )
    vectors = np.random.RandomState(0).normal(0, 0.4, (len(words), 50)).round(3)
    path = tmp_path_factory.mktemp("vectors") / "vectors.txt"
    path.write_text(
        "".join(f"{word} {' '.join(map(str, row))}\n" for word, row in zip(words, vectors, strict=True))
    )
    return lambda name: {"vectors": str(path)} if name in ("hi-att", "aes-aug") else {}
