import gzip

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from aesbench import AesbenchError
from aesbench.text import vectors_fingerprint, word_vectors

GLOVE = ", 0.5 0.5 0.5\nthe 0.1 -0.2 3e-1\ncafé 1 2 3\n"


def read(folder, content, words=("café", "dog", "the")):
    path = folder / "vectors.txt"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return word_vectors(path, words, width=3)


@pytest.mark.parametrize(
    "content",
    [
        GLOVE,
        "3 3\n" + GLOVE.replace("\n", " \n"),
        "\ufeff\n" + GLOVE.replace("\n", "\r\n\r\n"),
        GLOVE.replace(" ", "\t"),
        GLOVE.upper(),
        "The 9 9 9\n" + GLOVE + "the 8 8 8\n",
        "the end 9 9 9\n" + GLOVE,
    ],
    ids=["glove", "word2vec", "windows", "tabs", "capitals", "repeats", "phrase"],
)
def test_files_as_people_save_them(tmp_path, content):
    matrix, found = read(tmp_path, content)
    assert matrix == pytest.approx(np.array([[1, 2, 3], [0, 0, 0], [0.1, -0.2, 0.3]]))
    assert found.tolist() == [True, False, True]


@given(matrix=arrays(np.float32, (2, 3), elements=st.floats(-9, 9, width=32)))
def test_values_are_read_exactly(tmp_path_factory, matrix):
    content = "".join(f"{word} {' '.join(map(str, row))}\n" for word, row in zip("ab", matrix, strict=True))
    assert np.array_equal(read(tmp_path_factory.getbasetemp(), content, ["a", "b"])[0], matrix)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("the,0.1,0.2,0.3\n", "Line 1 .* comma-separated"),
        ("the, 0.1, 0.2, 0.3\n", "comma-separated"),
        ("the;0,1;0,2;0,3\n", "semicolons"),
        ("the 0,1 0,2 0,3\n", "decimal commas"),
        ("the 1 2 3 4\n", "ends in 4 numbers. Expected a word and 3"),
        ("a 1 2 3\n\nthe 1 2", "Line 3 .* ends in 2 numbers"),
        ("the 1 nan 3\n", "not finite"),
        (GLOVE.encode("utf-16"), "not UTF-8"),
        (gzip.compress(GLOVE.encode(), mtime=0), "Unpack"),
        ("other 1 2 3\n", "none of the 3 words"),
        ("", "none of the 3 words"),
    ],
)
def test_bad_files_name_the_cause(tmp_path, content, cause):
    with pytest.raises(AesbenchError, match=cause):
        read(tmp_path, content)


@pytest.mark.parametrize("source", ["glove.6B.50d.txt", "data/glove.txt", "./glove", "/no/such/folder", ""])
def test_a_missing_file_is_not_taken_for_a_hub_name(source):
    with pytest.raises(AesbenchError, match="There is no file or folder"):
        word_vectors(source, ["the"])


def test_fingerprints_follow_content_not_path(tmp_path):
    first, second = tmp_path / "a.txt", tmp_path / "b.txt"
    first.write_text("the 1 2 3")
    second.write_text("the 1 2 3")
    assert vectors_fingerprint(first) == vectors_fingerprint(str(second))
    second.write_text("the 1 2 3.5")
    assert vectors_fingerprint(first) != vectors_fingerprint(second)
    name = f"some-lab/encoder-v1.5@{'a' * 40}"
    assert vectors_fingerprint(name) == name
