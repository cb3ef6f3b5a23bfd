"""Writing a new plugin package."""

import re
from pathlib import Path
from string import Template

from aesbench.errors import AesbenchError
from aesbench.files import write_atomically
from aesbench.models.registry import registered

_PYPROJECT = """\
[build-system]
requires = ["setuptools>=64"]
build-backend = "setuptools.build_meta"

[project]
name = "aesbench-$name"
version = "0.1.0"
requires-python = ">=3.11"
dependencies = ["aesbench"]

[project.entry-points.aesbench]
$name = "$package"

[tool.setuptools.packages.find]
include = ["$package*"]
"""

_SPEC = '''\
"""The spec of $name. Every aesbench command imports this file, so heavy imports belong in model.py."""

from dataclasses import dataclass

from aesbench import ModelSpec, hookimpl


@dataclass(frozen=True)
class Config:
    """``neighbours`` is the number of training essays that a score is averaged over."""

    neighbours: int = 15


@hookimpl
def aesbench_models() -> list[ModelSpec]:
    return [
        ModelSpec(
            name="$name",
            factory="$package.model:Model",
            summary="The mean score of the most similar training essays",
            config=Config(),
            target_access="statistics",  # On the standard track, features are scaled within each prompt.
        )
    ]
'''

_MODEL = '''\
"""The model: make it your own."""

import numpy as np
from sklearn.neighbors import KNeighborsRegressor

from aesbench import Context, Essays, Task
from aesbench.text import FeatureScaler, analyse

from . import Config


class Model:
    def __init__(self, config: Config) -> None:
        self.config = config

    def fit(self, task: Task, context: Context) -> None:
        """Learn from task.train. Its scores run from 0 to 1; its mask is false where one is absent."""
        self.scaler = FeatureScaler.fit(task.source, analyse(task.source.texts).features, strict=task.strict)
        features, self.regressors = self.features(task.train), []
        for scores, scored in zip(task.train.scores.T, task.train.mask.T, strict=True):
            regressor = KNeighborsRegressor(min(self.config.neighbours, scored.sum()))
            self.regressors.append(regressor.fit(features[scored], scores[scored]))

    def predict(self, essays: Essays) -> np.ndarray:
        """Unrounded scores from 0 to 1: a row for each essay, and a column for each of task.traits."""
        features = self.features(essays)
        return np.column_stack([regressor.predict(features) for regressor in self.regressors])

    def features(self, essays: Essays) -> np.ndarray:
        return self.scaler.transform(essays, analyse(essays.texts).features)
'''

_TEST = """\
import aesbench


def test_it_keeps_the_contract():
    assert aesbench.check_model("$name").passed
"""

_FILES = {
    "pyproject.toml": _PYPROJECT,
    "$package/__init__.py": _SPEC,
    "$package/model.py": _MODEL,
    "tests/test_model.py": _TEST,
}


def new_plugin(name: str, folder: Path | str | None = None, *, replace: bool = False) -> Path:
    """Write an installable package with a working model and its test, by default into ``./NAME``.

    Returns the folder. Files that are there already are overwritten only with ``replace``.
    """
    if not re.fullmatch(r"[a-z][a-z0-9]*([_-][a-z0-9]+)*", name):
        raise AesbenchError(f"'{name}' cannot name a plugin. Use lower-case letters, digits and hyphens.")
    taken = registered("aesbench_models").get(name)
    if name in ("plugins", "leaderboards") or (taken and (taken.built_in or not replace)):
        raise AesbenchError(f"The name '{name}' is taken. Choose another.")
    root, names = Path(folder or name), {"name": name, "package": f"aesbench_{name.replace('-', '_')}"}
    files = {root / Template(path).substitute(names): text for path, text in _FILES.items()}
    if not replace and (there := next((path for path in files if path.exists()), None)):
        raise AesbenchError(f"{there} exists. Choose another folder, or overwrite it with --replace.")
    for path, text in files.items():
        write_atomically(path, Template(text).substitute(names).encode())
    return root
