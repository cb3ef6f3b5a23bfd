"""Models described for people."""

import dataclasses
import inspect
from typing import Any

from tabulate import tabulate

from aesbench.models.registry import registered
from aesbench.models.spec import ModelSpec
from aesbench.models.variant import Variant, format_value
from aesbench.protocol.tracks import TRACKS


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
    from aesbench.results.identity import code_of  # It loads NumPy, which the list does without.

    spec = Variant.parse(name).spec
    facts = {
        "Model": spec.name,
        "Summary": spec.summary,
        "Paper": spec.paper,
        "Code": code_of(spec.name),
        "Target essays": spec.target_access,
        "Tracks": ", ".join(
            name for name, track in TRACKS.items() if not (track.strict and spec.needs_target_essays)
        ),
        "Protocols": ", ".join(spec.protocols),
        "Traits": ", ".join(spec.default_traits) or "all",
        "Deterministic": "yes" if spec.deterministic else "",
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
