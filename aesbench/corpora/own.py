"""A user's own corpus: one table, or documents with a table of their scores."""

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import TypeVar

import numpy as np

from aesbench.corpora.layout import Layout
from aesbench.data.archives import files_in
from aesbench.data.columns import USUAL_NAMES, Columns
from aesbench.data.corpus import Corpus, Prompt
from aesbench.data.essay_tables import read_essay_table
from aesbench.data.numerals import is_gap
from aesbench.data.scale import Scale
from aesbench.data.table import Table, column_key
from aesbench.data.tables import TableInput
from aesbench.errors import AesbenchError, first_few, unknown

T = TypeVar("T")
_ROLES = ("essay_id", "prompt", "text", "prompt_text", "fold")
# A column with one of these names, with or without "score", is a trait without being declared as one.
_USUAL_TRAITS = (
    *("", "overall", "holistic", "holistic_essay", "mark", "content", "ideas"),
    *("organization", "organisation", "structure", "development", "coherence", "cohesion"),
    *("word_choice", "vocabulary", "phraseology", "style"),
    *("voice", "sentence_fluency", "fluency", "syntax", "grammar", "conventions", "mechanics", "spelling"),
    *("punctuation", "language", "narrativity", "prompt_adherence", "relevance", "thesis_clarity"),
)


def read(name: str, sources: Sequence[TableInput], layout: Layout) -> Corpus:
    columns = Columns(_by_name(layout.get("columns", {})))
    essays = read_essay_table(_source(sources), columns, with_scores=True)
    table = essays.table
    prompt, task, fold = (columns.find(table, role) for role in ("prompt", "prompt_text", "fold"))
    traits, unused = _trait_columns(
        table, columns, [*essays.used, *filter(None, [prompt, task, fold])], layout
    )
    notes = [f"Columns not imported: {first_few(unused, 25)}."] if unused else []
    if prompt:
        prompt_ids = table.text(prompt, required=True)
    else:
        _check_one_prompt(table, [] if "prompt" in columns.given else unused)
        prompt_ids = np.full(len(table), "1", object)
        notes.append("No column names the prompt, so all essays are on one. Use --protocol within-prompt.")
    rows_of = {id_: prompt_ids == id_ for id_ in dict.fromkeys(prompt_ids)}
    _check_spellings(table, prompt or "", rows_of)
    _check_names(layout, traits, rows_of)

    raters, prompts = _by_name(layout.get("raters", {})), {}
    scores = {trait: np.full(len(table), np.nan) for trait in traits}
    ratings = {trait: np.full((len(table), 2), np.nan) for trait in raters}
    for id_, rows in rows_of.items():
        scales = {}
        for trait, column in traits.items():
            if (scale := _scale(layout, id_, trait)) is None:
                _check_unscored(table, column, rows, trait, id_)
            elif not np.isnan(values := table.scores(column, scale, rows)).all():
                scales[trait], scores[trait][rows] = scale, values[rows]
                if trait in raters:
                    ratings[trait][rows] = _ratings(table, raters[trait], values, scale, rows)[rows]
        own = layout.get("prompts", {}).get(id_, {})
        wording = own.get("task") or (_task(table, task, rows) if task else "")
        prompts[id_] = Prompt(id_, scales, wording, own.get("grade"), own.get("genre"))

    return Corpus(
        name=name,
        prompts=prompts,
        traits=tuple(traits),
        ids=essays.ids,
        prompt_ids=prompt_ids,
        texts=essays.texts,
        scores=np.column_stack(list(scores.values())),
        ratings=ratings,
        groups={_name(column): table.text(column) for column in layout.get("groups", [])},
        labels={_name(column): table.numbers(column) for column in layout.get("labels", [])},
        folds=_folds(table, fold) if fold else None,
        prompt_folds=tuple(map(tuple, layout.get("prompt_folds", []))),
        credit=layout.get("credit", ""),
        notes=tuple(notes),
    )


def _source(sources: Sequence[TableInput]) -> TableInput:
    """The files at all of the paths, or else the one data frame or file."""
    paths = [Path(each) for each in sources if isinstance(each, str | PathLike)]
    if paths and len(paths) == len(sources):
        return [file for path in paths for file in files_in(path)]
    if len(sources) != 1:
        raise AesbenchError("Give the files of your corpus, or one data frame.")
    return sources[0]


def _name(column: str) -> str:
    """The name of a column's trait or group: ``Word Choice`` gives ``word_choice``."""
    return "_".join(re.findall(r"[^\W_]+", column.lower())) or column


def _by_name(mapping: Mapping[str, T]) -> dict[str, T]:
    return {_name(key): value for key, value in mapping.items()}


def _check_one_prompt(table: Table, unused: Sequence[str]) -> None:
    """With no column of prompts, a column that sorts the essays into groups may be it."""
    if groups := [name for name in unused if 1 < len(set(table.cells[name])) <= len(table) / 2]:
        raise AesbenchError(
            f"{table.name} has no column named prompt. If {' or '.join(groups)} holds the prompts, add "
            "--column prompt=COLUMN. If all the essays are on one prompt, add --column prompt= with no name."
        )


