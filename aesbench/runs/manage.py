"""Listing, showing and removing your stored runs, by the experiment ids that tables print."""

from collections.abc import Sequence

from aesbench.errors import AesbenchError, first_few
from aesbench.protocol.selection import Selection
from aesbench.reporting.runs import RunList, StoredRow
from aesbench.results.catalog import ID_LENGTH, Results
from aesbench.results.provenance import source_path
from aesbench.results.row import rows_of
from aesbench.results.store import Store


def list_runs(names: str | Sequence[str] = (), *, tag: str = "", outdated: bool = False) -> RunList:
    """Your stored experiments, the newest first.

    Args:
        names: Keep those with these ids, or of these models or variants; by default all.
        tag: Keep those with a run that has this tag.
        outdated: Keep those that ``run`` would not make today.
    """
    store, results = Store.local(), Results(Selection())
    rows = [
        StoredRow(
            row, results.selecting(row.first.selection).outdated(row) or "", source_path(store, row.first)
        )
        for row in rows_of(store.records(), "local", store)
    ]
    if wanted := [names] if isinstance(names, str) and names else list(names):
        if unmatched := [name for name in wanted if not any(_is_named(each, name) for each in rows)]:
            raise AesbenchError(
                f"{store.folder} has no runs of {first_few(unmatched)}. 'aesbench runs list' shows the ids."
            )
        rows = [each for each in rows if any(_is_named(each, name) for name in wanted)]
    rows = [each for each in rows if (not tag or tag in each.tags) and (each.outdated or not outdated)]
    return RunList(store.folder, sorted(rows, key=lambda each: each.finished, reverse=True))


def _is_named(stored: StoredRow, name: str) -> bool:
    first, id_ = stored.row.first, name.rpartition("@")[2]
    return name in (first.model, first.variant) or (
        len(id_) >= ID_LENGTH and first.experiment.startswith(id_)
    )


def remove_runs(runs: RunList) -> int:
    """Delete the runs that ``list_runs`` gave, and any source that only they had. Returns their number."""
    store, records = Store(runs.folder), [record for each in runs.rows for record in each.row.records]
    if records:
        store.replace([], records)
    for each in runs.rows:
        first = each.row.first
        if not any(record.code == first.code for record in store.records(first.dataset, first.model)):
            each.source.unlink(missing_ok=True)
    return len(records)
