"""A user's own corpus, from one table."""

import math
import re
from collections.abc import Mapping
from itertools import chain
from pathlib import Path
from typing import TypeVar

import numpy as np

from aesbench.corpora.layout import Layout
from aesbench.data.corpus import Corpus, Prompt
from aesbench.data.scale import Scale
from aesbench.data.tables import Table, column_key, parse_number, read_table
from aesbench.errors import AesbenchError, first_few, unknown

T = TypeVar("T")
_REQUIRED = ("essay_id", "prompt", "text")
_ROLES = (*_REQUIRED, "prompt_text", "fold")


def read(name: str, path: Path, layout: Layout) -> Corpus:
    columns = {role: role for role in _ROLES} | _by_name(layout.get("columns", {}))
    table = read_table(path, [columns[role] for role in _REQUIRED])
    for column in layout.get("columns", {}).values():
        table.text(column)  # Refuses a column that is not there.
    ids, prompt_ids = table.ids(columns["essay_id"]), table.text(columns["prompt"], required=True)
    rows_of = _rows_by_prompt(table, columns["prompt"])
    traits, unused = _trait_columns(table, columns, layout)
    _check_names(layout, traits, rows_of)

    scores = {trait: table.numbers(column) for trait, column in traits.items()}
    prompts, notes = {}, [f"Columns not imported: {first_few(unused, 25)}."] if unused else []
    for id_, rows in rows_of.items():
        scored = [trait for trait in traits if not np.isnan(scores[trait][rows]).all()]
        scales = {trait: _scale(layout, id_, trait) for trait in scored}
        for trait, scale in scales.items():
            faulty = rows & ~np.isnan(scores[trait]) & ~scale.contains(scores[trait])
            advice = (
                ""
                if "traits" in layout
                else ". If the column holds no scores, name those that do with --traits"
            )
            table.refuse(faulty, traits[trait], f"is not a score in the range {scale}{advice}")
        own = layout.get("prompts", {}).get(id_, {})
        task = own.get("task") or _task(table, columns["prompt_text"], rows)
        prompts[id_] = Prompt(id_, scales, task, own.get("grade"), own.get("genre"))

    return Corpus(
        name=name,
        prompts=prompts,
        traits=tuple(traits),
        ids=ids,
        prompt_ids=prompt_ids,
        texts=table.text(columns["text"]),
        scores=np.column_stack(list(scores.values())),
        ratings={
            trait: np.column_stack([scores[trait], *map(table.numbers, raters)][-2:])
            for trait, raters in _by_name(layout.get("raters", {})).items()
        },
        groups={_name(column): table.text(column) for column in layout.get("groups", [])},
        labels={_name(column): table.numbers(column) for column in layout.get("labels", [])},
        folds=_folds(table, columns["fold"]),
        credit=layout.get("credit", ""),
        notes=tuple(notes),
    )


def _name(column: str) -> str:
    """The name of a column's trait or group: ``Word Choice`` gives ``word_choice``."""
    return "_".join(re.findall(r"[^\W_]+", column.lower())) or column


def _by_name(mapping: Mapping[str, T]) -> dict[str, T]:
    return {_name(key): value for key, value in mapping.items()}


def _rows_by_prompt(table: Table, column: str) -> dict[str, np.ndarray]:
    """A mask for each prompt. Two spellings of one prompt would put it on both sides of a split."""
    prompt_ids, spellings = table.text(column), dict[object, str]()
    rows_of = {id_: prompt_ids == id_ for id_ in dict.fromkeys(prompt_ids)}
    for id_, rows in rows_of.items():
        first = spellings.setdefault(re.sub(r"^(\d+)\.0+$", r"\1", " ".join(id_.casefold().split())), id_)
        if first != id_:
            table.refuse(rows, column, f"looks like another spelling of the prompt {first!r}")
    return rows_of


def _trait_columns(
    table: Table, columns: Mapping[str, str], layout: Layout
) -> tuple[dict[str, str], list[str]]:
    """Each trait's column, and the columns that have no use."""
    raters = [column for pair in layout.get("raters", {}).values() for column in pair]
    others = [
        *(columns[role] for role in _ROLES),
        *raters,
        *layout.get("groups", []),
        *layout.get("labels", []),
    ]
    taken = set(map(column_key, others))
    free = [column for column in table.cells if column_key(column) not in taken]
    if "traits" in layout:
        traits = {_name(trait): columns.get(_name(trait), trait) for trait in layout["traits"]}
    else:
        traits = {name: column for name, column in columns.items() if name not in _ROLES}
        renamed = set(map(column_key, traits.values()))
        for column in free:
            if (
                column_key(column) not in renamed
                and _name(column) not in _ROLES
                and _has_numbers(table, column)
            ):
                traits.setdefault(_name(column), column)
    if not traits:
        raise AesbenchError(
            f"{table.name} has no column of scores. Its columns are {first_few(table.cells, 25)}."
        )
    for trait, column in traits.items():
        if trait in _ROLES or column_key(column) in map(column_key, layout.get("labels", [])):
            raise AesbenchError(
                f"The column {column} cannot be a trait as well. Name the traits with --traits."
            )
    used = set(map(column_key, traits.values()))
    return traits, [column for column in free if column_key(column) not in used]


def _has_numbers(table: Table, column: str) -> bool:
    return any(
        value is not None and not math.isnan(value) for value in map(parse_number, set(table.text(column)))
    )


def _check_names(layout: Layout, traits: Mapping[str, str], prompts: Mapping[str, object]) -> None:
    """A range for a mistyped prompt or trait would leave the real one with the wrong range."""
    raters, own = layout.get("raters", {}), layout.get("prompts", {})
    for id_ in own:
        if id_ not in prompts:
            raise unknown("prompt", id_, prompts)
    for trait in chain(raters, layout.get("ranges", {}), *(each.get("ranges", {}) for each in own.values())):
        if _name(trait) not in traits:
            raise unknown("trait", trait, traits)
    if wrong := [trait for trait, columns in raters.items() if len(columns) not in (1, 2)]:
        raise AesbenchError(f"Name one or two rater columns for {first_few(wrong)}.")


def _scale(layout: Layout, prompt_id: str, trait: str) -> Scale:
    for part in (layout.get("prompts", {}).get(prompt_id, {}), layout):
        if text := _by_name(part.get("ranges", {})).get(trait) or part.get("range"):
            return Scale.parse(text)
    raise AesbenchError(
        f"No range is declared for {trait} on prompt {prompt_id}. Give the rubric's, as in --range 1:6 or "
        f"--range {trait}=1:5:0.5: ranges are never taken from the scores."
    )


def _task(table: Table, column: str, rows: np.ndarray) -> str:
    if column not in table:
        return ""
    tasks = table.text(column)
    task = next(filter(None, tasks[rows]), "")
    table.refuse(rows & (tasks != "") & (tasks != task), column, "differs from an earlier text of its prompt")
    return task


def _folds(table: Table, column: str) -> np.ndarray | None:
    if column not in table:
        return None
    names = table.text(column, required=True)
    order = sorted(set(names), key=lambda name: (len(name), name))  # So that 10 follows 9.
    return np.array([order.index(name) for name in names])
