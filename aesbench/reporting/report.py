"""The sections of the HTML report: tables, figures and text on some rows."""

import base64
import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from aesbench.data.corpus import Corpus
from aesbench.evaluation import diagnostics
from aesbench.evaluation.comparison import ComparedRows
from aesbench.evaluation.diagnostics import Sample
from aesbench.evaluation.row_summary import RowSummary
from aesbench.reporting import figures
from aesbench.reporting.comparison import comparison_blocks
from aesbench.reporting.document import Block, Heading, TextTable
from aesbench.reporting.tables import label, number, target_name
from aesbench.results.published import Grid, PublishedRow
from aesbench.results.row import Row

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Picture:
    """A figure's content by file suffix."""

    name: str
    caption: str
    files: dict[str, bytes]

    @property
    def address(self) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(self.files["svg"]).decode()


Section = tuple[str, list[Block | Picture]]
Maps = Callable[[Row, Corpus], Iterable[tuple[str, str, figures.Figure]]]  # File names, captions and figures.


def report_sections(
    rows: Sequence[Row | PublishedRow],
    compared: ComparedRows,
    corpus: Corpus | None,
    trait: str,
    maps: Maps | None,
) -> list[Section]:
    """The comparison, then a section on each row that has runs. ``maps`` draws a row's essay vectors."""
    sections: list[Section] = [("Comparison", [*comparison_blocks(compared)[1:]])]
    for row, summary in zip(rows, compared.rows, strict=True):
        if isinstance(row, Row):
            stem = f"{len(sections)}-" + re.sub(r"[^\w-]+", "_", row.name)[:60].strip("_")
            own = corpus if corpus and corpus.fingerprint == row.first.corpus else None
            with figures.style():
                blocks = list(_RowSection(row, summary, compared.grid, stem).blocks(own, trait, maps))
            sections.append((label(summary), blocks))
    return sections


@dataclass(frozen=True)
class _RowSection:
    """The part of the page about one row. Its figures' file names start with ``stem``."""

    row: Row
    summary: RowSummary
    grid: Grid
    stem: str

    def picture(self, name: str, caption: str, figure: figures.Figure) -> Picture:
        return Picture(f"{self.stem}-{name}", caption, figures.saved(figure))

    def blocks(self, corpus: Corpus | None, trait: str, maps: Maps | None) -> Iterator[Block | Picture]:
        yield self.picture(
            "qwk", "QWK by target and trait.", figures.qwk_heatmap(self.summary.scores["qwk"], self.grid)
        )
        runs = {target: self.row.runs[target] for target in self.grid}
        if any(len(curve) > 1 for each in runs.values() for run in each for curve in run.curves.values()):
            caption = "Dev score by epoch, one line for each seed. The dots mark the best epochs."
            yield self.picture("dev-curves", caption, figures.dev_curves(runs))
        if corpus is None:
            missing = f"The rest of the report on {self.row.name} needs the corpus that it was run on."
            log.warning("%s", missing)
            yield missing
            return

        samples = diagnostics.samples_of(self.row, corpus, self.grid)
        shown = [sample for sample in samples if sample.trait == trait]
        yield Heading(f"Scores on {trait}", 3)
        yield self.picture(
            "confusion", "Confusion matrices, in essays per seed.", figures.confusion_matrices(shown)
        )
        yield self.picture("distributions", "Predicted against true scores.", figures.distributions(shown))
        yield from self.losses(samples)
        yield from _agreement(samples, corpus)
        yield from _subgroups(samples, corpus)
        if maps:
            pictures = [self.picture(*each) for each in maps(self.row, corpus)]
            yield Heading("Essay vectors", 3)
            yield from pictures
            if not pictures:
                yield "This model gives no essay vectors."

    def losses(self, samples: Sequence[Sample]) -> Iterator[Block | Picture]:
        if losses := diagnostics.losses_by_target(samples):
            yield Heading("Where QWK is lost", 3)
            yield (
                "The predictions are moved to the target's true mean, and then stretched to its true "
                "spread. Each step's gain is the loss to that fault, and what is still missing to 1 is the "
                "loss to ranking. Rounding can make a step slightly negative."
            )
            yield self.picture(
                "losses", "QWK lost on each target, as a mean over its traits.", figures.loss_bars(losses)
            )
            lines = [(target_name(target), values) for target, values in losses.items()]
            lines.append(("Avg", np.mean(list(losses.values()), axis=0)))
            header = ["Target", "QWK", *diagnostics.LOSSES]
            yield TextTable(
                "QWK and its losses", header, [[name, *map(number, values)] for name, values in lines]
            )


def _agreement(samples: Sequence[Sample], corpus: Corpus) -> Iterator[Block]:
    human = [diagnostics.human_agreement(sample, corpus) for sample in samples]
    header = ["Target", "Trait", "Essays", "QWK", "Exact", "Adjacent", "r", "SMD"]
    rows = [
        [target_name(sample.target), sample.trait, str(len(sample.gold))]
        + ["undefined" if np.isnan(value) else number(value) for value in diagnostics.model_agreement(sample)]
        for sample in samples
    ]
    text = (
        "Adjacent counts scores at most one step apart, equal ones included. r is Pearson's, on unrounded "
        "predictions. SMD is the mean predicted score less the mean true score, in standard deviations of "
        "the latter."
    )
    if any(human):
        header += ["Raters' QWK", "Raters' exact", "Raters' adjacent"]
        for row, values in zip(rows, human, strict=True):
            row += [number(None if np.isnan(value) else value) for value in values or [np.nan] * 3]
        text += " Where a score adds two ratings, the raters are compared on their own, narrower scale."
    yield from (Heading("Agreement", 3), text, TextTable("Agreement in each cell", header, rows, labels=2))


def _subgroups(samples: Sequence[Sample], corpus: Corpus) -> Iterator[Block]:
    traits = list(dict.fromkeys(sample.trait for sample in samples))
    rows = [
        [column, name, str(size), *(number(means.get(trait), signed=True) for trait in traits)]
        for column, groups in corpus.groups.items()
        for name, (size, means) in diagnostics.subgroup_differences(samples, groups).items()
    ]
    if rows:
        yield Heading("Subgroups", 3)
        yield (
            "A subgroup's mean error, less that of all essays on the same prompts, in standard deviations "
            f"of the true scores. Above 0, the model favours it. Those with under {diagnostics.MIN_GROUP} "
            "essays are left out."
        )
        yield TextTable("Differences by subgroup", ["Column", "Subgroup", "Essays", *traits], rows, labels=2)
