"""Corpora from a plugin, downloaded from a server on loopback."""

import dataclasses
import hashlib
import io
import sys
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest

from aesbench import AesbenchError, CorpusSpec, fetch_corpus, load_corpus, use_folders
from aesbench.cli.data import offer_download
from aesbench.corpora import catalog, own
from aesbench.data.archives import FileSet
from aesbench.data.spec import Download

CONTENT = b"essay_id,prompt,text,overall\n1,a,One,1\n2,b,Two,3\n"
SHA256 = hashlib.sha256(CONTENT).hexdigest()


def read(folder):
    return own.read("", FileSet(folder).require("essays.csv"), {"range": "1:6"})


@pytest.fixture
def register(monkeypatch):
    """Make one corpus the only known one, so that no test can reach a real address."""

    def register(spec):
        monkeypatch.setattr(catalog, "_specs", lambda: {spec.name: spec})

    return register


@pytest.fixture
def publish(tmp_path, monkeypatch, register):
    site = tmp_path / "site"
    site.mkdir()
    (site / "essays.csv").write_bytes(CONTENT)
    with zipfile.ZipFile(site / "essays.zip", "w") as archive:
        archive.writestr("essays.csv", CONTENT)
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def publish(name, sha256=SHA256):
        member = "essays.csv" if name.endswith(".zip") else ""
        download = Download(f"http://127.0.0.1:{server.server_port}/{name}", sha256, member)
        register(
            CorpusSpec("served", read, needs="essays.csv", terms="For tests only.", downloads=(download,))
        )
        return site / name

    with use_folders(cache=tmp_path / "cache"):
        yield publish
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize("name", ["essays.csv", "essays.zip"])
def test_fetch_states_terms_shows_progress_and_downloads_once(publish, caplog, capsys, name):
    served = publish(name)
    fetch_corpus("served")
    assert load_corpus("served").texts.tolist() == ["One", "Two"]
    assert "For tests only." in caplog.text and "100%" in capsys.readouterr().err
    served.unlink()
    assert fetch_corpus("served").credit == "For tests only."


@pytest.mark.parametrize(
    ("name", "cause"), [("essays.csv", "SHA256"), ("essays.zip", "SHA256"), ("gone.csv", "404")]
)
def test_a_bad_download_leaves_nothing(publish, tmp_path, name, cause):
    publish(name, "0" * 64)
    with pytest.raises(AesbenchError, match=f"(?s){cause}.*aesbench data add served"):
        fetch_corpus("served")
    assert not list(tmp_path.glob("cache/downloads/*/*")) and catalog.absent_spec("served")


@pytest.mark.parametrize(
    ("terminal", "answer", "fetched"), [(True, "y", True), (True, "n", False), (False, "y", False)]
)
def test_the_download_is_offered_on_a_terminal_only(publish, monkeypatch, terminal, answer, fetched):
    publish("essays.csv")
    monkeypatch.setattr(sys, "stdin", io.StringIO(answer + "\n"))
    for stream in (sys.stdin, sys.stderr):
        monkeypatch.setattr(stream, "isatty", lambda: terminal)
    offer_download("served")
    assert (catalog.absent_spec("served") is None) == fetched


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"ids": np.full(480, "x", object)}, "repeats the ids x"),
        ({"ids": np.arange(480)}, "of type str"),
        ({"texts": ["a"] * 480}, "one row for each essay"),
        ({"scores": np.full((480, 5), 99.0)}, "overall scores not in the range 2:12"),
        ({"scores": np.zeros(480)}, "a column for each trait"),
        ({"prompts": {}}, "does not describe the prompts 1, 2"),
    ],
)
def test_a_plugins_corpus_is_checked(register, change, message):
    broken = dataclasses.replace(load_corpus("demo"), **change)
    register(CorpusSpec("theirs", lambda: broken))
    with pytest.raises(AesbenchError, match=f"The corpus theirs .*{message}"):
        load_corpus("theirs")
