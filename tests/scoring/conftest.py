import pytest

import aesbench


@pytest.fixture(scope="package")
def saved(tmp_path_factory):
    """A folder with a strict and a standard rankcal."""
    folder = tmp_path_factory.mktemp("saved")
    for track in ("strict", "standard"):
        aesbench.train("rankcal", folder / track, dataset="demo", track=track, traits=["overall", "content"])
    return folder


@pytest.fixture(scope="package")
def essays():
    return {f"e{n}": text for n, text in enumerate(aesbench.load_corpus("demo").texts[:28])}
