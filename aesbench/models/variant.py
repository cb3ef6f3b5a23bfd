"""A model with its settings, named ``NAME[key=value,...]``."""

import dataclasses
import pkgutil
import re
from collections.abc import Mapping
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
    return match[1], dict(parse_setting(part) for part in (match[2] or "").split(",") if part)


def format_name(name: str, settings: Mapping[str, Any]) -> str:
    """The one spelling of a variant's name."""
    parts = [
        f"{key}={value if isinstance(value, str) else msgspec.json.encode(value).decode()}"
        for key, value in sorted(settings.items())
    ]
    return f"{name}[{','.join(parts)}]" if parts else name


@dataclass(frozen=True)
class Variant:
    """A model and the settings that differ from its defaults."""

    spec: ModelSpec
    settings: Mapping[str, Any]

    @classmethod
    def parse(cls, text: str, settings: Mapping[str, Any] | None = None) -> Self:
        """Look up and check a variant. Settings in the name win over ``settings``."""
        name, written = parse_name(text)
        spec = find_model(name)
        hints = get_type_hints(type(spec.config), include_extras=True)
        changed = {}
        for key, value in {**(settings or {}), **written}.items():
            if key not in hints:
                raise unknown(f"setting of {name}", key, hints)
            try:
                value = msgspec.convert(value, hints[key], strict=False)
            except msgspec.ValidationError as error:
                raise AesbenchError(f"{name} cannot take {key}={value}: {error}.") from None
            if value != getattr(spec.config, key):
                changed[key] = value
        variant = cls(spec, changed)
        variant.config()  # A config's own checks run now, not in a worker.
        return variant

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
            and value < getattr(self.spec.config, key)
            for key, value in self.settings.items()
        )

    def build(self, quick: bool = False) -> Model:
        """A new, unfitted model."""
        factory = self.spec.factory
        return (pkgutil.resolve_name(factory) if isinstance(factory, str) else factory)(self.config(quick))
