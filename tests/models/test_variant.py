from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aesbench import AesbenchError, ModelSpec
from aesbench.models import variant
from aesbench.models.variant import Variant


@dataclass(frozen=True)
class Config:
    rate: float = 0.1
    size: int = 1
    flag: bool = False
    file: str = ""
    limit: int | None = 3
    bounds: tuple[float, ...] = (0.4, 0.8)

    def __post_init__(self):
        if self.size == 13:
            raise ValueError("size is unlucky")


@pytest.fixture(autouse=True, scope="module")
def model():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(variant, "find_model", lambda name: ModelSpec(name, "no:Model", config=Config()))
        yield


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("m[]", "m"),
        (" m [ size = 2 , rate=1e-1 ]", "m[size=2]"),
        ("m[size=2,rate=.5]", "m[rate=0.5,size=2]"),
        ("m[flag=True,limit=None]", "m[flag=true,limit=null]"),
        ("m[file=007]", "m[file=007]"),
        ("m[file=a,b.txt,size=2]", "m[file=a,b.txt,size=2]"),
        ("m[bounds=0.3,0.7]", "m[bounds=[0.3,0.7]]"),
    ],
)
def test_a_variant_has_one_name(written, name):
    assert Variant.parse(written).name == Variant.parse(name).name == name


@given(st.floats(allow_nan=False, allow_infinity=False), st.integers(20, 10**9), st.booleans())
def test_a_name_gives_back_its_settings(rate, size, flag):
    name = Variant.parse("m", {"rate": rate, "size": size, "flag": flag, "file": Path("a b")}).name
    assert Variant.parse(name).config() == Config(rate, size, flag, "a b")


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("m[size=2", "not a model name"),
        ("m[size]", "KEY=VALUE"),
        ("m[size=1.5]", "cannot take size"),
        ("m[rate=nan]", "finite"),
        ("m[flag=maybe]", "cannot take flag"),
        ("m[size=13]", "unlucky"),
        ("m[szie=2]", "Did you mean 'size'"),
    ],
)
def test_a_bad_variant_gets_a_clear_error(written, message):
    with pytest.raises(AesbenchError, match=message):
        Variant.parse(written)
