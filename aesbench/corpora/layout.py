"""What a user says about their own corpus: which column is what, and the ranges of the scores."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypedDict

import msgspec

from aesbench.data.archives import File
from aesbench.data.decoding import decode
from aesbench.errors import AesbenchError, unknown


class PromptLayout(TypedDict, total=False):
    """One prompt's description, and ranges that differ from the corpus's."""

    task: str
    grade: int
    genre: str
    range: str
    ranges: dict[str, str]


class Layout(TypedDict, total=False):
    """The keys of the TOML file, and the keywords of ``add_corpus``.

    Attributes:
        range: The scale of every score that has none of its own, as in ``1:6``, ``6:1`` or ``F,D,C,B,A``.
        ranges: The range of each trait.
        prompts: By prompt id. A prompt's ranges win over the corpus's.
        traits: The scores to import. It must be given unless the other columns of numbers are clearly scores.
        columns: The file's name for ``essay_id``, ``prompt``, ``text``, ``prompt_text``, ``fold`` or a trait.
            An empty name says that there is no such column.
        raters: For a trait, the columns of two raters, or one column to be compared with the score itself.
        groups: Subgroup columns, such as gender.
        labels: Columns of further numbers that models may train on.
        prompt_folds: Lists of prompt ids. The prompts of a list are left out of training together.
        credit: Who made the data, and on what terms.
    """

    range: str
    ranges: dict[str, str]
    prompts: dict[str, PromptLayout]
    traits: list[str]
    columns: dict[str, str]
    raters: dict[str, list[str]]
    groups: list[str]
    labels: list[str]
    prompt_folds: list[list[str]]
    credit: str


def resolve_layout(config: Path | str | None, options: Layout) -> Layout:
    """The TOML file's layout, if there is one, with the options laid over it."""
    try:
        written = tomllib.loads(decode(config, File(Path(config)).read())) if config else {}
        merged = _merge(written, options)
        layout = msgspec.convert(merged, Layout, strict=False)
    except (tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        raise AesbenchError(f"{config or 'The layout'} is not valid: {error}.") from None
    for keys, kind in (
        (merged, Layout),
        *((each, PromptLayout) for each in merged.get("prompts", {}).values()),
    ):
        for key in keys:
            if key not in kind.__annotations__:
                raise unknown("key", key, kind.__annotations__)
    return layout


def _merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        both = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = _merge(base[key], value) if both else value
    return merged
