"""Your stored runs as a document."""

from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import msgspec

from aesbench.data.corpus import corpus_label
from aesbench.evaluation.means import summarise
from aesbench.models.variant import format_value
from aesbench.reporting.document import Block, Heading, Rendered, Sheet, TextTable, markdown
from aesbench.reporting.tables import duration, number, target_name
from aesbench.results.catalog import ID_LENGTH
from aesbench.results.record import Record
from aesbench.results.row import Row


@dataclass(frozen=True)
class StoredRow:
    """A row in your store, why it is ``outdated`` if it is, and where its plugin's ``source`` would be."""

    row: Row
    outdated: str
    source: Path

    @property
    def tags(self) -> list[str]:
        return sorted({tag for record in self.row.records for tag in record.tags})

    @property
    def finished(self) -> str:
        return max(record.finished for record in self.row.records)

    def facts(self) -> dict[str, object]:
        row, first = self.row, self.row.first
        average = summarise(row.cells(), first.targets, "qwk").average
        return {
            "id": first.experiment[:ID_LENGTH],
            "model": row.name,
            "selection": first.selection.describe(corpus_label(first.dataset, first.synthetic, first.caveat)),
            "outdated": self.outdated,
            "tags": ", ".join(self.tags),
            "finished": self.finished[:16].replace("T", " "),
            "runs": len(row.records),
            "qwk": average.value if average else None,
        }

    def blocks(self) -> list[Block]:
        """All that is known of it."""
        row, first = self.row, self.row.first
        facts = {
            **{
                name.capitalize(): value
                for name, value in self.facts().items()
                if name not in ("id", "model", "qwk")
            },
            "Code": first.code,
            "Git commit": ", ".join(dict.fromkeys(record.commit for record in row.records if record.commit)),
            "Source": self.source if self.source.exists() else "",
            "Settings": ", ".join(f"{key}={format_value(value)}" for key, value in first.config.items()),
            "Inputs": ", ".join(f"{key}: {value}" for key, value in first.inputs.items()),
            "Libraries": ", ".join(f"{name} {version}" for name, version in first.versions.items()),
        }
        runs = [
            [
                target_name(target),
                str(run.seed),
                run.device,
                duration(run.seconds),
                number(run.dev_score),
                number(_mean_qwk(run)),
            ]
            for target, records in row.runs.items()
            for run in records
        ]
        notes = [
            [target_name(run.target), str(run.seed), name, _note_text(note)]
            for run in row.records
            for name, note in run.notes.items()
        ]
        return [
            Heading(f"{row.name}@{first.experiment[:ID_LENGTH]}"),
            TextTable(
                "Experiment",
                ["", ""],
                [[name, str(value)] for name, value in facts.items() if value],
                labels=2,
            ),
            TextTable("Runs", ["Target", "Seed", "Device", "Time", "Dev score", "QWK"], runs, labels=3),
            *([TextTable("Notes", ["Target", "Seed", "Note", "Value"], notes, labels=4)] if notes else []),
        ]


def _note_text(note: object) -> str:
    """A note in short. A curve gives its first and last values."""
    if isinstance(note, dict):
        return "; ".join(f"{name}: {_note_text(value)}" for name, value in note.items())
    if isinstance(note, list):
        return " … ".join(map(_note_text, note[:1] + note[1:][-1:]))
    return f"{note:.4g}" if isinstance(note, float) else str(note)


def _mean_qwk(run: Record) -> float | None:
    defined = [kappa for cell in run.cells.values() if (kappa := cell.metrics["qwk"]) is not None]
    return fmean(defined) if defined else None


@dataclass(frozen=True)
class RunList(Rendered):
    """The result of ``list_runs``: a line for each experiment. ``details()`` says all about each."""

    folder: Path
    rows: list[StoredRow]

    def sheet(self) -> Sheet:
        facts = [each.facts() for each in self.rows]
        return list(facts[0]) if facts else ["id"], [list(each.values()) for each in facts]

    def blocks(self) -> list[Block]:
        header, lines = self.sheet()
        cells = [
            [*map(str, line[:-1]), number(line[-1] if isinstance(line[-1], float) else None)]
            for line in lines
        ]
        headings = [*map(str.capitalize, header[:-1]), "QWK"]
        return [
            TextTable(f"Runs in {self.folder}", headings, cells, labels=6)
            if cells
            else "There are no such runs."
        ]

    def details(self) -> str:
        return markdown(block for each in self.rows for block in each.blocks())

    def render(self, format: str = "md") -> str:
        if format.lower() == "json":
            return (
                msgspec.json.format(msgspec.json.encode([each.facts() for each in self.rows])).decode() + "\n"
            )
        return super().render(format)
