"""Model objects, as a notebook has them, in place of a plugin.

An object is pickled as it is at the moment, with the user's own classes and functions inside, and a small
plugin file is written for that pickle. From there on it is a plugin like any other: workers load the file,
and the hash of the pickle, which the file holds, identifies its runs.
"""

import atexit
import copy
import dis
import hashlib
import inspect
import io
import pickle
import shutil
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from aesbench.errors import AesbenchError
from aesbench.files import digest
from aesbench.models.plugin_code import PluginCode, own_module
from aesbench.models.registry import describe, load_plugin
from aesbench.models.spec import Model, ModelSpec

Models = str | Sequence[Any] | Mapping[str, Any] | Any

_PLUGIN = """\
{description}
import pathlib

from aesbench import hookimpl
from aesbench.runs.objects import stored_spec


@hookimpl
def aesbench_models():
    return [stored_spec(pathlib.Path(__file__).with_name("{key}.pickle"))]
"""

_specs: dict[Path, ModelSpec] = {}  # Unpickling here would overwrite the methods of the notebook's classes.


def model_names(models: Models) -> list[str]:
    """The names of some models. An object is first registered, under its key or its class's name."""
    if isinstance(models, Mapping):
        return [_register(str(name), model) for name, model in models.items()]
    if isinstance(models, str):
        return [models]
    if isinstance(models, ModelSpec) or hasattr(models, "fit"):
        owner = models if isinstance(models, type) else type(models)
        return [_register(models.name if isinstance(models, ModelSpec) else owner.__name__, models)]
    if not isinstance(models, Iterable):
        raise AesbenchError(f"{models!r} is neither a model's name nor an object with fit and predict.")
    names, objects = [], []
    for each in models:
        names += (own := model_names(each))
        objects += [] if isinstance(each, str) else own
    if len(set(objects)) < len(objects):
        raise AesbenchError('Two objects have one name. Name them, as in {"first": model, "second": other}.')
    return names


def stored_spec(path: Path) -> ModelSpec:
    return _specs.get(path) or pickle.loads(path.read_bytes())


def _register(name: str, model: Any) -> str:
    try:
        spec = _spec_of(name, copy.deepcopy(model))
        content, imported = _pickled(spec)
    except (pickle.PicklingError, TypeError) as error:
        raise AesbenchError(f"{name} cannot be sent to the workers: {describe(error)}") from None
    key, folder = digest(hashlib.sha256(content).hexdigest(), imported), _folder() / digest(name)
    folder.mkdir(exist_ok=True)
    (folder / f"{key}.pickle").write_bytes(content)
    _specs[folder / f"{key}.pickle"] = spec
    description = repr(model)
    with suppress(OSError, TypeError):
        description += "\n" if hasattr(model, "get_params") else f"\n{inspect.getsource(type(model))}"
    comment = "".join(f"# {line}\n" for line in description.splitlines())
    (plugin := folder / "model_object.py").write_text(_PLUGIN.format(description=comment, key=key), "utf-8")
    load_plugin(plugin)
    return name


@cache
def _folder() -> Path:
    folder = Path(tempfile.mkdtemp(prefix="aesbench-objects-")).resolve()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def _spec_of(name: str, model: Any) -> ModelSpec:
    """An object cannot say what it does with the cohort, so it counts as using its statistics."""
    if isinstance(model, ModelSpec):
        return replace(model, name=name)
    if not (hasattr(model, "fit") and hasattr(model, "predict")):
        raise AesbenchError(f"{name} needs the methods fit and predict.")
    return ModelSpec(name, partial(_build, model), target_access="statistics")


def _build(model: Any, config: object) -> Model:
    if isinstance(model, type):
        takes_config = not hasattr(model, "get_params") and inspect.signature(model).parameters
        model = model(config) if takes_config else model()
    if hasattr(model, "get_params"):
        from aesbench.text.estimator import EstimatorModel

        return EstimatorModel(model)
    return copy.deepcopy(model)


def _pickled(spec: ModelSpec) -> tuple[bytes, list[object]]:
    """A pickle that holds the user's own code, and the source of their modules that it imports only later."""
    import cloudpickle

    by_value: dict[str, ModuleType] = {}
    imported: set[str] = set()

    class Pickler(cloudpickle.Pickler):
        def reducer_override(self, thing: Any) -> Any:
            if isinstance(thing, type | FunctionType | ModuleType):
                name = (
                    thing.__name__ if isinstance(thing, ModuleType) else thing.__module__ or ""
                ).partition(".")[0]
                if name in sys.modules and name not in by_value and own_module(name):
                    cloudpickle.register_pickle_by_value(by_value.setdefault(name, sys.modules[name]))
            elif isinstance(thing, CodeType):
                imported.update(
                    each.argval for each in dis.get_instructions(thing) if each.opname == "IMPORT_NAME"
                )
            return super().reducer_override(thing)

    try:
        Pickler(content := io.BytesIO()).dump(spec)
    finally:
        for module in by_value.values():
            cloudpickle.unregister_pickle_by_value(module)
    roots = {
        name: root
        for name in sorted({each.partition(".")[0] for each in imported})
        if (root := own_module(name))
    }
    sources = [PluginCode.read(name, root, lambda path: True).modules for name, root in roots.items()]
    return content.getvalue(), [{name: source for name, (_, source) in each.items()} for each in sources]
