"""Word vectors, from a GloVe or word2vec text file or from a pretrained encoder's input embeddings."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from aesbench.cache import cached
from aesbench.errors import AesbenchError
from aesbench.text.pretrained import local_path, vectors_fingerprint

_TABLE_VERSION = 1
_SPREAD = 0.6  # About the standard deviation of the values in 50-dimensional GloVe.


def word_vectors(source: str | Path, words: Sequence[str], width: int = 50) -> tuple[np.ndarray, np.ndarray]:
    """A float32 row for each word, and a mask of the words that were found. The other rows are zero.

    ``source`` is a GloVe or word2vec text file of this width, or a Hugging Face encoder's name or folder.
    An encoder's input embeddings are reduced to their first principal components, and a word of several
    pieces gets their mean. The reduced table is cached, and from then on needs no download.
    """
    path = local_path(source)
    found = _from_file(path, words, width) if path and path.is_file() else _from_encoder(source, words, width)
    if len(words) and not found:
        raise AesbenchError(f"'{source}' has a vector for none of the {len(words):,} words asked for.")
    matrix = np.array([found.get(word, np.zeros(width)) for word in words], np.float32).reshape(-1, width)
    return matrix, np.array([word in found for word in words], bool)


def _from_file(path: Path, words: Sequence[str], width: int) -> dict[str, np.ndarray]:
    """A word that the file lacks gets the vector of its first spelling in another letter case."""
    wanted = {word.lower() for word in words}
    exact: dict[str, np.ndarray] = {}
    any_case: dict[str, np.ndarray] = {}
    for place, (number, line) in enumerate(_vector_lines(path)):
        if place == 0 or line.split(maxsplit=1)[0].lower() in wanted:
            word, vector = _parse(line, width, f"Line {number} of {path}")
            any_case.setdefault(word.lower(), exact.setdefault(word, vector))
    return {word: exact.get(word, any_case[word.lower()]) for word in words if word.lower() in any_case}


def _vector_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The numbered lines, without blank ones and word2vec's header."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            lines = ((number, line) for number, line in enumerate(file, 1) if line.strip())
            for place, (number, line) in enumerate(lines):
                if place or not re.fullmatch(r"\s*\d+\s+\d+\s*", line):
                    yield number, line
    except UnicodeDecodeError:
        raise AesbenchError(
            f"{path} is not UTF-8 text. Unpack it if it is an archive, or save the vectors as UTF-8 text."
        ) from None


def _parse(line: str, width: int, where: str) -> tuple[str, np.ndarray]:
    """A word, which may hold spaces, and the numbers that end the line."""
    fields = line.split()
    values: list[float] = []
    for field in reversed(fields[1:]):
        try:
            values.append(float(field))
        except ValueError:
            break
    if len(values) == width and np.isfinite(values).all():
        return " ".join(fields[:-width]), np.array(values[::-1])
    if "\0" in line:
        problem = "is not UTF-8 text"
    elif line.count(";") >= 2:
        problem = "is separated by semicolons"
    elif line.count(",") >= 2:
        problem = "has decimal commas" if re.search(r"\s-?\d+,\d+\s", line) else "is comma-separated"
    elif len(values) == width:
        problem = "has a value that is not finite"
    else:
        problem = f"ends in {len(values)} numbers"
    raise AesbenchError(f"{where} {problem}. Expected a word and {width} numbers, with spaces between them.")


def _from_encoder(source: str | Path, words: Sequence[str], width: int) -> dict[str, np.ndarray]:
    from tokenizers import Tokenizer

    key = (_TABLE_VERSION, vectors_fingerprint(source), width)
    stored = cached("vectors", key, partial(_reduced_table, source, width))
    tokenizer = Tokenizer.from_str(stored["tokenizer"].tobytes().decode())
    tokenizer.no_padding()
    tokenizer.no_truncation()
    table, special = stored["table"].astype(np.float32), set(stored["special"].tolist())
    # The space marks the start of a word for tokenisers that look for one.
    pieces = {word: tokenizer.encode(" " + word, add_special_tokens=False).ids for word in words}
    return {word: table[ids].mean(axis=0) for word, ids in pieces.items() if ids and special.isdisjoint(ids)}


def _reduced_table(source: str | Path, width: int) -> dict[str, np.ndarray]:
    from sklearn.decomposition import PCA

    from aesbench.text.encoder import PretrainedEncoder

    encoder = PretrainedEncoder(source)
    table = encoder.model.get_input_embeddings().get_parameter("weight").detach().double().numpy()
    if min(table.shape) < width:
        raise AesbenchError(f"The embeddings of '{source}' have {min(table.shape)} dimensions, not {width}.")
    reduced = PCA(width, svd_solver="covariance_eigh").fit_transform(table)
    return {
        "table": (reduced * _SPREAD / reduced.std()).astype(np.float16),
        "tokenizer": np.frombuffer(encoder.tokenizer.backend_tokenizer.to_str().encode(), np.uint8),
        "special": np.array(encoder.tokenizer.all_special_ids),
    }
