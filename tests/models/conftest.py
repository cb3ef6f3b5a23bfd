import sys
from textwrap import dedent

import pytest

import aesbench
from aesbench.models import registry

MODEL = """
import numpy as np
from aesbench import ModelSpec, hookimpl

class Base:
    def __init__(self, config):
        pass

    def fit(self, task, context):
        self.strict, self.means = task.strict, np.nanmean(task.train.scores, axis=0)

    def lengths(self, essays):
        return np.log1p([len(text) for text in essays.texts])[:, None] / 100

    def predict(self, essays):
        return self.means + self.lengths(essays)

class Model(Base):
    pass
{body}

@hookimpl
def aesbench_models():
    return [ModelSpec({name!r}, {spec})]
"""


@pytest.fixture(autouse=True)
def fresh_registry(monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setattr(registry, "_reported", set())
    yield
    for path in registry.plugin_files():
        registry.unload_plugin(path)
    for plugin in registry._installed():
        if plugin.code:
            plugin.code.withdraw()
    registry._installed.cache_clear()


@pytest.fixture
def source():
    """The source of a plugin whose model has these methods in place of sound ones."""

    def source(body="", name="mine", spec="Model"):
        indented = "".join(f"    {line}\n" for line in dedent(body).splitlines())
        return MODEL.format(body=indented, name=name, spec=spec)

    return source


@pytest.fixture
def load(tmp_path):
    def load(text, file="mine.py"):
        (tmp_path / file).write_text(text)
        aesbench.load_plugin(tmp_path / file)
        return tmp_path / file

    return load


@pytest.fixture
def install(tmp_path):
    """Puts a distribution with this entry point on the path, as pip would."""
    site = tmp_path / "site"

    def install(module, files):
        info = f"{module}-1.dist-info"
        files = files | {
            f"{info}/METADATA": f"Name: {module}\nVersion: 1\n",
            f"{info}/entry_points.txt": f"[aesbench]\n{module} = {module}\n",
            f"{info}/RECORD": "\n".join(f"{name},," for name in files),
        }
        for name, text in files.items():
            (site / name).parent.mkdir(parents=True, exist_ok=True)
            (site / name).write_text(text)
        sys.path.append(str(site))
        registry._installed.cache_clear()
        return site

    return install