def _check_spellings(table: Table, column: str, rows_of: Mapping[str, np.ndarray]) -> None:
    """Two spellings of one prompt would put it on both sides of a split."""
    spellings = dict[object, str]()
    for id_, rows in rows_of.items():
        words = " ".join(unicodedata.normalize("NFKC", id_).casefold().split()).rstrip(".?!")
        first = spellings.setdefault(re.sub(r"^(\d+)\.0+$", r"\1", words), id_)
        if first != id_:
            table.refuse(rows, column, f"looks like another spelling of the prompt {first!r}")


def _trait_columns(
    table: Table, columns: Columns, used: Sequence[str], layout: Layout
) -> tuple[dict[str, str], list[str]]:
    """Each trait's column, and the columns that have no use."""
    raters, labels = chain(*layout.get("raters", {}).values()), layout.get("labels", [])
    taken = table.named([*used, *raters, *layout.get("groups", []), *labels])
    if "traits" in layout:
        traits = {_name(trait): columns.given.get(_name(trait), trait) for trait in layout["traits"]}
    else:
        traits = {name: column for name, column in columns.given.items() if name not in _ROLES and column}
        others = table.named([*taken, *traits, *traits.values(), *_ROLES, *chain(*USUAL_NAMES.values())])
        free = [column for column in table.cells if column not in others]
        traits |= _undeclared_traits(table, free, traits, layout)
    if not traits:
        raise AesbenchError(
            f"{table.name} has no column of scores. Its columns are {first_few(table.cells, 25)}. "
            "If the scores are names, list them from worst to best, as in --range F,D,C,B,A."
        )
    for trait, column in traits.items():
        table.text(column)  # Refuses a column that is not there.
        if trait in _ROLES or column_key(column) in map(column_key, labels):
            raise AesbenchError(
                f"The column {column} cannot be a trait as well. Name the traits with --traits."
            )
    taken += table.named(traits.values())
    return traits, [column for column in table.cells if column not in taken]


def _undeclared_traits(
    table: Table, free: Sequence[str], known: Collection[str], layout: Layout
) -> dict[str, str]:
    """The columns of scores that the user has not listed. A class period is a number too, so doubt stops."""
    parts = [layout, *layout.get("prompts", {}).values()]
    ranges = filter(None, chain(*([part.get("range"), *part.get("ranges", {}).values()] for part in parts)))
    scales = [Scale(0, 1), *map(Scale.parse, ranges)]  # The first reads any number.
    found = {
        _name(column): column
        for column in free
        if any(scale.readings(cell) for cell in set(table.cells[column]) for scale in scales)
    }
    named = set(map(_name, chain(layout.get("raters", {}), *(part.get("ranges", {}) for part in parts))))
    doubtful = [
        name
        for name in found
        if name not in named and name.removesuffix("score").strip("_") not in _USUAL_TRAITS
    ]
    if doubtful and len(found) + len(known) > 1:
        _check_names(layout, [*known, *found], layout.get("prompts", {}))
        sure = [name for name in (*known, *found) if name not in doubtful]
        raise AesbenchError(
            f"{table.name} has columns that may or may not hold scores: "
            f"{first_few(map(found.get, doubtful), 25)}. List the columns of scores, as in "
            f"--traits {','.join(sure or doubtful[:1])}."
        )
    return found


def _check_names(layout: Layout, traits: Collection[str], prompts: Collection[str]) -> None:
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


def _scale(layout: Layout, prompt_id: str, trait: str) -> Scale | None:
    for part in (layout.get("prompts", {}).get(prompt_id, {}), layout):
        if text := _by_name(part.get("ranges", {})).get(trait) or part.get("range"):
            return Scale.parse(text)
    return None


def _check_unscored(table: Table, column: str, rows: np.ndarray, trait: str, prompt_id: str) -> None:
    if not all(map(is_gap, table.text(column)[rows])):
        raise AesbenchError(
            f"No range is declared for {trait} on prompt {prompt_id}. Give the rubric's, as in --range 1:6 "
            f"or --range {trait}=1:5:0.5: ranges are never taken from the scores."
        )


def _ratings(
    table: Table, raters: Sequence[str], scores: np.ndarray, scale: Scale, rows: np.ndarray
) -> np.ndarray:
    """Two columns of one prompt's ratings. A code such as 99 for "not rated" is refused."""
    if scale.levels:
        return np.column_stack([scores, *(table.scores(rater, scale, rows) for rater in raters)][-2:])
    pair = np.column_stack([scores, *(table.numbers(rater, rows) for rater in raters)][-2:])
    both = ~np.isnan(pair.sum(axis=1) + scores)
    # Where the score is the sum of two ratings, a rater's range is half of its range.
    summed = len(raters) == 2 and np.isclose(pair.sum(axis=1), scores).sum() > both.sum() / 2
    low, high = (scale.low / 2, scale.high / 2) if summed else (scale.low, scale.high)
    for rater, values in zip(raters, pair.T[-len(raters) :], strict=True):
        problem = f"is not a rating from {low:g} to {high:g}. Leave a missing rating blank"
        table.refuse((values < low) | (values > high), rater, problem)
    return pair


def _task(table: Table, column: str, rows: np.ndarray) -> str:
    tasks = table.text(column)
    task = next(filter(None, tasks[rows]), "")
    table.refuse(rows & (tasks != "") & (tasks != task), column, "differs from an earlier text of its prompt")
    return task


def _folds(table: Table, column: str) -> np.ndarray:
    names = table.text(column, required=True)
    order = sorted(set(names), key=lambda name: (len(name), name))  # So that 10 follows 9.
    return np.array([order.index(name) for name in names])
