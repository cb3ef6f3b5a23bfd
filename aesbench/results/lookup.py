"""Resolving ``NAME[key=value]@source`` to one row."""

import logging
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import get_args

from aesbench.corpora.catalog import load_corpus
from aesbench.errors import AesbenchError, first_few, unknown
from aesbench.models.registry import registered
from aesbench.models.variant import Variant, format_name, parse_name
from aesbench.protocol.selection import DEFAULT_SEEDS, Selection
from aesbench.protocol.tracks import STANDARD
from aesbench.results.catalog import ID_LENGTH, Results, grouped, with_id
from aesbench.results.commands import command, run_command
from aesbench.results.published import PublishedRow, published_table, published_tables
from aesbench.results.rescoring import rescored
from aesbench.results.row import Row, RowSource
from aesbench.results.sweeps import ON_DEV, ON_PROMPTS, sweep_name, sweep_row

log = logging.getLogger(__name__)

_MAX_HINTS = 6
_STANDARD = f"@{STANDARD.name}"


def find_row(name: str, selection: Selection = Selection()) -> Row:
    """The runs that ``NAME[key=value]@source`` stands for.

    A bare name means your own runs if they cover the selected targets, else the shipped ones, else your
    partial ones.
    """
    (row,) = find_all([name], Results(selection))
    if isinstance(row, PublishedRow):
        raise AesbenchError(f"{name} is a paper's figures, with no runs or predictions behind it.")
    return row


def find_all(references: str | Sequence[str], results: Results) -> list[Row | PublishedRow]:
    """The rows that the names stand for, with the source added to a name that two of them share."""
    names = [references] if isinstance(references, str) else list(references)
    if not names:
        raise AesbenchError("Name at least one model.")
    found = {name: _find(name, results) for name in names if not _is_standard(name, results)}
    found = {
        name: results.on_tested_essays(row) if isinstance(row, Row) else row for name, row in found.items()
    }
    seeds = sorted({run.seed for row in found.values() if isinstance(row, Row) for run in row.records})
    rows = [found.get(name) or _without_shots(name, results, seeds or DEFAULT_SEEDS) for name in names]
    seen = Counter((row.name, row.source if isinstance(row, Row) else "paper") for row in rows)
    if twice := [key for key, count in seen.items() if count > 1]:
        raise AesbenchError(f"Two of the names stand for the same row, {'@'.join(twice[0])}.")
    return [
        replace(row, name=f"{row.name}@{row.source}")
        if isinstance(row, Row) and seen[row.name, "local"] and seen[row.name, "shipped"]
        else row
        for row in rows
    ]


def _is_standard(reference: str, results: Results) -> bool:
    return bool(results.selection.shots) and reference.strip().endswith(_STANDARD)


def _without_shots(reference: str, results: Results, seeds: Sequence[int]) -> Row:
    """On the few-shot track, a standard row on the essays that are left by each seed's shots."""
    name, selection = reference.strip().removesuffix(_STANDARD), results.selection
    row = _find(name, results.selecting(replace(selection, track=STANDARD.name, shots=0)))
    if isinstance(row, PublishedRow):
        raise AesbenchError(f"{name} is a paper's figures, with no predictions to score again.")
    return replace(rescored(row, results.corpus_of(row), selection, seeds), name=row.name + _STANDARD)


def _find(reference: str, results: Results) -> Row | PublishedRow:
    """The one row that a name stands for."""
    text, source = _split(reference, results)
    name, swept = _canonical(text, results)
    if source == "paper":
        return _published(name, results)
    named = _named(name, swept, results)
    if source not in (None, *get_args(RowSource)):
        named = [row for row in named if row.first.experiment.startswith(str(source))]
        rows = [replace(row, name=f"{name}@{source}") for row in named if results.is_selected(row)]
        if rows and (reason := results.outdated(rows[0])):
            log.warning("%s is not current: it was run with %s.", reference, reason)
    else:
        named = [row for row in named if source in (None, row.source)]
        current = [row for row in named if not results.outdated(row, source == "shipped")]
        rows = list(filter(results.is_selected, current))
        if not rows and results.selection.sample:
            rows = _on_other_traits(current, results)
    if swept:
        groups = grouped(rows, lambda row: (row.source, row.first.corpus, *row.first.traits))
        rows = [row for group in groups if (row := sweep_row(name, swept, group, _mark(name)))]
    if not (rows := results.preferred(rows)):
        raise _not_found(reference, name, swept, named, results)
    if len(rows) > 1:
        choices = first_few(with_id(row).name for row in rows)
        raise AesbenchError(
            f"{name} was run with several versions of its code, inputs or corpus, and nothing here tells "
            f"which is current. Load its plugin with --plugin, or name one: {choices}."
        )
    if source is None and rows[0].source == "shipped" and any(row.source == "local" for row in named):
        log.info("Using the shipped runs of %s. %s@local shows yours, or why they do not fit.", name, name)
    return rows[0]


def _on_other_traits(rows: list[Row], results: Results) -> list[Row]:
    """A sample sets a costly model beside stored rows, so those count whichever traits they learnt."""
    wanted = set(results.selection.traits)
    any_traits = results.selecting(replace(results.selection, traits=()))
    rows = [row for row in rows if any_traits.is_shown(row) and wanted <= set(row.first.traits or wanted)]
    return [row for row in rows if not row.first.traits] or rows


