"""Copying finished runs into a folder of leaderboards."""

import dataclasses
import logging
from collections.abc import Sequence
from pathlib import Path

from aesbench.errors import AesbenchError, first_few
from aesbench.files import write_atomically
from aesbench.protocol.selection import Selection
from aesbench.publishing.verify import FOLDER, anchored_summaries, run_problems
from aesbench.reporting.pages import INDEX, generated_files, render_pages
from aesbench.results.catalog import Results, grouped, results_by_corpus
from aesbench.results.cells import same_cells
from aesbench.results.commands import command
from aesbench.results.lookup import find_all
from aesbench.results.matching import installed_spec, other_code
from aesbench.results.record import Record
from aesbench.results.row import Row
from aesbench.results.store import Store

log = logging.getLogger(__name__)


def publish(
    selection: Selection = Selection(),
    *,
    models: Sequence[str] = (),
    folder: Path | str = FOLDER,
    replace: bool = False,
) -> list[Record]:
    """Copy your current, full runs of a selection into ``folder`` and rewrite its pages.

    ``models`` names the rows to copy; by default all. Published runs that yours would supersede, and files of
    yours where a page goes, are only replaced with ``replace``. Returns the runs that were copied.
    """
    if selection.quick:
        raise AesbenchError("Quick runs are never published.")
    folder, parts = Path(folder), results_by_corpus(selection)
    names = [models] if isinstance(models, str) else list(models)
    changes = [_changes(results, names, folder, replace) for results in parts]
    new = [(row, record) for added, _ in changes for row, record in added]
    _keep_own_files(folder, [INDEX], replace)
    removed = [record for _, superseded in changes for row in superseded for record in row.records]
    Store(folder / "runs").replace([(record, row.predictions(record)) for row, record in new], removed)
    for results in parts:
        published = Results(Selection(results.selection.dataset), folder)
        if results.corpus:
            for path, summary in anchored_summaries(published, results.corpus):
                write_atomically(path, summary.encode())
        _say_what_is_left(results, published)
    _write_pages(folder, replace)
    log.info("Published %d new runs in %s, and rewrote its pages.", len(new), folder)
    return [record for _, record in new]


def _own_rows(results: Results, names: Sequence[str]) -> list[Row]:
    """The local rows to publish. Any that is left out as outdated, or cannot be checked, is named."""
    selection = results.selection
    rows = [
        row for row in results.stored if row.source == "local" and results.is_shown(row) and not row.shortened
    ]
    rows = [row for row in rows if row.first.selection.sample == selection.sample]
    if names:
        named = [
            row for row in find_all([f"{name}@local" for name in names], results) if isinstance(row, Row)
        ]
        keys = {record.key for row in named for record in row.records}
        rows = [row for row in rows if any(record.key in keys for record in row.records)]
    current = [row for row in rows if not results.outdated(row)]
    if outdated := {row.name for row in rows} - {row.name for row in current}:
        log.warning(
            "Not published, since their code, corpus or inputs have changed: %s.", first_few(sorted(outdated))
        )
    if twins := [
        group[0].name for group in grouped(current, lambda row: (row.name, *row.first.traits)) if group[1:]
    ]:
        raise AesbenchError(
            f"{first_few(twins)} was run with several versions of its code or inputs. Load its plugin with "
            "--plugin, so that the current one can be told."
        )
    if unchecked := [
        row.name for row in current if not (row.first.self_declared or installed_spec(row.first))
    ]:
        log.warning(
            "The runs of %s may come from an older source: its plugin is not loaded. Add --plugin to check "
            "that.",
            first_few(unchecked),
        )
    return current


def _changes(
    results: Results, names: Sequence[str], folder: Path, replace: bool
) -> tuple[list[tuple[Row, Record]], list[Row]]:
    """On one corpus, the runs to add and the published rows that they supersede."""
    there = Results(Selection(results.selection.dataset), folder).stored
    published = {record.key: record for row in there for record in row.records}
    new = [
        (row, record)
        for row in _own_rows(results, names)
        for record in row.records
        if record.target in (results.selection.targets or [record.target])
        and (record.key not in published or not same_cells(published[record.key].cells, record.cells))
    ]
    ours = {row for row, _ in new}
    superseded = [row for row in there if any(_supersedes(each, row) for each in ours)]
    clashes = [row.name for row in superseded] + [
        record.variant for _, record in new if record.key in published
    ]
    if clashes and not replace:
        raise AesbenchError(
            f"{folder} has other results for {first_few(dict.fromkeys(clashes))}: from other code, inputs or "
            "machines, or another version of the corpus. Add --replace to drop them for yours."
        )
    if problems := [
        each for row, record in new for each in run_problems(row, record, results.load(record.dataset))
    ]:
        raise AesbenchError(f"Nothing was published. {first_few(problems)}")
    return new, superseded


def _say_what_is_left(results: Results, published: Results) -> None:
    keys = {record.key for row in published.stored for record in row.records}
    own = [row for row in results.rankable() if row.source == "local" and not results.is_shown(row)]
    waiting = [row.first.selection for row in own if any(run.key not in keys for run in row.records)]
    elsewhere = [] if published.folder == FOLDER else ["--folder", str(published.folder)]
    for selection in dict.fromkeys(dataclasses.replace(each, traits=()) for each in waiting):
        log.info(
            "More of your runs are waiting: %s", command(["leaderboard", "--publish"], selection, *elsewhere)
        )
    if stale := [row.name for row in published.rankable() if other_code(row.first)]:
        log.warning("The published runs of %s come from an older source of its plugin.", first_few(stale))


def _supersedes(ours: Row, theirs: Row) -> bool:
    a, b = ours.first, theirs.first
    same_row = (a.variant, a.selection) == (b.variant, b.selection)
    return a.corpus != b.corpus or (same_row and a.experiment != b.experiment)


def _keep_own_files(folder: Path, names: Sequence[str], replace: bool) -> None:
    generated = generated_files(folder)
    if not replace and (
        own := [name for name in names if (folder / name).exists() and folder / name not in generated]
    ):
        raise AesbenchError(
            f"{first_few(own)} in {folder} was not written by aesbench. Add --replace to overwrite it."
        )


def _write_pages(folder: Path, replace: bool) -> None:
    pages = render_pages(folder)
    _keep_own_files(folder, list(pages), replace)
    for name, text in pages.items():
        write_atomically(folder / name, text.encode())
    for path in generated_files(folder):
        if path.name not in pages:
            path.unlink()
