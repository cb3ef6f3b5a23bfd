"""Attaching a user's file of wording, passages and rubrics to a corpus."""

import json
import logging
import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from aesbench.corpora import rubrics
from aesbench.corpora.catalog import load_corpus
from aesbench.corpora.rubrics import PromptTexts
from aesbench.data.archives import File
from aesbench.data.corpus import Corpus, Prompt
from aesbench.data.decoding import cell_text, decode
from aesbench.data.table import column_key
from aesbench.data.tables import Header, find_table
from aesbench.errors import AesbenchError, first_few, unknown

log = logging.getLogger(__name__)
_ID_COLUMNS = ("prompt_id", "prompt_name", "prompt")
# The names that a file may use. Where it has several, the first wins.
_WORDING = ("wording", "assignment", "prompt_text", "prompt", "task")
_PASSAGE = ("passage", "source", "source_text")


def attach_rubrics(name: str, path: Path | str, *, replace: bool = False) -> Corpus:
    """Give a corpus's prompts their verbatim wording, source passages and rubrics, from a file.

    JSON and TOML hold an entry for each prompt id, with any of ``wording``, ``passage``, ``rubric`` (for the
    overall score) and ``rubrics`` (by trait). A table has a row for each ``prompt``, with the columns
    ``wording``, ``passage``, ``rubric`` and ``rubric_TRAIT``. Only models that read rubrics are affected.

    Args:
        replace: Replace other texts that are already attached.
    """
    corpus, path = load_corpus(name), Path(path)
    ids = {_id_key(id_): id_ for id_ in corpus.prompts}
    attached: dict[str, PromptTexts] = {}
    strangers, unused = [], dict[str, None]()
    for label, entry in _entries(path).items():
        id_ = label if label in corpus.prompts else ids.get(_id_key(label))
        if id_ is None:
            strangers.append(label)
        elif id_ in attached:
            raise AesbenchError(f"{path} has prompt {id_} twice.")
        else:
            attached[id_], others = _texts(
                f"{path}, prompt {label}", entry, corpus.prompts[id_], corpus.traits
            )
            unused |= dict.fromkeys(others)
    if not attached:
        raise AesbenchError(
            f"{path} names no prompt of {name}, whose prompts are {first_few(corpus.prompts)}. "
            f"It names {first_few(strangers) or 'none'}."
        )
    attached = {id_: texts for id_, texts in attached.items() if texts != PromptTexts()}
    if not attached:
        found = f" It has only {first_few(unused)}." if unused else ""
        raise AesbenchError(f"{path} has no wording, passage or rubric.{found}")
    if not replace and rubrics.load(name) not in ({}, attached):
        raise AesbenchError(f"{name} has other texts attached already. Add --replace to overwrite them.")
    rubrics.save(name, attached)

    for problem, items in (
        (f"Left out prompts that {name} does not have", strangers),
        ("Nothing is attached to these prompts", [id_ for id_ in corpus.prompts if id_ not in attached]),
        (f"Not used from {path}", list(unused)),
    ):
        if items:
            log.warning("%s: %s.", problem, first_few(items))
    log.info(
        "Attached to %s: the wording of %d prompts, %d passages and %d rubrics.",
        name,
        sum(bool(texts.wording) for texts in attached.values()),
        sum(bool(texts.passage) for texts in attached.values()),
        sum(len(texts.rubrics) for texts in attached.values()),
    )
    return load_corpus(name)


def detach_rubrics(name: str) -> None:
    """Remove whatever ``attach_rubrics`` attached to a corpus."""
    if Path(name).name != name or not rubrics.path_of(name).exists():
        raise AesbenchError(f"Nothing is attached to {name}.")
    rubrics.path_of(name).unlink()
    log.info("Removed the attached texts of %s.", name)


def _id_key(label: str) -> str:
    """What spellings of a prompt's id share, such as ``Lunch Menus`` and ``lunch-menus``, or 1.0 and 1."""
    return "-".join(re.findall(r"\w+", re.sub(r"(?<=\d)[.,]0+$", "", label.casefold())))


def _entries(path: Path) -> dict[str, Any]:
    """Each prompt's entry, under the file's name for the prompt."""
    if path.suffix.lower() not in (".json", ".toml"):
        return _rows(path)

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        keys = [key for key, _ in pairs]
        if repeated := [key for key in keys if keys.count(key) > 1]:
            raise AesbenchError(f"{path} has the key '{repeated[0]}' twice in one object.")
        return dict(pairs)

    text = decode(path, File(path).read())
    try:
        is_toml = path.suffix.lower() == ".toml"
        entries = tomllib.loads(text) if is_toml else json.loads(text, object_pairs_hook=without_repeats)
    except (ValueError, RecursionError) as error:
        raise AesbenchError(f"{path} is not valid: {error}.") from None
    if isinstance(entries, dict) and list(entries) == ["prompts"]:
        entries = entries["prompts"]
    if not isinstance(entries, dict):
        raise AesbenchError(
            f'{path} must have an entry for each prompt id, as in {{"1": {{"wording": "..."}}}}.'
        )
    return entries


def _rows(path: Path) -> dict[str, dict[str, str]]:
    names = {"prompt": _ID_COLUMNS, "wording": _WORDING[:3], "passage": _PASSAGE, "rubric": ["rubric"]}
    table = find_table(path, Header(names, ["prompt"]))
    column = next((name for name in _ID_COLUMNS if name in table), "prompt")
    others = [name for name in table.cells if column_key(name) != column_key(column)]
    return {
        id_: {name: table.cells[name][row] for name in others} for row, id_ in enumerate(table.ids(column))
    }


def _texts(place: str, entry: object, prompt: Prompt, traits: Iterable[str]) -> tuple[PromptTexts, list[str]]:
    """An entry's texts, and the names of its fields that have no use."""
    if not isinstance(entry, Mapping):
        raise AesbenchError(f"{place}: expected fields such as wording, passage and rubric.")
    fields: dict[Any, Any] = {}
    for key, value in entry.items():
        if column_key(key) in ("rubric", "rubrics") and isinstance(value, Mapping):
            fields |= {f"rubric_{trait}": text for trait, text in value.items()}
        else:
            fields[key] = value
    names = {column_key(key): key for key in fields}

    def take(*accepted: str) -> str:
        key = next((names[column_key(each)] for each in accepted if column_key(each) in names), None)
        value = fields.pop(key, None)
        if not isinstance(value, str | None):
            raise AesbenchError(f"{place}: {key} must be text.")
        return cell_text((value or "").encode(errors="replace"))

    texts = PromptTexts(take(*_WORDING), take(*_PASSAGE))
    for trait in traits:
        if text := take(f"rubric_{trait}", f"{trait}_rubric"):
            texts.rubrics[trait] = text
    if general := take("rubric", "rubrics"):
        if "overall" not in prompt.scales and len(prompt.scales) > 1:
            raise AesbenchError(
                f"{place}: say which trait the rubric is for, as in rubric_{min(prompt.scales)}."
            )
        trait = "overall" if "overall" in prompt.scales else min(prompt.scales)
        if texts.rubrics.setdefault(trait, general) != general:
            raise AesbenchError(f"{place}: there are two rubrics for {trait}.")
    for key in fields:
        if match := re.match(r"rubric[\W_]+(.+)", key, re.IGNORECASE):
            raise AesbenchError(f"{place}: {unknown('trait', match[1], traits)}")
    return texts, list(fields)
