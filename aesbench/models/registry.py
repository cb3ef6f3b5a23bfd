"""Finding the models and corpora that plugins register."""

import logging
import sys
import threading
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from importlib.metadata import Distribution, EntryPoint, entry_points
from pathlib import Path
from typing import Any

import pluggy

from aesbench.errors import AesbenchError, unknown
from aesbench.files import digest
from aesbench.models import hooks
from aesbench.models.plugin_code import PluginCode, locate
from aesbench.models.spec import ModelSpec

log = logging.getLogger(__name__)
_HOOKS = ("aesbench_models", "aesbench_corpora", "aesbench_probes")


@dataclass(frozen=True)
class Registered:
    """A spec with the module or file that registered it, and for an outside plugin its source."""

    spec: Any
    plugin: str
    code: PluginCode | None

    @property
    def built_in(self) -> bool:
        return self.code is None


@dataclass
class _Plugin:
    """An installed plugin or a single file. ``read`` reads its source, unless it is built in."""

    name: str
    entry: EntryPoint
    read: Callable[[], PluginCode] | None = None
    code: PluginCode | None = None
    specs: dict[str, list[Any]] = field(default_factory=dict)
    problem: str = ""
    loading: bool = False

    def refresh(self) -> None:
        """Load the plugin again if its source has changed."""
        if self.read is None:
            return
        try:
            code = self.read()
        except (OSError, ImportError) as error:
            code = PluginCode({})
            self.problem = str(error)
        if code != self.code:
            if self.code:
                self.code.withdraw()
            self.code, self.specs = code, {}
            if code.modules:
                self.problem = ""
            code.serve()

    def specs_of(self, hook: str) -> list[Any]:
        if hook not in self.specs:
            self.specs[hook], self.loading = [], True
            try:
                self.specs[hook] = [] if self.problem else self._call(hook)
            except (Exception, SystemExit) as error:
                self.problem = self._describe(error)
            except KeyboardInterrupt:
                del self.specs[hook]
                raise
            finally:
                self.loading = False
        return self.specs[hook]

    def _call(self, hook: str) -> list[Any]:
        manager = pluggy.PluginManager("aesbench")
        manager.add_hookspecs(hooks)
        manager.register(self.entry.load())
        manager.check_pending()
        if self.read and not any(getattr(manager.hook, name).get_hookimpls() for name in _HOOKS):
            raise AesbenchError(f"It has no function {' or '.join(_HOOKS)} with @hookimpl.")
        specs = [spec for result in getattr(manager.hook, hook)() for spec in result]
        if not all(
            isinstance(spec, ModelSpec) if hook == "aesbench_models" else hasattr(spec, "name")
            for spec in specs
        ):
            raise AesbenchError(f"{hook} must return a list of specs.")
        return specs

    def _describe(self, error: BaseException) -> str:
        files = {str(path) for path, _ in self.code.modules.values()} if self.code else set()
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in files]
        place = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
        return describe(error) + place


_files: dict[Path, _Plugin] = {}
_reported: set[str] = set()
_lock = threading.RLock()
_frozen = False


def describe(error: BaseException) -> str:
    """An error in a line."""
    return str(error) if isinstance(error, AesbenchError) else f"{type(error).__name__}: {error}"


@cache
def _installed() -> list[_Plugin]:
    """The entry points, built-in ones first."""
    plugins = []
    for entry in entry_points(group="aesbench"):
        built_in = entry.dist and entry.dist.name == "aesbench"
        plugins.append(_Plugin(entry.value, entry, None if built_in else partial(_installed_code, entry)))
    return sorted(plugins, key=lambda plugin: (plugin.read is not None, plugin.read and plugin.name))


def _installed_code(entry: EntryPoint) -> PluginCode:
    name = entry.module.partition(".")[0]
    if not (root := locate(name)):
        raise ModuleNotFoundError(f"No module named '{name}'")
    return PluginCode.read(name, root, partial(_belongs_to, entry.dist))


def _belongs_to(distribution: Distribution | None, path: Path) -> bool:
    """Whether a module is a distribution's own, and not a library installed beside it."""
    if not distribution or distribution.locate_file("") != path.parent or not distribution.files:
        return True
    return any(file.parts[0] == path.name for file in distribution.files)


def load_plugin(file: Path | str) -> None:
    """Add the models and corpora of a Python file, for this process and the runs that it starts.

    The file may import the modules beside it. Later edits to any of them are picked up without another call.
    """
    path = Path(file).expanduser().resolve()
    if not (path.is_file() and path.suffix == ".py"):
        raise AesbenchError(f"The plugin {file} is not a .py file." if path.exists() else f"No file {file}.")
    module = f"_aesbench_plugin_{digest(str(path))}"
    if path in _files and _files[path].loading:
        raise AesbenchError('It loads itself. Put that call and any runs under if __name__ == "__main__".')
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    with _lock:
        read = partial(PluginCode.read, module, path, lambda neighbour: True)
        plugin = _files.setdefault(path, _Plugin(str(path), EntryPoint(module, module, "aesbench"), read))
        plugin.refresh()
        for hook in _HOOKS:
            plugin.specs_of(hook)
        if plugin.problem:
            unload_plugin(path)
            raise AesbenchError(f"The plugin {file} failed to load: {plugin.problem}")
        # Carrying on would run another model than the one that the user means.
        for spec in plugin.specs["aesbench_models"]:
            if (first := registered("aesbench_models", quiet=True)[spec.name]).spec is not spec:
                unload_plugin(path)
                raise AesbenchError(f"{file} cannot add '{spec.name}': {first.plugin} has that name.")


def unload_plugin(path: Path) -> None:
    """Undo ``load_plugin``."""
    if (plugin := _files.pop(path, None)) and plugin.code:
        plugin.code.withdraw()


def plugin_files() -> list[Path]:
    """The files that ``load_plugin`` has loaded."""
    return list(_files)


def freeze() -> None:
    """Keep to the plugins' source as it is now, whatever is edited later."""
    global _frozen
    registered("aesbench_models", quiet=True)
    _frozen = True


def registered(hook: str, quiet: bool = False) -> dict[str, Registered]:
    """Everything that plugins return from a hook, by name. Built-in names win over later claims.

    A plugin that is broken or reuses a name is reported once, and does not stop the rest.
    """
    found: dict[str, Registered] = {}
    problems = []
    with _lock:
        for plugin in [*_installed(), *_files.values()]:
            if not _frozen:
                plugin.refresh()
            for spec in plugin.specs_of(hook):
                first = found.setdefault(spec.name, Registered(spec, plugin.name, plugin.code))
                if first.spec is not spec:
                    problems.append(
                        f"Ignoring '{spec.name}' from {plugin.name}: {first.plugin} has that name."
                    )
            if plugin.problem:
                problems.append(f"The plugin {plugin.name} failed to load: {plugin.problem}")
        for problem in problems:
            if not quiet and problem not in _reported:
                _reported.add(problem)
                log.warning("%s", problem)
    return found


def list_models() -> list[ModelSpec]:
    """Every installed model."""
    return [entry.spec for entry in registered("aesbench_models").values()]


def _entry(name: str) -> Registered:
    models = registered("aesbench_models")
    if name not in models:
        raise unknown("model", name, models)
    return models[name]


def find_model(name: str) -> ModelSpec:
    """The model with this name."""
    return _entry(name).spec


def plugin_code_of(name: str) -> PluginCode | None:
    """The source of a model's plugin; ``None`` if it is built in."""
    return _entry(name).code
