"""Models described for people."""

import dataclasses
import inspect
from typing import Any

from tabulate import tabulate

from aesbench.models.registry import code_of, find_model, registered
from aesbench.models.spec import ModelSpec
from aesbench.models.variant import format_value


def model_table() -> str:
    """A line for each model."""
    rows = [
        (
            name,
            entry.spec.target_access,
            entry.spec.summary + ("" if entry.built_in else f" ({entry.plugin})"),
        )
        for name, entry in registered("aesbench_models").items()
    ]
    return _table(rows, ["Model", "Target essays", "Summary"])


def model_details(name: str) -> str:
    """A model's spec and settings."""
    spec = find_model(name)
    facts = {
        "Model": spec.name,
        "Summary": spec.summary,
        "Paper": spec.paper,
        "Code": code_of(name),
        "Target essays": spec.target_access,
        "Tracks": "standard, anchored" if spec.needs_target_essays else "standard, strict, anchored",
        "Protocols": ", ".join(spec.protocols),
        "Traits": ", ".join(spec.default_traits) or "all",
        "Uses a GPU": "yes" if spec.uses_gpu else "no",
    }
    parts = [_table([fact for fact in facts.items() if fact[1]], []), *_settings(spec)]
    return "\n\n".join(parts)


def _settings(spec: ModelSpec) -> list[str]:
    rows = [
        (key, format_value(value), format_value(spec.quick[key]) if key in spec.quick else "")
        for key, value in dataclasses.asdict(spec.config).items()
    ]
    if not rows:
        return ["It has no settings."]
    config = type(spec.config)
    notes = [
        inspect.cleandoc(each.__doc__ or "") for each in config.__mro__ if dataclasses.is_dataclass(each)
    ]
    written = [note for note in notes if not note.partition("(")[0].isidentifier()]  # Not a mere signature.
    return [_table(rows, ["Setting", "Default", "With --quick"]), *written]


def _table(rows: list[Any], headers: list[str]) -> str:
    return tabulate(rows, headers, "simple" if headers else "plain", disable_numparse=True)
