"""A model with its settings, named ``NAME[key=value,...]``."""

import ast
import dataclasses
import math
import os
import pkgutil
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self, get_type_hints

import msgspec

from aesbench.errors import AesbenchError, unknown
from aesbench.models.registry import find_model
from aesbench.models.spec import Model, ModelSpec


def parse_setting(text: str) -> tuple[str, str]:
    """Split ``key=value``."""
    key, equals, value = text.partition("=")
    if not equals:
        raise AesbenchError(f"'{text}' is not a setting. Write KEY=VALUE.")
    return key.strip().replace("-", "_"), value.strip()


def parse_name(text: str) -> tuple[str, dict[str, str]]:
    """Split ``NAME[key=value,...]`` into the name and the settings as written."""
    match = re.fullmatch(r"([^\[\]]+)(?:\[(.*)\])?", text.strip())
    if not match:
        raise AesbenchError(f"'{text}' is not a model name. Write NAME or NAME[KEY=VALUE,KEY=VALUE].")
    parts = re.split(r",(?=\s*[\w-]+\s*=)", match[2] or "")  # A value may hold commas too.
    return match[1].strip(), dict(parse_setting(part) for part in parts if part.strip())


def format_value(value: Any) -> str:
    """A setting's value as it is written in a name."""
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


def format_name(name: str, settings: Mapping[str, Any]) -> str:
    """The one spelling of a variant's name."""
    parts = [f"{key}={format_value(value)}" for key, value in sorted(settings.items())]
    return f"{name}[{','.join(parts)}]" if parts else name


@dataclass(frozen=True)
class Variant:
    """A model and the settings that differ from its defaults. ``at_default`` names the others given."""

    spec: ModelSpec
    settings: Mapping[str, Any]
    at_default: frozenset[str] = dataclasses.field(default=frozenset(), compare=False)

    @classmethod
    def parse(cls, text: str, settings: Mapping[str, Any] | None = None) -> Self:
        """Look up and check a variant. Settings in the name win over ``settings``."""
        name, written = parse_name(text)
        spec = find_model(name)
        hints = get_type_hints(type(spec.config), include_extras=True)
        given, changed = {**(settings or {}), **written}, {}
        for key, value in given.items():
            if key not in hints:
                raise unknown(f"setting of {name}", key, hints)
            try:
                value = _convert(value, hints[key])
            except ValueError as error:
                raise AesbenchError(f"{name} cannot take {key}={value}: {error}.") from None
            if value != getattr(spec.config, key):
                changed[key] = value
        variant = cls(spec, changed, frozenset(given.keys() - changed.keys()))
        try:
            config = variant.config()  # A config's own checks run now, not in a worker.
            msgspec.json.encode(config)  # A setting that no record could hold shows before the training.
        except (TypeError, ValueError) as error:
            raise AesbenchError(f"{variant.name} cannot take its settings: {error}") from None
        return dataclasses.replace(variant, spec=dataclasses.replace(spec, **spec.by_settings(config)))

    @property
    def name(self) -> str:
        return format_name(self.spec.name, self.settings)

    def config(self, quick: bool = False) -> Any:
        """The resolved config."""
        return dataclasses.replace(
            self.spec.config, **{**(self.spec.quick if quick else {}), **self.settings}
        )

    @property
    def shortened(self) -> bool:
        """Whether a setting cuts the training short."""
        return any(
            key in self.spec.quick
            and isinstance(value, int | float)
            and value < self.spec.full_from.get(key, getattr(self.spec.config, key))
            for key, value in self.settings.items()
        )

    def factory(self) -> Callable[[Any], Model]:
        """The model's class, imported if need be."""
        factory = self.spec.factory
        return pkgutil.resolve_name(factory) if isinstance(factory, str) else factory

    def build(self, quick: bool = False) -> Model:
        """A new, unfitted model."""
        return self.factory()(self.config(quick))


def _convert(value: Any, hint: Any) -> Any:
    """A value, or its spelling on the command line, as a setting of this type."""
    value = value.tolist() if hasattr(value, "tolist") else value
    value = os.fspath(value) if isinstance(value, os.PathLike) else value
    if isinstance(value, str):
        with suppress(ValueError):
            value = msgspec.convert(value, hint, strict=False)
            if isinstance(value, str):
                return value
    if isinstance(value, str):
        with suppress(ValueError, SyntaxError):  # What Python reads and JSON does not: .5, None, 0.4,0.8
            value = ast.literal_eval(value)
    value = msgspec.convert(value, hint, strict=False)
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError("Expected a finite number")
    return value
