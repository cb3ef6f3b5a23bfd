"""The cache and ``write_atomically``: damage, privacy, kills and folders that cannot be written."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import aesbench
from aesbench import files
from aesbench.cache import cached, read_only_cache
from aesbench.files import write_atomically
from aesbench.text.store import TextStore

TEXTS = [f"essay {number} " * 150 for number in range(20)]
ARRAYS = {"file": np.arange(1.0, 900), "allow_pickle": np.ones(3)}


@pytest.fixture(autouse=True)
def cache(tmp_path):
    with aesbench.use_folders(cache=tmp_path / "cache"):
        yield tmp_path / "cache"


def use_both_caches():
    """Check what each gives, and return the names of those that had to compute."""
    computed = []

    def upper(texts):
        computed.append("texts")
        return [{text: text.upper().encode() for text in texts}]

    assert TextStore("texts", bytes.decode).get("key", TEXTS, upper) == [text.upper() for text in TEXTS]
    np.testing.assert_equal(cached("arrays", "key", lambda: computed.append("arrays") or ARRAYS), ARRAYS)
    return computed


@pytest.mark.parametrize("pattern", ["texts/*.db", "arrays/*.npz"])
def test_any_zeroed_sector_is_noticed_and_mended(cache, pattern, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    assert use_both_caches() == ["texts", "arrays"]
    [path] = cache.glob(pattern)
    whole = path.read_bytes()
    for start in range(0, len(whole), 512):
        path.write_bytes((whole[:start] + bytes(512) + whole[start + 512 :])[: len(whole)])
        assert [] in (use_both_caches() for _ in range(3))


def test_the_cache_is_private_even_if_its_folders_were_not(cache):
    (cache / "texts").mkdir(0o755, parents=True)
    use_both_caches()
    assert {path.stat().st_mode & 0o077 for path in cache.rglob("*")} == {0}


def test_a_cache_that_cannot_be_written_is_done_without(cache, caplog):
    cache.write_text("A file, so that not even root can make the folder.")
    assert use_both_caches() == use_both_caches() == ["texts", "arrays"]
    assert caplog.text.count("Cannot write to the cache") == 1


def test_a_read_only_block_reads_but_adds_nothing_in_threads_and_children(cache):
    script = "import aesbench, numpy; aesbench.cached('child', 1, lambda: {'a': numpy.ones(1)})"
    with read_only_cache(), ThreadPoolExecutor(1) as thread:
        with read_only_cache():
            use_both_caches()
        thread.submit(use_both_caches).result()
        subprocess.run([sys.executable, "-c", script], check=True)
    assert not cache.exists()
    use_both_caches()
    with read_only_cache():
        assert use_both_caches() == []


def test_arrays_of_objects_are_never_pickled():
    with pytest.raises(ValueError, match="pickle"):
        cached("arrays", "key", lambda: {"a": np.array([{}])})


@pytest.mark.parametrize("unnamed", [True, False])
def test_a_kill_keeps_the_old_file_and_its_draft_does_not_last(tmp_path, unnamed):
    path = tmp_path / "out" / "file"
    write_atomically(path, b"old")
    can_be_unnamed = files._write_unnamed(tmp_path / "probe", b"", 0o600)
    script = (
        "import os, pathlib, sys; from aesbench import files\n"
        f"if not {unnamed}: del os.O_TMPFILE\n"
        "os.fsync = lambda descriptor: os.kill(os.getpid(), 9)\n"
        "files.write_atomically(pathlib.Path(sys.argv[1]), b'new')"
    )
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == -signal.SIGKILL
    assert path.read_bytes() == b"old"
    assert len(list(path.parent.iterdir())) == (1 if unnamed and can_be_unnamed else 2)
    write_atomically(path, b"new")
    assert [(each.name, each.read_bytes()) for each in path.parent.iterdir()] == [("file", b"new")]


def test_writers_of_one_file_never_mix_or_fail(tmp_path):
    contents = [bytes([number]) * 1000 for number in range(40)]
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda content: write_atomically(tmp_path / "out" / "file", content), contents))
    [path] = (tmp_path / "out").iterdir()
    assert path.read_bytes() in contents
