"""Resolving ``NAME[key=value]@source`` to one row."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from typing import get_args

from aesbench.data.catalog import load_corpus
from aesbench.data.corpus import Corpus
from aesbench.data.storage import stored_names
from aesbench.errors import AesbenchError, first_few, unknown
from aesbench.evaluation.currency import other_code, other_inputs, other_selectors
from aesbench.evaluation.published import PublishedRow, published_table, published_tables
from aesbench.evaluation.row import Row, Source, run_command
from aesbench.evaluation.sweeps import ANY, sweep_name, sweep_row
from aesbench.models.registry import registered
from aesbench.models.variant import Variant, format_name, parse_name
from aesbench.runs.selection import Selection
from aesbench.runs.store import Store

log = logging.getLogger(__name__)
ID_LENGTH = 6


def shipped_folder() -> Path:
    """The published leaderboards that came with this installation."""
    return Path(str(files("aesbench_leaderboards")))


def find_row(name: str, selection: Selection = Selection()) -> Row:
    """The runs that ``NAME[key=value]@source`` stands for.

    A bare name means your own runs if they cover the selected targets, else the shipped ones, else your
    partial ones.
    """
    row = Results(selection).find(name)
    if isinstance(row, PublishedRow):
        raise AesbenchError(f"{name} is a paper's figures, with no runs or predictions behind it.")
    return row


@dataclass(eq=False)
class Results:
    """The rows that there are for a selection.

    Attributes:
        folder: Read this folder of published leaderboards alone. What is current is then the same on every
            machine, whichever corpora and outside plugins it has.
    """

    selection: Selection
    folder: Path | None = None

    def __post_init__(self) -> None:
        """As in ``run``, a small prompt's id stands for the group of prompts that it is tested in."""
        if targets := self.selection.targets:
            same = [row.first for row in self.stored if row.first.protocol == self.selection.protocol]
            names = {name for record in same for name in record.targets}
            group_of = {id_: name for name in sorted(names) for id_ in name.split("+") if id_ not in names}
            resolved = tuple(group_of.get(target, target) for target in targets)
            self.selection = replace(self.selection, targets=resolved)

    @cached_property
    def corpus(self) -> Corpus | None:
        """The corpus, unless it has not been imported."""
        dataset = self.selection.dataset
        if not self.folder:
            with nullcontext() if dataset in stored_names() else suppress(AesbenchError):
                return load_corpus(dataset)
        return None

    @property
    def published(self) -> Path:
        return self.folder or shipped_folder()

    @cached_property
    def stored(self) -> list[Row]:
        """Every experiment on the corpus, whether or not it is selected and current."""
        stores: dict[Source, Store] = {} if self.folder else {"local": Store.local()}
        stores["shipped"] = Store(self.published / "runs")
        rows = []
        for source, store in stores.items():
            experiments = defaultdict(list)
            for record in store.records(self.selection.dataset):
                experiments[record.experiment].append(record)
            for records in experiments.values():
                shortened = any(record.shortened for record in records)
                rows.append(Row(records[0].variant, source, records, store, shortened=shortened))
        return sorted(rows, key=lambda row: (row.name, row.first.experiment))

    def selecting(self, selection: Selection) -> "Results":
        """The results for another selection on the same corpus, without reading anything again."""
        other = replace(self, selection=selection)
        vars(other).update(corpus=self.corpus, stored=self.stored)
        return other

    def is_selected(self, row: Row) -> bool:
        """Whether its name stands for it: a row on all traits goes before an absent model's on a few."""
        rivals = [other for other in self.stored if (other.name, other.source) == (row.name, row.source)]
        fitting = [
            each.first
            for each in (row, *rivals)
            if not other_selectors(each.first, self.selection, self.corpus)
        ]
        return row.first in fitting and (not row.first.traits or all(record.traits for record in fitting))

    def is_shown(self, row: Row) -> bool:
        """Whether a leaderboard takes it in. Unless traits are selected, it has a table for each set."""
        selection = replace(self.selection, traits=self.selection.traits or tuple(row.first.traits))
        return not other_selectors(row.first, selection, self.corpus)

    def rankable(self) -> list[Row]:
        """The current, unshortened rows on any protocol and track."""
        return [row for row in self.stored if not (row.shortened or self.outdated(row))]

    def outdated(self, row: Row, any_corpus: bool = False) -> str | None:
        """Why a row is not current, if it is not."""
        if other_code(row.first, built_in_only=self.folder is not None):
            return "another version of the model's code"
        if self.corpus and not any_corpus and row.first.corpus != self.corpus.fingerprint:
            return "another version of the corpus"
        if other_inputs(row.first, self.corpus, shipped=row.source == "shipped"):
            return "other input files, prompt descriptions or quick settings"
        return None

    def preferred(self, rows: Iterable[Row]) -> list[Row]:
        """Of the rows with one name, those from the source that a bare name stands for."""
        rows, targets = list(rows), set(self.selection.targets)
        local, shipped = ([row for row in rows if row.source == source] for source in ("local", "shipped"))
        if any(not row.missing(targets) for row in local):
            return local
        return [row for row in shipped if not targets or targets & set(row.runs)] or local

    def find_all(self, references: str | Sequence[str]) -> list[Row | PublishedRow]:
        """The rows that the names stand for, with the source added to a name that two of them share."""
        rows = [self.find(name) for name in ([references] if isinstance(references, str) else references)]
        if not rows:
            raise AesbenchError("Name at least one model.")
        seen = Counter((row.name, row.source if isinstance(row, Row) else "paper") for row in rows)
        if twice := [key for key, count in seen.items() if count > 1]:
            raise AesbenchError(f"Two of the names stand for the same row, {'@'.join(twice[0])}.")
        return [
            replace(row, name=f"{row.name}@{row.source}")
            if isinstance(row, Row) and seen[row.name, "local"] and seen[row.name, "shipped"]
            else row
            for row in rows
        ]

    def find(self, reference: str) -> Row | PublishedRow:
        """The one row that a name stands for."""
        text, source = self._split(reference)
        name, swept = self._canonical(text)
        if source == "paper":
            return self._published(name)
        named = self._named(name, swept)
        if source not in (None, *get_args(Source)):
            named = [row for row in named if row.first.experiment.startswith(str(source))]
            rows = [replace(row, name=f"{name}@{source}") for row in named if self.is_selected(row)]
            if rows and (reason := self.outdated(rows[0])):
                log.warning("%s is not current: it was run with %s.", reference, reason)
        else:
            named = [row for row in named if source in (None, row.source)]
            rows = [
                row for row in named if self.is_selected(row) and not self.outdated(row, source == "shipped")
            ]
        if swept:
            groups = grouped(rows, lambda row: (row.source, row.first.corpus, *row.first.traits))
            rows = [row for group in groups if (row := sweep_row(name, swept, group))]
        if not (rows := self.preferred(rows)):
            raise self._not_found(reference, name, swept, named)
        if len(rows) > 1:
            choices = first_few(with_id(row).name for row in rows)
            raise AesbenchError(
                f"{name} was run with several versions of its code, inputs or corpus, and nothing here tells "
                f"which is current. Load its plugin with --plugin, or name one: {choices}."
            )
        if source is None and rows[0].source == "shipped" and any(row.source == "local" for row in named):
            log.info(
                "Using the shipped runs of %s. %s@local shows yours, or why they do not fit.", name, name
            )
        return rows[0]

    def _split(self, reference: str) -> tuple[str, str | None]:
        """The name, and the source or experiment id after its ``@``."""
        text, at, source = reference.strip().rpartition("@")
        if not at or "]" in source or any(row.name == reference for row in self.stored):
            return reference.strip(), None
        if source not in get_args(Source) and not re.fullmatch(f"[0-9a-f]{{{ID_LENGTH},}}", source):
            raise unknown("source", source, get_args(Source))
        return text, source

    def _canonical(self, text: str) -> tuple[str, list[str]]:
        """A name's one spelling, and the settings that it sweeps."""
        if any(row.name == text for row in self.stored):
            return text, []
        model, written = parse_name(text)
        swept = [key for key, value in written.items() if value == ANY]
        settings: Mapping[str, object] = {key: value for key, value in written.items() if key not in swept}
        if entry := registered("aesbench_models").get(model):
            defaults = {key: getattr(entry.spec.config, key, ANY) for key in swept}
            settings = Variant.parse(model, {**settings, **defaults}).settings
        return sweep_name(model, settings, swept), swept

    def _named(self, name: str, swept: list[str]) -> list[Row]:
        if swept:
            return [
                row for row in self.stored if sweep_name(row.first.model, row.first.settings, swept) == name
            ]
        rows = [row for row in self.stored if any(record.variant == name for record in row.records)]
        if not rows:
            with suppress(
                AesbenchError, OSError
            ):  # The same input file may have been run under another path.
                variant = Variant.parse(name)
                if any(row.first.inputs and row.first.model == variant.spec.name for row in self.stored):
                    inputs = variant.spec.inputs(variant.config(self.selection.quick))
                    same = format_name(variant.spec.name, {**variant.settings, **inputs})
                    rows = [row for row in self.stored if _by_content(row) == same]
        return [replace(row, name=name) for row in rows]

    def _published(self, name: str) -> PublishedRow:
        if rows := {row.name: row for row in published_table(self.selection).rows}:
            if name not in rows:
                raise unknown("published row", name, rows)
            return rows[name]
        places = [
            f"--dataset {table.dataset} --protocol {table.protocol} --track {table.track}"
            for table in published_tables()
            if any(row.name == name for row in table.rows)
        ]
        hint = f" Those of {name} are for {places[0]}, on all traits." if places else ""
        raise AesbenchError(
            f"There are no published figures for this corpus, protocol, track and traits.{hint}"
        )

    def _not_found(self, reference: str, name: str, swept: list[str], named: list[Row]) -> AesbenchError:
        """An error that says what there is instead, and how to get what was asked for."""
        model, selection = name.partition("[")[0], self.selection
        installed = model in registered("aesbench_models")
        papers = [row.name for row in published_table(selection).rows]
        if not (named or installed or name in papers):
            known = [*registered("aesbench_models"), *(row.name for row in self.stored)]
            return unknown("model", name, dict.fromkeys(known))
        if not self.stored and name not in papers:
            load_corpus(selection.dataset)  # Its error names a mistyped or missing corpus.
        hints = []
        for row in named:
            if options := other_selectors(row.first, selection, self.corpus):
                hints.append(f"There are {row.source} runs for {' '.join(options)}.")
            elif reason := self.outdated(row):
                hints.append(f"{with_id(row).name} was run with {reason}.")
        if name in papers:
            hints.append(f"{name}@paper gives the published figures.")
        if installed:
            sweeps = [option for key in swept for option in ("--sweep", f"{key}=A,B")]
            hints.append(f"To make them: {run_command(model if swept else name, selection, *sweeps)}")
        what = "two variants" if swept else "runs"
        place = f"{selection.dataset}, {selection.protocol}, {selection.track} track"
        return AesbenchError(
            " ".join([f"No current {what} of {reference} on {place}.", *dict.fromkeys(hints)])
        )

    def current(self) -> list[Row]:
        """Each current row that is shown, from the source that its bare name stands for."""
        selected = [row for row in self.stored if self.is_shown(row)]
        rows = [row for row in selected if not self.outdated(row)]
        if left_out := {row.name for row in selected} - {row.name for row in rows}:
            log.warning(
                "Left out, since their code, corpus or inputs have changed: %s.", first_few(sorted(left_out))
            )
        found: list[Row] = []
        for group in grouped(rows, lambda row: (row.name, *row.first.traits)):
            rivals = self.preferred(group)
            found += map(with_id, rivals) if len(rivals) > 1 else rivals
        return found


def with_id(row: Row) -> Row:
    """The row under a name that tells it from other experiments with its name."""
    return replace(row, name=f"{row.name}@{row.first.experiment[:ID_LENGTH]}")


def _by_content(row: Row) -> str:
    return format_name(row.first.model, {**row.first.settings, **row.first.inputs})


def grouped(rows: Iterable[Row], key: Callable[[Row], tuple[str, ...]]) -> list[list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return list(groups.values())
