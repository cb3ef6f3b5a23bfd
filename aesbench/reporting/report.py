"""The sections of the HTML report: tables, figures and text on some rows."""

import base64
import logging
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from aesbench.data.corpus import Corpus
from aesbench.evaluation import diagnostics
from aesbench.evaluation.comparison import ComparedRows
from aesbench.evaluation.diagnostics import Sample
from aesbench.evaluation.findings import Finding, agreement_findings, bias_findings
from aesbench.evaluation.row_summary import RowSummary
from aesbench.reporting import figures
from aesbench.reporting.audit import finding_blocks
from aesbench.reporting.comparison import comparison_blocks
from aesbench.reporting.document import Block, Heading, TextTable
from aesbench.reporting.tables import label, margin_tables, number, target_name
from aesbench.results.published import Grid
from aesbench.results.row import Row

log = logging.getLogger(__name__)
MAX_LINES = 48  # The most targets in a figure with a line for each,
MAX_PANELS = 16  # and in one with a panel for each.
FIGURE_NAME = re.compile(r"\d+-[\w-]*-(qwk|dev-curves|confusion|distributions|losses|tsne-\w+)\.(svg|pdf)")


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


@dataclass(frozen=True)
class RowSection:
    """The part of the page about one row on one corpus.

    Attributes:
        corpus: The corpus that it was run on, if that is here.
        trait: The trait of the figures and tables that show only one.
        robustness: Its probes' findings, if it was probed.
        maps: Draws its essay vectors, if they were asked for.
    """

    row: Row
    summary: RowSummary
    grid: Grid
    corpus: Corpus | None
    trait: str
    robustness: Sequence[Finding] = ()
    maps: Maps | None = None

    def blocks(self, stem: str) -> Iterator[Block | Picture]:
        """Its content. Its figures' file names start with ``stem``."""

        def picture(name: str, caption: str, figure: figures.Figure) -> Picture:
            return Picture(f"{stem}-{name}", caption, figures.saved(figure))

        targets, which = self._drawn(self.grid, MAX_LINES)
        heatmap = figures.qwk_heatmap(self.summary.scores["qwk"], {name: self.grid[name] for name in targets})
        yield picture("qwk", f"QWK by target and trait.{which}", heatmap)
        targets, which = self._drawn(self.grid, MAX_PANELS)
        runs = {target: self.row.runs[target] for target in targets}
        if any(len(curve) > 1 for each in runs.values() for run in each for curve in run.curves.values()):
            caption = f"Dev score by epoch, one line for each seed. The dots mark the best epochs.{which}"
            yield picture("dev-curves", caption, figures.dev_curves(runs))
        if (corpus := self.corpus) is None:
            missing = f"The rest of the report on {self.row.name} needs the corpus that it was run on."
            log.warning("%s", missing)
            yield missing
            return

        samples = diagnostics.samples_of(self.row, corpus, self.grid)
        on_trait = {sample.target: sample for sample in samples if sample.trait == self.trait}
        targets, which = self._drawn(on_trait, MAX_PANELS)
        if shown := [on_trait[target] for target in targets]:
            yield Heading(f"Scores on {self.trait}", 3)
            caption = f"Confusion matrices, in essays per seed.{which}"
            yield picture("confusion", caption, figures.confusion_matrices(shown))
            yield picture(
                "distributions", f"Predicted against true scores.{which}", figures.distributions(shown)
            )
        yield from self._losses(samples, picture)
        findings = [*agreement_findings(samples, corpus), *bias_findings(list(on_trait.values()), corpus)]
        yield from finding_blocks({self.row.name: [*self.robustness, *findings]}, level=3)
        if self.maps:
            yield Heading("Essay vectors", 3)
            pictures = [picture(*each) for each in self.maps(self.row, corpus)]
            yield from pictures
            if not pictures:
                yield "This model gives no essay vectors."

    def _drawn(self, targets: Iterable[str], most: int) -> tuple[list[str], str]:
        """All the targets if a figure has room, or else the worst and the best; and what its caption adds."""
        targets, means = list(targets), self.summary.scores["qwk"].by_target
        if len(targets) <= most:
            return targets, ""
        targets.sort(key=lambda name: -math.inf if (value := means[name].value) is None else value)
        half = most // 2
        which = f" Of {len(targets)} targets, the {half} worst and the {half} best by mean QWK."
        return targets[:half] + targets[-half:], which

    def _losses(
        self, samples: Sequence[Sample], picture: Callable[..., Picture]
    ) -> Iterator[Block | Picture]:
        if losses := diagnostics.losses_by_target(samples):
            yield Heading("Where QWK is lost", 3)
            yield (
                "The predictions are moved to the target's true mean, and then stretched to its true "
                "spread. Each step's gain is the loss to that fault, and what is still missing to 1 is the "
                "loss to ranking. Rounding can make a step slightly negative."
            )
            targets, which = self._drawn(losses, MAX_LINES)
            bars = figures.loss_bars({target: losses[target] for target in targets})
            yield picture("losses", f"QWK and its losses, as a mean over each target's traits.{which}", bars)
            lines = [(target_name(target), values) for target, values in losses.items()]
            lines.append(("Avg", np.mean(list(losses.values()), axis=0)))
            header = ["Target", "QWK", *diagnostics.LOSSES]
            yield TextTable(
                "QWK and its losses", header, [[name, *map(number, values)] for name, values in lines]
            )


def report_sections(compared: ComparedRows, rows: Sequence[RowSection]) -> list[Section]:
    """The comparison, then a section on each row that has runs."""
    blocks: list[Block | Picture] = [*comparison_blocks(compared)[1:]]
    for part in compared.parts:
        blocks.append(Heading(part.title, 3))
        blocks += [table for metric in part.metrics for table in margin_tables(part.rows, part.grid, metric)]
    sections = [("Comparison", blocks)]
    for place, section in enumerate(rows, 1):
        corpus = f" on {section.row.first.dataset}" if compared.parts else ""
        stem = f"{place}-" + re.sub(r"[^\w-]+", "_", section.row.name + corpus)[:60].strip("_")
        with figures.style():
            sections.append((label(section.summary) + corpus, list(section.blocks(stem))))
    return sections
