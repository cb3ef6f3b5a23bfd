import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import aesbench
from aesbench.text import analyse, analysis, features
from aesbench.text.store import TextStore


@pytest.fixture(autouse=True)
def cache(tmp_path):
    with aesbench.use_folders(cache=tmp_path / "cache"):
        yield tmp_path / "cache"


@pytest.fixture
def analysed(monkeypatch):
    """The texts that have gone through the pipeline."""
    texts, real = [], features.analyse_essay
    monkeypatch.setattr(
        features, "analyse_essay", lambda text, *rest: texts.append(text) or real(text, *rest)
    )
    return texts


def upper(texts):
    for text in texts:
        yield {text: text.upper().encode()}


def fail(texts):
    raise AssertionError(f"{texts} were computed again")


def test_each_text_is_analysed_once_whatever_the_subset_or_thread(analysed):
    texts = [f"Essay number {number}." for number in range(20)]
    with ThreadPoolExecutor(8) as threads:
        results = list(threads.map(lambda start: analyse(texts[start:] + texts[-1:]), range(16)))
    assert sorted(analysed) == sorted(texts)
    assert np.array_equal(results[5].features, results[0].features[5:])


def test_a_newer_text_library_rebuilds_the_cache(analysed, monkeypatch):
    analyse(["One essay."])
    newer = analysis._library_versions() | {"nltk": "99"}
    monkeypatch.setattr(analysis, "_library_versions", lambda: newer)
    analyse(["One essay."])
    assert analysed == ["One essay."] * 2


def test_another_process_reads_the_cache_without_the_text_libraries():
    tags = analyse(["One essay."]).tags.tolist()
    script = (
        "import sys; from aesbench.text import analyse; "
        "print(analyse(['One essay.']).tags.tolist(), {'nltk', 'textblob', 'torch'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == f"{tags} set()"


def test_workers_start_from_a_script_without_a_main_guard(tmp_path, analysed):
    script = tmp_path / "script.py"
    script.write_text(
        "from aesbench.text import analyse, analysis\n"
        "analysis._CHARACTERS_PER_WORKER, analysis._BATCH_ESSAYS = 10, 1\n"
        "print(analyse(['One essay.', 'And a second.']).sentence_offsets.tolist())\n"
    )
    assert subprocess.check_output([sys.executable, script], text=True).strip() == "[0, 3, 7]"
    assert analyse(["And a second."]).vocabulary == [".", "a", "and", "second"]
    assert analysed == []


def test_interrupted_work_is_kept():
    def interrupted(texts):
        yield from upper(texts[:1])
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        TextStore("kind", bytes.decode).get("key", ["a", "b"], interrupted)
    assert TextStore("kind", bytes.decode).get("key", ["a"], fail) == ["A"]


def test_a_damaged_cache_is_built_again(cache):
    TextStore("kind", bytes.decode).get("key", ["a"], upper)
    next(cache.glob("kind/*.db")).write_bytes(b"damaged" * 1000)
    assert TextStore("kind", bytes.decode).get("key", ["a"], upper) == ["A"]
    assert TextStore("kind", bytes.decode).get("key", ["a"], fail) == ["A"]
