"""``report``: one self-contained HTML page on some rows, with its figures also as files."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from aesbench.data.corpus import Corpus
from aesbench.errors import AesbenchError, unknown
from aesbench.evaluation.anchored import DEFAULT_ANCHORS
from aesbench.evaluation.comparison import compare_rows
from aesbench.evaluation.means import by_trait
from aesbench.files import write_atomically
from aesbench.protocol.selection import Selection
from aesbench.reporting.figures import Figure
from aesbench.reporting.report import Picture, report_sections
from aesbench.reporting.templates import fill
from aesbench.results.catalog import Results
from aesbench.results.lookup import find_all
from aesbench.results.row import Row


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
    if base := selection.rules.recalibrates:
        raise AesbenchError(f"A report looks at stored predictions. Use --track {base}.")
    results = Results(selection)
    rows = find_all(models, results)
    comparison = compare_rows(rows, results, len(rows) > 1, None, DEFAULT_ANCHORS)
    grid, traits = comparison.grid, list(by_trait(comparison.grid))
    if trait not in (None, *traits):
        raise unknown("trait", str(trait), traits)
    if tsne is not None and (tsne := str(tsne)) not in grid:
        raise unknown("target", tsne, grid)

    def maps(row: Row, corpus: Corpus) -> Iterator[tuple[str, str, Figure]]:
        from aesbench.publishing.essay_maps import embedding_figures  # Loads scikit-learn.

        return embedding_figures(row.runs[str(tsne)][0], corpus, device)

    shown = trait or ("overall" if "overall" in traits else traits[0])
    sections = report_sections(rows, comparison, results.corpus, shown, None if tsne is None else maps)
    for picture in (block for _, blocks in sections for block in blocks if isinstance(block, Picture)):
        for suffix, content in picture.files.items():
            write_atomically(folder / f"{picture.name}.{suffix}", content)
    write_atomically(page, fill("report.html", title=comparison.title, sections=sections).encode())
    return page
