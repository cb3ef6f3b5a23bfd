"""Loading, adding, fetching and listing corpora."""

from pathlib import Path

from aesbench.data import storage
from aesbench.data.corpus import Corpus
from aesbench.data.spec import CorpusSpec
from aesbench.errors import AesbenchError, unknown
from aesbench.models.registry import registered


def corpus_specs() -> dict[str, CorpusSpec]:
    return {name: entry.spec for name, entry in registered("aesbench_corpora").items()}


def load_corpus(name: str) -> Corpus:
    if name in storage.stored_names():
        return storage.load(name)
    specs = corpus_specs()
    if name not in specs:
        raise unknown("corpus", name, [*specs, *storage.stored_names()])
    if specs[name].needs:
        raise AesbenchError(f"{name} is not imported yet.")
    return specs[name].read()


def add_corpus(name: str, *paths: Path | str, replace: bool = False) -> Corpus:
    corpus = corpus_specs()[name].read(*map(Path, paths))
    storage.save(corpus)
    return corpus
