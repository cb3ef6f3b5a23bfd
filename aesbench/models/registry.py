"""Finding the models and corpora that plugins register."""

import logging
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from typing import Any

import pluggy

from aesbench.errors import unknown
from aesbench.models import hooks
from aesbench.models.spec import ModelSpec

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Registered:
    """A spec with the module that registered it."""

    spec: Any
    plugin: str
    built_in: bool


@cache
def _plugins() -> tuple[pluggy.PluginManager, set[str]]:
    """Load the entry points one at a time, so that a broken one does not stop the rest."""
    manager = pluggy.PluginManager("aesbench")
    manager.add_hookspecs(hooks)
    built_in = set()
    for entry in entry_points(group="aesbench"):
        try:
            manager.register(entry.load(), entry.value)
        except Exception as error:
            log.warning("The plugin %s failed to load: %s: %s", entry.value, type(error).__name__, error)
        if entry.dist and entry.dist.name == "aesbench":
            built_in.add(entry.value)
    return manager, built_in


@cache
def registered(hook: str) -> dict[str, Registered]:
    """Everything that plugins return from a hook, by name. Built-in names win over later claims."""
    manager, built_in = _plugins()
    found: dict[str, Registered] = {}
    implementations = getattr(manager.hook, hook).get_hookimpls()
    for implementation in sorted(implementations, key=lambda each: each.plugin_name not in built_in):
        plugin = implementation.plugin_name
        try:
            for spec in implementation.function():
                first = found.setdefault(spec.name, Registered(spec, plugin, plugin in built_in))
                if first.spec is not spec:
                    log.warning("Ignoring '%s' from %s: %s has that name.", spec.name, plugin, first.plugin)
        except Exception as error:
            log.warning("The plugin %s failed in %s: %s: %s", plugin, hook, type(error).__name__, error)
    return found


def list_models() -> list[ModelSpec]:
    """Every installed model."""
    return [entry.spec for entry in registered("aesbench_models").values()]


def find_model(name: str) -> ModelSpec:
    """The model with this name."""
    models = registered("aesbench_models")
    if name not in models:
        raise unknown("model", name, models)
    return models[name].spec


def code_of(name: str) -> str:
    """What identifies a model's code."""
    return str(find_model(name).version)
