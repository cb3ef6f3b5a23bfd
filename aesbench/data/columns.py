"""Which of a user's columns is which: the usual names, and what ``--column NAME=COLUMN`` says."""

import logging
from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np

from aesbench.data.table import Table, column_key, no_columns
from aesbench.data.tables import Header
from aesbench.errors import AesbenchError, first_few, unknown

log = logging.getLogger(__name__)
# As Kaggle, Moodle, Canvas and online forms have them. Earlier names are preferred.
USUAL_NAMES = {
    "essay_id": (
        *("essay_id", "text_id", "text_id_kaggle", "essay_id_comp", "submission_id", "id", "identifier"),
        *("student_id", "id_number", "sis_user_id", "sis_id", "file_name"),
        *("email_address", "email", "username"),
        *("full_name", "student_name", "name", "student", "pupil"),
    ),
    "text": ("text", "full_text", "essay_text", "essay", "online_text", "response", "answer", "body"),
    "prompt": ("prompt", "prompt_id", "essay_set", "prompt_name"),
}
# What the one score of an essay is called, if not by its trait.
SCORE_NAMES = (
    *("mark", "marks", "score", "holistic", "holistic_score", "holistic_essay_score", "overall_score"),
    *("domain1_score", "prediction", "predicted", "predicted_score", "pred"),
)
_PROSE_WORDS = 20


class Columns:
    """A user's own names for columns, by aesbench's names. An empty one says that there is no such column."""

    def __init__(self, given: Mapping[str, str] | None = None) -> None:
        self.given = dict(given or {})

    def check(self, valid: Collection[str]) -> None:
        """Refuse a name that means nothing here."""
        for name in self.given:
            if name not in valid:
                raise unknown("name before = in --column", name, valid)

    def names(self, role: str) -> Sequence[str]:
        """The names that a column may have."""
        if role in self.given:
            return [self.given[role]] if self.given[role] else []
        taken = set(map(column_key, self.given.values()))
        return [name for name in USUAL_NAMES.get(role, [role]) if column_key(name) not in taken]

    def header(self, required: Sequence[str], others: Iterable[str], has_text: bool = True) -> Header:
        return Header({role: self.names(role) for role in (*others, *required)}, required, has_text)

    def candidates(self, table: Table, role: str) -> list[str]:
        """The columns that may be meant. One that has aesbench's own name is the only one."""
        found = table.named(self.names(role))
        if not found and self.given.get(role):
            raise no_columns(table.name, [self.given[role]], table.cells)
        return found[:1] if found and column_key(found[0]) == column_key(role) else found

    def find(self, table: Table, role: str) -> str | None:
        return next(iter(self.candidates(table, role)), None)

    def new_ids(self, table: Table) -> str | None:
        """The column of ids. A usual name, such as ``Email``, counts only if it tells all the rows apart."""
        found = self.candidates(table, "essay_id")
        if found and ("essay_id" in self.given or column_key(found[0]) == column_key("essay_id")):
            return found[0]
        return next((name for name in found if len(set(table.cells[name]) - {""}) == len(table)), None)

    def known_ids(self, table: Table, ids: Collection[str]) -> str:
        """The column that has the most of these ids."""
        if not (found := self.candidates(table, "essay_id")):
            raise lacks(table, "essay_id")
        return max(found, key=lambda name: len(set(table.cells[name]).intersection(ids)))

    def text(self, table: Table) -> str:
        """The column of essays. In the export of a form, it is headed by the question."""
        named = self.candidates(table, "text")
        if named and ("text" in self.given or column_key(named[0]) == "text"):
            return named[0]
        has_header = named or table.named([*USUAL_NAMES["essay_id"], "timestamp"])
        prose = [name for name, cells in table.cells.items() if _is_prose(cells)] if has_header else []
        found = [name for name in named if name in prose] or named + prose
        if not found:
            raise lacks(table, "text")
        if len(found) > 1:
            raise AesbenchError(
                f"{table.name} has several columns that may hold the essays: "
                f"{first_few(map(repr, found))}. Name one with --column text=COLUMN."
            )
        if not named:
            log.info("Reading the essays from the column %r.", found[0][:60])
        return found[0]

    def scores(self, table: Table, traits: Sequence[str]) -> dict[str, str]:
        """The column of each trait that has one. One such as ``Score`` is the overall or only trait's."""
        found = {trait: column for trait in traits if (column := self.find(table, trait))}
        main = "overall" if "overall" in traits else traits[0] if len(traits) == 1 else None
        if main and main not in self.given and not (main in found and any(table.cells[found[main]])):
            free = [name for name in table.cells if any(table.cells[name]) and name not in found.values()]
            filled = [name for name in table.named(SCORE_NAMES) if name in free]
            if not filled and not any(any(table.cells[name]) for name in found.values()):
                # Beside other scores, a grade is a school year.
                filled = [name for name in table.named(["grade"]) if name in free]
            if len(filled) > 1:
                raise AesbenchError(
                    f"{table.name} has several columns that may hold the scores: {first_few(filled)}. "
                    f"Name one with --column {main}=COLUMN."
                )
            found |= dict.fromkeys([main], filled[0]) if filled else {}
        return {trait: found[trait] for trait in traits if trait in found}


def lacks(table: Table, role: str) -> AesbenchError:
    return no_columns(table.name, [role], table.cells, f" Name yours with --column {role}=COLUMN.")


def _is_prose(cells: Sequence[str]) -> bool:
    """Whether a column has long texts that differ, unlike the wording of a task."""
    filled = list(filter(None, cells))
    return (
        len(set(filled)) > len(filled) / 2
        and float(np.median([len(cell.split()) for cell in filled])) >= _PROSE_WORDS
    )
