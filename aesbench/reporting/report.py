"""One self-contained HTML page on some rows, with its figures also as files."""

import base64
import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from aesbench.data.corpus import Corpus
from aesbench.errors import AesbenchError, unknown
from aesbench.evaluation import diagnostics
from aesbench.evaluation.anchored import DEFAULT_ANCHORS
from aesbench.evaluation.comparison import compare_rows
from aesbench.evaluation.diagnostics import Sample
from aesbench.evaluation.entries import Entry
from aesbench.evaluation.lookup import find_all
from aesbench.evaluation.published import Grid
from aesbench.evaluation.results import Results
from aesbench.evaluation.row import Row
from aesbench.evaluation.summary import by_trait
from aesbench.files import write_atomically
from aesbench.reporting import figures
from aesbench.reporting.document import Block, Heading, Table
from aesbench.reporting.tables import label, number, target_name
from aesbench.reporting.templates import fill
from aesbench.runs.selection import Selection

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


def report(
    models: str | Sequence[str],
    selection: Selection = Selection(),
    *,
    out: Path | str = "report.html",
    trait: str | None = None,
    tsne: str | None = None,
    device: str = "auto",
    replace: bool = False,
) -> Path:
    """Write the page, and each figure as SVG and PDF in a folder beside it. Returns the page's path.

    Args:
        models: Names as for ``compare``.
        out: The page, or a folder for it.
        trait: Whose confusion matrices and distributions to draw; by default ``overall``, or else the first.
        tsne: A target on which to fit each model again, on ``device``, to map its essay vectors.
    """
    page = Path(out) if Path(out).suffix.lower() in (".html", ".htm") else Path(out) / "report.html"
    folder = page.with_name(f"{page.stem}-figures")
    if not replace and (there := next((path for path in (page, folder) if path.exists()), None)):
        raise AesbenchError(f"{there} already exists. Add --replace, or choose another --out.")
    if selection.track == "anchored":
        raise AesbenchError(
            "A report looks at stored predictions, so it is for the standard and strict tracks."
        )
    results = Results(selection)
    rows = find_all(models, results)
    comparison = compare_rows(rows, results, len(rows) > 1, None, DEFAULT_ANCHORS)
    grid, traits = comparison.grid, list(by_trait(comparison.grid))
    if trait not in (None, *traits):
        raise unknown("trait", str(trait), traits)
    if tsne is not None and (tsne := str(tsne)) not in grid:
        raise unknown("target", tsne, grid)

    sections: list[tuple[str, list[Block | Picture]]] = [("Comparison", [*comparison.blocks()[1:]])]
    for row, entry in zip(rows, comparison.rows, strict=True):
        if isinstance(row, Row):
            same = results.corpus and results.corpus.fingerprint == row.first.corpus
            shown = trait or ("overall" if "overall" in traits else traits[0])
            section = _Section(
                row, entry, grid, f"{len(sections)}-" + re.sub(r"[^\w-]+", "_", row.name)[:60].strip("_")
            )
            with figures.style():
                blocks = list(section.blocks(results.corpus if same else None, shown, tsne, device))
            sections.append((label(entry), blocks))

    for picture in (block for _, blocks in sections for block in blocks if isinstance(block, Picture)):
        for suffix, content in picture.files.items():
            write_atomically(folder / f"{picture.name}.{suffix}", content)
    write_atomically(page, fill("report.html", title=comparison.title, sections=sections).encode())
    return page


@dataclass(frozen=True)
class _Section:
    """The part of the page about one row. Its figures' file names start with ``stem``."""

    row: Row
    entry: Entry
    grid: Grid
    stem: str

    def picture(self, name: str, caption: str, figure: figures.Figure) -> Picture:
        return Picture(f"{self.stem}-{name}", caption, figures.saved(figure))

    def blocks(
        self, corpus: Corpus | None, trait: str, tsne: str | None, device: str
    ) -> Iterator[Block | Picture]:
        yield self.picture(
            "qwk", "QWK by target and trait.", figures.qwk_heatmap(self.entry.scores["qwk"], self.grid)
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
        if tsne is not None:
            from aesbench.reporting.embedding import embedding_figures

            maps = [self.picture(*each) for each in embedding_figures(runs[tsne][0], corpus, device)]
            yield Heading("Essay vectors", 3)
            yield from maps
            if not maps:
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
            yield Table(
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
    yield from (Heading("Agreement", 3), text, Table("Agreement in each cell", header, rows, labels=2))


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
        yield Table("Differences by subgroup", ["Column", "Subgroup", "Essays", *traits], rows, labels=2)
