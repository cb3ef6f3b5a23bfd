"""The wording of the questions: Jinja templates in a TOML file, which a user's file can replace."""

import re
import tomllib
import unicodedata
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2.meta
import msgspec
from jinja2.sandbox import SandboxedEnvironment

from aesbench import AesbenchError, digest
from aesbench_plugins.llm.chat import Conversation, message
from aesbench_plugins.llm.settings import DirectConfig, LlmConfig, PairsConfig, TraitsConfig

_COMMON = ("task", "grade", "genre", "passage", "trait", "rubric", "low", "high", "step")
# For each model: its file, the variables that its question must use, and those that it may use too.
_KINDS: dict[type, tuple[str, tuple[str, ...], tuple[str, ...]]] = {
    DirectConfig: ("direct.toml", ("essay",), ()),
    TraitsConfig: ("traits.toml", ("essay",), ("aspect", "description")),
    PairsConfig: ("pairs.toml", ("essay_a", "essay_b"), ()),
}
_jinja = SandboxedEnvironment(trim_blocks=True, undefined=jinja2.StrictUndefined)


def as_data(text: str) -> str:
    """Text that can hold no tag and no chat marker, such as ``</essay>``, ``<|im_end|>`` or ``[INST]``."""
    text = re.sub("[<\ufe64\uff1c]", "&lt;", text.encode(errors="replace").decode())
    return re.sub(r"\[(?=/?[A-Z_]{4,}\])", "&#91;", text)


def fenced(essay: str, tag: str = "essay") -> str:
    """An essay between tags that it cannot close."""
    return f"<{tag}>\n{as_data(essay)}\n</{tag}>"


class Template:
    """A model's wording, with whatever the file in its ``template`` setting replaces.

    Attributes:
        hash: Identifies the wording, however its file was saved.
        aspects: For ``llm-traits``, each aspect's description.
        variables: Those that the wording uses.
    """

    def __init__(self, config: LlmConfig) -> None:
        file, required, optional = _KINDS[type(config)]
        self.name = f"The template {config.template or file}"
        parts = tomllib.loads(files("aesbench_plugins.llm").joinpath(file).read_text("utf-8"))
        try:
            own = self._read(Path(config.template).expanduser()) if config.template else {}
            if wrong := sorted(own.keys() - parts.keys()):
                raise AesbenchError(f"{self.name} has a key '{wrong[0]}'. Choose from: {', '.join(parts)}.")
            parts |= own
            self.aspects = msgspec.convert(parts.pop("aspects", {}), dict[str, str])
            texts = {key: text.strip() for key, text in msgspec.convert(parts, dict[str, str]).items()}
            self._parts = {key: _jinja.from_string(text) for key, text in texts.items()}
        except (tomllib.TOMLDecodeError, msgspec.ValidationError, jinja2.TemplateSyntaxError) as error:
            raise AesbenchError(f"{self.name} is not valid: {str(error).rstrip('.')}.") from None
        self.hash = digest(texts, self.aspects)

        used = {key: jinja2.meta.find_undeclared_variables(_jinja.parse(text)) for key, text in texts.items()}
        self.variables = set().union(*used.values())
        if missing := [name for name in required if name not in used["question"]]:
            raise AesbenchError(f"{self.name} must have {{{{ {missing[0]} }}}} in its question.")
        for key, variables in used.items():
            known = (
                *_COMMON,
                *(() if key.endswith("reminder") else optional),
                *(required if key == "question" else ()),
            )
            if wrong := sorted(variables.difference(known)):
                raise AesbenchError(
                    f"{self.name} uses '{wrong[0]}' in its {key}, which can use: {', '.join(known)}."
                )
        if isinstance(config, TraitsConfig) and not self.aspects:
            raise AesbenchError(f"{self.name} needs at least one aspect.")

    def _read(self, path: Path) -> dict[str, Any]:
        """A TOML file's keys. Any other file is the question."""
        try:
            text = unicodedata.normalize("NFC", path.read_text("utf-8-sig"))
        except OSError as error:
            raise AesbenchError(f"{self.name} cannot be read: {error.strerror}.") from None
        except UnicodeError:
            raise AesbenchError(f"{self.name} is not in UTF-8. Save it again in that encoding.") from None
        return tomllib.loads(text) if path.suffix.lower() == ".toml" else {"question": text}

    def render(self, part: str, **values: object) -> str:
        try:
            return self._parts[part].render(values).strip()
        except (jinja2.TemplateError, TypeError) as error:
            raise AesbenchError(f"{self.name} fails in its {part}: {error}.") from None

    def conversation(self, **values: object) -> Conversation:
        """The system message, unless it is empty, and the question."""
        system, question = self.render("system", **values), self.render("question", **values)
        return [*([message("system", system)] if system else []), message("user", question)]