def _is_stored_name(name: str, results: Results) -> bool:
    """Outside systems' names may hold anything, so they are not taken apart."""
    return any(
        row.name == name for model in (name, name.partition("[")[0]) for row in results.stored_of(model)
    )


def _split(reference: str, results: Results) -> tuple[str, str | None]:
    """The name, and the source or experiment id after its ``@``."""
    text, at, source = reference.strip().rpartition("@")
    if not at or "]" in source or _is_stored_name(reference, results):
        return reference.strip(), None
    if source not in get_args(RowSource) and not re.fullmatch(f"[0-9a-f]{{{ID_LENGTH},}}", source):
        raise unknown("source", source, get_args(RowSource))
    return text, source


def _canonical(text: str, results: Results) -> tuple[str, list[str]]:
    """A name's one spelling, and the settings that it sweeps."""
    if _is_stored_name(text, results):
        return text, []
    model, written = parse_name(text)
    swept = [key for key, value in written.items() if value in (ON_DEV, ON_PROMPTS)]
    settings: Mapping[str, object] = {key: value for key, value in written.items() if key not in swept}
    if entry := registered("aesbench_models").get(model):
        defaults = {key: getattr(entry.spec.config, key, ON_DEV) for key in swept}
        settings = Variant.parse(model, {**settings, **defaults}).settings
    return sweep_name(model, settings, swept, _mark(text)), swept


def _mark(name: str) -> str:
    return ON_PROMPTS if ON_PROMPTS in parse_name(name)[1].values() else ON_DEV


def _named(name: str, swept: list[str], results: Results) -> list[Row]:
    models = dict.fromkeys([name, name.partition("[")[0]])
    stored = [row for model in models for row in results.stored_of(model) if row.first.model == model]
    if swept:
        return [
            row
            for row in stored
            if sweep_name(row.first.model, row.first.settings, swept, _mark(name)) == name
        ]
    rows = [row for row in stored if any(record.variant == name for record in row.records)]
    if not rows:
        with suppress(AesbenchError, OSError):  # The same input file may have been run under another path.
            variant = Variant.parse(name)
            if any(row.first.inputs and row.first.model == variant.spec.name for row in stored):
                inputs = variant.spec.inputs(variant.config(results.selection.quick))
                same = format_name(variant.spec.name, {**variant.settings, **inputs})
                rows = [row for row in stored if _by_content(row) == same]
    return [replace(row, name=name) for row in rows]


def _published(name: str, results: Results) -> PublishedRow:
    if rows := {row.name: row for row in published_table(results.selection).rows}:
        if name not in rows:
            raise unknown("published row", name, rows)
        return rows[name]
    places = [
        f"--dataset {table.dataset} --protocol {table.protocol} --track {table.track}"
        for table in published_tables()
        if any(row.name == name for row in table.rows)
    ]
    hint = f" Those of {name} are for {places[0]}, on all traits." if places else ""
    raise AesbenchError(f"There are no published figures for this corpus, protocol, track and traits.{hint}")


def _not_found(
    reference: str, name: str, swept: list[str], named: list[Row], results: Results
) -> AesbenchError:
    """An error that says what there is instead, and how to get what was asked for."""
    model, selection = name.partition("[")[0], results.selection
    installed = model in registered("aesbench_models")
    papers = [row.name for row in published_table(selection).rows]
    if not (named or installed or name in papers):
        known = [*registered("aesbench_models"), *(row.name for row in results.stored)]
        return unknown("model", name, dict.fromkeys(known))
    if not results.stored and name not in papers:
        load_corpus(selection.dataset)  # Its error names a mistyped or missing corpus.
    hints = []
    for row in named:
        if not results.is_selected(row):
            other = replace(row.first.selection, targets=tuple(set(selection.targets) & set(row.runs)))
            hints += (
                []
                if results.outdated(row)
                else [f"There are {row.source} runs for: {command(['compare', row.name], other)}"]
            )
        elif reason := results.outdated(row):
            hints.append(f"{with_id(row).name} was run with {reason}.")
    hints = list(dict.fromkeys(hints))[:_MAX_HINTS]
    if selection.shots and any(row.first.track == STANDARD.name for row in named):
        hints.append(f"{name}{_STANDARD} gives its {STANDARD.name} runs on the essays that the shots leave.")
    if name in papers:
        hints.append(f"{name}@paper gives the published figures.")
    if installed:
        fixed = format_name(
            model, {key: each for key, each in parse_name(name)[1].items() if key not in swept}
        )
        sweeps = "".join(f", add --sweep {key}=A,B with your values" for key in swept)
        options = ["--choose-on", "prompts"] if swept and _mark(name) == ON_PROMPTS else []
        hints.append(f"To make them{sweeps}: {run_command(fixed, selection, *options)}")
    what = "two variants" if swept else "runs"
    return AesbenchError("\n".join([f"No current {what} of {reference} on {selection.describe()}.", *hints]))


def _by_content(row: Row) -> str:
    return format_name(row.first.model, {**row.first.settings, **row.first.inputs})
